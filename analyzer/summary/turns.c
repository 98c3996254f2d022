#include "analyzer/summary/turns.h"

#include <string.h>

/* Beyond this many steady turns, their median and p99 are those of a random sample. */
enum { MOST_DURATIONS = 1 << 16 };

/* A turn whose calls have been read. */
struct counted_turn {
    struct turn turn;
    int64_t kernels, blocks, copies, upload_bytes;
    uint32_t rare_origin;
    int64_t rare_ns; /* what that one's call and work took */
    int64_t gap_ns;  /* the longest between two calls */
    uint32_t thread; /* whose call ended that */
};

struct turn_tally {
    const struct run *run;
    struct accounting *whole;
    struct sweep *sweep;
    struct turns *result;
    struct turn_walk walk;
    struct counted_turn open;
    ARRAY(struct counted_turn) pending; /* the sweep has not reached their ends */
    bool has_started;
    int64_t call_ended_ns;
    struct accounting passed; /* the whole, at the end of the latest turn */
    int64_t *ended_ns;        /* the latest turn of each thread */
    int64_t stretch_turns;    /* the most that one is to take */
    ARRAY(double) durations;
    uint64_t random;
};

struct turn_tally *turns_begin(const struct run *run, struct accounting *whole,
                               struct turns *result)
{
    int64_t eager_turns = run->loop.eager_turns;
    *result = (struct turns){.figures = {.count = eager_turns, .warm_up_count = eager_turns},
                             .opening_origin = NONE};
    struct turn_tally *tally = allocate(1, sizeof *tally);
    *tally = (struct turn_tally){run,
                                 whole,
                                 accounting_begin(run, whole),
                                 result,
                                 turn_walk(run),
                                 .open.rare_origin = NONE,
                                 .ended_ns = allocate(run->thread_count, sizeof(int64_t)),
                                 .stretch_turns = 1};
    result->steady.sites = allocate(run->sites.count, sizeof *result->steady.sites);
    return tally;
}

static void count_call(struct turn_tally *tally, const struct call *call)
{
    const struct run *run = tally->run;
    struct counted_turn *open = &tally->open;
    if (call->start_ns - tally->call_ended_ns > open->gap_ns) {
        open->gap_ns = call->start_ns - tally->call_ended_ns;
        open->thread = call->thread;
    }
    tally->call_ended_ns = max_i64(tally->call_ended_ns, call_end_ns(call));
    if (call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH) {
        open->kernels += call->work_count;
        for (size_t i = 0; i < call->work_count; i++)
            open->blocks += run_shape(run, call->work[i])->blocks;
    } else if (call->operation == OP_COPY && call->work_count) {
        const struct shape *shape = run_shape(run, call->work[0]);
        open->copies++;
        open->upload_bytes += shape->direction == DIRECTION_UPLOAD ? shape->bytes : 0;
    }
    if (!(run->loop.roles[call->origin] & ROLE_RARE))
        return;
    int64_t ns = max_i64(call->duration_ns, call->work_count ? call->work[0]->duration_ns : 0);
    if (ns >= open->rare_ns) {
        open->rare_origin = call->origin;
        open->rare_ns = ns;
    }
}

static void read_calls(struct turn_tally *tally, const struct segment *segment)
{
    const struct loop *loop = &tally->run->loop;
    FOR_EACH (call, segment->calls) {
        if (call->number < loop->first_call || call->number >= loop->end_call)
            continue;
        count_call(tally, call);
        const struct turn *turn = turn_walk_add(&tally->walk, call);
        if (turn) {
            tally->open.turn = *turn;
            APPEND(tally->pending) = tally->open;
            tally->open = (struct counted_turn){.rare_origin = NONE};
        }
    }
}

static void add_site_times(struct turn_tally *tally, int64_t sign)
{
    for (size_t i = 0; i < tally->run->sites.count; i++) {
        struct site_time *steady = &tally->result->steady.sites[i];
        const struct site_time *whole = &tally->whole->sites[i];
        steady->exposed_ns += sign * whole->exposed_ns;
        steady->call_exposed_ns += sign * whole->call_exposed_ns;
        steady->host_before_ns += sign * whole->host_before_ns;
    }
}

/* The sweep has reached the start of the turn that has this as its first call. */
static void mark(struct turn_tally *tally, int64_t call)
{
    tally->passed = *tally->whole;
    if (call == tally->run->loop.steady_call)
        add_site_times(tally, -1);
    if (call == tally->run->loop.end_call)
        add_site_times(tally, 1);
}

