#include "analyzer/summary/idle.h"

#include <string.h>

#include "analyzer/run/host_samples.h"
#include "analyzer/run/turn_walk.h"
#include "analyzer/summary/callees.h"
#include "analyzer/summary/spans.h"
#include "analyzer/summary/strata.h"

/* A program that only polls has no next thread to feed the GPU. Beyond this many gaps without one,
 * the last to do so stands in. */
enum { MOST_WAITING_GAPS = 1 << 16 };

/* A tick holds its thread up: for about this long before its instant, and until its sample's end.
 * That hardly moves its place in a long gap, is allowed for in a short one, and leaves it none in a
 * gap that is shorter still. */
enum { TICK_LEAD_NS = 10000, SHORTEST_CUT_GAP_NS = 100000, SHORTEST_LONG_GAP_NS = 2000000 };

struct gap {
    int64_t start_ns, end_ns;
};

struct next_call {
    int64_t start_ns;
    uint32_t site;
    uint32_t feeder; /* the thread of the first call from here on that gives work; or NONE */
};

struct idle_watch {
    const struct run *run;
    struct idle *result;
    struct host_reader reader;
    struct gap loop;
    struct turn_walk walk;
    span_list openings; /* the first turns of later rounds, with what lies between rounds */
    ARRAY(struct gap) gaps;
    ARRAY(struct next_call) calls;
    uint32_t last_feeder;
    int64_t first_call_ns;

    uint32_t *site_lines; /* sites on one line have one number, from 1 */
    struct strata strata;
    struct interner known;
    struct idle_charge charge; /* of the gap at hand */
    uint32_t part;             /* of that gap */
};

static void add_look(void *context, const struct host_look *look)
{
    struct idle_watch *watch = context;
    struct idle_charge *charge = &watch->charge;
    charge->frame = look->frame;
    charge->own_frame = look->own->frame;
    charge->own_activity = look->own->activity;
    charge->activity = look->cause->activity;
    charge->is_followed = look->cause != look->own;
    uint32_t index = intern(&watch->known, charge, offsetof(struct idle_charge, ns));
    if (index == watch->result->charges.count)
        APPEND(watch->result->charges) = *charge;
    watch->result->charges.items[index].looks += look->count;
    strata_add_looks(&watch->strata, charge->stratum, watch->part, index, look->ns, look->count);
}

struct idle_watch *idle_begin(const struct run *run, struct idle *result)
{
    *result = (struct idle){0};
    if (!run->sampled.samples.count)
        return NULL;
    struct idle_watch *watch = allocate(1, sizeof *watch);
    *watch =
        (struct idle_watch){run,
                            result,
                            .reader = {.run = run, .visit = add_look, .context = watch},
                            .loop = {run->loop.steady_ns, run->loop.end_ns},
                            .walk = turn_walk(run),
                            .last_feeder = NONE,
                            .first_call_ns = INT64_MAX,
                            .site_lines = allocate(run->sites.count, sizeof *watch->site_lines)};
    struct interner lines = {0};
    for (size_t i = 0; i < run->sites.count; i++)
        watch->site_lines[i] =
            1 + intern(&lines, (const void *)&run->sites.items[i].where, sizeof(const char *));
    interner_destroy(&lines);
    return watch;
}

void idle_add_gap(struct idle_watch *watch, int64_t start_ns, int64_t end_ns)
{
    int64_t cuts_ns[] = {start_ns, clamp_i64(watch->loop.start_ns, start_ns, end_ns),
                         clamp_i64(watch->loop.end_ns, start_ns, end_ns), end_ns};
    for (size_t i = 1; i < COUNT_OF(cuts_ns); i++) {
        if (cuts_ns[i] > cuts_ns[i - 1])
            APPEND(watch->gaps) = (struct gap){cuts_ns[i - 1], cuts_ns[i]};
    }
}

/* Cuts `span` into equal parts, of which the first begins and the last ends with the gap. Returns
 * how much of that the samples cover. */
static int64_t read_parts(struct idle_watch *watch, struct gap gap, struct gap span,
                          uint32_t thread, uint32_t first_part, uint32_t count)
{
    int64_t covered_ns = 0, from_ns = gap.start_ns;
    for (uint32_t i = 1; i <= count; i++) {
        span.start_ns += (span.end_ns - span.start_ns) / (count - i + 1);
        int64_t to_ns = i == count ? gap.end_ns : span.start_ns;
        watch->part = first_part + i - 1;
        int64_t ns = host_read(&watch->reader, thread, from_ns, to_ns);
        strata_add_time(&watch->strata, watch->charge.stratum, watch->part, ns);
        covered_ns += ns;
        from_ns = to_ns;
    }
    return covered_ns;
}

