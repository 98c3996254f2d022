/* Which of a thread's CPU clocks may send it signals, if any. docs/sampling.md has the reasons. */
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

/* Constant once it has been chosen. */
extern struct tick_clock {
    bool is_safe; /* otherwise no signal is ever sent */
    enum cpu_clock kind;
    int64_t interval_ns; /* a whole number of the scheduler's ticks */
} tick_clock;

void tick_clock_choose(void);

#endif
