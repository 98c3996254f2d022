# Steps, what bounds them and the host's functions, against what programs know of themselves.
#
#   make bench-steps            record and score; SET=opencl (the default), gpu, or programs' names
#   make bench-steps-record     only record, into RECORDINGS
#   make bench-steps-score      only score RECORDINGS; needs no GPU
#   make dist-steps             the tree of `make dist` with the programs added, for a GPU machine
#
# STEPS_PYTHON runs the Python programs, and needs their libraries: pyopencl for the OpenCL set.
STEPS_SOURCE := tests/bench/steps
STEPS_BUILD := $(BUILD)/bench-steps
STEPS_PYTHON ?= python3
steps_files = $(patsubst $(STEPS_SOURCE)/%$(2),$(STEPS_BUILD)/%,$(wildcard $(STEPS_SOURCE)/$(1)))
STEPS_FOLDER = $(or $(RECORDINGS),$(BUILD)/steps-recordings)
STEPS_SET = $(or $(SET),opencl)
STEPS_OPENCL := $(call steps_files,opencl/*.c,.c)
STEPS_CUDA := $(call steps_files,gpu/*.cu,.cu)
STEPS_SCRIPTS := $(call steps_files,*/*.py) $(addprefix $(STEPS_BUILD)/,bench.py gpu/truth.py opencl/truth.py)

$(STEPS_OPENCL): $(STEPS_BUILD)/%: $(BUILD)/obj/$(STEPS_SOURCE)/%.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -lOpenCL -lm -pthread -o $@

$(STEPS_CUDA): $(STEPS_BUILD)/%: $(BUILD)/obj/$(STEPS_SOURCE)/%.cu.o
	@mkdir -p $(@D)
	$(NVCC) --no-device-link $^ -o $@

$(STEPS_BUILD)/%/truth.py: $(STEPS_SOURCE)/truth.py
	install -D -m 644 $< $@
$(STEPS_BUILD)/%.py: $(STEPS_SOURCE)/%.py
	install -D -m 644 $< $@

.PHONY: bench-steps bench-steps-record bench-steps-score steps-programs dist-steps
steps-programs: $(STEPS_SCRIPTS) $(STEPS_OPENCL) $(if $(NVCC),$(STEPS_CUDA))

STEPS_RECORD = $(STEPS_PYTHON) $(STEPS_BUILD)/bench.py record $(STEPS_FOLDER) $(STEPS_SET) \
               --gpuanalyze $(BUILD)/bin/gpuanalyze
STEPS_SCORE = python3 $(STEPS_SOURCE)/bench.py score $(STEPS_FOLDER) $(STEPS_SET) \
              --gpuanalyze $(BUILD)/bin/gpuanalyze

# A program that fails to record is a miss in the table.
bench-steps: all steps-programs
	-$(STEPS_RECORD)
	$(STEPS_SCORE)

bench-steps-record: all steps-programs
	$(STEPS_RECORD)

bench-steps-score: $(BUILD)/bin/gpuanalyze
	$(STEPS_SCORE)

# A tarball of its own, so that no release or installation carries test programs.
dist-steps: dist steps-programs
	@tar -czf $(BUILD)/$(DIST_NAME)-steps.tar.gz --owner=0 --group=0 --exclude=__pycache__ \
	    -C $(abspath $(DIST_FOLDER)) . -C $(abspath $(BUILD)) ./bench-steps
	@ls -sh $(BUILD)/$(DIST_NAME)-steps.tar.gz
