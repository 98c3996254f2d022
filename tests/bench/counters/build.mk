# Counters against Nsight Compute's, from traces/counters/. `make bench-counters-gpu` records anew.
.PHONY: bench-counters bench-counters-gpu
BENCH_COUNTERS = PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.counters.bench
bench-counters: $(BUILD)/bin/gpuanalyze
	@$(BENCH_COUNTERS)

bench-counters-gpu: all $(addprefix $(BUILD)/tests/gpu/,limits replayed)
	@$(BENCH_COUNTERS) --record $(BUILD)/counters
