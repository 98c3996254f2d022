#include "shim/host/samples.h"

#include <sys/resource.h>

#include "shim/base/clock.h"
#include "shim/host/children.h"
#include "shim/host/core_waits.h"
#include "shim/process/process.h"
#include "shim/queues/threads.h"

enum {
    SLEEPING_MAX_PERCENT = 5,
    RUNNING_MIN_PERCENT = 80, /* a running thread's clock may lag by a scheduler tick of 4 ms */
    /* A killed program's trace ends at its last row. So within a stretch, a reading is kept when
     * the last is older than this part of the stretch, but no more often than the trace is
     * written. */
    STRETCH_PARTS = 16,
    STRETCH_MIN_GAP_NS = 200 * NS_PER_MS,
};

enum pace { MIXED, SLEEPING, RUNNING };

static struct sample_row latest;
static int64_t kept_ns;
static int64_t (*read_own_cpu_ns)(void);

static void keep_latest(void)
{
    if (kept_ns != latest.time_ns)
        record_sample(&latest);
    kept_ns = latest.time_ns;
}

static enum pace pace_until(const struct sample_row *sample)
{
    int64_t used = 100 * (sample->cpu_ns - latest.cpu_ns),
            passed = sample->time_ns - latest.time_ns;
    int64_t queued = 100 * (sample->queued_ns - latest.queued_ns);
    return used + queued <= SLEEPING_MAX_PERCENT * passed ? SLEEPING
           : used >= RUNNING_MIN_PERCENT * passed         ? RUNNING
                                                          : MIXED;
}

static int64_t peak_host_bytes(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (int64_t)usage.ru_maxrss * 1024 : ABSENT;
}

void samples_start(int64_t (*own_cpu_ns)(void))
{
    read_own_cpu_ns = own_cpu_ns;
    core_waits_prepare();
    latest = (struct sample_row){process.start_ns,
                                 process.start_cpu_ns,
                                 core_waits_ns() == ABSENT ? ABSENT : 0,
                                 ABSENT,
                                 ABSENT,
                                 ABSENT};
    keep_latest();
    samples_take(true);
}

void samples_take(bool must_keep)
{
    static enum pace stretch_pace;
    static int64_t stretch_start_ns;
    /* First, because reading a thread's clock brings its share of the process's up to date. */
    int64_t own_cpu_ns = read_own_cpu_ns();
    struct sample_row sample = {now_ns(),          clock_ns(CLOCK_PROCESS_CPUTIME_ID) - own_cpu_ns,
                                core_waits_ns(),   children_count(),
                                children_cpu_ns(), peak_host_bytes()};
    if (sample.cpu_ns < latest.cpu_ns)
        sample.cpu_ns = latest.cpu_ns;
    enum pace pace = pace_until(&sample);
    if (pace != stretch_pace || sample.child_count != latest.child_count) {
        must_keep |= sample.child_count != latest.child_count;
        keep_latest();
        stretch_pace = pace;
        stretch_start_ns = latest.time_ns;
    }
    latest = sample;
    int64_t gap_ns = sample.time_ns - kept_ns;
    if (must_keep || pace == MIXED ||
        (gap_ns >= STRETCH_MIN_GAP_NS &&
         gap_ns >= (sample.time_ns - stretch_start_ns) / STRETCH_PARTS))
        keep_latest();
}