static void add_parts(const struct turn_tally *tally, int64_t *sums)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        sums[part] += tally->whole->parts[part] - tally->passed.parts[part];
}

static void add_difference(struct accounting *sum, const struct accounting *now,
                           const struct accounting *before)
{
    for (enum host_state state = 0; state < HOST_STATE_COUNT; state++)
        sum->host_ns[state] += now->host_ns[state] - before->host_ns[state];
    sum->transfer_ns += now->transfer_ns - before->transfer_ns;
    sum->stalled_ns += now->stalled_ns - before->stalled_ns;
    sum->dispatch_ns += now->dispatch_ns - before->dispatch_ns;
    sum->blind_ns += now->blind_ns - before->blind_ns;
    sum->blind_idle_ns += now->blind_idle_ns - before->blind_idle_ns;
    sum->blind_waiting_ns += now->blind_waiting_ns - before->blind_waiting_ns;
}

static void sample_duration(struct turn_tally *tally, int64_t ns)
{
    if (tally->durations.count < MOST_DURATIONS) {
        APPEND(tally->durations) = (double)ns;
        return;
    }
    tally->random = tally->random * 6364136223846793005U + 1442695040888963407U;
    double place =
        (double)(tally->random >> 11) * 0x1p-53 * (double)tally->result->figures.steady_count;
    if (place < MOST_DURATIONS)
        tally->durations.items[(size_t)place] = (double)ns;
}

static void rank_turn(struct turn_tally *tally, const struct counted_turn *counted, int64_t ns)
{
    struct turns *result = tally->result;
    if (result->slowest.count == SLOW_TURNS && ns <= LAST(result->slowest).duration_ns)
        return;
    result->slowest.count -= result->slowest.count == SLOW_TURNS;
    struct slow_turn slow = {result->figures.count,
                             counted->turn.start_ns,
                             counted->turn.end_ns,
                             ns,
                             .loads = {counted->kernels, counted->upload_bytes, counted->blocks},
                             counted->thread,
                             counted->rare_origin};
    add_parts(tally, slow.parts);
    APPEND(result->slowest) = slow;
    SORT_BY(result->slowest, duration_ns, FALLING);
}

static void add_steady(struct turn_tally *tally, const struct counted_turn *counted)
{
    const struct turn *turn = &counted->turn;
    struct turn_figures *figures = &tally->result->figures;
    figures->steady_count++;
    figures->steady_ns += turn->end_ns - turn->start_ns;
    figures->kernels += counted->kernels;
    figures->blocks += counted->blocks;
    figures->copies += counted->copies;
    figures->upload_bytes += counted->upload_bytes;
    add_parts(tally, tally->result->steady.parts);
    add_difference(&tally->result->steady, tally->whole, &tally->passed);
    /* Where threads run side by side, a turn lasts from the end of the same thread's last. */
    int64_t own_start_ns = tally->run->loop.is_parallel ? tally->ended_ns[turn->thread] : 0;
    int64_t ns =
        own_start_ns ? max_i64(turn->done_ns - own_start_ns, 0) : turn->end_ns - turn->start_ns;
    sample_duration(tally, ns);
    rank_turn(tally, counted, ns);
}

static void join_stretches(struct turn_stretch *stretch, const struct turn_stretch *next)
{
    stretch->turns += next->turns;
    stretch->steady_turns += next->steady_turns;
    stretch->steady_ns += next->steady_ns;
    stretch->end_ns = next->end_ns;
    stretch->end_call = next->end_call;
}

static bool are_alike(const struct turn_stretch *left, const struct turn_stretch *right)
{
    return !left->steady_turns == !right->steady_turns;
}

/* Joins pairs of neighbours: those of one kind if that is enough, and never warm-up with more. */
static void halve_stretches(struct turn_tally *tally)
{
    struct turns *result = tally->result;
    struct turn_stretch *items = result->stretches.items;
    bool must_mix = result->figures.opening_count > MOST_STRETCHES / 8;
    size_t count = 0;
    for (size_t i = 0; i < result->stretches.count; i++) {
        items[count++] = items[i];
        if (i + 1 < result->stretches.count && items[i].end_call != tally->run->loop.steady_call &&
            (must_mix || are_alike(&items[i], &items[i + 1])))
            join_stretches(&items[count - 1], &items[++i]);
    }
    result->stretches.count = count;
}

