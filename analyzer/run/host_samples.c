#include "analyzer/run/host_samples.h"

#include "analyzer/run/store.h"

/* Of threads that wait for each other in turn. */
enum { LONGEST_CHAIN = 4 };

/* How many of a thread's samples on either side are searched for a tick. */
enum { NEAR_SAMPLES = 16 };

/* A round of looks goes from thread to thread. */
enum { ROUND_NS = 300000 };

static const struct {
    const char *key, *text;
} activities[THREAD_ACTIVITY_COUNT] = {
    [THREAD_RUNNING] = {"running", NULL},
    [THREAD_WAITS_FOR_CORE] = {"core", "waits for a core"},
    [THREAD_WAITS_FOR_FILE] = {"file", "waits for a file"},
    [THREAD_WAITS_FOR_SOCKET] = {"socket", "waits for a socket or pipe"},
    [THREAD_WAITS_FOR_LOCK] = {"lock", "waits for a lock"},
    [THREAD_WAITS_FOR_GIL] = {"gil", "waits for the GIL"},
    [THREAD_WAITS_FOR_CHILD] = {"child", "waits for a child process"},
    [THREAD_SLEEPS] = {"sleep", "sleeps"},
    [THREAD_WAITS_OTHERWISE] = {"other", "waits for something unknown"},
};

const char *activity_text(unsigned activity)
{
    return activities[activity].text;
}

const char *activity_key(unsigned activity)
{
    return activities[activity].key;
}

const struct host_sample *host_sample_after(const struct host *host, uint32_t thread,
                                            int64_t time_ns)
{
    const struct host_sample *first = host->samples.items + host->first_samples.items[thread];
    return first + count_up_to(first, (size_t)(host_samples_end(host, thread) - first),
                               sizeof *first, offsetof(struct host_sample, end_ns), time_ns);
}

static struct stretch clipped(const struct host_sample *sample, struct stretch stretch)
{
    return (struct stretch){max_i64(sample->start_ns, stretch.from_ns),
                            min_i64(sample->end_ns, stretch.to_ns)};
}

static int64_t overlap_ns(const struct host_sample *sample, struct stretch stretch)
{
    stretch = clipped(sample, stretch);
    return stretch.to_ns - stretch.from_ns;
}

/* A library's helper thread says less than the user's line that waits for it, unless that line is
 * just any that wanted the GIL. Nor does a wait that leads nowhere say more than the first, unless
 * only that one is the user's. */
static bool tells_more(const struct host *host, const struct host_sample *cause,
                       const struct host_look *look)
{
    const struct host_function *waiter = host_function_of(host, look->frame);
    bool is_users = host_function_of(host, cause->frame)->is_users;
    if (cause->frame == NONE || cause->activity == THREAD_WAITS_FOR_LOCK)
        return is_users && !waiter->is_users;
    return is_users || (waiter->kind == HOST_CODE &&
                        (!waiter->is_users || look->cause->activity == THREAD_WAITS_FOR_GIL));
}

static double looks_after(const struct host_sample *sample, int64_t time_ns)
{
    if (time_ns < sample->first_ns || time_ns >= sample->last_ns)
        return time_ns < sample->first_ns ? sample->look_count : 0;
    return fmin(ceil((double)(sample->last_ns - time_ns) / look_period_ns(sample)),
                sample->look_count - 1);
}

/* The share of a sample's weight that lies in a stretch. */
static double share_in(const struct host_sample *sample, struct stretch stretch)
{
    if (!sample->look_count)
        return (double)overlap_ns(sample, stretch) / (double)(sample->end_ns - sample->start_ns);
    return (looks_after(sample, stretch.from_ns) - looks_after(sample, stretch.to_ns)) /
           sample->look_count;
}

static struct host_look look_at(const struct host_sample *sample, double share)
{
    return (struct host_look){share * (double)sample->weight_ns,
                              share * (double)max_i64(sample->look_count, 1), sample, sample,
                              sample->frame};
}

static struct host_look passed_on(const struct host *host, const struct host_look *look,
                                  struct host_look awaited)
{
    return (struct host_look){awaited.ns, awaited.count, look->own, awaited.cause,
                              tells_more(host, awaited.cause, look) ? awaited.frame : look->frame};
}

