#include "shim/sampling/signal_stacks.h"

#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "shim/base/kernel.h"

enum { PAGE_BYTES = 4096, FIRST_BYTES = 64 << 10 };
#define ROOM_BYTES ((size_t)1 << 31)

/* Linux gives out addresses from the loader's on, upwards or downwards. Those at half of that stay
 * free, and are as random. */
static char *top_for(size_t number)
{
    uintptr_t middle = (uintptr_t)getauxval / 2;
    return (char *)(middle - middle % PAGE_BYTES - number * ROOM_BYTES);
}

bool signal_stack_map(struct signal_stack *stack, size_t number, size_t thread_bytes)
{
    /* Linux lets no stack grow beyond this limit. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t bytes = thread_bytes <= limit.rlim_cur ? FIRST_BYTES : FIRST_BYTES + thread_bytes;
    bytes = bytes < ROOM_BYTES / 2 ? bytes - bytes % PAGE_BYTES : ROOM_BYTES / 2;
    if (bytes <= stack->mapped_bytes)
        return true;
    /* What an earlier thread has grown may be in the way. */
    char *top = top_for(number);
    size_t added_bytes = bytes - stack->mapped_bytes;
    if (stack->top)
        munmap(top - bytes, added_bytes);
    char *bottom = mmap(top - bytes, added_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_GROWSDOWN, -1, 0);
    if (bottom != top - bytes) {
        if (bottom != MAP_FAILED)
            munmap(bottom, added_bytes);
        return false;
    }
    madvise(bottom, added_bytes, MADV_NOHUGEPAGE);
    *stack = (struct signal_stack){top, bytes};
    return true;
}

static stack_t current_stack(void)
{
    stack_t current = {.ss_flags = SS_DISABLE};
    kernel_call(SYS_sigaltstack, 0, (long)&current, 0, 0, 0);
    return current;
}

bool signal_stack_is_used(const struct signal_stack *stack)
{
    stack_t current = current_stack();
    return !(current.ss_flags & SS_DISABLE) &&
           (char *)current.ss_sp + current.ss_size == stack->top;
}

bool signal_stack_use(const struct signal_stack *stack)
{
    if (!(current_stack().ss_flags & SS_DISABLE))
        return signal_stack_is_used(stack);
    stack_t ours = {.ss_sp = stack->top - ROOM_BYTES, .ss_size = ROOM_BYTES};
    return stack->top && kernel_call(SYS_sigaltstack, (long)&ours, 0, 0, 0, 0) == 0;
}

void signal_stack_leave(const struct signal_stack *stack)
{
    if (signal_stack_is_used(stack))
        kernel_call(SYS_sigaltstack, (long)&(stack_t){.ss_flags = SS_DISABLE}, 0, 0, 0, 0);
}
