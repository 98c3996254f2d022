/* Ranks that wait for each other all take about as long, so wall times cannot say which one holds
 * the job up. It is the one that lacks the waiting that a typical rank has. */
#include "analyzer/summary/job_settling.h"

/* A rank waits if it loses this share of the median wall time. */
#define WAITING_SHARE 0.1

/* Where waiting shows, the surest first. NCCL waits in its kernels. MPI spins on the host, which
 * reads as host code, and Gloo sleeps there. */
enum place { IN_COLLECTIVES, OFF_THE_GPU, ASLEEP, PLACE_COUNT };

/* A rank's time as one place divides it. `work` is the rest of its time, with any late start; for
 * collectives it is their number. */
struct split {
    int64_t waiting_ns, work;
};

struct contest {
    ARRAY(const struct process_summary *) ranks;
    int64_t earliest_ns, longest_ns;
    double least_wait_ns;
};

/* A clock that is off moves a rank's start and end alike, but a late start makes it shorter. */
static int64_t lateness_ns(const struct contest *contest, const struct process_summary *rank)
{
    return rank->is_narrowed ? 0
                             : min_i64(rank->identity.start_ns - contest->earliest_ns,
                                       contest->longest_ns - rank->summary.wall_ns);
}

static struct split split_of(const struct contest *contest, const struct process_summary *rank,
                             enum place place)
{
    int64_t collectives_ns = rank->metrics_ns[RANK_METRIC_COLLECTIVES];
    if (place == IN_COLLECTIVES)
        return (struct split){collectives_ns, rank->collective_count};
    int64_t waiting_ns =
        place == ASLEEP ? rank->sleeping_ns : collectives_ns + rank->metrics_ns[RANK_METRIC_HOST];
    return (struct split){waiting_ns,
                          lateness_ns(contest, rank) + rank->summary.wall_ns - waiting_ns};
}

/* Less time in as many collectives means arriving later. On the host, a wait needs both idle time
 * in one rank and extra work in the other: a rank that merely ends early waits for nobody. */
static int64_t wait_ns(struct split waiter, struct split awaited, enum place place)
{
    int64_t excess_ns = waiter.waiting_ns - awaited.waiting_ns;
    if (place == IN_COLLECTIVES)
        return awaited.work >= waiter.work ? excess_ns : 0;
    return min_i64(excess_ns, awaited.work - waiter.work);
}

/* The median. Of two middle ranks it takes the one that waits, so that half a job can be slow. But
 * sleep may be reading a file while the others spin, so there it takes a majority. */
static struct split typical_split(const struct contest *contest, enum place place)
{
    size_t count = contest->ranks.count, lower = (count - 1) / 2, upper = count / 2;
    AUTO_FREE int64_t *waits_ns = allocate(count, sizeof *waits_ns),
                      *works = allocate(count, sizeof *works);
    for (size_t i = 0; i < count; i++) {
        struct split split = split_of(contest, contest->ranks.items[i], place);
        waits_ns[i] = split.waiting_ns;
        works[i] = split.work;
    }
    qsort(waits_ns, count, sizeof *waits_ns, ascending_i64);
    qsort(works, count, sizeof *works, ascending_i64);
    return (struct split){waits_ns[place == ASLEEP ? lower : upper],
                          works[place == IN_COLLECTIVES ? upper : lower]};
}

static struct choice straggler_in(const struct contest *contest, enum place place)
{
    static const enum choice_reason reasons[PLACE_COUNT] = {CHOSEN_COLLECTIVES, CHOSEN_GPU_TIME,
                                                            CHOSEN_HOST_TIME};
    struct split typical = typical_split(contest, place);
    struct choice choice = {.reason = reasons[place]};
    FOR_EACH (rank, contest->ranks) {
        int64_t ns = wait_ns(typical, split_of(contest, *rank, place), place);
        if ((double)ns > contest->least_wait_ns && ns > choice.wait_ns)
            choice.process = *rank, choice.wait_ns = ns;
    }
    return choice;
}

