#include "analyzer/summary/meetings.h"

enum {
    PROBED_PAIRS = 128,
    FORGIVEN_MISSES = 3, /* beyond a quarter, before a fit is given up */
    /* How many kernels from where the clocks point a shift is sought. */
    SET_CLOCK_REACH = 16,
    UNSET_CLOCK_REACH = 256,
    LEAST_SHIFTED_PAIRS = 8,  /* of the many shifts that are tried, one fits fewer by chance */
    JITTER_NS = 50000,        /* between the ends of the shortest kernels */
    CLOCK_ERROR_NS = 1000000, /* between two GPUs' times, once their hosts' clocks are lined up */
};

/* The last data reaches the ranks in turn, so ends differ by a small part of the time it takes. */
#define END_SPREAD_SHARE 0.125
/* Twice the 50 ppm that a cheap crystal may be off by. */
#define CLOCK_DRIFT 1e-4
/* Of two fits that are alike, the one wins that needs the clocks to differ less. */
#define OFFSET_PENALTY 1e-4

/* What to take from a process's times to get those of the first. */
struct clock {
    const struct process_summary *process;
    bool is_set;
    double offset_ns;
    int64_t at_ns; /* when that was so */
};

/* A series, followed along the one that founded its communicator. */
struct member {
    const struct clock *clock;
    const struct series *series;
    int64_t shift; /* added to the founder's numbers */
    size_t next;   /* into its arrivals */
    /* As of the last kernel that ended with the founder's. */
    double offset_ns, tolerance_ns;
    int64_t at_ns;
};

/* The founder comes first. */
typedef ARRAY(struct member) communicator;
typedef ARRAY(communicator) communicator_list;

/* Its arrival with the same number, or NULL if that was not kept. Numbers must not go back. */
static const struct arrival *counterpart(struct member *member, const struct arrival *founders)
{
    const struct arrival *arrivals = member->series->arrivals.items;
    int64_t number = founders->number + member->shift;
    while (member->next + 1 < member->series->arrivals.count &&
           arrivals[member->next].number < number)
        member->next++;
    return arrivals[member->next].number == number ? &arrivals[member->next] : NULL;
}

/* By how much two kernels end apart, or NAN if too much for one collective. */
static double follow(struct member *member, const struct arrival *own,
                     const struct arrival *founders)
{
    double offset_ns = (double)(own->end_ns - founders->end_ns);
    double tolerance_ns =
        JITTER_NS + END_SPREAD_SHARE * (double)min_i64(own->duration_ns, founders->duration_ns);
    double drift_ns = CLOCK_DRIFT * fabs((double)(own->end_ns - member->at_ns));
    double apart_ns = fabs(offset_ns - member->offset_ns);
    if (apart_ns > tolerance_ns + member->tolerance_ns + drift_ns)
        return NAN;
    member->offset_ns = offset_ns;
    member->tolerance_ns = tolerance_ns;
    member->at_ns = own->end_ns;
    return apart_ns;
}

/* Narrowing moves a run's pieces together, and other profilers' clocks have not been checked. */
static bool share_clock(const struct process_summary *one, const struct process_summary *other)
{
    return one->identity.host && one->identity.host == other->identity.host &&
           one->identity.is_dated && other->identity.is_dated && !one->is_narrowed &&
           !other->is_narrowed && !one->is_foreign && !other->is_foreign;
}

struct fit {
    struct member member;
    size_t with; /* into the communicators; past their end if none fits */
    double error_ns;
};

/* Tries the member's arrival `own` as that of the founder's `first`. Three in four of the pairs
 * from there on must end together. Returns whether that is the best fit so far. */
