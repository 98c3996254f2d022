#include "shim/stacks/trails.h"

#include <string.h>

#include "shim/base/kernel.h"
#include "shim/stacks/code_map.h"

enum {
    WORD = sizeof(uintptr_t),
    PAGE_BYTES = 4096,
    DEEPER_BYTES = 2 * PAGE_BYTES, /* how far below the trail calls are sought */
    MOST_CALLS = 32,
};

struct callee {
    uintptr_t start; /* 0 if the call does not name it */
    bool is_foreign; /* it is reached through the table of other modules' functions */
};

/* The first thread's stack is mapped only as far as it has grown. */
void trail_copy_stack(const struct trail *trail, struct stack_copy *copy)
{
    uintptr_t innermost = trail->calls[0].place;
    copy->pc = copy->bp = copy->bytes = 0;
    for (size_t bytes = DEEPER_BYTES + PAGE_BYTES; trail->count && bytes && !copy->bytes;) {
        bytes -= PAGE_BYTES;
        copy->sp = innermost - innermost % PAGE_BYTES - bytes;
        copy->bytes = copy_memory(copy->words, copy->sp, sizeof copy->words);
    }
}

/* What an instruction means by the offset that it ends in. */
static uintptr_t target_of(const uint8_t *offset, uintptr_t next)
{
    int32_t bytes;
    memcpy(&bytes, offset, sizeof bytes);
    return next + (uintptr_t)(intptr_t)bytes;
}

static struct callee from_table(uintptr_t entry)
{
    uintptr_t start = 0;
    copy_memory(&start, entry, sizeof start);
    return (struct callee){is_code(start) ? start : 0, true};
}

/* A stub may begin with endbr64 and bnd, and then jumps through the table. */
static struct callee past_stub(uintptr_t start)
{
    uint8_t code[11] = {0};
    copy_memory(code, start, sizeof code);
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += code[at] == 0xf2;
    return memcmp(code + at, "\xff\x25", 2) == 0
               ? from_table(target_of(code + at + 2, start + at + 6))
               : (struct callee){start, false};
}

static struct callee callee_of(uintptr_t return_address)
{
    uint8_t code[6] = {0};
    copy_memory(code, return_address - sizeof code, sizeof code);
    uintptr_t target = target_of(code + 2, return_address);
    return code[1] == 0xe8 && is_code(target) ? past_stub(target)
           : memcmp(code, "\xff\x15", 2) == 0 ? from_table(target)
                                              : (struct callee){0};
}

/* Whether `place` holds a call from the frame that ends at `end`. */
static bool is_call_from(const struct stack_copy *copy, uintptr_t place, uintptr_t end,
                         uintptr_t function)
{
    const struct code_facts *facts = code_facts_at(stack_copy_word(copy, place));
    if (!facts->follows_call || (function && facts->rule.function_start != function))
        return false;
    if (facts->rule.kind == FRAME_FROM_SP)
        return place + WORD + (uintptr_t)facts->rule.end_offset == end;
    uintptr_t fixed_end = place + WORD + (uintptr_t)facts->least_frame_bytes;
    return facts->rule.kind == FRAME_FROM_BP && (function ? fixed_end <= end : fixed_end == end);
}

/* The place of the latest call that the callee of the one at `place` has made, or 0. */
static uintptr_t next_call(const struct stack_copy *copy, uintptr_t place, uintptr_t function)
{
    for (uintptr_t at = place - WORD; at >= copy->sp && at < place; at -= WORD) {
        if (is_call_from(copy, at, place + WORD, function))
            return at;
    }
    return 0;
}

static uintptr_t function_of(uintptr_t return_address)
{
    return code_facts_at(return_address)->rule.function_start;
}

/* The place of the innermost call of which the function is still on the stack, or 0. */
static uintptr_t last_sure_call(const struct trail *trail, const struct stack_copy *copy,
                                bool *has_changed)
{
    uintptr_t sure = 0;
    for (size_t i = trail->count; i--;) {
        const struct trail_call *call = &trail->calls[i];
        if (call->place - copy->sp >= copy->bytes)
            continue;
        uintptr_t now = stack_copy_word(copy, call->place);
        if ((*has_changed = now != call->return_address)) {
            uintptr_t function = function_of(call->return_address);
            return function && function_of(now) == function ? call->place : sure;
        }
        sure = call->place;
    }
    return sure;
}

static void cut_at(struct stack_copy *copy, uintptr_t pc, uintptr_t sp)
{
    copy->bytes -= sp - copy->sp;
    memmove(copy->words, (char *)copy->words + (sp - copy->sp), copy->bytes);
    copy->pc = pc;
    copy->sp = sp;
}

bool trail_follow(const struct trail *trail, bool is_faulting, struct stack_copy *copy)
{
    bool has_changed = false;
    uintptr_t place = last_sure_call(trail, copy, &has_changed);
    if (!place || (is_faulting && !has_changed))
        return false;
    struct callee callee = callee_of(stack_copy_word(copy, place));
    for (int calls = 0; calls < MOST_CALLS; calls++) {
        uintptr_t next = next_call(copy, place, callee.start);
        struct callee inner = next ? callee_of(stack_copy_word(copy, next)) : callee;
        if (!next || (is_faulting && inner.is_foreign && callee.start))
            break;
        place = next;
        callee = inner;
    }
    if (callee.start)
        cut_at(copy, callee.start, place);
    else
        cut_at(copy, stack_copy_word(copy, place) - 1, place + WORD);
    return true;
}
