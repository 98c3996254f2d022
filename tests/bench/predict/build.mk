# `make bench-predict` scores prediction on traces/validation, and needs no GPU.
# SET=h200, or any sets and workloads of its manifest, scores only those.
PREDICT_BENCH := $(BUILD)/bench-predict

# Extra-P brings Qt and scikit-learn with it, so it stays out of the tests' environment.
$(PREDICT_BENCH)/venv/installed: tests/bench/predict/requirements.txt
	@$(INSTALL_PACKAGES) python3-venv
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.PHONY: bench-predict
bench-predict: $(BUILD)/bin/gpuanalyze $(PREDICT_BENCH)/venv/installed
	@$(PREDICT_BENCH)/venv/bin/python tests/bench/predict/bench.py --gpuanalyze $< \
	    --cache $(PREDICT_BENCH)/cache $(SET)

# `predict --steps` from the first tenth of each recording that was also timed. Needs no GPU.
.PHONY: bench-longer-runs
bench-longer-runs: $(BUILD)/bin/gpuanalyze
	@PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.predict.steps

# How far leaving out one size moves a prediction. SWEEPS names folders beside the bundled ones.
.PHONY: bench-steadiness
bench-steadiness: $(BUILD)/bin/gpuanalyze
	@PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.predict.steadiness $(SWEEPS)

# Scores the RECORDINGS that record_fresh.py made on a GPU. Needs none itself.
.PHONY: bench-fresh
bench-fresh: $(BUILD)/bin/gpuanalyze $(BUILD)/venv/installed $(BUILD)/generated/trace.desc
	@PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) $(BUILD)/venv/bin/python -m bench.predict.fresh \
	    $(or $(RECORDINGS),traces/growth/fresh)

# The programs of traces/growth: each folder of sources here becomes one in $(BUILD)/growth/.
# They were written for an H100.
GROWTH_SOURCES := tests/bench/predict
GROWTH_PROGRAMS := $(foreach source,$(wildcard $(GROWTH_SOURCES)/*/*.cu),\
    $(dir $(source:$(GROWTH_SOURCES)/%=$(BUILD)/growth/%))bin/$(basename $(notdir $(source))))
GROWTH_FILES := $(patsubst $(GROWTH_SOURCES)/%,$(BUILD)/growth/%,\
    $(wildcard $(GROWTH_SOURCES)/*/manifest.json $(GROWTH_SOURCES)/*/*.py))

.PHONY: growth-programs
growth-programs: $(GROWTH_PROGRAMS) $(GROWTH_FILES)

$(GROWTH_FILES): $(BUILD)/growth/%: $(GROWTH_SOURCES)/%
	install -D -m 644 $< $@

define growth_set
$(BUILD)/growth/$(1)/bin/%: $(GROWTH_SOURCES)/$(1)/%.cu
	@mkdir -p $$(@D)
	$$(NVCC) -O2 -g -std=c++17 -arch=sm_90 --extended-lambda $$< -o $$@ \
	    $$$$(sed -nE 's/^#include <(cublas|cufft|curand|cusolver|cusparse)(_v2|Dn)?\.h>/-l\1/p' $$<)
endef
$(foreach set,fresh development patterns,$(eval $(call growth_set,$(set))))
