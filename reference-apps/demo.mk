# `make demo` prices a fix and predicts a larger run of seqscan, and puts each beside what was
# then measured: in new recordings where there is a GPU, or else in the bundled ones.
CAN_RECORD = $(and $(NVCC),$(shell nvidia-smi -L 2>/dev/null | grep -c '^GPU' | grep -vx 0))

.PHONY: demo demo-recorded demo-bundled
demo:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) $(if $(CAN_RECORD),$(CUDA_PACKAGES))
	@$(MAKE) --no-print-directory -s $(JOBS) $(if $(CAN_RECORD),demo-recorded,demo-bundled)

demo-recorded: $(BUILD)/bin/gpuanalyze $(BUILD)/bin/seqscan $(BUILD)/faults/scratch $(SHIM)
	@echo "Recording two programs on this machine's GPU."
	@reference-apps/demo $(BUILD)/bin $(BUILD)/demo seqscan $(BUILD)/faults/scratch

demo-bundled: $(BUILD)/bin/gpuanalyze
	@echo "No GPU or no CUDA Toolkit here, so this analyses bundled recordings."
	@reference-apps/demo $(BUILD)/bin
