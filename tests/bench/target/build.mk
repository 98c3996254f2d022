# `predict --target` from one card against the other's times, from traces/cards/. Needs no GPU.
.PHONY: bench-target
bench-target: $(BUILD)/bin/gpuanalyze
	@PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.target.bench
