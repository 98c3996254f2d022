/* Where a run's wall time went. Each instant goes to the first that applies, across all threads and
 * devices: a kernel runs; a copy or memset runs; start-up, loading or tear-down; a call; host code.
 * Time given out this way is "exposed", and adds up to the wall time exactly. */
#ifndef GPUANALYZE_ACCOUNTING_H
#define GPUANALYZE_ACCOUNTING_H

#include "analyzer/summary/classes.h"
#include "analyzer/summary/idle.h"
#include "analyzer/summary/unfinished.h"

enum part {
    PART_START_UP, /* data-constant */
    PART_TEAR_DOWN,
    PART_CALLS, /* their fixed costs, and the gaps between queued work while a call waits */
    PART_RECORDER,
    PART_UPLOADS, /* data-linear */
    PART_DOWNLOADS,
    PART_DEVICE_MEMORY, /* copies within or between devices, and memsets */
    PART_ALLOCATION,
    PART_KERNELS, /* computation-dependent */
    PART_COMMUNICATION,
    PART_HOST,
    PART_COUNT
};

/* Plain sums, whatever overlapped. */
struct totals {
    int64_t calls, kernels, kernel_ns, copies, copy_bytes, copy_ns, memsets, memset_bytes,
        memset_ns;
    int64_t upload_bytes, download_bytes;
};

struct site_time {
    int64_t calls, call_ns;        /* time inside its calls: with waiting, without hashing */
    int64_t operations, device_ns; /* the device work that they queued */
    int64_t bytes;
    int64_t rated_bytes, rated_ns; /* of the copies that have a rate: copy_rates.h */
    int64_t exposed_ns;            /* the exposed part of device_ns */
    int64_t call_exposed_ns;       /* and of call_ns, unless a copy waited for earlier work */
    int64_t host_before_ns;        /* exposed host time that ended at one of its calls */
    int64_t blocked_by_kernels_ns; /* the part of call_ns during which a kernel ran */
};

/* What sites are ranked by. */
static inline int64_t site_cost_ns(const struct site_time *time)
{
    return time->device_ns + time->call_exposed_ns;
}

/* In bytes per nanosecond; 0 if none of its copies has a rate. */
static inline double site_copy_rate(const struct site_time *time)
{
    return ratio_or((double)time->rated_bytes, (double)time->rated_ns, 0);
}

/* Host code that takes longer than this between two calls is doing work of its own. A framework
 * takes 5 to 50 us from one operator to the next, and several times that between modules. Going
 * over all parameters, as an optimiser or the guards of compiled code do, takes longer still. */
enum {
    LONGEST_NATIVE_DISPATCH_NS = 25000,
    LONGEST_FRAMEWORK_DISPATCH_NS = 250000,
    LONGEST_FRAMEWORK_PASS_NS = 2000000
};

struct accounting {
    int64_t wall_ns, classes[CLASS_COUNT], parts[PART_COUNT];
    int64_t transfer_ns; /* exposed time of uploads and downloads, fixed parts included */
    int64_t stalled_ns;  /* of PART_CALLS: long pauses in queued work, which a call sat out */
    int64_t dispatch_ns; /* of PART_HOST: between calls that follow each other closely */
    int64_t host_after_last_ns;        /* exposed host time after the last call */
    int64_t host_ns[HOST_STATE_COUNT]; /* the parts of host time that CPU samples cover */
    /* From unfinished.blind_from_ns on, the GPU may have been busy: the host time since, its idle
     * part, and the exposed time of waits. */
    int64_t blind_ns, blind_idle_ns, blind_waiting_ns;
    struct unfinished unfinished;
    struct idle idle; /* PART_HOST by function */
    struct totals totals;
    struct site_time *sites; /* one for each of the run's */
    /* Likewise, of a whole run's only: the shape that has over half of the site's time, if any has.
     */
    struct shape_vote {
        uint32_t shape;
        int64_t lead_ns;
    } * votes;
};

/* NULL if the site has no timed work. */
static inline const struct shape *usual_shape(const struct run *run,
                                              const struct accounting *accounting, size_t site)
{
    return accounting->sites[site].device_ns > 0 ? &run->shapes.items[accounting->votes[site].shape]
                                                 : NULL;
}

/* `result` has its `unfinished` at once, and its classes at the end. In between, add each segment
 * of a cursor (cursor.h), and advance, in one go or several, to where that is settled. */
struct sweep *accounting_begin(const struct run *run, struct accounting *result);
void accounting_add(struct sweep *sweep, const struct segment *segment);
void accounting_advance(struct sweep *sweep, int64_t until_ns);
void accounting_end(struct sweep *sweep);

/* From its parts. */
void accounting_sum_classes(struct accounting *accounting);

void accounting_destroy(struct accounting *accounting);

/* Host time in which the process was off the CPU, and is not known to have wanted it. */
static inline int64_t host_idle_ns(const struct accounting *accounting)
{
    return accounting->host_ns[HOST_ASLEEP] + accounting->host_ns[HOST_OFF_CORE];
}

int64_t host_unsampled_ns(const struct accounting *accounting);

enum cost_class part_class(enum part part);
const char *part_name(enum part part); /* "start-up" */
const char *part_key(enum part part);  /* "start_up_ns" */

#endif
