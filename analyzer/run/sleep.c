#include "analyzer/run/sleep.h"

/* Without readings of the queues, a stretch is sleep only if the process got less of a core than
 * this: it would have to share one with twenty others to get so little. */
#define SURELY_ASLEEP_CPU_SHARE 0.05

/* The kernel counts a wait for a core when it ends, so it may have begun some samples before. A
 * container that has used up its quota waits for at most this, the default period. */
enum { LONGEST_QUEUE_WAIT_NS = 100000000 };

/* The share of a core that a thread uses while it is in a call. Waits spin, unless the program
 * asked for blocking ones, which shows between two samples that lie within one wait. */
static double cpu_share_in_calls(const struct run *run)
{
    const struct cpu_sample *sample = run->cpu_samples.items;
    const struct cpu_sample *last = sample + run->cpu_samples.count - 1;
    double cpu_ns = 0, waited_ns = 0;
    FOR_EACH (call, run->calls) {
        if (!is_wait(call->operation))
            continue;
        while (sample < last && sample->time_ns < call->start_ns)
            sample++;
        for (; sample < last && sample[1].time_ns <= call_end_ns(call); sample++) {
            int64_t ns = sample[1].time_ns - sample->time_ns;
            waited_ns += (double)ns;
            cpu_ns += (double)clamp_i64(sample[1].cpu_ns - sample->cpu_ns, 0, ns);
        }
    }
    return ratio_or(cpu_ns, waited_ns, 1);
}

/* The CPU time that calls do not account for is spread over the time outside them. */
static void measure_running(struct run *run)
{
    double share = cpu_share_in_calls(run);
    const struct call *call = run->calls.items, *end = call + run->calls.count;
    int64_t covered_until_ns = 0;
    for (size_t i = 1; i < run->cpu_samples.count; i++) {
        struct cpu_sample *sample = &run->cpu_samples.items[i];
        int64_t from_ns = sample[-1].time_ns, to_ns = sample->time_ns;
        int64_t in_calls_ns = clamp_i64(covered_until_ns, from_ns, to_ns) - from_ns;
        for (; call < end && call->start_ns < to_ns; call++) {
            prefetch_ahead(call);
            int64_t since_ns = max_i64(max_i64(call->start_ns, covered_until_ns), from_ns);
            in_calls_ns += max_i64(min_i64(call_end_ns(call), to_ns) - since_ns, 0);
            covered_until_ns = max_i64(covered_until_ns, call_end_ns(call));
        }
        double running_ns =
            (double)(sample->cpu_ns - sample[-1].cpu_ns) - share * (double)in_calls_ns;
        sample->shares[HOST_RUNNING] =
            clamp(ratio_or(running_ns, (double)(to_ns - from_ns - in_calls_ns), 1), 0, 1);
    }
}

/* A thread that spins in a call waits for a core as often as one in host code, so the time in the
 * queues is spread evenly. */
static void divide_the_rest(struct run *run)
{
    double late_ns = 0; /* counted in later samples, which had no room for it */
    for (struct cpu_sample *sample = run->cpu_samples.items + run->cpu_samples.count - 1;
         sample > run->cpu_samples.items; sample--) {
        double ns = (double)(sample->time_ns - sample[-1].time_ns);
        double running = sample->shares[HOST_RUNNING], rest = 1 - running;
        if (sample->queued_ns == ABSENT || sample[-1].queued_ns == ABSENT) {
            sample->shares[running > SURELY_ASLEEP_CPU_SHARE ? HOST_OFF_CORE : HOST_ASLEEP] = rest;
            continue;
        }
        double queued_ns = (double)max_i64(sample->queued_ns - sample[-1].queued_ns, 0) + late_ns;
        double queued = sample->shares[HOST_QUEUED] = fmin(ratio_or(queued_ns, ns, 0), rest);
        sample->shares[HOST_ASLEEP] = rest - queued;
        late_ns = clamp(queued_ns - queued * ns, 0, LONGEST_QUEUE_WAIT_NS);
    }
}

void sleep_measure(struct run *run)
{
    if (run->cpu_samples.count < 2)
        return;
    measure_running(run);
    divide_the_rest(run);
}
