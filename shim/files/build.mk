# What `gpuanalyze sweep` preloads. It needs no CUDA, and each analyzer finds it in ../lib.
FILES_LIBRARY := lib/libgpuprof-files.so
PRODUCTS += $(BUILD)/$(FILES_LIBRARY)

$(BUILD)/$(FILES_LIBRARY) $(BUILD)/asan/$(FILES_LIBRARY): \
    $(patsubst %.c,$(BUILD)/pic/%.o,$(wildcard shim/files/*.c) shim/base/loaded_objects.c)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $^ -o $@ -ldl -Wl,-z,defs,-z,now

$(BUILD)/bin/gpuanalyze: | $(BUILD)/$(FILES_LIBRARY)
$(BUILD)/asan/bin/gpuanalyze: | $(BUILD)/asan/$(FILES_LIBRARY)
