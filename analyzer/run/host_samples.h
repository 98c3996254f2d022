/* Says what held a thread up in a stretch of time, from a run's host samples (host.h).
 *
 * A look counts, with all its weight, only if its instant lies in the stretch. So one short stretch
 * mostly gets nothing and now and then far more than its length, and a sum over many is unbiased.
 */
#ifndef GPUANALYZE_HOST_SAMPLES_H
#define GPUANALYZE_HOST_SAMPLES_H

#include "analyzer/run/run.h"

struct host_look {
    double ns, count;              /* its weight, and how many looks it stands for */
    const struct host_sample *own; /* of the thread that was asked about */
    /* Of the thread that it waited for, in the end; otherwise the same. */
    const struct host_sample *cause;
    uint32_t frame; /* of whichever of the two is to be named: for host_place_of */
};

/* Set all but the last, and zero that. One thread may use it at a time. */
struct host_reader {
    const struct run *run;
    void (*visit)(void *context, const struct host_look *look);
    void *context;
    bool is_strict; /* no other thread stands in */
    size_t last_sample;
};

/* Visits the looks in a stretch, and returns how much of that the samples cover. `thread` and the
 * times are those of a cursor's calls. Before a thread's first sample and after its last, the main
 * thread stands in. It is quickest if stretches come in order. */
int64_t host_read(struct host_reader *reader, uint32_t thread, int64_t from_ns, int64_t to_ns);

struct host_work {
    double working_ns;  /* on a core, or waiting for one */
    double variance;    /* of that, from where the looks fell */
    int64_t covered_ns; /* by samples */
};

/* Of that thread alone, in a stretch. */
struct host_work host_work_of(const struct run *run, uint32_t thread, int64_t from_ns,
                              int64_t to_ns);

/* "waits for a lock"; NULL for THREAD_RUNNING. */
const char *activity_text(unsigned activity);
const char *activity_key(unsigned activity); /* "lock", "running" */

static inline bool wants_core(const struct host_sample *sample)
{
    return sample->activity == THREAD_RUNNING || sample->activity == THREAD_WAITS_FOR_CORE;
}

static inline bool waits_for_thread(const struct host_sample *sample)
{
    return sample->activity == THREAD_WAITS_FOR_LOCK || sample->activity == THREAD_WAITS_FOR_GIL;
}

static inline double look_period_ns(const struct host_sample *sample)
{
    return sample->look_count > 1
               ? (double)(sample->last_ns - sample->first_ns) / (sample->look_count - 1)
               : 0;
}

/* The thread's first sample that ends after that time, or else the end of its samples. */
const struct host_sample *host_sample_after(const struct host *host, uint32_t thread,
                                            int64_t time_ns);

static inline const struct host_sample *host_samples_end(const struct host *host, uint32_t thread)
{
    return host->samples.items + host->first_samples.items[thread + 1];
}

#endif
