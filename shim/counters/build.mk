# What a counter run loads instead of the recorder. CUPTI has the range profiler from CUDA 12.6 on.
CUDA_CPPFLAGS += -idirafter shim/counters/include
ifneq ($(if $(NVCC),$(wildcard $(CUDA_HEADERS:%=%/cupti_range_profiler.h)),$(CUDA_HEADERS)),)
COUNTERS_LIBRARY := $(BUILD)/lib/libgpuprof-counters.so
PRODUCTS += $(COUNTERS_LIBRARY)

# It finds CUPTI with the recorder's own code, so that both find the same.
COUNTERS_SOURCES := $(wildcard shim/counters/*.c) shim/cuda/libraries.c shim/base/loaded_objects.c \
                    $(addprefix shim/process/,message.c modules.c process.c)
$(COUNTERS_LIBRARY): $(addprefix $(BUILD)/pic/,$(COUNTERS_SOURCES:.c=.o) $(PROTO_OBJECTS)) \
    shim/counters/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $(filter %.o,$^) -o $@ -pthread -ldl -l:libprotobuf-c.a \
	    -l:libzstd.a -Wl,--gc-sections,--version-script=shim/counters/exports.map \
	    -Wl,-z,defs,-z,nodelete,-z,now
endif
