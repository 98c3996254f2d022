#include "analyzer/summary/slow_turns.h"

#include "analyzer/run/host_samples.h"

/* A slow turn's samples are compared with those of this many turns before it. */
enum { COMPARED_TURNS = 8 };

static int64_t excess_ns(const struct turns *turns, const struct slow_turn *turn, enum part part)
{
    return turn->parts[part] - turns->steady.parts[part] / turns->figures.steady_count;
}

static enum part grown_part(const struct turns *turns, const struct slow_turn *turn)
{
    enum part most = 0;
    for (enum part part = 0; part < PART_COUNT; part++)
        most = excess_ns(turns, turn, part) > excess_ns(turns, turn, most) ? part : most;
    return most;
}

struct comparison {
    const struct host *host;
    double weight;
    double *function_ns, *place_ns; /* in the slow turn, beyond the usual */
    uint32_t *frames;               /* one for each place that was seen */
};

static void weigh_look(void *context, const struct host_look *look)
{
    struct comparison *comparison = context;
    const struct host_place *place = host_place_of(comparison->host, look->frame);
    size_t index = (size_t)(place - comparison->host->places.items);
    comparison->function_ns[place->function] += comparison->weight * look->ns;
    comparison->place_ns[index] += comparison->weight * look->ns;
    comparison->frames[index] = look->frame;
}

/* The costliest line of the function that explains most of the excess, if one does. */
static uint32_t frame_behind(const struct run *run, const struct slow_turn *turn, int64_t usual_ns)
{
    const struct host *host = &run->sampled;
    struct comparison comparison = {host, 1, allocate(host->functions.count, sizeof(double)),
                                    allocate(host->places.count, sizeof(double)),
                                    allocate(host->places.count, sizeof(uint32_t))};
    struct host_reader reader = {run, weigh_look, .context = &comparison};
    host_read(&reader, turn->thread, turn->start_ns, turn->end_ns);
    int64_t from_ns = max_i64(turn->start_ns - COMPARED_TURNS * usual_ns, run->loop.steady_ns);
    comparison.weight = -ratio_or((double)usual_ns, (double)(turn->start_ns - from_ns), 0);
    host_read(&reader, turn->thread, from_ns, turn->start_ns);
    uint32_t frame = NONE;
    double most_ns = 0;
    for (size_t i = 1; i < host->places.count; i++) {
        if (comparison.place_ns[i] > most_ns &&
            2 * comparison.function_ns[host->places.items[i].function] >
                (double)(turn->duration_ns - usual_ns)) {
            most_ns = comparison.place_ns[i];
            frame = comparison.frames[i];
        }
    }
    free(comparison.function_ns);
    free(comparison.place_ns);
    free(comparison.frames);
    return frame;
}

static uint32_t rare_site_of(const struct run *run, const struct slow_turn *turn)
{
    return turn->rare_origin == NONE ? NONE : run_site_of(run, turn->rare_origin);
}

static void find_load(const struct turns *turns, struct slowdown *slowdown)
{
    const struct turn_figures *all = &turns->figures;
    const int64_t sums[LOAD_COUNT] = {all->kernels, all->upload_bytes, all->blocks};
    for (slowdown->load = 0; slowdown->load < LOAD_COUNT; slowdown->load++) {
        double load = (double)turns->slowest.items->loads[slowdown->load];
        slowdown->load_factor =
            ratio_or(load * (double)all->steady_count, (double)sums[slowdown->load], 0);
        if (slowdown->load_factor > SLOW_TURN_FACTOR)
            return;
    }
}

struct slowdown slowdown_of(const struct run *run, const struct turns *turns)
{
    struct slowdown slowdown = {.rare_site = NONE, .frame = NONE};
    if (!turns->figures.count)
        return slowdown;
    const struct slow_turn *slowest = turns->slowest.items;
    int64_t median_ns = turns->figures.median_ns;
    slowdown.duration_ns = slowest->duration_ns;
    slowdown.part = grown_part(turns, slowest);
    slowdown.part_excess_ns = excess_ns(turns, slowest, slowdown.part);
    slowdown.rare_site = rare_site_of(run, slowest);
    find_load(turns, &slowdown);
    FOR_EACH (turn, turns->slowest) {
        if ((double)turn->duration_ns > SLOW_TURN_FACTOR * (double)median_ns &&
            grown_part(turns, turn) == slowdown.part &&
            (slowdown.rare_site == NONE || rare_site_of(run, turn) == slowdown.rare_site))
            slowdown.numbers[slowdown.count++] = turn->number;
    }
    /* Where threads run side by side, a turn's parts are not its own. */
    slowdown.count *= !run->loop.is_parallel;
    if (slowdown.count && slowdown.part == PART_HOST && run->sampled.samples.count)
        slowdown.frame = frame_behind(run, slowest, median_ns);
    return slowdown;
}
