# `make install`, `dist`, `wheel` and `deb` all ship the tree that `stage` lays out.
PREFIX ?= /usr/local
DIST_NAME := gpuprof-$(VERSION)-linux-$(shell uname -m)
DIST_FOLDER := $(BUILD)/dist/$(DIST_NAME)
# Where the tarball and the wheel go.
OUTPUT ?= $(BUILD)
PIP ?= python3 -m pip
CONDA ?= $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool || :; done))
# Under sudo the Toolkit may be out of sight, so this also takes what an earlier `make` built.
SHIPPED = $(sort $(PRODUCTS) $(wildcard $(BUILD)/bin/* $(BUILD)/lib/*.so))
WHEEL_TREE := $(BUILD)/wheel
WHEEL_PRODUCTS := $(BUILD)/bin/gpuanalyze $(BUILD)/$(FILES_LIBRARY) $(SHIM) $(COUNTERS_LIBRARY)
# Linked statically or only headers, so ldd does not show them.
COMPILED_IN := libhts-dev libprotobuf-c-dev libxxhash-dev libzstd-dev uthash-dev \
               $(if $(CONDA_ENV),libcsv-dev,liblapack-dev)
STAGE = analyzer/packaging/stage $(VERSION)
# $(call bundle,FOLDER,PRODUCTS)
bundle = analyzer/packaging/bundle $(1) $(2) $(DIST_LIBRARIES); \
         analyzer/packaging/glibc-needed $(1) $(GLIBC_LIMIT)
add_licences = CONDA_ENV=$(CONDA_ENV) analyzer/packaging/licences $(1) $(COMPILED_IN)
MAKE_PORTABLE = $(MAKE) --no-print-directory $(JOBS) WITH=conda BUILD=$(BUILD)/conda OUTPUT=$(OUTPUT)

.PHONY: install uninstall dist tarball wheel wheel-tree deb
# Through the environment, so that the shell reads no character of it. Only bash expands PREFIX=~/x.
install uninstall: export INSTALL_FOLDER = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
refresh_loader = $(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig)

# It stages outside $(BUILD), where root's files would be in the user's way.
install: all
	@set -e; tree=$$(mktemp -d); trap 'rm -rf "$$tree"' EXIT; \
	$(STAGE) "$$tree" $(SHIPPED); \
	$(if $(INSTALL_BUNDLES),$(call bundle,"$$tree",$(SHIPPED));) \
	analyzer/packaging/install "$$INSTALL_FOLDER" "$$tree"
	@$(refresh_loader)
	@echo "Installed in $$INSTALL_FOLDER. To see whether this machine can record: gpuanalyze doctor"

uninstall:
	@analyzer/packaging/install "$$INSTALL_FOLDER"
	@$(refresh_loader)

# For glibc 2.28, unless WITH is given or there is no conda to get the compiler.
ifeq ($(origin WITH),undefined)
dist:
	@$(if $(CONDA),:,echo "No micromamba, mamba or conda: this tarball is for this system's glibc." >&2)
	+@$(if $(CONDA),$(MAKE_PORTABLE) KEEP_TOOLKIT=yes,$(MAKE) --no-print-directory) tarball
else
dist: tarball
endif

tarball: all
	@rm -rf $(DIST_FOLDER)
	@$(STAGE) $(DIST_FOLDER) $(SHIPPED)
	@set -e; $(call bundle,$(DIST_FOLDER),$(SHIPPED))
	@$(call add_licences,$(DIST_FOLDER))
	@ln -s share/doc/gpuprof/README.md share/doc/gpuprof/docs share/doc/gpuprof/LICENSE $(DIST_FOLDER)
	@tar -C $(BUILD)/dist --owner=0 --group=0 -czf $(OUTPUT)/$(DIST_NAME).tar.gz $(DIST_NAME)
	@ls -sh $(OUTPUT)/$(DIST_NAME).tar.gz

ifeq ($(WITH),conda)
wheel: wheel-tree
	@PORTABLE_TREE=$(abspath $(WHEEL_TREE)) PORTABLE_SYSTEM=manylinux_$(subst .,_,$(GLIBC_LIMIT)) \
	    $(PIP) wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(OUTPUT) .
	@ls -sh $(OUTPUT)/gpuprof-$(VERSION)-*manylinux*.whl
else
# Both build in one folder, so they must not run at once.
wheel: | $(filter dist,$(MAKECMDGOALS))
	+@$(MAKE_PORTABLE) wheel
endif

# What wheel_hook.py packs.
wheel-tree: $(WHEEL_PRODUCTS)
	@rm -rf $(WHEEL_TREE)
	@$(STAGE) $(WHEEL_TREE) $^
	@set -e; $(if $(INSTALL_BUNDLES),$(call bundle,$(WHEEL_TREE),$^); $(call add_licences,$(WHEEL_TREE)))

deb: packages
	@$(if $(INSTALL_BUNDLES),echo "A package uses the system's libraries: drop WITH=$(WITH)." >&2; exit 2)
	@$(INSTALL_PACKAGES) dpkg-dev
	@$(MAKE) --no-print-directory $(JOBS) all
	@rm -rf $(BUILD)/deb
	@$(STAGE) $(BUILD)/deb/usr $(SHIPPED)
	@analyzer/packaging/deb $(VERSION) $(BUILD)/deb $(BUILD)