static bool try_fit(struct member member, size_t own, const struct member *founder, size_t first,
                    struct fit *best)
{
    const struct arrival *founders = founder->series->arrivals.items;
    const struct arrival *arrival = &member.series->arrivals.items[own];
    const struct clock *clock = member.clock;
    const struct process_identity *identity = &clock->process->identity;
    if (identity->is_capture && !processes_overlap(identity, &founder->clock->process->identity))
        return false;
    double offset_ns = (double)(arrival->end_ns - founders[first].end_ns);
    member.shift = arrival->number - founders[first].number;
    member.next = own;
    member.offset_ns = clock->is_set ? clock->offset_ns - founder->clock->offset_ns : offset_ns;
    member.tolerance_ns = clock->is_set ? CLOCK_ERROR_NS : 0;
    bool may_drift = clock->is_set && !share_clock(clock->process, founder->clock->process);
    member.at_ns = may_drift ? min_i64(clock->at_ns, founder->clock->at_ns) : arrival->end_ns;
    struct fit fit = {member, .error_ns = clock->is_set ? 0 : OFFSET_PENALTY * fabs(offset_ns)};
    double sum_ns = JITTER_NS;
    int pairs = 0, misses = 0;
    for (size_t i = first; i < founder->series->arrivals.count && i < first + PROBED_PAIRS; i++) {
        if (!(arrival = counterpart(&member, &founders[i])))
            continue;
        double apart_ns = follow(&member, arrival, &founders[i]);
        misses += isnan(apart_ns) != 0;
        sum_ns += isnan(apart_ns) ? member.tolerance_ns : apart_ns;
        pairs++;
        if (misses == pairs || 4 * (misses - FORGIVEN_MISSES) > pairs ||
            fit.error_ns + sum_ns / PROBED_PAIRS >= best->error_ns)
            return false;
    }
    fit.error_ns += sum_ns / pairs;
    if (4 * misses > pairs || fit.error_ns >= best->error_ns ||
        (member.shift && !clock->is_set && pairs < LEAST_SHIFTED_PAIRS))
        return false;
    *best = fit;
    return true;
}

/* The place of the first arrival that ends no earlier, or their count. */
static int64_t place_at(const struct series *series, double end_ns)
{
    return (int64_t)COUNT_UP_TO(series->arrivals, end_ns, round_i64(end_ns) - 1);
}

/* A shift pairs the first arrival of one series with a later one of the other. Here the founder's
 * are counted forwards and the member's backwards. */
static bool try_shifts(const struct member *member, const struct member *founder, struct fit *best)
{
    bool fits = try_fit(*member, 0, founder, 0, best);
    const struct clock *clock = member->clock;
    if (process_is_whole(clock->process) && process_is_whole(founder->clock->process))
        return fits;
    const struct series *own = member->series, *founders = founder->series;
    double offset_ns = clock->offset_ns - founder->clock->offset_ns;
    int64_t likely = place_at(founders, (double)own->arrivals.items->end_ns - offset_ns) -
                     place_at(own, (double)founders->arrivals.items->end_ns + offset_ns);
    int64_t reach = clock->is_set ? SET_CLOCK_REACH : UNSET_CLOCK_REACH;
    int64_t end = min_i64(likely + reach, (int64_t)founders->arrivals.count);
    for (int64_t at = max_i64(likely - reach, 1 - (int64_t)own->arrivals.count); at < end; at++)
        fits |= try_fit(*member, (size_t)max_i64(-at, 0), founder, (size_t)max_i64(at, 0), best);
    return fits;
}

/* A process's series are placed one after another, and none meets another. */
static bool is_open_to(const communicator *members, const struct member *member)
{
    return members->items->series->kernel == member->series->kernel &&
           LAST(*members).clock != member->clock;
}

static struct fit best_fit(const communicator_list *communicators, const struct clock *clock,
                           const struct series *series)
{
    const struct member member = {.clock = clock, .series = series};
    struct fit best = {member, SIZE_MAX, INFINITY};
    for (size_t i = 0; i < communicators->count; i++) {
        const communicator *members = &communicators->items[i];
        if (is_open_to(members, &member) && try_shifts(&member, members->items, &best))
            best.with = i;
    }
    return best;
}

/* Communicators that keep in step can pass for one whose clocks differ. So only the series that
 * fits best may say by how much they do, and the rest are held to that. */
