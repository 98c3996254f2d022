#include "analyzer/replay/delays.h"

enum {
    /* Work that was ready only this long after its call returned was surely held up by the device.
     */
    SURELY_BUSY_NS = 10000,
    /* On an H100, for runs that never show one or the other. */
    DEFAULT_IDLE_DELAY_NS = 2000,
    DEFAULT_BUSY_DELAY_NS = 1000,
};

struct mean {
    double sum_ns, count, value_ns;
};

struct origin_delays {
    struct mean idle, busy;
};

struct delays {
    struct origin_delays *origins, all;
    size_t count;
};

struct delays *delays_create(const struct run *run)
{
    struct delays *delays = allocate(1, sizeof *delays);
    delays->count = run->origins.count;
    delays->origins = allocate(delays->count, sizeof *delays->origins);
    return delays;
}

void delays_destroy(struct delays *delays)
{
    free(delays->origins);
    free(delays);
}

static void add_sample(struct mean *own, struct mean *all, int64_t delay_ns)
{
    double capped_ns = (double)clamp_i64(delay_ns, -LONGEST_DELAY_NS, LONGEST_DELAY_NS);
    own->sum_ns += capped_ns;
    all->sum_ns += capped_ns;
    own->count++;
    all->count++;
}

void delays_learn(struct delays *delays, const struct step *step, int64_t queued_ns,
                  int64_t ready_ns)
{
    struct origin_delays *own = &delays->origins[step->origin];
    int64_t start_ns = step->work->start_ns;
    if (step->continues_call || ready_ns > queued_ns + SURELY_BUSY_NS)
        add_sample(&own->busy, &delays->all.busy, start_ns - ready_ns);
    else if (ready_ns < queued_ns)
        add_sample(&own->idle, &delays->all.idle, start_ns - queued_ns);
}

static void settle(struct mean *mean, double otherwise_ns)
{
    mean->value_ns = ratio_or(mean->sum_ns, mean->count, otherwise_ns);
}

void delays_settle(struct delays *delays)
{
    settle(&delays->all.idle, DEFAULT_IDLE_DELAY_NS);
    settle(&delays->all.busy, DEFAULT_BUSY_DELAY_NS);
    for (size_t i = 0; i < delays->count; i++) {
        settle(&delays->origins[i].idle, delays->all.idle.value_ns);
        settle(&delays->origins[i].busy, delays->all.busy.value_ns);
    }
}

void delays_apply(const struct delays *delays, struct step *step)
{
    step->idle_delay_ns = delays->origins[step->origin].idle.value_ns;
    step->busy_delay_ns = delays->origins[step->origin].busy.value_ns;
}
