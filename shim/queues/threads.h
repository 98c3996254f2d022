/* Each recording thread's own state, and the count of what was lost. A thread's state appears with
 * its first row. After the thread has ended, the next new one takes it over, or the writer frees
 * it: so memory follows the threads that are alive, even while the disk stalls. */
#ifndef GPUPROF_THREADS_H
#define GPUPROF_THREADS_H

#include "proto/rows.h"
#include "shim/base/thread_local.h"
#include "shim/queues/queue.h"

enum table {
    TABLE_CALLS,
    TABLE_WORK,
    TABLE_PHASES,
    TABLE_SAMPLES,
    TABLE_HOST_SAMPLES,
    TABLE_COUNT
};

struct thread {
    int64_t id;
    struct queue queues[TABLE_COUNT];
    struct thread *_Atomic next;
    _Atomic enum thread_use { THREAD_TAKEN, THREAD_VACANT, THREAD_RETIRED } use;
};

/* Running totals, as in trace.proto's Losses. */
extern struct losses {
    _Atomic int64_t calls, device_work, stacks, unwritten, tracing_stopped_ns;
    const char *_Atomic tracing_stopped_by; /* a literal, set after its time */
} losses;

extern THREAD_LOCAL struct thread *current_thread;

struct thread *thread_register(void);

/* The calling thread's state, or NULL if memory ran out. */
static inline struct thread *thread_self(void)
{
    return current_thread ? current_thread : thread_register();
}

/* Fills in the row's thread. */
static inline void record_call(struct call_row *call)
{
    struct thread *thread = thread_self();
    call->thread_id = thread ? thread->id : ABSENT;
    if (!thread || !queue_push(&thread->queues[TABLE_CALLS], call, sizeof *call))
        losses.calls++;
}

/* The calling thread's time in RECORDER phases, and how often CUPTI or NVTX has called the recorder
 * on it, since it last set these to 0. */
extern THREAD_LOCAL int64_t recorder_spans_ns, recorder_callbacks;

/* Records a span that was spent on the calling thread. */
void record_span(enum phase_kind kind, int64_t start_ns, int64_t end_ns);
void record_phase(const struct phase_row *phase);

/* For one thread at a time: samples share a queue, which keeps them in order. One that finds no
 * room is no loss, since the next covers its time. */
void record_sample(const struct sample_row *sample);

/* One that finds no room is no loss either: its time reads as not sampled. */
void record_host_sample(const struct host_sample_row *sample);

/* False if there is no room; the caller counts the loss. */
bool try_record_work(const struct work_row *work);

/* The rows that one batch takes from the queues. */
struct drained_rows {
    void *rows;
    size_t bytes, capacity_bytes;
};

/* For the writer: fills the tables from all threads. True if rows may be left waiting. */
bool threads_drain(struct drained_rows tables[TABLE_COUNT]);

#endif
