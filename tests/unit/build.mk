# Each test_NAME.c is a cmocka program, built with the sanitizers. It takes what it needs from an
# archive of the analyzer.
UNIT_TESTS += $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

$(BUILD)/asan/tests/unit/test_occupancy.o: CPPFLAGS += $(CUDA_CPPFLAGS)

$(BUILD)/tests/unit/test_cores: $(BUILD)/asan/shim/process/cores.o

$(BUILD)/tests/unit/test_content: $(addprefix $(BUILD)/asan/shim/hashing/,content.o hashes.o)

$(BUILD)/asan/analyzer.a: $(ANALYZER_OBJECTS:%=$(BUILD)/asan/%)
	@rm -f $@
	$(AR) rcsT $@ $(filter-out %/main.o,$^)

$(BUILD)/tests/unit/%: $(BUILD)/asan/tests/unit/%.o $(BUILD)/asan/analyzer.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(ASAN_FLAGS) $^ $(ANALYZER_LIBS) -lcmocka -o $@
