SHIM_PACKAGES := libunwind-dev libhts-dev opencl-c-headers
CUDA_PACKAGES += $(SHIM_PACKAGES)

include shim/files/build.mk shim/counters/build.mk

SHIM_SOURCES := $(filter-out shim/files/% shim/counters/%,$(wildcard shim/*.c shim/*/*.c))
ifneq ($(CUDA_HEADERS),)
SHIM := $(BUILD)/lib/libgpuprof.so
else
# Asked for by name, it records OpenCL alone.
SHIM_SOURCES := $(filter-out shim/cuda/% shim/host/nvtx.c,$(SHIM_SOURCES))
endif
# Relative to a variant's folder.
SHIM_OBJECTS := $(patsubst %.c,%.o,$(SHIM_SOURCES)) $(PROTO_OBJECTS)
LIBUNWIND ?= $(shell $(CC) -print-file-name=libunwind.so.8)
# The library stays loaded because its threads and its exit handler outlive any dlclose.
LINK_SHIM = $(CC) -shared $(LDFLAGS) $(filter %.o,$^) -o $@ -pthread -ldl \
            -l:libprotobuf-c.a -l:libzstd.a -Wl,--exclude-libs,ALL,--gc-sections \
            -Wl,--version-script=shim/exports.map,-z,defs,-z,nodelete,-z,now
PRODUCTS += $(SHIM)
DIST_LIBRARIES += $(if $(SHIM),$(LIBUNWIND))

# Without -mprfchw, a prefetch for writing becomes one for reading.
$(BUILD)/pic/shim/%.o $(BUILD)/tsan/shim/%.o: BASE_CPPFLAGS += $(CUDA_CPPFLAGS) -mprfchw

$(BUILD)/lib/libgpuprof.so: $(SHIM_OBJECTS:%=$(BUILD)/pic/%) shim/exports.map
	@mkdir -p $(@D)
	$(LINK_SHIM)
