ANALYZER_OBJECTS := $(patsubst %.c,%.o,$(wildcard analyzer/*/*.c analyzer/*/*/*.c)) $(PROTO_OBJECTS) \
                    bundled_profiles.o page_style.o page_script.o sketch_lines.o share.pb-c.o \
                    perfetto.pb-c.o
ANALYZER_PACKAGES += libdw-dev libjansson-dev uthash-dev liblapacke-dev liblapack-dev libblas-dev \
                     libcsv-dev libsqlite3-dev libyajl-dev zlib1g-dev
# The reference LAPACK, linked in: the fits are tiny, and a tuned one would start a thread per core.
LAPACK_LIBS ?= $(addprefix -L/usr/lib/$(shell $(CC) -print-multiarch)/,lapack blas) \
               -l:liblapacke.a -l:liblapack.a -l:libblas.a -l:libgfortran.so.5
ANALYZER_LIBS := -lprotobuf-c -lzstd -ldw -ljansson -lcsv -lsqlite3 -lyajl -lz -lsupc++ \
                 $(LAPACK_LIBS) -lm

# A damaged trace can make a sum overflow. That may give a wrong figure, but nothing undefined.
$(BUILD)/obj/analyzer/%.o $(BUILD)/asan/analyzer/%.o: WARNINGS += -fwrapv

# Whatever waits for the trace's schema, as every object and the linter do, waits for these too.
$(PROTO_HEADER): $(ANALYZER_SCHEMAS)
vpath %.proto analyzer/output analyzer/summary
$(BUILD)/generated/%.pb-c.h $(BUILD)/generated/%.pb-c.c: %.proto
	@mkdir -p $(@D)
	$(PROTOC) --proto_path=$(<D) --c_out=$(@D) $(<F)

# Turns the lines of a file into a C string.
C_STRING := sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/'

$(BUILD)/generated/page_style.c: analyzer/output/html/style.css
	@mkdir -p $(@D)
	@{ echo 'const char page_style[] ='; $(C_STRING) $<; echo ';'; } > $@

# One script, whose last file starts it.
PAGE_SCRIPTS := $(addprefix analyzer/output/html/,unpack.js draw.js explore.js)
$(BUILD)/generated/page_script.c: $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	@{ echo 'const char page_script[] ='; $(C_STRING) $^; echo ';'; \
	   echo 'const unsigned char page_script_hash[] = {'; \
	   cat $^ | sha256sum | sed 's/ .*//; s/../0x&,/g'; echo '};'; } > $@

SKETCHES := $(sort $(wildcard analyzer/findings/sketches/*.txt))
$(BUILD)/generated/sketch_lines.c: $(SKETCHES) analyzer/findings/sketches/.
	@mkdir -p $(@D)
	@{ echo 'const char *const sketch_lines[] = {'; $(C_STRING) $(SKETCHES) | sed 's/$$/,/'; \
	   echo '0};'; } > $@

# Each profile becomes a C string. The folder is listed too, so that removing one counts.
PROFILES := $(sort $(wildcard analyzer/profiles/*.json))
$(BUILD)/generated/bundled_profiles.c: $(PROFILES) analyzer/profiles
	@mkdir -p $(@D)
	@{ echo '#include "analyzer/input/bundled_profiles.h"'; \
	   echo 'const struct bundled_profile bundled_profiles[] = {'; \
	   for file in $(PROFILES); do \
	       echo "{\"$$(basename $$file .json)\","; $(C_STRING) $$file; echo '},'; \
	   done; echo '{0}};'; } > $@

PRODUCTS += $(BUILD)/bin/gpuanalyze
$(BUILD)/bin/gpuanalyze: $(ANALYZER_OBJECTS:%=$(BUILD)/obj/%)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(BUNDLED_RPATH) $^ $(ANALYZER_LIBS) -o $@

# What the tests run.
TEST_PROGRAMS += $(BUILD)/asan/bin/gpuanalyze
$(BUILD)/asan/bin/gpuanalyze: $(ANALYZER_OBJECTS:%=$(BUILD)/asan/%)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(ASAN_FLAGS) $^ $(ANALYZER_LIBS) -o $@
