#include "analyzer/predict/stretch.h"

/* The forecast over the recording, for one group. */
struct factors {
    double count, bytes, device, call, set_up, first_host, other_host;
    bool is_met;
};

static enum lean lean_of(enum quantity quantity, const struct usage *usage)
{
    if (quantity == QUANTITY_SET_UP_NS)
        return LEAN_SET_UP;
    if (quantity == QUANTITY_DEVICE_NS)
        return usage->amounts[QUANTITY_BLOCKS] > 0 ? LEAN_KERNELS : LEAN_COPIES;
    return quantity < QUANTITY_DEVICE_NS ? LEAN_COUNT : LEAN_HOST;
}

static struct factors factors_of(const struct usage *usage, const struct group_forecast *forecast,
                                 struct scenario scenario)
{
    const double *had = usage->amounts;
    double wanted[QUANTITY_LIMIT];
    for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++) {
        const struct estimate *amount = &forecast->amounts[quantity];
        wanted[quantity] = lean_of(quantity, usage) != scenario.lean ? amount->value
                           : scenario.high                           ? amount->high
                                                                     : amount->low;
    }
    /* The gap before a loop's first call holds the work ahead of the loop, and has its own law. */
    double others_ns = had[QUANTITY_HOST_NS] - had[QUANTITY_FIRST_HOST_NS];
    double first_ns = others_ns > 0 ? fmin(wanted[QUANTITY_FIRST_HOST_NS], wanted[QUANTITY_HOST_NS])
                                    : wanted[QUANTITY_HOST_NS];
    return (struct factors){
        .count = ratio_or(wanted[QUANTITY_COUNT], had[QUANTITY_COUNT], 1),
        .bytes = ratio_or(wanted[QUANTITY_BYTES], had[QUANTITY_BYTES], 1),
        .device = ratio_or(wanted[QUANTITY_DEVICE_NS], had[QUANTITY_DEVICE_NS], 1),
        .call = ratio_or(wanted[QUANTITY_CALL_NS], had[QUANTITY_CALL_NS], 1),
        .set_up = ratio_or(wanted[QUANTITY_SET_UP_NS], had[QUANTITY_SET_UP_NS], 1),
        .first_host = ratio_or(first_ns, had[QUANTITY_FIRST_HOST_NS], 1),
        .other_host = ratio_or(wanted[QUANTITY_HOST_NS] - first_ns, others_ns, 1)};
}

struct held_step {
    struct step step;
    double once_ns; /* host code that leads into the stretch or up to a group's first call */
};

struct stretcher {
    const struct pattern *pattern;
    struct factors *factors;
    struct replay *replay;
    double most_repeats, repeats;
    ARRAY(struct held_step) held; /* the current stretch */
    step_change *change;          /* or NULL */
    void *change_context;
};

struct stretcher *stretcher_create(const struct pattern *pattern, const struct forecast *forecast,
                                   struct scenario scenario)
{
    const struct run *run = pattern->report->run;
    struct stretcher *stretcher = allocate(1, sizeof *stretcher);
    *stretcher = (struct stretcher){
        pattern, allocate(forecast->count, sizeof(struct factors)), replay_create(run),
        .most_repeats = pattern->most_steps / (double)(run->census.calls + run->census.work + 1)};
    for (uint32_t group = 0; group < forecast->count; group++)
        stretcher->factors[group] =
            factors_of(usage_at(pattern->usage, group), &forecast->groups[group], scenario);
    return stretcher;
}

void stretcher_change_steps(struct stretcher *stretcher, step_change *change, void *context)
{
    stretcher->change = change;
    stretcher->change_context = context;
}

static struct factors *factors_for(const struct stretcher *stretcher, const struct step *step)
{
    return &stretcher->factors[step->origin == NONE ? EXIT_GROUP
                                                    : stretcher->pattern->groups[step->origin]];
}

static void play(struct stretcher *stretcher, const struct held_step *held, double repeats,
                 bool is_first_round)
{
    const struct factors *factors = factors_for(stretcher, &held->step);
    struct step step = held->step;
    double once = is_first_round, weight = factors->count / repeats;
    step.gap_ns = once * held->once_ns + step.gap_ns * factors->other_host / repeats;
    step.start_up_ns *= once * factors->set_up;
    step.load_ns *= once * factors->set_up;
    step.cost_ns *= step.cost_ns > 0 ? factors->call / repeats : weight;
    step.tail_ns *= step.tail_ns > 0 ? factors->call / repeats : weight;
    step.duration_ns *= factors->device / repeats;
    step.hold_ns *= factors->device / repeats;
    step.idle_delay_ns *= weight;
    step.busy_delay_ns *= is_staged_in_delay(&held->step) ? factors->call / repeats : weight;
    if (step.bytes > 0) {
        step.bytes *= ratio_or(factors->bytes, factors->count, 1);
        step.per_byte_share = per_byte_share(
            &stretcher->pattern->report->run->origins.items[step.origin], step.bytes);
    }
    if (stretcher->change)
        stretcher->change(stretcher->change_context, &step, weight);
    replay_step(stretcher->replay, &step);
}

static void play_held(struct stretcher *stretcher)
{
    size_t repeats = stretcher->held.count ? (size_t)stretcher->repeats : 0;
    for (size_t round = 0; round < repeats; round++) {
        FOR_EACH (held, stretcher->held)
            play(stretcher, held, (double)repeats, round == 0);
    }
    stretcher->held.count = 0;
}

void stretcher_add(void *context, const struct step *step)
{
    struct stretcher *stretcher = context;
    struct factors *factors = factors_for(stretcher, step);
    struct held_step held = {*step, 0};
    if (stretcher->held.count && stretcher->held.items[0].step.excerpt != step->excerpt)
        play_held(stretcher);
    if (!factors->is_met || !stretcher->held.count) {
        held.once_ns = step->gap_ns * (factors->is_met ? factors->other_host : factors->first_host);
        held.step.gap_ns = 0;
    }
    factors->is_met = true;
    double repeats = fmin(factors->count, stretcher->most_repeats);
    if (repeats >= 2) {
        stretcher->repeats = stretcher->held.count ? fmin(stretcher->repeats, repeats) : repeats;
        APPEND(stretcher->held) = held;
    } else {
        play_held(stretcher);
        play(stretcher, &held, 1, true);
    }
}

struct replay_result stretcher_finish(struct stretcher *stretcher)
{
    play_held(stretcher);
    struct replay_result result = replay_finish(stretcher->replay);
    free(stretcher->held.items);
    free(stretcher->factors);
    free(stretcher);
    return result;
}

struct replay_result stretch_replay(const struct pattern *pattern, const struct forecast *forecast,
                                    struct scenario scenario)
{
    struct stretcher *stretcher = stretcher_create(pattern, forecast, scenario);
    struct schedule_walk *walk = schedule_walk(pattern->report->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);)
        stretcher_add(stretcher, &step);
    return stretcher_finish(stretcher);
}
