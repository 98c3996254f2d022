VENV := $(BUILD)/venv
PYTHON := $(VENV)/bin/python
PYTHON_SCHEMA := $(BUILD)/generated/trace.desc
BUILD_PACKAGES = $(ANALYZER_PACKAGES) $(if $(NVCC),$(CUDA_PACKAGES))
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

$(VENV)/installed: tests/requirements.txt
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(PYTHON_SCHEMA): proto/trace.proto
	@mkdir -p $(@D)
	protoc --proto_path=proto --descriptor_set_out=$@ trace.proto

.PHONY: test test-programs
test-programs: all $(TEST_PROGRAMS) $(UNIT_TESTS) $(VENV)/installed $(PYTHON_SCHEMA)

test:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory $(JOBS) test-programs
	@set -e; for program in $(UNIT_TESTS); do $$program; done
	GPUPROF_BUILD=$(BUILD) $(PYTHON) -m pytest tests/e2e $(PYTEST_FLAGS)
