/* The parts of stress_program.c. Each is one round of something that a sampler could disturb, and
 * ends the program with a message if it is. */
#ifndef GPUPROF_STRESS_H
#define GPUPROF_STRESS_H

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#define MUST(condition)                                                                            \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (dprintf(STDERR_FILENO, "%s: not %s: %s\n", __func__, #condition, strerror(errno)),     \
            _exit(1)))

/* Longer than the time between two ticks. */
enum { TICK_US = 5000 };

void burn(long us);
void await_success(pid_t child);
void poll_and_nap(void);
void hide_close_range(void);

/* stress_calls.c */
void sleep_and_poll(void), move_bytes(void), use_ring(void), load_and_throw(void), allocate(void);
void fork_and_exec(void), spawn(void), churn_threads(void), switch_stacks(void);

/* stress_signals.c */
void profile_itself(void), catch_everything(void), reset_handlers(void), await_any_signal(void);
void use_signal_stacks(void), change_user(void), enter_sandbox(void), enter_namespace(void);
void tick_before_resuming(void), handle_on_deep_stacks(void);
void end_read_by_alarm(void), stop_and_continue(void), interrupt_on_purpose(void);

#endif