static void find_tick(void *context, const struct host_look *look)
{
    struct gap *span = context;
    if (look->own->activity == THREAD_RUNNING && look->own->end_ns > look->own->last_ns) {
        span->start_ns += TICK_LEAD_NS;
        span->end_ns -= look->own->end_ns - look->own->last_ns;
    }
}

/* Other profilers' events have exact times. */
static int64_t read_gap(struct idle_watch *watch, struct gap gap, uint32_t thread)
{
    struct gap span = gap;
    if (watch->run->is_foreign || gap.end_ns - gap.start_ns < SHORTEST_CUT_GAP_NS)
        return read_parts(watch, gap, gap, thread, UNCUT_GAPS, 1);
    if (gap.end_ns - gap.start_ns >= SHORTEST_LONG_GAP_NS)
        return read_parts(watch, gap, gap, thread, 0, LONG_GAP_PARTS);
    struct host_reader finder = {watch->run, find_tick, &span,
                                 .last_sample = watch->reader.last_sample};
    host_read(&finder, thread, gap.start_ns, gap.end_ns);
    return span.end_ns - span.start_ns < SHORTEST_CUT_GAP_NS
               ? read_parts(watch, gap, gap, thread, UNCUT_GAPS, 1)
               : read_parts(watch, gap, span, thread, LONG_GAP_PARTS, SHORT_GAP_PARTS);
}

static void charge_gap(struct idle_watch *watch, struct gap gap, uint32_t site, uint32_t thread)
{
    struct idle_charge *charge = &watch->charge;
    charge->site = site;
    charge->scope = gap.start_ns >= watch->loop.start_ns && gap.start_ns < watch->loop.end_ns &&
                    !spans_hold(&watch->openings, gap.end_ns);
    charge->stratum =
        IDLE_SCOPE_COUNT * (site == NONE ? 0 : watch->site_lines[site]) + charge->scope;
    watch->result->scopes[charge->scope].idle_ns += gap.end_ns - gap.start_ns;
    int64_t covered_ns = read_gap(watch, gap, thread);
    if (gap.end_ns <= watch->first_call_ns)
        watch->result->scopes[charge->scope].early_ns += gap.end_ns - gap.start_ns - covered_ns;
}

/* Calls that only ask or wait, such as a watchdog's polls, end a gap but feed nothing. */
static void add_calls(struct idle_watch *watch, const struct segment *segment)
{
    FOR_EACH (call, segment->calls) {
        const struct turn *turn =
            watch->run->loop.has_rounds ? turn_walk_add(&watch->walk, call) : NULL;
        if (turn && turn->kind == TURN_OPENING)
            spans_add(&watch->openings, turn->start_ns, turn->end_ns);
        APPEND(watch->calls) =
            (struct next_call){call->start_ns, run_site_of(watch->run, call->origin), NONE};
        for (size_t i = watch->calls.count;
             is_device_work(call->operation) && i-- > 0 && watch->calls.items[i].feeder == NONE;)
            watch->calls.items[i].feeder = call->thread;
    }
}

#define DROP_FIRST(array, dropped)                                                                 \
    ((array).count -= (dropped), (dropped) ? memmove((array).items, (array).items + (dropped),     \
                                                     (array).count * sizeof *(array).items)        \
                                           : NULL)

/* Only a turn's end shows whether it opens a round. */
static bool is_in_open_turn(const struct idle_watch *watch, int64_t time_ns)
{
    const struct turn *closed = &watch->walk.turn;
    return watch->run->loop.has_rounds && time_ns > closed->end_ns &&
           closed->end_call < watch->run->loop.end_call;
}

static void charge_gaps(struct idle_watch *watch, int64_t swept_ns, bool must_settle)
{
    size_t gaps = 0, calls = 0;
    for (;; gaps++) {
        bool has_gap = gaps < watch->gaps.count;
        int64_t until_ns = has_gap ? watch->gaps.items[gaps].end_ns : swept_ns;
        for (; calls < watch->calls.count && watch->calls.items[calls].start_ns < until_ns; calls++)
            if (watch->calls.items[calls].feeder != NONE)
                watch->last_feeder = watch->calls.items[calls].feeder;
        struct next_call next = calls < watch->calls.count ? watch->calls.items[calls]
                                                           : (struct next_call){0, NONE, NONE};
        if (!has_gap || (!must_settle && (next.feeder == NONE || is_in_open_turn(watch, until_ns))))
            break;
        charge_gap(watch, watch->gaps.items[gaps], next.site,
                   next.feeder == NONE ? watch->last_feeder : next.feeder);
    }
    DROP_FIRST(watch->gaps, gaps);
    DROP_FIRST(watch->calls, calls);
}

