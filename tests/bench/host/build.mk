# Host functions' shares of the GPU's idle time, against the functions' own clocks. Needs no GPU.
.PHONY: bench-host
bench-host: $(BUILD)/bin/gpuanalyze $(SHIM) $(BUILD)/tests/standin/timed_program
	@PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.host.bench

ifneq ($(NVCC),)
TEST_PROGRAMS += $(BUILD)/tests/standin/timed_program
$(BUILD)/tests/standin/timed_program: tests/bench/host/timed.c $(BUILD)/tests/standin/libcuda.so.1
	$(STANDIN_COMPILE) $^ -Wl,-rpath,'$$ORIGIN' -lz -lm -o $@
endif
