#include "shim/python/python.h"

#include <stdlib.h>

#include "proto/packet.h"
#include "proto/rows.h"
#include "shim/python/helpers.h"
#include "shim/python/interpreter.h"
#include "shim/queues/definitions.h"

_Static_assert(2 * PYTHON_MAX_FRAMES + MAX_CALLED_DEPTH <= STACK_MAX_DEPTH,
               "a helper's Python frames, the waiting thread's, and the native ones");

/* Several times Python's default recursion limit. Frames further out are not seen. */
enum { MAX_FRAMES_WALKED = 4096 };

struct python_thread {
    struct helper helper;
    struct frame_reader reader;
};

static native_backtrace *_Atomic unwind;

const char *python_unknown_version(void)
{
    interpreter_find();
    return interpreter.version[0] && !interpreter.is_readable ? interpreter.version : NULL;
}

bool python_start(native_backtrace *backtrace)
{
    unwind = backtrace;
    interpreter_find();
    return interpreter.is_readable;
}

int64_t python_stack(struct python_thread **state)
{
    /* A finalizing interpreter frees the frames of daemon threads, even in the middle of a call. */
    if (interpreter.is_finalizing())
        return ABSENT;
    if (!*state) {
        if (!(*state = calloc(1, sizeof **state)))
            return ABSENT;
        helper_start(&(*state)->helper, unwind);
    }
    struct helper *helper = &(*state)->helper;
    struct frame_reader *reader = &(*state)->reader;
    int64_t id = helper->waiting_folder ? helper_waiting_stack(helper) : ABSENT;
    uintptr_t thread = interpreter.is_finalizing() ? 0 : interpreter.this_thread();
    return frames_read(reader, OWN_THREAD, thread, MAX_FRAMES_WALKED) ? frames_define(reader, id)
                                                                      : id;
}

void python_thread_destroy(struct python_thread *state)
{
    if (!state)
        return;
    helper_stop(&state->helper);
    map_destroy(&state->reader.ids);
    free(state);
}

size_t python_native_depth(void *const *addresses, size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        uintptr_t address = (uintptr_t)addresses[i];
        if (address > interpreter.loop_start && address <= interpreter.loop_end)
            return i + 1;
    }
    return depth;
}

bool python_is_interpreter(const void *address)
{
    return (uintptr_t)address >= interpreter.text_start &&
           (uintptr_t)address < interpreter.text_end;
}
