# Predicted against measured break-even sizes, from traces/offload/. Needs no GPU.
.PHONY: bench-offload
bench-offload: $(BUILD)/bin/gpuanalyze
	@PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.offload.bench $(RECORDINGS)