void idle_add_segment(struct idle_watch *watch, const struct segment *segment, int64_t swept_ns)
{
    add_calls(watch, segment);
    if (segment->calls.count)
        watch->first_call_ns = min_i64(watch->first_call_ns, segment->calls.items->start_ns);
    charge_gaps(watch, swept_ns, watch->gaps.count > MOST_WAITING_GAPS);
}

static void add_to_ranking(const struct host *host, struct idle_ranking *ranking,
                           struct interner *parts, const char *const *withins,
                           const struct idle_charge *charge)
{
    const struct host_place *place = host_place_of(host, charge->frame);
    struct idle_function *function = &ranking->functions.items[place->function];
    bool is_awaited = charge->is_followed && host_function_of(host, charge->own_frame)->is_users;
    struct idle_part part = {place->line,
                             withins[place - host->places.items],
                             charge->activity,
                             is_awaited ? charge->own_activity : NONE,
                             is_awaited ? host_place_of(host, charge->own_frame)->function : NONE,
                             0,
                             0};
    uint32_t index = intern(&parts[place->function], &part, offsetof(struct idle_part, ns));
    if (index == function->parts.count)
        APPEND(function->parts) = part;
    function->parts.items[index].ns += charge->ns;
    function->function = place->function;
    function->ns += charge->ns;
    function->looks += charge->looks;
    ranking->named_ns += charge->ns;
}

static void order_parts(struct idle_function *function)
{
    double most_ns = 0, ns = 0;
    SORT_BY(function->parts, line, RISING);
    FOR_EACH (part, function->parts) {
        ns = part->ns + (part > function->parts.items && part[-1].line == part->line ? ns : 0);
        function->line = ns > most_ns ? part->line : function->line;
        most_ns = fmax(most_ns, ns);
    }
    SORT_BY(function->parts, ns, FALLING);
}

static bool is_ranked(const struct idle_charge *charge, enum idle_scope scope)
{
    return charge->frame != NONE && (charge->scope == scope || scope == IDLE_SCOPE_COUNT);
}

/* `scope` is IDLE_SCOPE_COUNT for both. */
static void rank(const struct host *host, const struct idle *idle, enum idle_scope scope,
                 struct idle_ranking *ranking)
{
    struct interner *parts = allocate(host->functions.count, sizeof *parts);
    EXTEND(ranking->functions, host->functions.count);
    AUTO_FREE double *places_ns = allocate(host->places.count, sizeof *places_ns);
    FOR_EACH (charge, idle->charges) {
        if (is_ranked(charge, scope))
            places_ns[host->frame_places.items[charge->frame]] += charge->ns;
    }
    AUTO_FREE const char **withins = callees_choose(host, places_ns);
    FOR_EACH (charge, idle->charges) {
        if (is_ranked(charge, scope))
            add_to_ranking(host, ranking, parts, withins, charge);
    }
    ranking->functions.count = 0;
    for (size_t i = 0; i < host->functions.count; i++) {
        struct idle_function *function = &ranking->functions.items[i];
        interner_destroy(&parts[i]);
        order_parts(function);
        if (function->parts.count)
            ranking->functions.items[ranking->functions.count++] = *function;
    }
    SORT_BY(ranking->functions, ns, FALLING);
    free(parts);
}

void idle_end(struct idle_watch *watch)
{
    struct idle *idle = watch->result;
    charge_gaps(watch, INT64_MAX, true);
    AUTO_FREE double *charges_ns = allocate(idle->charges.count, sizeof *charges_ns);
    strata_settle(&watch->strata, charges_ns);
    for (size_t i = 0; i < idle->charges.count; i++)
        idle->charges.items[i].ns = charges_ns[i];
    for (enum idle_scope scope = 0; scope < IDLE_SCOPE_COUNT; scope++) {
        rank(&watch->run->sampled, idle, scope, &idle->scopes[scope]);
        idle->whole.idle_ns += idle->scopes[scope].idle_ns;
    }
    rank(&watch->run->sampled, idle, IDLE_SCOPE_COUNT, &idle->whole);
    interner_destroy(&watch->known);
    free(watch->gaps.items);
    free(watch->calls.items);
    free(watch->openings.items);
    free(watch->site_lines);
    free(watch);
}

static void destroy_ranking(struct idle_ranking *ranking)
{
    FOR_EACH (function, ranking->functions)
        free(function->parts.items);
    free(ranking->functions.items);
}

void idle_destroy(struct idle *idle)
{
    for (enum idle_scope scope = 0; scope < IDLE_SCOPE_COUNT; scope++)
        destroy_ranking(&idle->scopes[scope]);
    destroy_ranking(&idle->whole);
    free(idle->charges.items);
}
