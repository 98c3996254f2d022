/* Whether a timer on a thread's user time expires only while the thread is in user mode, where a
 * signal can interrupt no system call. docs/sampling.md says why no other clock will do. */
#ifndef GPUPROF_TICK_CLOCK_H
#define GPUPROF_TICK_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* Numbered as in the kernel. The first two move only when the scheduler's tick finds the thread on
 * a core, and the second only if that is in user mode. */
enum cpu_clock { CLOCK_ALL_TICKS, CLOCK_USER_TICKS, CLOCK_EXACT };

static inline clockid_t thread_clock(pid_t thread_id, enum cpu_clock kind)
{
    enum { IS_OF_THREAD = 4 };
    return (clockid_t)(~(unsigned)thread_id << 3 | IS_OF_THREAD | kind);
}

/* A tick that comes just as the kernel returns is taken at the instruction that it returns to. */
enum kernel_entry { BY_FAULT, BY_SYSTEM_CALL, NO_ENTRY };

/* Constant once it has been chosen. */
extern struct tick_clock {
    bool is_safe;        /* otherwise no signal is ever sent */
    int64_t period_ns;   /* of the scheduler's ticks */
    int64_t interval_ns; /* from one signal to the next: a whole number of those */
} tick_clock;

void tick_clock_choose(void);

#endif
