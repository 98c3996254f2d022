/* A CPU timer and a signal stack for each of the program's threads, and the signal's handler.
 * docs/sampling.md says why these cannot disturb the program. Any thread may call. */
#ifndef GPUPROF_TIMERS_H
#define GPUPROF_TIMERS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "shim/sampling/ticks.h"

/* For the first thread. Calls after the first do nothing. */
void timers_start(void);

/* A thread's place is reserved by its parent, which then starts it at timers_run_thread with the
 * reservation, or cancels. NULL if the thread is to start as usual. */
struct timed_thread *timers_reserve(void *(*start)(void *), void *argument, size_t stack_bytes);
void *timers_run_thread(void *reservation);
void timers_cancel(struct timed_thread *reservation);

/* Around a change of the calling thread's signal stack. It stays without a timer unless the new
 * one is the recorder's. */
void timers_suspend_thread(void);
void timers_resume_thread(void);

/* Both are safe in a signal handler, and keep errno. The second samples the calling thread. */
bool timers_time_this_thread(void);
void timers_note_call(const struct ended_call *call);

/* The GPU is in use: from now on the timers follow timers_switch, and a forked child has none. */
void timers_hand_over(void);
void timers_switch(bool is_on);
void timers_stop_for_good(void);

/* Timers that have slowed down with the thinning of ticks go back to their full rate. */
void timers_restart(void);

struct thread_facts {
    pthread_t handle; /* 0 if it is not known */
    bool has_timer;
};

struct thread_facts timers_thread_facts(pid_t thread_id);

/* Grows whenever a thread starts, or gains or loses its timer. */
unsigned timers_change_count(void);

#endif
