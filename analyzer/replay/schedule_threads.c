/* How a run's threads keep each other out of the driver. */
#include "analyzer/replay/schedule_walk.h"

#include "analyzer/run/stack.h"

/* All of XLA's calls but its launches come from a pool, whose threads act for the script's. */
static bool is_threads_own(const struct run *run, const struct call *call)
{
    const struct origin *origin = &run->origins.items[call->origin];
    return origin->frame != NONE &&
           (call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH ||
            !stack_is_in_xla(run, origin));
}

/* Two threads in one line at once do not take turns, so neither hands its work to the other. */
static void join_team(struct schedule_walk *walk, struct thread_state *own,
                      struct thread_state *other)
{
    if (other->team == NONE)
        other->team = own->team == NONE ? (uint32_t)(other - walk->threads) : own->team;
    if (own->team == NONE || other->team < own->team)
        own->team = other->team;
    other->team = own->team;
}

/* Calls that are held up queue behind each other, so the first one in is the cause of them all. */
void walk_meet_threads(struct schedule_walk *walk, struct step *step)
{
    const struct call *call = step->call;
    struct thread_state *own = &walk->threads[call->thread];
    int64_t first_start_ns = INT64_MAX;
    walk->released_ns = call->start_ns;
    size_t count = call->start_ns < walk->in_call_until_ns ? walk_searched_count(walk) : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t thread = walk_searched_thread(walk, i);
        struct thread_state *other = &walk->threads[thread];
        if (other == own || other->return_ns <= call->start_ns)
            continue;
        if (other->origin == call->origin && (own->team == NONE || own->team != other->team) &&
            is_threads_own(walk->run, call))
            join_team(walk, own, other);
        if (!other->holds_driver || other->return_ns > walk->return_ns)
            continue;
        walk->released_ns = max_i64(walk->released_ns, other->return_ns);
        step->holder = other->start_ns < first_start_ns ? thread : step->holder;
        first_start_ns = min_i64(first_start_ns, other->start_ns);
    }
    if (walk->overtaker) {
        step->is_overtaken = true;
        step->holder = walk->overtaker->thread;
        if (driver_return_ns(walk->overtaker) <= walk->return_ns)
            walk->released_ns = max_i64(walk->released_ns, driver_return_ns(walk->overtaker));
    }
    step->has_team = own->team != NONE;
    own->origin = call->origin;
    own->start_ns = call->start_ns;
    own->return_ns = walk->return_ns;
    walk->in_call_until_ns = max_i64(walk->in_call_until_ns, walk->return_ns);
}

int64_t walk_measure_held(struct schedule_walk *walk, int64_t from_ns, int64_t until_ns,
                          struct step *step)
{
    int64_t released_ns = min_i64(walk->released_ns, until_ns);
    step->held_ns = 0;
    if (released_ns <= from_ns)
        return from_ns;
    step->held_ns = own_time_ns(walk, from_ns, released_ns, &step->load_ns);
    return released_ns;
}

/* The later calls that ended within one, by their kind. */
struct passers {
    int64_t end_ns[PASSER_COUNT + 1], busy_ns[PASSER_COUNT + 1];
};

static struct passers passers_of(const struct schedule_walk *walk, const struct call *own)
{
    enum { MOST_PASSING = 4096 };
    const struct call *calls = walk->segment->calls.items;
    const struct call *end = calls + COUNT_UP_TO(walk->segment->calls, start_ns, walk->return_ns);
    const struct call *first = end - own > MOST_PASSING ? end - MOST_PASSING : own;
    struct passers passers = {0};
    int64_t weight =
        end - own > MOST_PASSING ? (end - own) / MOST_PASSING : 1; /* the last stand for all */
    for (const struct call *other = first + 1; other < end; other++) {
        enum passer passer =
            call_end_ns(other) <= walk->return_ns ? passer_of(other) : PASSER_COUNT;
        passers.end_ns[passer] = max_i64(passers.end_ns[passer], call_end_ns(other));
        passers.busy_ns[passer] += weight * (call_end_ns(other) - other->start_ns);
    }
    return passers;
}

/* Of the other threads' calls that lie within a stretch. */
struct crowd {
    double share; /* their time, over the stretch's */
    int64_t end_ns;
};

