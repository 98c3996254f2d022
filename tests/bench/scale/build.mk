# The report's time and memory on large made-up traces, and on many ranks. Needs no GPU.
TEST_PROGRAMS += $(BUILD)/tests/generate-trace
$(BUILD)/tests/generate-trace: $(BUILD)/obj/tests/bench/scale/generate.o $(PROTO_OBJECTS:%=$(BUILD)/obj/%)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -lprotobuf-c -lzstd -o $@

# The release that the speed is set beside, from the repository's history.
BASELINE_COMMIT := c2eaa88
BASELINE := $(if $(wildcard .git),$(BUILD)/baseline/gpuanalyze)
$(BUILD)/baseline/gpuanalyze:
	@set -e; tree=$$(mktemp -d); trap 'rm -rf "$$tree"' EXIT; \
	git archive $(BASELINE_COMMIT) | tar -x -C "$$tree"; \
	$(MAKE) -s -C "$$tree" BUILD=build build/bin/gpuanalyze; \
	install -D "$$tree/build/bin/gpuanalyze" $@

.PHONY: bench-scale
bench-scale: $(BUILD)/bin/gpuanalyze $(BUILD)/tests/generate-trace $(BASELINE)
	@$(INSTALL_PACKAGES) time
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.scale.bench \
	    $(BASELINE:%=--baseline %) $(BENCH_FLAGS)
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.scale.jobs

.PHONY: bench-page
bench-page: $(BUILD)/bin/gpuanalyze $(BUILD)/tests/generate-trace
	@$(INSTALL_PACKAGES) chromium
	PYTHONPATH=tests GPUPROF_BUILD=$(BUILD) python3 -m bench.scale.page
