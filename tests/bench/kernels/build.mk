# The findings about kernels against measured savings, from traces/kernels/. Needs no GPU.
.PHONY: bench-kernels
bench-kernels: $(BUILD)/bin/gpuanalyze
	PYTHONPATH=tests python3 -m bench.kernels.score $< $(RECORDINGS)
