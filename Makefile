# One non-recursive build into build/. Each folder's build.mk adds its targets to the lists below.
#
#   make            build; installs nothing
#   make packages   install the missing Debian packages that `make` and `pip install .` need
#   make demo       install missing packages, record two programs (or take their traces), analyse them
#   make test       install missing packages, build, run the tests that need no GPU
#   make lint       check formatting and run the linters
#   make install    into PREFIX (/usr/local), under DESTDIR; make uninstall undoes it
#   make wheel      a wheel for pip, for glibc 2.28 and later
#   make dist       a relocatable tarball, for the same
#   make deb        a Debian package
#
# WITH=conda or WITH=wheels builds without the system's libraries or CUDA Toolkit: docs/installing.md.
# The install rules are in analyzer/packaging/build.mk, and the demo is reference-apps/demo.mk.
BUILD ?= build$(WITH:%=/%)
VERSION := $(shell sed -n 's/.*GPUPROF_VERSION "\(.*\)"/\1/p' proto/version.h)
# The Toolkit's installer does not put nvcc on the PATH, and sudo takes it off.
CUDA_HOME ?= $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc || echo /usr/local/cuda/bin/nvcc)))
NVCC := $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc))
# All that the recorder needs of the Toolkit.
CUDA_HEADERS := $(if $(NVCC),$(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
BASE_CPPFLAGS := -D_GNU_SOURCE -I. -I$(BUILD)/generated
CUDA_CPPFLAGS = $(addprefix -isystem ,$(CUDA_HEADERS))
COMPILE = $(CC) -std=c11 $(BASE_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) \
          -ffile-prefix-map=$(CURDIR)=. -MMD -MP
# Hopper code, and PTX that the driver compiles for any other card from Turing on.
CUDA_ARCH ?= -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75
COMPILE_CUDA = $(NVCC) -O2 -g $(CUDA_ARCH) -I. -MMD -MP \
               -Xcompiler -Wall,-Wextra,-ffile-prefix-map=$(CURDIR)=. $(WERROR:%=-Xcompiler %)
# Where `make dist` puts the libraries. An RPATH, unlike a RUNPATH, also serves what they need.
BUNDLED_RPATH := -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/gpuprof'

PRODUCTS :=      # built by `make`, shipped by `make dist`
TEST_PROGRAMS := # built by `make test`
UNIT_TESTS :=    # built and run by `make test`
DIST_LIBRARIES = # loaded with dlopen, so `make dist` cannot find them itself
# Debian packages: for the analyzer, for the shim and seqscan, for the tests, and for the linters.
ANALYZER_PACKAGES := gcc g++ libc6-dev
CUDA_PACKAGES :=
TEST_PACKAGES := python3-venv libcmocka-dev
LINT_PACKAGES := clang-format clang-tidy python3-venv node-typescript
INSTALL_PACKAGES := analyzer/packaging/install-packages

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all packages clean

include proto/build.mk $(WITH:%=analyzer/packaging/with/%.mk)
include $(wildcard analyzer/build.mk shim/build.mk reference-apps/*/build.mk tests/*/build.mk)
include tests/build.mk analyzer/packaging/build.mk reference-apps/demo.mk .ci/lint.mk

all: $(PRODUCTS)
	@$(if $(SHIM),:,echo "No CUDA Toolkit (set CUDA_HOME, or try WITH=wheels): the recorder was not built." >&2)

packages:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(SHIM_PACKAGES)

clean:
	rm -rf $(BUILD)

# A variant is the sources compiled with one set of flags into $(BUILD)/NAME/.
define variant
$(BUILD)/$(1)/%.o: %.c | $$(PROTO_HEADER)
	@mkdir -p $$(@D)
	$$(COMPILE) $(2) -c $$< -o $$@
$(BUILD)/$(1)/%.o: $(BUILD)/generated/%.c | $$(PROTO_HEADER)
	@mkdir -p $$(@D)
	$$(COMPILE) $(2) -c $$< -o $$@
endef
$(eval $(call variant,obj,))
$(eval $(call variant,pic,$$(PIC_FLAGS)))
$(eval $(call variant,asan,$$(ASAN_FLAGS)))
$(eval $(call variant,tsan,$$(PIC_FLAGS) $$(TSAN_FLAGS)))
PIC_FLAGS := -fPIC -fvisibility=hidden
ASAN_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -O1
TSAN_FLAGS := -fsanitize=thread -O1

$(BUILD)/obj/%.cu.o: %.cu | $(PROTO_HEADER)
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -c $< -o $@

-include $(shell find $(BUILD) -name '*env' -prune -o -name '*.d' -type f -print 2>/dev/null)
