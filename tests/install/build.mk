# Each way to install, tried on a system that has nothing else. These download packages and take
# minutes, so they are not part of `make test`.
TEST_PACKAGES += groff-base

.PHONY: test-install test-conda test-wheels test-pip install-test-tools
install-test-tools: packages
	@$(if $(NVCC),:,echo "These tests' stand-in needs the CUDA Toolkit (set CUDA_HOME)." >&2; exit 2)
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES) bubblewrap git mmdebstrap
	@$(MAKE) --no-print-directory $(JOBS) $(SHIM) $(BUILD)/tests/standin/process_program \
	    $(VENV)/installed $(PYTHON_SCHEMA)

run_install_tests = GPUPROF_BUILD=$(BUILD) $(PYTHON) -m pytest tests/install/$(1) $(PYTEST_FLAGS)

test-install: install-test-tools
	@$(MAKE) --no-print-directory deb
	@$(MAKE) --no-print-directory dist
	$(call run_install_tests,test_debian.py)

# The stand-in must run on glibc 2.28 too: it is built with conda's compiler and the Toolkit's headers.
test-conda: install-test-tools
	@$(MAKE) --no-print-directory dist wheel
	@$(MAKE) --no-print-directory WITH=conda BUILD=$(BUILD)/conda NVCC=$(NVCC) \
	    CUDA_HEADERS="$(CUDA_HEADERS)" $(BUILD)/conda/tests/standin/process_program
	$(call run_install_tests,test_conda.py)

# The git URL is this repository's, so that route tests HEAD.
test-pip: install-test-tools
	@$(MAKE) --no-print-directory $(JOBS) wheel $(BUILD)/tests/opencl/claimer
	$(call run_install_tests,test_pip.py)

test-wheels: install-test-tools
	@$(MAKE) --no-print-directory $(JOBS) WITH=wheels BUILD=$(BUILD)/wheels CUDA_HOME=/nonexistent \
	    PIP="$(PYTHON) -m pip"
	$(call run_install_tests,test_wheels.py)
