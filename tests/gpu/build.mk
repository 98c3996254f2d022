.PHONY: test-gpu gpu-test-programs
ifneq ($(NVCC),)
GPU_TESTS := $(BUILD)/tests/gpu
GPU_TEST_OBJECTS := $(BUILD)/obj/tests/gpu
CUDA_LIBRARY_FOLDER := $(CUDA_HOME)/lib64
PER_THREAD_FLAGS := -DCUDA_API_PER_THREAD_DEFAULT_STREAM

$(GPU_TEST_OBJECTS)/%.o: CPPFLAGS += $(CUDA_CPPFLAGS)

$(GPU_TEST_OBJECTS)/%.per-thread.o: tests/gpu/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(PER_THREAD_FLAGS) -c $< -o $@
$(GPU_TEST_OBJECTS)/%.per-thread.o: tests/gpu/%.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) --default-stream per-thread -c $< -o $@

$(GPU_TESTS)/runtime-static $(GPU_TESTS)/runtime-shared: \
    $(GPU_TEST_OBJECTS)/runtime_program.o $(GPU_TEST_OBJECTS)/kernels.cu.o
$(GPU_TESTS)/runtime-per-thread: \
    $(GPU_TEST_OBJECTS)/runtime_program.per-thread.o $(GPU_TEST_OBJECTS)/kernels.per-thread.o
$(GPU_TESTS)/driver: $(GPU_TEST_OBJECTS)/driver_program.o
$(GPU_TESTS)/limits $(GPU_TESTS)/replayed: $(GPU_TESTS)/%: $(GPU_TEST_OBJECTS)/%.cu.o
$(addprefix $(GPU_TESTS)/,content_program mishaps_program guest_program exit_program): \
    $(GPU_TESTS)/%: \
    $(GPU_TEST_OBJECTS)/%.o $(GPU_TEST_OBJECTS)/kernels.cu.o
$(BUILD)/obj/tests/standin/%.o: CPPFLAGS += $(CUDA_CPPFLAGS)
$(addprefix $(GPU_TESTS)/,process_program ranges_program hazards_program service_program \
    sampled_program stress_program): $(GPU_TESTS)/%: \
    $(BUILD)/obj/tests/standin/%.o $(GPU_TEST_OBJECTS)/kernels.cu.o
$(GPU_TESTS)/stress_program: $(patsubst %,$(BUILD)/obj/tests/standin/stress_%.o,calls signals) | \
    $(BUILD)/tests/standin/libthrower.so
$(GPU_TESTS)/stress_program: LINKING := -Xlinker -rpath,'$$ORIGIN/../standin'
$(addprefix $(GPU_TESTS)/,process_program hazards_program mishaps_program): \
    LINKING := -L$(CUDA_LIBRARY_FOLDER)/stubs -lcuda
$(GPU_TESTS)/exit_program: $(BUILD)/tests/standin/libfarewell.so
$(GPU_TESTS)/exit_program: LINKING := -Xlinker -rpath,'$$ORIGIN/../standin'
$(GPU_TESTS)/guest_program: LINKING := -lcupti $(foreach folder,$(CUDA_LIBRARY_FOLDER) \
    $(CUDA_HOME)/extras/CUPTI/lib64,-L$(folder) -Xlinker -rpath,$(folder))
$(GPU_TESTS)/runtime-shared: LINKING := -cudart shared -Xlinker -rpath,$(CUDA_LIBRARY_FOLDER)
$(GPU_TESTS)/driver: LINKING := -cudart none -L$(CUDA_LIBRARY_FOLDER)/stubs -lcuda

GPU_TEST_PROGRAMS := $(addprefix $(GPU_TESTS)/,runtime-static runtime-shared runtime-per-thread \
    content_program mishaps_program guest_program exit_program driver limits replayed \
    process_program ranges_program hazards_program service_program sampled_program stress_program)
$(GPU_TEST_PROGRAMS):
	@mkdir -p $(@D)
	$(NVCC) $(CUDA_ARCH) $^ $(LINKING) -o $@

$(BUILD)/generated/sketches.cu: $(wildcard analyzer/findings/sketches/*.txt) tests/support/sketches.py
	@mkdir -p $(@D)
	PYTHONPATH=tests python3 -m support.sketches > $@
$(GPU_TESTS)/sketches: $(BUILD)/generated/sketches.cu $(wildcard tests/gpu/sketches/*h)
	@mkdir -p $(@D)
	$(NVCC) $(CUDA_ARCH) -O1 -I. $< -lcublas -lcufft -o $@

$(GPU_TESTS)/stubborn.so: tests/gpu/stubborn.c
	@mkdir -p $(@D)
	$(COMPILE) -MF $@.d -shared -fPIC $< -o $@

gpu-test-programs: all $(GPU_TEST_PROGRAMS) $(GPU_TESTS)/stubborn.so $(BUILD)/generated/trace.desc \
    $(addprefix $(BUILD)/tests/opencl/,observer claimer)

test-gpu:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory $(JOBS) gpu-test-programs $(GPU_TESTS)/sketches $(VENV)/installed
	GPUPROF_BUILD=$(BUILD) $(PYTHON) -m pytest tests/gpu $(PYTEST_FLAGS)
else
test-gpu:
	@echo "make test-gpu needs the CUDA Toolkit (set CUDA_HOME) and a GPU." >&2; exit 2
endif
