# blowfish, viterbi and dynamics: each is its folder's .c files and its kernels.cu.
.PHONY: offload-apps
ifneq ($(NVCC),)
OFFLOAD_APPS := $(addprefix $(BUILD)/bin/,blowfish viterbi dynamics dynamics-double)
PRODUCTS += $(OFFLOAD_APPS)
CUDA_PACKAGES += libxxhash-dev
TEST_PACKAGES += libgcrypt20
offload-apps: $(OFFLOAD_APPS)
gpu-test-programs: $(OFFLOAD_APPS) $(BUILD)/bin/gpuprof-calibrate

# $(call app_objects,VARIANT,FOLDER)
app_objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(wildcard reference-apps/$(2)/*.c)) \
              $(BUILD)/$(1)/reference-apps/$(2)/kernels.cu.o
$(BUILD)/bin/viterbi: $(call app_objects,obj,viterbi)
$(BUILD)/bin/dynamics: $(call app_objects,obj,dynamics)
$(BUILD)/bin/dynamics-double: $(call app_objects,double,dynamics)
$(BUILD)/bin/blowfish: $(call app_objects,obj,blowfish) $(BUILD)/obj/blowfish_pi.o
$(BUILD)/bin/blowfish: APP_LIBRARIES := -l:libxxhash.a

$(foreach app,blowfish viterbi dynamics,$(call app_objects,obj,$(app))) \
    $(call app_objects,double,dynamics): BASE_CPPFLAGS += $(CUDA_CPPFLAGS)

$(OFFLOAD_APPS): $(BUILD)/obj/reference-apps/common/options.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(APP_LIBRARIES) -L$(CUDA_HOME)/lib64 -lcudart_static -lsupc++ \
	    -lm -ldl -lrt -pthread -o $@

$(BUILD)/double/%.o: %.c | $(PROTO_HEADER)
	@mkdir -p $(@D)
	$(COMPILE) -DDOUBLE_PRECISION -c $< -o $@
$(BUILD)/double/%.cu.o: %.cu | $(PROTO_HEADER)
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -DDOUBLE_PRECISION -c $< -o $@

# Computed while building, so that no run pays for it.
$(BUILD)/generated/blowfish_pi.c: $(BUILD)/obj/reference-apps/blowfish/pi/main.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $< -o $(<D)/pi
	$(<D)/pi > $@
else
offload-apps:
	@echo "No CUDA Toolkit (set CUDA_HOME): the reference apps cannot be built." >&2; exit 1
endif
