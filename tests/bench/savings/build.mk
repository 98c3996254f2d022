# Predicted against measured savings, from the recordings in traces/savings/. Needs no GPU.
.PHONY: bench-savings
bench-savings: $(BUILD)/bin/gpuanalyze
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.savings.report $(RECORDINGS)

# The same for sets of other programs, which record_set.py has recorded into the folders RECORDINGS.
.PHONY: bench-savings-set
bench-savings-set: $(BUILD)/bin/gpuanalyze
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.savings.score_set $(RECORDINGS)

# The sets in sets/, built for record_set.py. They were written for an H100.
SETS_SOURCE := tests/bench/savings/sets
SETS_BUILD := $(BUILD)/savings-sets
# The compiler would make one call of the two forms' like ones, and give it either line.
KEEP_LINES := -Xcompiler -fno-crossjumping,-fno-tree-tail-merge
SET_FOLDERS := $(patsubst $(SETS_SOURCE)/%,$(SETS_BUILD)/%,$(wildcard $(SETS_SOURCE)/*))

$(SETS_BUILD)/%/manifest.json: $(SETS_SOURCE)/%/manifest.json $(wildcard $(SETS_SOURCE)/*/*)
	@mkdir -p $(@D)/bin
	set -e; for file in $(<D)/*.cu; do \
	    $(NVCC) -O2 -g -std=c++17 -arch=sm_90 --extended-lambda $(KEEP_LINES) $$file -lcublas -lcufft \
	        -o $(@D)/bin/$$(basename $$file .cu); done
	cp $(<D)/*.py $< $(@D)

.PHONY: savings-sets
savings-sets: $(SET_FOLDERS:%=%/manifest.json)