static struct crowd crowd_beside(const struct segment *segment, uint32_t thread, int64_t from_ns,
                                 int64_t ns)
{
    struct crowd crowd = {0};
    for (size_t i = COUNT_UP_TO(segment->calls, start_ns, from_ns);
         i < segment->calls.count && segment->calls.items[i].start_ns < from_ns + ns; i++) {
        const struct call *call = &segment->calls.items[i];
        if (call->thread == thread || passer_of(call) == PASSER_COUNT ||
            call_end_ns(call) > from_ns + ns)
            continue;
        crowd.share += (double)(call_end_ns(call) - call->start_ns) / (double)ns;
        crowd.end_ns = max_i64(crowd.end_ns, call_end_ns(call));
    }
    return crowd;
}

/* A load that is slow by itself ends while the others go on as before. */
span_list crowded_loads_of(const struct run *run, const struct segment *segment)
{
    enum { AFTERMATH_PARTS = 8 };
    span_list spans = {0};
    FOR_EACH (phase, run->phases) {
        if (phase->kind != PHASE_MODULE_LOAD || phase->thread == NONE)
            continue;
        struct crowd during =
            crowd_beside(segment, phase->thread, phase->start_ns, phase->duration_ns);
        struct crowd after = crowd_beside(segment, phase->thread, phase_end_ns(phase),
                                          phase->duration_ns / AFTERMATH_PARTS);
        if (during.share > 0.5 && after.share < during.share / 2)
            spans_add(&spans, phase->start_ns, during.end_ns);
    }
    return spans;
}

static bool loads_in_crowd(const struct schedule_walk *walk, const struct call *call)
{
    const struct run *run = walk->run;
    if (!spans_overlap_ns(&walk->schedule->crowded_loads, call->start_ns, walk->return_ns))
        return false;
    for (size_t i = COUNT_UP_TO(run->phases, start_ns, call->start_ns - 1);
         i < run->phases.count && run->phases.items[i].start_ns < walk->return_ns; i++) {
        const struct phase *phase = &run->phases.items[i];
        if (phase->kind == PHASE_MODULE_LOAD && phase->thread == call->thread)
            return true;
    }
    return false;
}

static bool needs_driver_alone(const struct schedule_walk *walk, const struct call *call)
{
    return locks_driver(call) || call->operation == OP_STREAM_CREATE ||
           call->operation == OP_STREAM_DESTROY || loads_in_crowd(walk, call);
}

bool walk_is_kept_out(const struct schedule_walk *walk, const struct step *step)
{
    return step->holder != NONE || (step->call && loads_in_crowd(walk, step->call));
}

/* Copies and launches crowd out a call that needs the driver alone, if they fill most of its time.
 * They also go on beside one that is slow by itself, so that keeps what its bytes may take. */
int64_t walk_measure_kept_out(struct schedule_walk *walk, int64_t from_ns, int64_t until_ns,
                              struct step *step)
{
    bool is_of_device =
        step->call->operation == OP_ALLOCATE_DEVICE || step->call->operation == OP_FREE_DEVICE;
    double slowest_ns = (is_of_device ? 0.01 : 2) * step->bytes;
    struct passers passers = passers_of(walk, step->call);
    int64_t half_ns = (walk->return_ns - step->call->start_ns) / 2;
    if (needs_driver_alone(walk, step->call))
        step->passed_by = passers.busy_ns[PASSER_BLOCKING_COPY] > half_ns ? PASSER_BLOCKING_COPY
                          : passers.busy_ns[PASSER_LAUNCH] > half_ns      ? PASSER_LAUNCH
                                                                          : PASSER_MEMORY;
    int64_t end_ns = passers.end_ns[step->passed_by];
    if (step->passed_by == PASSER_MEMORY)
        from_ns = walk_measure_held(walk, from_ns, until_ns, step);
    else
        end_ns = min_i64(end_ns, walk->return_ns - round_i64(slowest_ns));
    end_ns = max_i64(end_ns, from_ns);
    step->passed_ns = own_time_ns(walk, from_ns, end_ns, &step->load_ns);
    return end_ns;
}
