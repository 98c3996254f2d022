#include "shim/stacks/copies.h"

#include <sys/ucontext.h>

#include "shim/stacks/code_map.h"

enum { WORD = sizeof(uintptr_t) };

struct registers {
    uintptr_t return_address, sp, bp;
};

static bool ends_frame(const struct stack_copy *copy, uintptr_t end)
{
    return code_facts_at(stack_copy_word(copy, end - WORD))->follows_call;
}

/* The first place from `end` on that has a return address below it, or 0. */
static uintptr_t search_frame_end(const struct stack_copy *copy, uintptr_t end)
{
    for (; end - copy->sp <= copy->bytes; end += WORD) {
        if (ends_frame(copy, end))
            return end;
    }
    return 0;
}

static struct registers leave_signal_frame(const struct stack_copy *copy, uintptr_t context)
{
    uintptr_t saved = context + offsetof(ucontext_t, uc_mcontext.gregs);
    return (struct registers){stack_copy_word(copy, saved + REG_RIP * WORD) + 1,
                              stack_copy_word(copy, saved + REG_RSP * WORD),
                              stack_copy_word(copy, saved + REG_RBP * WORD)};
}

/* Generated code and some assembly have no tables. They may still keep a frame pointer. */
static struct registers leave_unknown_frame(const struct stack_copy *copy, struct registers frame)
{
    bool has_pointer = frame.bp >= frame.sp && ends_frame(copy, frame.bp + 2 * WORD);
    uintptr_t end = has_pointer ? frame.bp + 2 * WORD : search_frame_end(copy, frame.sp + WORD);
    return (struct registers){stack_copy_word(copy, end - WORD), end,
                              has_pointer ? stack_copy_word(copy, frame.bp) : 0};
}

/* The kernel does not tell a blocked thread's rbp. Until a frame has saved it, one that needs it is
 * taken to have the size that its prologue gave it, or the least above that fits. */
static struct registers leave_frame(const struct stack_copy *copy, struct registers frame)
{
    struct code_facts facts = *code_facts_at(frame.return_address);
    uintptr_t end = (uintptr_t)facts.rule.end_offset, bp = frame.bp;
    switch (facts.rule.kind) {
    case FRAME_FROM_SP:
        end += frame.sp;
        break;
    case FRAME_FROM_BP:
        end = bp ? bp + end : search_frame_end(copy, frame.sp + (uintptr_t)facts.least_frame_bytes);
        break;
    case FRAME_REALIGNED:
        end = stack_copy_word(copy, bp + end);
        return (struct registers){stack_copy_word(copy, end - WORD), end,
                                  stack_copy_word(copy, bp)};
    case FRAME_SIGNAL:
        return leave_signal_frame(copy, frame.sp);
    case FRAME_UNKNOWN:
        return leave_unknown_frame(copy, frame);
    case FRAME_OUTERMOST:
        return (struct registers){0};
    }
    /* In an epilogue, the tables still place rbp in the frame after it has been popped. */
    uintptr_t saved_bp = end + (uintptr_t)facts.rule.bp_offset;
    if (facts.rule.bp_offset && saved_bp >= frame.sp)
        bp = stack_copy_word(copy, saved_bp);
    return (struct registers){stack_copy_word(copy, end - WORD), end, bp};
}

size_t stack_copy_unwind(const struct stack_copy *copy, uintptr_t stop_start, uintptr_t stop_end,
                         void **addresses, size_t capacity, struct trail *trail)
{
    struct registers frame = {copy->pc + 1, copy->sp, copy->bp};
    size_t depth = 0;
    for (uintptr_t callee = 0; copy->pc && depth < capacity;) {
        uintptr_t function = code_facts_at(frame.return_address)->rule.function_start;
        if (!function || function != callee)
            addresses[depth++] = (void *)frame.return_address;
        callee = function;
        if (frame.return_address > stop_start && frame.return_address <= stop_end)
            break;
        struct registers caller = leave_frame(copy, frame);
        if (caller.sp <= frame.sp || !is_code(caller.return_address - 1))
            break;
        frame = caller;
        if (trail && trail->count < TRAIL_CALLS)
            trail->calls[trail->count++] =
                (struct trail_call){frame.sp - WORD, frame.return_address};
    }
    return depth;
}
