/* The C library's reads and writes, which may keep a thread in the kernel for long. Each does what
 * it always does. A large one that the scheduler's tick has met then takes a sample of its caller.
 */
#include <dlfcn.h>

#include "shim/base/clock.h"
#include "shim/sampling/timers.h"

/* A smaller one is mostly the way into the kernel and out, where ticks do find it. */
enum { LARGE_BYTES = 4096 };

/* Each of them takes up to five words, and returns one. */
typedef size_t transfer_function(size_t, size_t, size_t, size_t, size_t);

/* With the bytes that each is asked for. */
// clang-format off
#define TRANSFERS(X) \
    X(read, third) X(pread, third) X(pread64, third) X(fread, second * third) \
    X(write, third) X(pwrite, third) X(pwrite64, third) X(fwrite, second * third) \
    X(__fread_chk, third * fourth) X(writev, LARGE_BYTES)
// clang-format on

/* `frame` is the wrapper's. The sample shows the thread as if it were just entering `next`. */
static void note_call(transfer_function *next, const uintptr_t *frame, int64_t start_ns)
{
    int64_t ticked_ns = clock_ns(CLOCK_MONOTONIC_COARSE) - start_ns;
    if (ticked_ns)
        timers_note_call(
            &(struct ended_call){{(uintptr_t)next, (uintptr_t)(frame + 1), *frame}, ticked_ns});
}

/* Sanitizers call these before they are ready for instrumented code. */
#define DEFINE(name, bytes)                                                                        \
    static transfer_function *_Atomic next_##name;                                                 \
    transfer_function wrap_##name __asm__(#name);                                                  \
    __attribute__((visibility("default"), no_sanitize_thread))                                     \
    size_t wrap_##name(size_t first, size_t second, size_t third, size_t fourth, size_t fifth)     \
    {                                                                                              \
        if (!next_##name)                                                                          \
            next_##name = dlsym(RTLD_NEXT, #name);                                                 \
        if ((bytes) < LARGE_BYTES || !timers_time_this_thread())                                   \
            return next_##name(first, second, third, fourth, fifth);                               \
        int64_t start_ns = clock_ns(CLOCK_MONOTONIC_COARSE);                                       \
        size_t result = next_##name(first, second, third, fourth, fifth);                          \
        note_call(next_##name, __builtin_frame_address(0), start_ns);                              \
        return result;                                                                             \
    }
TRANSFERS(DEFINE)

/* Not at the first call, which may be in a signal handler. Only other constructors come earlier. */
__attribute__((constructor(101))) static void find_transfers(void)
{
#define FIND(name, bytes) next_##name = dlsym(RTLD_NEXT, #name);
    TRANSFERS(FIND)
}
