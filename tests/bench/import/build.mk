# `make bench-import` times the report on a large PyTorch trace, beside Holistic Trace Analysis.
# The trace is made from SAMPLE, which may be any trace with kernels and ProfilerStep ranges.
IMPORT_BENCH := $(BUILD)/bench-import

$(IMPORT_BENCH)/venv/installed: tests/bench/import/requirements.txt
	@$(INSTALL_PACKAGES) python3-venv
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.PHONY: bench-import
bench-import: SAMPLE ?= ../shared/outside/kineto/training-rank0.json.gz
bench-import: $(BUILD)/bin/gpuanalyze $(IMPORT_BENCH)/venv/installed
	@$(IMPORT_BENCH)/venv/bin/python tests/bench/import/bench.py --gpuanalyze $< $(SAMPLE)
