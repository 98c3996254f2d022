/* Reads from a module's .eh_frame how to get from a frame to its caller, on x86-64. libunwind knows
 * that too, but only unwinds live stacks, and crashes if a module is unloaded while it reads. This
 * has no state, allocates nothing, and reads only the bytes that it is given. */
#ifndef GPUPROF_FRAME_RULES_H
#define GPUPROF_FRAME_RULES_H

#include <stdint.h>

/* A frame's end is the stack pointer from before its call. The return address lies just below. */
enum frame_kind {
    FRAME_UNKNOWN,   /* no table covers it, or its rule is beyond us */
    FRAME_FROM_SP,   /* it ends at rsp + end_offset */
    FRAME_FROM_BP,   /* it ends at rbp + end_offset */
    FRAME_REALIGNED, /* its end is stored at rbp + end_offset, and the caller's rbp at rbp */
    FRAME_SIGNAL,
    FRAME_OUTERMOST,
};

struct frame_rule {
    enum frame_kind kind;
    int32_t end_offset;
    int32_t bp_offset;   /* of the caller's rbp from the end; 0 if rbp still holds it */
    int32_t saved_bytes; /* how far below the end registers are saved */
    uintptr_t function_start;
};

/* The segment that holds .eh_frame_hdr, at `index`, and .eh_frame. */
struct frame_tables {
    const uint8_t *start, *end, *index;
};

struct frame_rule frame_rule_at(const struct frame_tables *tables, uintptr_t address);

#endif