static void set_clock(struct clock *clock, const struct clock *earlier_clocks,
                      const communicator_list *communicators)
{
    const struct process_summary *process = clock->process;
    for (const struct clock *earlier = earlier_clocks; earlier < clock; earlier++) {
        if (share_clock(earlier->process, process)) {
            *clock = (struct clock){process, true, earlier->offset_ns, earlier->at_ns};
            return;
        }
    }
    double least_ns = INFINITY;
    clock->at_ns = process->collectives.series.items->arrivals.items->end_ns;
    FOR_EACH (series, process->collectives.series) {
        struct fit fit = best_fit(communicators, clock, series);
        if (fit.with >= communicators->count || fit.error_ns >= least_ns)
            continue;
        least_ns = fit.error_ns;
        clock->offset_ns =
            fit.member.offset_ns + communicators->items[fit.with].items->clock->offset_ns;
        clock->at_ns = fit.member.at_ns;
    }
    clock->is_set = true;
}

static void place_series(const struct clock *clock, communicator_list *communicators)
{
    AUTO_FREE ARRAY(struct fit) fits = {0};
    FOR_EACH (series, clock->process->collectives.series)
        APPEND(fits) = best_fit(communicators, clock, series);
    SORT_BY_TWO(fits, error_ns, RISING, member.series, RISING);
    FOR_EACH (fit, fits) {
        if (fit->with < communicators->count &&
            !is_open_to(&communicators->items[fit->with], &fit->member))
            *fit = best_fit(communicators, clock, fit->member.series);
        if (fit->with >= communicators->count) {
            fit->with = communicators->count;
            APPEND(*communicators) = (communicator){0};
        }
        APPEND(communicators->items[fit->with]) = fit->member;
    }
}

/* A collective that one member's sample left out is passed over: that one may be who came late. */
static void hold_meetings(communicator *members, meeting_taker *take, void *context)
{
    AUTO_FREE struct attendee *attendees = allocate(members->count, sizeof *attendees);
    FOR_EACH (founders, members->items->series->arrivals) {
        size_t count = 0;
        bool is_known = true;
        FOR_EACH (member, *members) {
            const struct arrival *arrival = counterpart(member, founders);
            int64_t number = founders->number + member->shift;
            is_known &= arrival || number < 0 || number >= member->series->count;
            if (arrival && (arrival == founders || !isnan(follow(member, arrival, founders))))
                attendees[count++] = (struct attendee){member->clock->process, arrival};
        }
        if (is_known && count > 1)
            take(attendees, count, context);
    }
}

static int lower_rank_first(const void *left_clock, const void *right_clock)
{
    const struct clock *left = left_clock, *right = right_clock;
    int order = COMPARE(left->process->rank, right->process->rank);
    return order ? order : COMPARE(left->process, right->process);
}

/* The longest traces found the communicators, so that one that was cut short hides nothing. Of
 * equals, that is the one that waits least, since its kernels say best how long the data takes. */
static int founders_first(const void *left_clock, const void *right_clock)
{
    const struct clock *left = left_clock, *right = right_clock;
    int order = COMPARE(right->process->collective_count, left->process->collective_count);
    order =
        order ? order
              : COMPARE(left->process->collectives.total_ns, right->process->collectives.total_ns);
    return order ? order : COMPARE(left->process, right->process);
}

void meetings_find(const process_list *processes, meeting_taker *take, void *context)
{
    AUTO_FREE ARRAY(struct clock) clocks = {0};
    FOR_EACH (process, *processes) {
        if (process->collectives.series.count)
            APPEND(clocks) = (struct clock){.process = process};
    }
    /* In the usual layouts, every rank meets one below it, by which its clock can be set. */
    SORT(clocks, lower_rank_first);
    AUTO_FREE communicator_list communicators = {0};
    FOR_EACH (clock, clocks) {
        set_clock(clock, clocks.items, &communicators);
        place_series(clock, &communicators);
    }
    FOR_EACH (members, communicators)
        free(members->items);
    communicators.count = 0;
    SORT(clocks, founders_first);
    FOR_EACH (clock, clocks)
        place_series(clock, &communicators);
    FOR_EACH (members, communicators) {
        hold_meetings(members, take, context);
        free(members->items);
    }
}
