# `make fuzz` runs libFuzzer on the trace reader and the report, for FUZZ_SECONDS. The corpus, and
# any input that fails, stay in $(BUILD)/fuzz/.
FUZZ_SECONDS ?= 120
FUZZ_FLAGS := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -O1 -fwrapv \
              -DREMEMBERED_COPY_BITS=6
FUZZ_OBJECTS = $(filter-out analyzer/commands/%,$(ANALYZER_OBJECTS)) tests/fuzz/reporting.o \
               tests/fuzz/trace_fuzzer.o
FUZZ_BASE_OBJECTS = $(filter analyzer/base/%,$(ANALYZER_OBJECTS)) $(PROTO_OBJECTS)
$(BUILD)/fuzz/%: CC := clang

.PHONY: fuzz
fuzz:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) $(TEST_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory -s $(JOBS) $(BUILD)/fuzz/trace_fuzzer $(VENV)/installed $(PYTHON_SCHEMA)
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) $(PYTHON) -m fuzz.seeds $(BUILD)/fuzz/corpus
	ASAN_OPTIONS=malloc_context_size=2 \
	nice $(BUILD)/fuzz/trace_fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=20 \
	    -entropic=0 -close_fd_mask=2 -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus

$(BUILD)/fuzz/%.o: %.c | $(PROTO_HEADER)
	@mkdir -p $(@D)
	$(COMPILE) $(FUZZ_FLAGS) -c $< -o $@
$(BUILD)/fuzz/%.o: $(BUILD)/generated/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(FUZZ_FLAGS) -c $< -o $@

$(BUILD)/fuzz/trace_fuzzer: $(FUZZ_OBJECTS:%=$(BUILD)/fuzz/%)
	$(CC) $(LDFLAGS) -fsanitize=fuzzer,address,undefined $^ $(ANALYZER_LIBS) -o $@

# `make fuzz-imports` does the same for the readers of other profilers' files.
.PHONY: fuzz-imports
fuzz-imports:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory -s $(JOBS) $(BUILD)/fuzz/import_fuzzer
	@mkdir -p $(BUILD)/fuzz/imports
	ASAN_OPTIONS=malloc_context_size=2 \
	nice $(BUILD)/fuzz/import_fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -len_control=0 \
	    -timeout=20 -close_fd_mask=2 -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/imports

$(BUILD)/fuzz/import_fuzzer: $(patsubst %,$(BUILD)/fuzz/%,$(subst trace_fuzzer,import_fuzzer,$(FUZZ_OBJECTS)))
	$(CC) $(LDFLAGS) -fsanitize=fuzzer,address,undefined $^ $(ANALYZER_LIBS) -o $@

# `make fuzz-profiles` does the same for the reader of machine profiles, from the bundled ones.
PROFILE_FUZZ_OBJECTS = $(FUZZ_BASE_OBJECTS) tests/fuzz/profile_fuzzer.o \
                       $(patsubst %,analyzer/input/%.o,file_bytes hardware machine_profile) bundled_profiles.o

.PHONY: fuzz-profiles
fuzz-profiles:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory -s $(JOBS) $(BUILD)/fuzz/profile_fuzzer
	@mkdir -p $(BUILD)/fuzz/profiles
	nice $(BUILD)/fuzz/profile_fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=2 \
	    -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/profiles analyzer/profiles

$(BUILD)/fuzz/profile_fuzzer: $(PROFILE_FUZZ_OBJECTS:%=$(BUILD)/fuzz/%)
	$(CC) $(LDFLAGS) -fsanitize=fuzzer,address,undefined $^ $(ANALYZER_LIBS) -o $@

# `make fuzz-timings` does the same for the reader of CPU timings.
TIMINGS_FUZZ_OBJECTS = $(FUZZ_BASE_OBJECTS) tests/fuzz/timings_fuzzer.o \
                       $(patsubst %,analyzer/input/%.o,cell sheet timing_columns cpu_timings)

.PHONY: fuzz-timings
fuzz-timings:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory -s $(JOBS) $(BUILD)/fuzz/timings_fuzzer
	@mkdir -p $(BUILD)/fuzz/timings
	nice $(BUILD)/fuzz/timings_fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=512 -timeout=20 \
	    -dict=tests/fuzz/timings.dict -close_fd_mask=2 -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/timings

$(BUILD)/fuzz/timings_fuzzer: $(TIMINGS_FUZZ_OBJECTS:%=$(BUILD)/fuzz/%)
	$(CC) $(LDFLAGS) -fsanitize=fuzzer,address,undefined $^ $(ANALYZER_LIBS) -o $@

# `make fuzz-shares` does the same for the shares that `gpuanalyze summarize` leaves.
.PHONY: fuzz-shares
fuzz-shares:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) $(TEST_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory -s $(JOBS) $(BUILD)/fuzz/share_fuzzer $(BUILD)/asan/bin/gpuanalyze \
	    $(VENV)/installed $(PYTHON_SCHEMA)
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) $(PYTHON) -m fuzz.share_seeds $(BUILD)/fuzz/shares
	nice $(BUILD)/fuzz/share_fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=20 \
	    -close_fd_mask=3 -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/shares

$(BUILD)/fuzz/share_fuzzer: $(patsubst %,$(BUILD)/fuzz/%,$(subst trace_fuzzer,share_fuzzer,$(FUZZ_OBJECTS)))
	$(CC) $(LDFLAGS) -fsanitize=fuzzer,address,undefined $^ $(ANALYZER_LIBS) -o $@

# `make fuzz-frames` does the same for the recorder's unwinder, from a small library's tables.
FRAMES_FUZZ_OBJECTS = tests/fuzz/frames_fuzzer.o shim/base/kernel.o shim/base/loaded_objects.o \
    $(patsubst %,shim/stacks/%.o,code_map copies frame_rules trails)

.PHONY: fuzz-frames
fuzz-frames:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory -s $(JOBS) $(BUILD)/fuzz/frames_fuzzer $(BUILD)/fuzz/frames/tables
	nice $(BUILD)/fuzz/frames_fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
	    -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/frames

$(BUILD)/fuzz/frames/tables: tests/standin/thrower.cpp
	@mkdir -p $(@D)
	$(CXX) -O2 -shared -fPIC $< -o $@
	objcopy -O binary -j .eh_frame_hdr -j .eh_frame $@

$(BUILD)/fuzz/frames_fuzzer: $(FRAMES_FUZZ_OBJECTS:%=$(BUILD)/fuzz/%)
	$(CC) $(LDFLAGS) -fsanitize=fuzzer,address,undefined $^ -o $@
