#include "analyzer/findings/supply.h"

/* The ranks that a host is taken to hold, if the job has as many: one for each GPU of a server. */
enum { RANKS_PER_HOST = 8 };

/* What CPU time grows by when workers share caches, memory and cores' second threads: at worst,
 * typically and at best. These are assumptions. */
static const double crowding[] = {1.5, 1.15, 1};

/* Workers are advised to be this much faster than the loop, which further fixes may speed up. */
#define HEADROOM 1.15

/* A producer works ahead if it is busy for this share of the time in which the loop does not wait.
 * A thread that is handed a task and joined is idle then. */
#define AHEAD_SHARE 0.5

/* If producers are busy for less of the time, they wait for the loop as it does for them, and more
 * of them would too. */
#define LEAST_BUSY_SHARE 0.8

static int cores_of(const struct run *run)
{
    enum { MOST_CORES = 4096 };
    int64_t ranks = clamp_i64(run->world_size, 1, RANKS_PER_HOST);
    return run->cores > 0 ? (int)clamp_i64(run->cores / ranks, 1, MOST_CORES) : 0;
}

struct supply own_supply(const struct run *run, const struct claim *claim, struct rhythm rhythm)
{
    double cpu_ns = 0;
    FOR_EACH (look, claim->looks)
        cpu_ns += wants_core(look->cause) ? look->ns * look->gap->weight : 0;
    return (struct supply){0, cores_of(run), ratio_or(cpu_ns, claim->ns, 1), rhythm.batch_ns,
                           rhythm.rest_ns};
}

/* Workers that keep the loop waiting never rest, so between them they take all of its time. */
static struct supply busy_supply(const struct run *run, double workers, double cpu_share,
                                 struct rhythm rhythm)
{
    enum { MOST_WORKERS = 1 << 16 };
    int count = (int)clamp_i64(round_i64(workers), 0, MOST_WORKERS);
    return (struct supply){count, cores_of(run), clamp(cpu_share, 0, 1),
                           count * (rhythm.batch_ns + rhythm.rest_ns), rhythm.rest_ns};
}

struct supply childrens_supply(const struct run *run, const struct finding *finding,
                               struct rhythm rhythm)
{
    double ns = 0, children_ns = 0, cpu_ns = 0;
    FOR_EACH (move, finding->moves) {
        if (move->place <= BATCH_FIRST || !run->cpu_samples.count)
            continue;
        int64_t to_ns = move->gap->end_ns,
                from_ns = to_ns - round_i64(move->batch_ns + move->rest_ns);
        int64_t next = max_i64((int64_t)COUNT_UP_TO(run->cpu_samples, time_ns, from_ns), 1);
        for (const struct cpu_sample *sample = run->cpu_samples.items + next;
             sample < run->cpu_samples.items + run->cpu_samples.count && sample[-1].time_ns < to_ns;
             sample++) {
            double shared_ns =
                (double)(min_i64(sample->time_ns, to_ns) - max_i64(sample[-1].time_ns, from_ns));
            if (sample->child_count <= 0 || sample[-1].child_cpu_ns == ABSENT || shared_ns <= 0)
                continue;
            ns += shared_ns;
            children_ns += shared_ns * (double)sample->child_count;
            cpu_ns += shared_ns * ((double)sample->child_cpu_ns - (double)sample[-1].child_cpu_ns) /
                      (double)(sample->time_ns - sample[-1].time_ns);
        }
    }
    return busy_supply(run, ratio_or(children_ns, ns, 0), ratio_or(cpu_ns, children_ns, 1), rhythm);
}

/* Threads of one pool start in the same function. */
static const char *pool_of(const struct host *host, uint32_t frame)
{
    const char *root = host_place_of(host, frame)->root;
    return root ? root : host_function_of(host, frame)->name;
}

struct pool_time {
    double busy_ns, cpu_ns;
    double ahead_ns; /* while the loop did not wait */
};

static double not_waiting_ns(const struct host *host, uint32_t thread, int64_t from_ns,
                             int64_t to_ns)
{
    int64_t ns = to_ns - from_ns;
    for (const struct host_sample *sample = host_sample_after(host, thread, from_ns);
         sample < host_samples_end(host, thread) && sample->start_ns < to_ns; sample++) {
        if (sample->activity == THREAD_WAITS_FOR_LOCK)
            ns -= min_i64(sample->end_ns, to_ns) - max_i64(sample->start_ns, from_ns);
    }
    return (double)ns;
}

struct supply threads_supply(const struct search *search, const struct claim *claim,
                             uint32_t cause_frame, struct rhythm rhythm)
{
    const struct host *host = &search->run->sampled;
    const char *pool = pool_of(host, cause_frame);
    const struct host_sample *first = claim->looks.items[0].own, *last = LAST(claim->looks).own;
    struct pool_time time = {0};
    FOR_EACH (sample, host->samples) {
        int64_t from_ns = max_i64(sample->start_ns, first->start_ns);
        int64_t to_ns = min_i64(sample->end_ns, last->end_ns);
        if (to_ns <= from_ns || sample->activity == THREAD_WAITS_FOR_LOCK ||
            sample->thread == first->thread || pool_of(host, sample->frame) != pool)
            continue;
        time.busy_ns += (double)(to_ns - from_ns);
        time.cpu_ns += wants_core(sample) ? (double)(to_ns - from_ns) : 0;
        time.ahead_ns += not_waiting_ns(host, first->thread, from_ns, to_ns);
    }
    double workers = ratio_or(time.busy_ns, (double)(last->end_ns - first->start_ns), 0);
    bool works_ahead =
        workers >= LEAST_BUSY_SHARE &&
        time.ahead_ns >= AHEAD_SHARE * workers *
                             not_waiting_ns(host, first->thread, first->start_ns, last->end_ns);
    return busy_supply(search->run, works_ahead ? workers : 0,
                       ratio_or(time.cpu_ns, time.busy_ns, 1), rhythm);
}

/* The loop keeps a core busy whenever it does not wait for a batch. At worst, storage is already
 * giving all that it can. */
double supply_interval_ns(const struct supply *supply, int workers, enum optimism optimism)
{
    int before = supply->workers > 1 ? supply->workers : 1;
    double wait_ns = supply->batch_ns * (1 - supply->cpu_share);
    double cpu_ns = supply->batch_ns * supply->cpu_share;
    cpu_ns *= 1 + (crowding[optimism - PESSIMISTIC] - 1) * (1 - (double)before / workers);
    double ns = (cpu_ns + wait_ns) / workers;
    if (supply->cores)
        ns = fmax(ns, (cpu_ns + supply->rest_ns) / supply->cores);
    return optimism == PESSIMISTIC ? fmax(ns, wait_ns / before) : ns;
}

int workers_to_advise(const struct supply *supply)
{
    int best = supply->workers ? supply->workers : 1;
    for (int workers = best + 1; workers <= supply->cores; workers++) {
        double ns = supply_interval_ns(supply, best, TYPICAL);
        if (HEADROOM * ns <= supply->rest_ns && best > supply->workers)
            break;
        best = supply_interval_ns(supply, workers, TYPICAL) < ns ? workers : best;
    }
    return best;
}
