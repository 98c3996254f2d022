# Predicted against measured savings, from the recordings in traces/savings/. Needs no GPU.
.PHONY: bench-savings
bench-savings: $(BUILD)/bin/gpuanalyze
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.savings.report $(RECORDINGS)

# The same for sets of other programs, which record_set.py has recorded into the folders RECORDINGS.
.PHONY: bench-savings-set
bench-savings-set: $(BUILD)/bin/gpuanalyze
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.savings.score_set $(RECORDINGS)
