# Programs with known transfer faults, and healthy ones that resemble them: see traces/savings/.
ifneq ($(NVCC),)
FAULT_SOURCES := $(wildcard reference-apps/faults/pairs/*.c reference-apps/faults/negatives/*.c)
FAULT_PROGRAMS := $(addprefix $(BUILD)/faults/,$(basename $(notdir $(FAULT_SOURCES))) kernel-pairs)
FAULT_OBJECTS := $(addprefix $(BUILD)/obj/reference-apps/faults/,harness.o kernels.cu.o)
TEST_PROGRAMS += $(FAULT_PROGRAMS)

$(BUILD)/obj/reference-apps/faults/%.o: BASE_CPPFLAGS += $(CUDA_CPPFLAGS)

define link_fault_program
@mkdir -p $(@D)
$(NVCC) -cudart shared --no-device-link -Xlinker -rpath,$(CUDA_HOME)/lib64 $^ -o $@
endef
$(BUILD)/faults/%: $(BUILD)/obj/reference-apps/faults/pairs/%.o $(FAULT_OBJECTS)
	$(link_fault_program)
$(BUILD)/faults/%: $(BUILD)/obj/reference-apps/faults/negatives/%.o $(FAULT_OBJECTS)
	$(link_fault_program)
$(BUILD)/faults/kernel-pairs: $(FAULT_OBJECTS) \
    $(addprefix $(BUILD)/obj/reference-apps/faults/kernel_pairs/,main.o kernels.cu.o)
	$(link_fault_program)

.PHONY: faults
faults: $(FAULT_PROGRAMS)
endif
