.PHONY: bench-gpu bench-loops gpu-bench-programs
ifneq ($(NVCC),)
OVERHEAD := $(BUILD)/tests/bench/overhead
CUPTI_FOLDERS := $(wildcard $(CUDA_HOME)/extras/CUPTI/lib64 $(CUDA_HOME)/lib64)

$(BUILD)/obj/tests/bench/overhead/%.o $(BUILD)/pic/tests/bench/overhead/%.o: \
    CPPFLAGS += $(CUDA_CPPFLAGS)

$(OVERHEAD)/workload: $(BUILD)/obj/tests/bench/overhead/workload.o \
                      $(BUILD)/obj/tests/gpu/kernels.cu.o
	@mkdir -p $(@D)
	$(NVCC) $(CUDA_ARCH) $^ -o $@

$(OVERHEAD)/libbare_client.so: $(BUILD)/pic/tests/bench/overhead/bare_client.o
	@mkdir -p $(@D)
	$(CC) -shared $^ $(CUPTI_FOLDERS:%=-L%) $(foreach f,$(CUPTI_FOLDERS),-Xlinker -rpath=$(f)) \
	    -lcupti -o $@

gpu-bench-programs: $(SHIM) $(OVERHEAD)/workload $(OVERHEAD)/libbare_client.so \
                    $(BUILD)/generated/trace.desc $(BUILD)/bin/gpuanalyze $(BUILD)/bin/seqscan

bench-gpu: SCRIPT := bench.py
bench-loops: SCRIPT := loops.py
bench-gpu bench-loops:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory $(JOBS) gpu-bench-programs $(VENV)/installed
	GPUPROF_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/bench/overhead/$(SCRIPT) $(BENCH_FLAGS)
else
bench-gpu bench-loops:
	@echo "make $@ needs the CUDA Toolkit (set CUDA_HOME) and a GPU." >&2; exit 2
endif
