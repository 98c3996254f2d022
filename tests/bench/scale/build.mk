# The report's time and memory on large made-up traces, and on many ranks. Needs no GPU.
TEST_PROGRAMS += $(BUILD)/tests/generate-trace
$(BUILD)/tests/generate-trace: $(BUILD)/obj/tests/bench/scale/generate.o $(PROTO_OBJECTS:%=$(BUILD)/obj/%)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -lprotobuf-c -lzstd -o $@

.PHONY: bench-scale
bench-scale: $(BUILD)/bin/gpuanalyze $(BUILD)/tests/generate-trace
	@$(INSTALL_PACKAGES) time
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.scale.bench $(BENCH_FLAGS)