static int64_t distance_ns(const struct host_sample *sample, int64_t time_ns)
{
    return max_i64(sample->first_ns - time_ns, time_ns - sample->last_ns);
}

/* What a thread did at an instant at which all threads were looked at. If that look has no row, it
 * was running. NULL if nothing is known. */
static const struct host_sample *sample_at(const struct host *host, uint32_t thread,
                                           int64_t time_ns)
{
    const struct host_sample *first = host->samples.items + host->first_samples.items[thread];
    ptrdiff_t count = host_samples_end(host, thread) - first;
    ptrdiff_t index = host_sample_after(host, thread, time_ns - 1) - first;
    if (index == count)
        return NULL;
    const struct host_sample *around = first[index].start_ns < time_ns ? &first[index] : NULL;
    const struct host_sample *tick = NULL, *wait = NULL;
    for (ptrdiff_t i = max_i64(index - NEAR_SAMPLES, 0);
         first[index].is_watched && i < min_i64(index + NEAR_SAMPLES, count); i++) {
        const struct host_sample **best = first[i].activity == THREAD_RUNNING ? &tick : &wait;
        if (!*best || distance_ns(&first[i], time_ns) < distance_ns(*best, time_ns))
            *best = &first[i];
    }
    return wait && distance_ns(wait, time_ns) < ROUND_NS ? wait : tick ? tick : around;
}

/* A wait that leads back to the first thread is one that is being ended. */
static bool can_follow(const struct host_look *look, int depth)
{
    return look->cause->awaited != NONE && look->cause->awaited != look->own->thread &&
           depth < LONGEST_CHAIN;
}

/* Gives a look to what the awaited thread did at its instant. */
static void follow_instant(const struct host_reader *reader, struct host_look look, int depth)
{
    const struct host *host = &reader->run->sampled;
    int64_t time_ns = look.cause->last_ns;
    for (; can_follow(&look, depth); depth++) {
        const struct host_sample *cause = sample_at(host, look.cause->awaited, time_ns);
        if (!cause)
            break;
        look = passed_on(host, &look,
                         (struct host_look){look.ns, look.count, NULL, cause, cause->frame});
    }
    reader->visit(reader->context, &look);
}

static struct stretch covered_by(const struct host_sample *sample)
{
    return (struct stretch){sample->is_watched ? sample[-1].end_ns : sample->start_ns,
                            sample->end_ns};
}

/* Samples that have been merged may have had unknown time between them. */
static int64_t covered_ns(const struct host_sample *sample, struct stretch stretch)
{
    struct stretch span = covered_by(sample);
    int64_t ns = min_i64(span.to_ns, stretch.to_ns) - max_i64(span.from_ns, stretch.from_ns);
    int64_t length_ns = span.to_ns - span.from_ns;
    return sample->is_watched || sample->weight_ns >= length_ns || sample->look_count > 1
               ? ns
               : (int64_t)((double)ns * (double)sample->weight_ns / (double)length_ns);
}

static bool reaches(const struct host *host, uint32_t thread, const struct host_sample *sample,
                    struct stretch stretch)
{
    return sample < host_samples_end(host, thread) && covered_by(sample).from_ns < stretch.to_ns;
}

/* A wait that one look has met may be far shorter than the time that it stands for. One that has
 * lasted from look to look has bounds, within which the awaited thread's own samples are as fair as
 * anywhere, so those take its place. `look` has the wait's weight in `stretch`. */
