# `make WITH=conda`: the analyzer and the recorder for glibc 2.28, with conda-forge's compiler,
# libraries and CUDA headers. It needs no root, and writes only to the build folder and conda's cache.
CONDA ?= $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool || :; done) micromamba)
CONDA_ENV := $(abspath $(BUILD))/env
GLIBC_LIMIT := 2.28
INSTALL_BUNDLES := yes

CC := $(CONDA_ENV)/bin/x86_64-conda-linux-gnu-gcc
export READELF := $(CONDA_ENV)/bin/x86_64-conda-linux-gnu-readelf
PROTOC := $(CONDA_ENV)/bin/protoc --plugin=$(CONDA_ENV)/bin/protoc-gen-c
NVCC :=
CUDA_HEADERS := $(CONDA_ENV)/targets/x86_64-linux/include
BASE_CPPFLAGS += -isystem $(CONDA_ENV)/include -isystem $(BUILD)/headers \
                 -idirafter analyzer/packaging/with/old-glibc \
                 -include analyzer/packaging/with/old-glibc/later_functions.h
# These replace the flags of any activated environment. Before glibc 2.34, dlopen is in libdl.
CPPFLAGS :=
LDFLAGS := -L$(CONDA_ENV)/lib -Wl,-rpath-link,$(CONDA_ENV)/lib -pthread -ldl
$(BUILD)/bin/gpuanalyze: LDFLAGS += -liconv
LAPACK_LIBS := -llapacke
LIBUNWIND := $(CONDA_ENV)/lib/libunwind.so.8
# conda-forge has no static protobuf-c, so this recorder needs the bundled one.
SHIM_PROTOBUF := -lprotobuf-c -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/gpuprof'

# conda's compiler would make every binary search this folder, where the recorder would find a CUPTI
# that may not suit the driver.
$(CONDA_ENV)/installed: analyzer/packaging/with/conda.txt
	rm -rf $(@D)
	$(CONDA) create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge --file $<
	sed -i 's|-rpath [^ }]*||' $(@D)/lib/gcc/*/*/specs
	@touch $@

# With this link, the programs find their libraries in the build folder as they do when installed.
$(BUILD)/lib/gpuprof: | $(CONDA_ENV)/lib/libcsv.so
	@mkdir -p $(@D)
	ln -sfn ../env/lib $@

# conda-forge lacks libcsv. Debian's build asks only for the oldest glibc, which glibc-needed checks.
LIBCSV ?= /usr/lib/x86_64-linux-gnu/libcsv.so.3
$(CONDA_ENV)/lib/libcsv.so: $(CONDA_ENV)/installed
	@test -f "$(LIBCSV)" || { echo "$(LIBCSV) is missing: see docs/installing.md." >&2; exit 1; }
	cp -L "$(LIBCSV)" $@.3
	ln -sf $(@F).3 $@

# Its header, and two hash tables that are only headers and that conda-forge lacks too. They are
# copied, because the system's other headers must stay out of this build.
HEADERS ?= /usr/include
BORROWED_HEADERS := $(addprefix $(BUILD)/headers/,csv.h uthash.h htslib)
$(BORROWED_HEADERS): $(BUILD)/headers/%:
	@test -e "$(HEADERS)/$*" || { echo "$(HEADERS)/$* is missing: see docs/installing.md." >&2; exit 1; }
	@mkdir -p $(@D)
	cp -RL "$(HEADERS)/$*" $@

# Everything that is compiled waits for this header, and so for the compiler.
$(PROTO_HEADER) $(ANALYZER_SCHEMAS): | $(BORROWED_HEADERS) $(BUILD)/lib/gpuprof
$(BUILD)/generated/bundled_profiles.c $(BUILD)/generated/page_style.c: | $(PROTO_HEADER)