/* A rank that waits as long as it is waited for only passes a delay on, or takes turns with the
 * others. And waiting that kernels hide holds nobody up. */
static struct choice straggler_in_meetings(const struct job *job, const struct contest *contest)
{
    struct choice choice = {.reason = CHOSEN_COLLECTIVES};
    FOR_EACH (rank, contest->ranks) {
        const struct rank_waiting *waiting = job_waiting_of(job, *rank);
        if (waiting->late_ns - waiting->waited_ns > choice.wait_ns)
            choice.process = *rank, choice.wait_ns = waiting->late_ns - waiting->waited_ns;
    }
    choice.wait_ns = min_i64(choice.wait_ns, typical_split(contest, IN_COLLECTIVES).waiting_ns);
    return (double)choice.wait_ns > contest->least_wait_ns ? choice : (struct choice){0};
}

/* Where most ranks are slow, none stands out, but the few that wait are not the ones to fix. */
static const struct process_summary *slowest_not_waiting(const struct contest *contest)
{
    struct split typical[ASLEEP];
    for (enum place place = 0; place < ASLEEP; place++)
        typical[place] = typical_split(contest, place);
    const struct process_summary *slowest = NULL;
    FOR_EACH (rank, contest->ranks) {
        bool waits = false;
        for (enum place place = 0; place < ASLEEP; place++)
            waits |= (double)wait_ns(split_of(contest, *rank, place), typical[place], place) >
                     contest->least_wait_ns;
        slowest = !waits && process_is_slower(*rank, slowest) ? *rank : slowest;
    }
    return slowest;
}

static struct choice choose_rank(const struct job *job, const struct contest *contest)
{
    struct choice choice = straggler_in_meetings(job, contest);
    for (enum place place = 0; !choice.process && place < PLACE_COUNT; place++)
        choice = straggler_in(contest, place);
    if (choice.process && 2 * lateness_ns(contest, choice.process) > choice.wait_ns)
        choice.reason = CHOSEN_LATE_START;
    if (choice.process)
        return choice;
    const struct process_summary *slowest = slowest_not_waiting(contest);
    return slowest && slowest != job->slowest && job->slowest->complete &&
                   job->slowest->rank != ABSENT
               ? (struct choice){slowest, CHOSEN_SLOWEST_NOT_WAITING, 0}
               : (struct choice){job->slowest, CHOSEN_SLOWEST, 0};
}

/* The first to end: the faults of the others tend to follow from its own. */
static const struct process_summary *first_faulted(const struct job *job)
{
    const struct process_summary *first = NULL;
    FOR_EACH (process, job->processes) {
        if (process->troubles[TROUBLE_LOST_CONTEXT] &&
            (!first || process->identity.end_ns < first->identity.end_ns))
            first = process;
    }
    return first;
}

struct choice choose_process(const struct job *job)
{
    const struct process_summary *faulted = first_faulted(job);
    if (faulted)
        return (struct choice){faulted, CHOSEN_FAULTED, 0};
    struct contest contest = {.earliest_ns = INT64_MAX,
                              .least_wait_ns =
                                  WAITING_SHARE * (double)job->spreads[RANK_METRIC_WALL].median_ns};
    /* A rank whose trace was cut short only seems not to wait. */
    FOR_EACH (process, job->processes) {
        if (process->rank == ABSENT || !process->complete ||
            process->verdict == VERDICT_NO_GPU_WORK)
            continue;
        APPEND(contest.ranks) = process;
        contest.earliest_ns = min_i64(contest.earliest_ns, process->identity.start_ns);
        contest.longest_ns = max_i64(contest.longest_ns, process->summary.wall_ns);
    }
    struct choice choice = {job->slowest, CHOSEN_SLOWEST, 0};
    if (job->has_ranks && contest.ranks.count > 1)
        choice = choose_rank(job, &contest);
    free(contest.ranks.items);
    return choice;
}