// NOLINTNEXTLINE(misc-no-recursion): LONGEST_CHAIN ends it
static void follow(const struct host_reader *reader, struct host_look look, struct stretch stretch,
                   int depth)
{
    const struct host *host = &reader->run->sampled;
    if (look.cause->look_count == 1 || !can_follow(&look, depth)) {
        if (look.ns > 0)
            follow_instant(reader, look, depth);
        return;
    }
    stretch = clipped(look.cause, stretch);
    uint32_t thread = look.cause->awaited;
    int64_t length_ns = stretch.to_ns - stretch.from_ns, left_ns = length_ns;
    if (length_ns <= 0)
        return;
    /* The two threads' waits are met by the same looks, but ticks come by a chance of their own. */
    double tick_factor =
        (double)look.cause->weight_ns / (double)(look.cause->end_ns - look.cause->start_ns);
    for (const struct host_sample *sample = host_sample_after(host, thread, stretch.from_ns);
         reaches(host, thread, sample, stretch); sample++) {
        left_ns -= covered_ns(sample, stretch);
        if (sample->start_ns >= stretch.to_ns)
            continue;
        struct host_look awaited = look_at(sample, share_in(sample, stretch));
        awaited.ns *= sample->activity == THREAD_RUNNING || !sample->look_count ? tick_factor : 1;
        follow(reader, passed_on(host, &look, awaited), stretch, depth + 1);
    }
    look.ns *= (double)left_ns / (double)length_ns;
    look.count *= (double)left_ns / (double)length_ns;
    if (look.ns > 0)
        reader->visit(reader->context, &look);
}

static int64_t read_thread(struct host_reader *reader, uint32_t thread, struct stretch stretch)
{
    const struct host *host = &reader->run->sampled;
    if (thread == NONE || stretch.to_ns <= stretch.from_ns)
        return 0;
    const struct host_sample *first = &host->samples.items[reader->last_sample];
    if (first->thread != thread || covered_by(first).from_ns > stretch.from_ns ||
        first->end_ns <= stretch.from_ns)
        first = host_sample_after(host, thread, stretch.from_ns);
    int64_t ns = 0;
    for (const struct host_sample *sample = first; reaches(host, thread, sample, stretch);
         sample++) {
        ns += covered_ns(sample, stretch);
        if (sample->start_ns < stretch.to_ns)
            follow(reader, look_at(sample, share_in(sample, stretch)), stretch, 0);
        reader->last_sample = (size_t)(sample - host->samples.items);
    }
    return ns;
}

static int64_t read_stretch(struct host_reader *reader, uint32_t thread, struct stretch stretch)
{
    const struct host *host = &reader->run->sampled;
    const size_t *firsts = host->first_samples.items;
    if (reader->is_strict)
        return read_thread(reader, thread, stretch);
    if (thread == NONE || firsts[thread] == firsts[thread + 1])
        return read_thread(reader, host->main_thread, stretch);
    int64_t from_ns = stretch.from_ns, to_ns = stretch.to_ns;
    int64_t first_ns = clamp_i64(host->samples.items[firsts[thread]].start_ns, from_ns, to_ns);
    int64_t last_ns = clamp_i64(host_samples_end(host, thread)[-1].end_ns, from_ns, to_ns);
    int64_t covered_ns =
        read_thread(reader, host->main_thread, (struct stretch){from_ns, first_ns});
    covered_ns += read_thread(reader, thread, (struct stretch){first_ns, last_ns});
    return covered_ns + read_thread(reader, host->main_thread, (struct stretch){last_ns, to_ns});
}

int64_t host_read(struct host_reader *reader, uint32_t thread, int64_t from_ns, int64_t to_ns)
{
    const struct filter *filter = reader->run->store->filter;
    if (!reader->run->sampled.samples.count)
        return 0;
    if (!filter)
        return read_stretch(reader, thread, (struct stretch){from_ns, to_ns});
    int64_t covered_ns = 0;
    for (struct stretch piece; from_ns < to_ns; from_ns += piece.to_ns - piece.from_ns) {
        piece = filter_origin(filter, from_ns, to_ns);
        if (piece.to_ns <= piece.from_ns)
            break;
        covered_ns += read_stretch(reader, thread, piece);
    }
    return covered_ns;
}

static void add_work(void *context, const struct host_look *look)
{
    struct host_work *work = context;
    double ns = wants_core(look->own) ? look->ns : 0;
    work->working_ns += ns;
    work->variance += ns * look_period_ns(look->own);
}

struct host_work host_work_of(const struct run *run, uint32_t thread, int64_t from_ns,
                              int64_t to_ns)
{
    struct host_work work = {0};
    struct host_reader reader = {run, add_work, &work, .is_strict = true};
    work.covered_ns = host_read(&reader, thread, from_ns, to_ns);
    return work;
}