static void add_to_stretches(struct turn_tally *tally, const struct turn *turn)
{
    struct turns *result = tally->result;
    bool is_steady = turn->kind == TURN_STEADY;
    struct turn_stretch next = {1,
                                is_steady,
                                is_steady ? turn->end_ns - turn->start_ns : 0,
                                turn->start_ns,
                                turn->end_ns,
                                turn->first_call,
                                turn->end_call};
    struct turn_stretch *last = result->stretches.count ? &LAST(result->stretches) : NULL;
    if (last && last->turns < tally->stretch_turns &&
        last->end_call != tally->run->loop.steady_call &&
        (are_alike(last, &next) || result->figures.opening_count > MOST_STRETCHES / 8)) {
        join_stretches(last, &next);
        return;
    }
    APPEND(result->stretches) = next;
    if (result->stretches.count == MOST_STRETCHES) {
        halve_stretches(tally);
        tally->stretch_turns = result->figures.count / (MOST_STRETCHES / 2);
    }
}

static void pass_turn(struct turn_tally *tally, const struct counted_turn *counted)
{
    const struct turn *turn = &counted->turn;
    struct turn_figures *figures = &tally->result->figures;
    accounting_advance(tally->sweep, turn->end_ns);
    figures->count++;
    if (turn->kind == TURN_STEADY) {
        add_steady(tally, counted);
    } else if (turn->kind == TURN_WARM_UP) {
        figures->warm_up_count++;
        add_parts(tally, tally->result->once_parts[ONCE_WARM_UP]);
        figures->warm_up_ns += turn->end_ns - turn->start_ns;
    } else {
        figures->opening_count++;
        figures->opening_ns += turn->end_ns - turn->start_ns;
        tally->result->opening_origin = counted->rare_origin;
    }
    add_to_stretches(tally, turn);
    tally->ended_ns[turn->thread] = turn->done_ns;
    mark(tally, turn->end_call);
}

void turns_listen(void *context, const struct segment *segment)
{
    struct turn_tally *tally = context;
    const struct loop *loop = &tally->run->loop;
    accounting_add(tally->sweep, segment);
    if (loop->turns && !tally->has_started && loop->start_ns <= segment->settled_ns) {
        tally->has_started = true;
        accounting_advance(tally->sweep, loop->start_ns);
        add_parts(tally, tally->result->once_parts[ONCE_BEFORE]);
        mark(tally, loop->first_call);
    }
    read_calls(tally, segment);
    size_t left = 0;
    FOR_EACH (counted, tally->pending) {
        if (counted->turn.end_ns <= segment->settled_ns)
            pass_turn(tally, counted);
        else
            tally->pending.items[left++] = *counted;
    }
    tally->pending.count = left;
    accounting_advance(tally->sweep, segment->settled_ns);
}

static void settle_figures(struct turn_tally *tally)
{
    const struct run *run = tally->run;
    struct turns *result = tally->result;
    struct turn_figures *figures = &result->figures;
    figures->before_ns = run->loop.start_ns - run->start_ns;
    figures->after_ns = run->end_ns - LAST(result->stretches).end_ns;
    figures->median_ns = round_i64(median(tally->durations.items, tally->durations.count));
    figures->p99_ns = round_i64(quantile(tally->durations.items, tally->durations.count, 0.99));
    double weight = (double)figures->steady_count / (double)tally->durations.count;
    FOR_EACH (ns, tally->durations) {
        if (*ns > SLOW_TURN_FACTOR * (double)figures->median_ns) {
            result->slow_count += weight;
            result->slow_excess_ns += weight * (*ns - (double)figures->median_ns);
        }
    }
    const struct slow_turn *slowest = result->slowest.items;
    if (result->slowest.count && slowest->rare_origin != NONE &&
        run->census.origins.items[slowest->rare_origin].last_call >= run->loop.end_call)
        result->trailing_ns = max_i64(slowest->duration_ns - figures->median_ns, 0);
    add_parts(tally, result->once_parts[ONCE_AFTER]);
    result->steady.wall_ns = figures->steady_ns;
    accounting_sum_classes(&result->steady);
    memcpy(figures->classes, result->steady.classes, sizeof figures->classes);
}

void turns_end(struct turn_tally *tally)
{
    accounting_end(tally->sweep);
    if (tally->result->figures.steady_count)
        settle_figures(tally);
    else
        tally->result->figures = (struct turn_figures){0};
    free(tally->pending.items);
    free(tally->ended_ns);
    free(tally->durations.items);
    free(tally);
}

void turns_destroy(struct turns *turns)
{
    accounting_destroy(&turns->steady);
    free(turns->stretches.items);
    free(turns->slowest.items);
}
