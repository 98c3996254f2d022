# `make install`, `make dist` and `make deb` all ship the tree that `stage` lays out.
PREFIX ?= /usr/local
DIST_NAME := gpuprof-$(VERSION)-linux-$(shell uname -m)
DIST_FOLDER := $(BUILD)/dist/$(DIST_NAME)
# Under sudo the Toolkit may be out of sight, so this also takes what an earlier `make` built.
SHIPPED = $(sort $(PRODUCTS) $(wildcard $(BUILD)/bin/* $(BUILD)/lib/*.so))
# Linked statically or only headers, so ldd does not show them.
COMPILED_IN := liblapack-dev libhts-dev libprotobuf-c-dev libxxhash-dev libzstd-dev uthash-dev
STAGE = analyzer/packaging/stage $(VERSION)
bundle = analyzer/packaging/bundle $(1) $(SHIPPED) $(DIST_LIBRARIES); \
         analyzer/packaging/glibc-needed $(1) $(GLIBC_LIMIT)

.PHONY: install uninstall dist deb
# Through the environment, so that the shell reads no character of it. Only bash expands PREFIX=~/x.
install uninstall: export INSTALL_FOLDER = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
refresh_loader = $(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig)

# It stages outside $(BUILD), where root's files would be in the user's way.
install: all
	@set -e; tree=$$(mktemp -d); trap 'rm -rf "$$tree"' EXIT; \
	$(STAGE) "$$tree" $(SHIPPED); \
	$(if $(INSTALL_BUNDLES),$(call bundle,"$$tree");) \
	analyzer/packaging/install "$$INSTALL_FOLDER" "$$tree"
	@$(refresh_loader)
	@echo "Installed in $$INSTALL_FOLDER. To see whether this machine can record: gpuanalyze doctor"

uninstall:
	@analyzer/packaging/install "$$INSTALL_FOLDER"
	@$(refresh_loader)

dist: all
	@rm -rf $(DIST_FOLDER)
	@$(STAGE) $(DIST_FOLDER) $(SHIPPED)
	@set -e; $(call bundle,$(DIST_FOLDER))
	@analyzer/packaging/licences $(DIST_FOLDER) $(COMPILED_IN)
	@ln -s share/doc/gpuprof/README.md share/doc/gpuprof/docs share/doc/gpuprof/LICENSE $(DIST_FOLDER)
	@tar -C $(BUILD)/dist --owner=0 --group=0 -czf $(BUILD)/$(DIST_NAME).tar.gz $(DIST_NAME)
	@ls -sh $(BUILD)/$(DIST_NAME).tar.gz

deb: packages
	@$(if $(INSTALL_BUNDLES),echo "A package uses the system's libraries: drop WITH=$(WITH)." >&2; exit 2)
	@$(INSTALL_PACKAGES) dpkg-dev
	@$(MAKE) --no-print-directory $(JOBS) all
	@rm -rf $(BUILD)/deb
	@$(STAGE) $(BUILD)/deb/usr $(SHIPPED)
	@analyzer/packaging/deb $(VERSION) $(BUILD)/deb $(BUILD)
