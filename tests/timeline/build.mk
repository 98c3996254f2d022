# The recorder's timelines, for tests that play a simulated program's ticks and looks to them.
TEST_PROGRAMS += $(BUILD)/tests/timeline/play
$(BUILD)/tests/timeline/play: $(BUILD)/asan/tests/timeline/play.o $(BUILD)/asan/shim/sampling/timeline.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(ASAN_FLAGS) $^ -o $@
