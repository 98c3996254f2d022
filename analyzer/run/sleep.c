#include "analyzer/run/sleep.h"

/* Without readings of the queues, a stretch is sleep only if the process got less of a core than
 * this: it would have to share one with twenty others to get so little. */
#define SURELY_ASLEEP_CPU_SHARE 0.05

/* The kernel counts a wait for a core when it ends, so it may have begun some samples before. A
 * container that has used up its quota waits for at most this, the default period. */
enum { LONGEST_QUEUE_WAIT_NS = 100000000 };

struct sleep_watch {
    struct run *run;
    size_t sample, sample_in_wait;
    int64_t covered_until_ns;
    int64_t *in_calls_ns;     /* by sample: since the one before */
    double waited_ns, cpu_ns; /* between samples that lie within one wait */
};

struct sleep_watch *sleep_begin(struct run *run)
{
    return NEW(struct sleep_watch, run, 1,
               .in_calls_ns = allocate(run->cpu_samples.count, sizeof(int64_t)));
}

/* Waits spin, unless the program asked for blocking ones. */
static void measure_wait(struct sleep_watch *watch, const struct call *call)
{
    const struct cpu_sample *first = watch->run->cpu_samples.items;
    const struct cpu_sample *sample = first + watch->sample_in_wait;
    const struct cpu_sample *last = first + watch->run->cpu_samples.count - 1;
    while (sample < last && sample->time_ns < call->start_ns)
        sample++;
    for (; sample < last && sample[1].time_ns <= call_end_ns(call); sample++) {
        int64_t ns = sample[1].time_ns - sample->time_ns;
        watch->waited_ns += (double)ns;
        watch->cpu_ns += (double)clamp_i64(sample[1].cpu_ns - sample->cpu_ns, 0, ns);
    }
    watch->sample_in_wait = (size_t)(sample - first);
}

/* False if no sample comes after that time. */
static bool pass_samples(struct sleep_watch *watch, int64_t time_ns)
{
    const struct cpu_sample *samples = watch->run->cpu_samples.items;
    size_t count = watch->run->cpu_samples.count;
    while (watch->sample < count && samples[watch->sample].time_ns <= time_ns &&
           ++watch->sample < count) {
        int64_t from_ns = samples[watch->sample - 1].time_ns;
        watch->in_calls_ns[watch->sample] =
            clamp_i64(watch->covered_until_ns, from_ns, samples[watch->sample].time_ns) - from_ns;
    }
    return watch->sample < count;
}

void sleep_add(struct sleep_watch *watch, const struct segment *segment)
{
    FOR_EACH (call, segment->calls) {
        if (!pass_samples(watch, call->start_ns))
            return;
        if (is_wait(call->operation))
            measure_wait(watch, call);
        const struct cpu_sample *sample = &watch->run->cpu_samples.items[watch->sample];
        int64_t since_ns =
            max_i64(max_i64(call->start_ns, watch->covered_until_ns), sample[-1].time_ns);
        watch->in_calls_ns[watch->sample] +=
            max_i64(min_i64(call_end_ns(call), sample->time_ns) - since_ns, 0);
        watch->covered_until_ns = max_i64(watch->covered_until_ns, call_end_ns(call));
    }
}

/* A call that spins has a core for this much of its time. */
static double unqueued_share(const struct cpu_sample *sample)
{
    if (sample->queued_ns == ABSENT || sample[-1].queued_ns == ABSENT)
        return 1;
    double queued_ns = (double)sample->queued_ns - (double)sample[-1].queued_ns;
    return 1 - clamp(ratio_or(queued_ns, (double)(sample->time_ns - sample[-1].time_ns), 0), 0, 1);
}

/* The CPU time that calls do not account for is spread over the time outside them. */
static void measure_running(const struct sleep_watch *watch)
{
    for (size_t i = 1; i < watch->run->cpu_samples.count; i++) {
        struct cpu_sample *sample = &watch->run->cpu_samples.items[i];
        int64_t outside_ns = sample->time_ns - sample[-1].time_ns - watch->in_calls_ns[i];
        double share = ratio_or(watch->cpu_ns, watch->waited_ns, unqueued_share(sample));
        double running_ns =
            (double)(sample->cpu_ns - sample[-1].cpu_ns) - share * (double)watch->in_calls_ns[i];
        sample->shares[HOST_RUNNING] = clamp(ratio_or(running_ns, (double)outside_ns, 1), 0, 1);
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

void sleep_end(struct sleep_watch *watch)
{
    if (watch->run->cpu_samples.count >= 2) {
        pass_samples(watch, INT64_MAX);
        measure_running(watch);
        divide_the_rest(watch->run);
    }
    free(watch->in_calls_ns);
    free(watch);
}
