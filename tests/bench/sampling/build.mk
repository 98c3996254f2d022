# What sampling costs a program that only computes. Needs no GPU.
.PHONY: bench-sampling
ifneq ($(NVCC),)
TEST_PROGRAMS += $(BUILD)/tests/standin/busy_program
$(BUILD)/tests/standin/busy_program: tests/bench/sampling/busy.c $(BUILD)/tests/standin/libcuda.so.1
	$(STANDIN_COMPILE) $^ -Wl,-rpath,'$$ORIGIN' -o $@

bench-sampling: $(SHIM) $(BUILD)/tests/standin/busy_program $(BUILD)/venv/installed \
    $(BUILD)/generated/trace.desc
	@GPUPROF_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m bench.sampling.bench
else
bench-sampling:
	@echo "make bench-sampling needs the CUDA Toolkit (set CUDA_HOME)." >&2; exit 2
endif
