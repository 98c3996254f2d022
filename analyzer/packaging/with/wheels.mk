# `make WITH=wheels`: the analyzer and the recorder, with no CUDA Toolkit. The headers come from
# NVIDIA's wheels, which go into the build folder and leave the Python environment alone.
WHEELS := $(BUILD)/env
NVCC :=
CUDA_HEADERS := $(WHEELS)/nvidia/cu13/include

$(WHEELS)/installed: analyzer/packaging/with/wheels.txt
	rm -rf $(@D)
	$(PIP) install --quiet --disable-pip-version-check --no-deps --target $(@D) -r $<
	@touch $@

# Everything that is compiled waits for this header.
$(PROTO_HEADER): | $(WHEELS)/installed
