# `make WITH=conda`: the analyzer and the recorder for glibc 2.28, with conda-forge's compiler,
# libraries and CUDA headers. It needs no root, and writes only to the build folder and conda's cache.
CONDA_ENV := $(abspath $(BUILD))/env
GLIBC_LIMIT := 2.28
INSTALL_BUNDLES := yes

CC := $(CONDA_ENV)/bin/x86_64-conda-linux-gnu-gcc
export READELF := $(CONDA_ENV)/bin/x86_64-conda-linux-gnu-readelf
# conda's libraries come with their debugging data, which is most of their size.
export BUNDLE_STRIP := $(CONDA_ENV)/bin/x86_64-conda-linux-gnu-strip
PROTOC := $(CONDA_ENV)/bin/protoc --plugin=$(CONDA_ENV)/bin/protoc-gen-c
# `make dist` also builds the programs that need nvcc. A cluster's own may be too old for that.
ifneq ($(and $(KEEP_TOOLKIT),$(NVCC)),)
export NVCC_PREPEND_FLAGS := -ccbin $(CONDA_ENV)/bin/x86_64-conda-linux-gnu-g++
else
NVCC :=
CUDA_HEADERS := $(CONDA_ENV)/targets/x86_64-linux/include
endif
BASE_CPPFLAGS += -isystem $(CONDA_ENV)/include -isystem $(BUILD)/headers \
                 -idirafter analyzer/packaging/with/old-glibc \
                 -include analyzer/packaging/with/old-glibc/later_functions.h
# These replace the flags of any activated environment. Before glibc 2.34, dlopen is in libdl.
CPPFLAGS :=
LDFLAGS := -L$(BUILD)/archives -L$(CONDA_ENV)/lib -Wl,-rpath-link,$(CONDA_ENV)/lib -pthread -ldl
$(BUILD)/bin/gpuanalyze: private LDFLAGS += -liconv
LAPACK_LIBS := -llapacke
LIBUNWIND := $(CONDA_ENV)/lib/libunwind.so.8

# conda's compiler would make every binary search this folder, where the recorder would find a CUPTI
# that may not suit the driver.
$(CONDA_ENV)/installed: analyzer/packaging/with/conda.txt
	@$(if $(CONDA),:,echo "This needs micromamba, mamba or conda: see docs/installing.md." >&2; exit 1)
	rm -rf $(@D)
	$(CONDA) create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge --file $<
	sed -i 's|-rpath [^ }]*||' $(@D)/lib/gcc/*/*/specs
	@touch $@

# With this link, the programs find their libraries in the build folder as they do when installed.
$(BUILD)/lib/gpuprof: | $(CONDA_ENV)/installed
	@mkdir -p $(@D)
	ln -sfn ../env/lib $@

# conda-forge has no static build of these. Debian's call only the oldest of glibc's functions.
ARCHIVES ?= /usr/lib/x86_64-linux-gnu
BORROWED_ARCHIVES := $(addprefix $(BUILD)/archives/,libcsv.a libprotobuf-c.a)
$(BUILD)/bin/blowfish: | $(BUILD)/archives/libxxhash.a
$(BUILD)/archives/%:
	$(call borrow,$(ARCHIVES)/$*)

# libcsv's header, and two hash tables that are only headers and that conda-forge lacks too.
HEADERS ?= /usr/include
BORROWED_HEADERS := $(addprefix $(BUILD)/headers/,csv.h uthash.h htslib)
$(BORROWED_HEADERS): $(BUILD)/headers/%:
	$(call borrow,$(HEADERS)/$*)

# They are copied, because the system's other headers and libraries must stay out of this build.
define borrow
@test -e "$(1)" || { echo "$(1) is missing: see docs/installing.md." >&2; exit 1; }
@mkdir -p $(@D)
cp -RL "$(1)" $@
endef

# Everything that is compiled waits for these, and so for the compiler. make may ask for a schema's
# header or its source first.
$(foreach header,$(PROTO_HEADER) $(ANALYZER_SCHEMAS),$(header) $(header:.h=.c)): \
    $(CONDA_ENV)/installed | $(BORROWED_ARCHIVES) $(BORROWED_HEADERS) $(BUILD)/lib/gpuprof
