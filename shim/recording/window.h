/* When recording is on: after GPUPROF_DELAY, for GPUPROF_DURATION, and, if GPUPROF_WINDOW asks for
 * it, only between the program's own start and stop, or during a capture. It sets is_paused
 * (state.h), and records the time off as PAUSED phases. Any thread may call. */
#ifndef GPUPROF_WINDOW_H
#define GPUPROF_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

/* Call once, first. The backends follow each later change, never two at once. */
void window_start(void);

/* Starts the thread that takes samples (samples.h), and switches when a delay or a duration has run
 * out. Returns 0 or an errno value. */
int window_start_timer(void);
int64_t window_timer_cpu_ns(void);

/* Has the backends follow now, for one that has only just become able to. */
void window_repeat(void);

/* The program has called its API's "profiler start" or "profiler stop". */
void window_request(bool is_wanted);

/* The timer's thread switches, and these wait for it. The second is false if that hangs. The
 * capture's trace begins and ends with a pause, and the third records the last. */
void window_open_capture(int64_t start_ns);
bool window_close_capture(void);
void window_end_capture(int64_t end_ns);

/* Records the pause or the ranges that are under way. Nothing switches after this. Takes no lock,
 * and is false if the deadline was missed. */
bool window_finish(int64_t end_ns, int deadline_ms);

bool window_was_ever_on(void);

#endif
