ifneq ($(NVCC),)
STANDIN := $(BUILD)/tests/standin
STANDIN_SOURCES := $(addprefix tests/standin/,activity.c callbacks.c device.c disk.c driver.c \
    collectives.c nvml.c profiler.c runtime.c)
STANDIN_NAMES := $(BUILD)/generated/standin_driver_names.h $(BUILD)/generated/standin_runtime_names.h
STANDIN_COMPILE = $(filter-out -MMD -MP,$(COMPILE)) $(CUDA_CPPFLAGS) -pthread
STANDIN_HEADERS := $(wildcard tests/standin/*.h tests/gpu/*.h)

# The names of all callbacks, from the Toolkit's own lists.
$(BUILD)/generated/standin_%_names.h:
	@mkdir -p $(@D)
	echo '#include <cupti_$*_cbid.h>' | $(CC) $(CUDA_CPPFLAGS) -E - | \
	    sed -n 's/.*_TRACE_CBID_\(_*cu[A-Za-z0-9_]*\) *=.*/CALLBACK(\1)/p' > $@
lint: $(STANDIN_NAMES)

# The library and the programs that use it: once plain, and once for ThreadSanitizer.
define standin_folder
$(1)/libcuda.so.1: $(STANDIN_SOURCES) $(STANDIN_HEADERS) $(STANDIN_NAMES) \
    tests/standin/versions.map
	@mkdir -p $$(@D)
	$$(STANDIN_COMPILE) $(2) -shared -fPIC $(STANDIN_SOURCES) -ldl -o $$@ \
	    -Wl,-soname,libcuda.so.1,--version-script=tests/standin/versions.map
	ln -sf libcuda.so.1 $(1)/libnvidia-ml.so.1
$(1)/%_program: tests/gpu/%_program.c $(1)/libcuda.so.1
	$$(STANDIN_COMPILE) $(2) $$^ -Wl,-rpath,'$$$$ORIGIN' -o $$@
$(1)/%_program: tests/standin/%_program.c $(1)/libcuda.so.1
	$$(STANDIN_COMPILE) $(2) $$^ -Wl,-rpath,'$$$$ORIGIN' -ldl -o $$@
endef
$(eval $(call standin_folder,$(STANDIN),))
$(eval $(call standin_folder,$(STANDIN)/tsan,$$(TSAN_FLAGS)))

$(STANDIN)/tsan/libgpuprof.so: $(SHIM_OBJECTS:%=$(BUILD)/tsan/%) shim/exports.map
	@mkdir -p $(@D)
	$(LINK_SHIM) $(TSAN_FLAGS)

$(STANDIN)/libplugin.so: tests/standin/plugin.cpp $(STANDIN)/libcuda.so.1
	$(CXX) -Wall -Wextra $(WERROR) $(CFLAGS) -I. $(CUDA_CPPFLAGS) -shared -fPIC -pthread $^ -o $@

$(STANDIN)/libfarewell.so: tests/standin/farewell.c
	@mkdir -p $(@D)
	$(STANDIN_COMPILE) -shared -fPIC $< -Wl,-soname,libfarewell.so -o $@
$(STANDIN)/exit_program: $(STANDIN)/libfarewell.so

# Every frame of its own needs rbp.
$(STANDIN)/unoptimised_program: tests/standin/sampled_program.c $(STANDIN)/libcuda.so.1
	$(STANDIN_COMPILE) -O0 $^ -Wl,-rpath,'$$ORIGIN' -o $@

$(STANDIN)/libslow_to_load.so: tests/standin/slow_to_load.c
	@mkdir -p $(@D)
	$(COMPILE) -MF $@.d -shared -fPIC $< -o $@

$(STANDIN)/libthrower.so: tests/standin/thrower.cpp
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra $(WERROR) $(CFLAGS) -shared -fPIC $< -o $@
$(STANDIN)/stress_program: tests/standin/stress_calls.c tests/standin/stress_signals.c | \
    $(STANDIN)/libthrower.so

STANDIN_PROGRAMS := $(addprefix $(STANDIN)/,runtime_program driver_program process_program \
    content_program hazards_program mishaps_program ranges_program recursive_program \
    service_program stacks_program guest_program exit_program collective_program libplugin.so \
    sampled_program counted_program unoptimised_program stress_program libslow_to_load.so \
    $(addprefix tsan/,ranges_program runtime_program process_program service_program \
        sampled_program) \
    tsan/libgpuprof.so)
TEST_PACKAGES += mpich
TEST_PROGRAMS += $(STANDIN_PROGRAMS) $(COUNTERS_LIBRARY)

# The quick form is part of `make test`. This runs each of its cases for STRESS_MS.
STRESS_MS ?= 15000
STRESS_SEED ?= $(shell date +%s)
stress: standin-programs $(BUILD)/venv/installed
	STRESS_MS=$(STRESS_MS) STRESS_SEED=$(STRESS_SEED) GPUPROF_BUILD=$(BUILD) nice $(PYTHON) \
	    -m pytest -s tests/e2e/test_sampling_stress.py

.PHONY: standin-programs stress
standin-programs: $(SHIM) $(COUNTERS_LIBRARY) $(STANDIN_PROGRAMS) $(BUILD)/generated/trace.desc
endif
