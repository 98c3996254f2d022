PROTO_HEADER := $(BUILD)/generated/trace.pb-c.h
ANALYZER_SCHEMAS := $(patsubst %,$(BUILD)/generated/%.pb-c.h,perfetto share)
PROTOC ?= protoc
# Relative to a variant's folder.
PROTO_OBJECTS := $(patsubst %.c,%.o,$(wildcard proto/*.c)) trace.pb-c.o
ANALYZER_PACKAGES += protobuf-compiler protobuf-c-compiler libprotobuf-c-dev libzstd-dev libxxhash-dev

$(PROTO_HEADER) $(PROTO_HEADER:.h=.c) &: proto/trace.proto
	@mkdir -p $(@D)
	$(PROTOC) --proto_path=proto --c_out=$(@D) trace.proto
