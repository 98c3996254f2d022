# `make demo` analyses seqscan: a new recording where there is a GPU, or else the bundled ones.
EXAMPLES ?= /usr/share/doc/mmseqs2/example-data
CAN_RECORD = $(and $(NVCC),$(shell nvidia-smi -L 2>/dev/null | grep -c '^GPU' | grep -vx 0))
DEMO_TRACE := $(BUILD)/demo/trace.pb

.PHONY: demo demo-recorded demo-bundled
demo:
	@$(INSTALL_PACKAGES) $(ANALYZER_PACKAGES) $(if $(CAN_RECORD),$(CUDA_PACKAGES))
	@$(MAKE) --no-print-directory -s $(JOBS) $(if $(CAN_RECORD),demo-recorded,demo-bundled)

# $(call show,ARGUMENTS) prints a gpuanalyze command, then runs it.
show = printf '\n$$ gpuanalyze %s\n' '$(1)' && $(BUILD)/bin/gpuanalyze $(1)

demo-recorded: all
	@mkdir -p $(dir $(DEMO_TRACE))
	@echo "Recording seqscan on this machine's GPU."
	@$(BUILD)/bin/gpuanalyze record -o $(DEMO_TRACE) -- $(BUILD)/bin/seqscan \
	    $(EXAMPLES)/QUERY.fasta.gz $(EXAMPLES)/DB.fasta.gz > $(dir $(DEMO_TRACE))hits.txt
	@$(call show,$(DEMO_TRACE))
	@$(call show,predict --scale 10 $(DEMO_TRACE))

demo-bundled: $(BUILD)/bin/gpuanalyze
	@echo "No GPU or no CUDA Toolkit here, so this analyses bundled recordings of seqscan."
	@$(call show,traces/seqscan/real.pb)
	@$(call show,predict --at input=4GB traces/validation/seqscan-long/train)
