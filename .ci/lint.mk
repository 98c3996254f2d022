# `make lint`, or `make lint FILES="a.c b.py"` for a few files.
SOURCE_FOLDERS := proto shim analyzer reference-apps traces tests
FILES ?= $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' \
                      -o -name '*.cpp' -o -name '*.py' -o -name '*.js')
# Without the Toolkit, files that include its headers cannot be parsed.
PARSED_FILES = $(filter %.c,$(if $(NVCC),$(FILES),$(filter analyzer/% proto/% tests/unit/%,$(FILES))))
C_FILES = $(filter-out %.py %.js,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_PYTHON_FILES = $(filter-out tests/%,$(PYTHON_FILES))
LINT_CFLAGS = -std=c11 $(BASE_CPPFLAGS) $(CUDA_CPPFLAGS) $(WARNINGS)
each_file = printf '%s\n' $(1) | xargs -r -P $$(nproc) -I FILE

.PHONY: lint format
lint:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory -s $(PROTO_HEADER) $(PERFETTO_HEADER) $(VENV)/installed
	@echo clang-format; $(call each_file,$(C_FILES)) clang-format -n -Werror FILE
	@echo type check; $(call each_file,$(filter-out tests/%,$(PARSED_FILES))) \
	    $(CC) $(LINT_CFLAGS) -Werror -fsyntax-only FILE
	@echo clang-tidy; $(call each_file,$(PARSED_FILES)) \
	    clang-tidy --quiet FILE -- $(LINT_CFLAGS) -fno-caret-diagnostics
	@echo ruff; $(if $(PYTHON_FILES),$(VENV)/bin/ruff check -q $(PYTHON_FILES) && \
	    $(VENV)/bin/ruff format -q --check $(PYTHON_FILES))
	@echo mypy; $(if $(TYPED_PYTHON_FILES),$(VENV)/bin/mypy --strict --ignore-missing-imports \
	    --explicit-package-bases --cache-dir $(BUILD)/mypy $(TYPED_PYTHON_FILES))
	@echo tsc; $(if $(filter %.js,$(FILES)),tsc -p analyzer/output/html/jsconfig.json)

format: $(VENV)/installed
	@$(call each_file,$(C_FILES)) clang-format -i FILE
	@$(if $(PYTHON_FILES),$(VENV)/bin/ruff format -q $(PYTHON_FILES))
