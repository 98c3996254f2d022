.PHONY: bench-memory memory-bench-programs
ifneq ($(NVCC),)
MEMORY_WORKLOAD := $(BUILD)/tests/bench/memory/workload

$(BUILD)/obj/tests/bench/memory/%.o: CPPFLAGS += $(CUDA_CPPFLAGS)

$(MEMORY_WORKLOAD): $(BUILD)/obj/tests/bench/memory/workload.o $(BUILD)/obj/tests/gpu/kernels.cu.o
	@mkdir -p $(@D)
	$(NVCC) $(CUDA_ARCH) $^ -o $@

memory-bench-programs: $(SHIM) $(MEMORY_WORKLOAD) $(BUILD)/generated/trace.desc \
                       $(BUILD)/tests/bench/overhead/libbare_client.so

bench-memory:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory $(JOBS) memory-bench-programs $(VENV)/installed
	GPUPROF_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/bench/memory/bench.py $(BENCH_FLAGS)
else
bench-memory:
	@echo "make bench-memory needs the CUDA Toolkit (set CUDA_HOME) and a GPU." >&2; exit 2
endif
