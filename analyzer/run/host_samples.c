#include "analyzer/run/host_samples.h"

#include "analyzer/run/store.h"

/* Of threads that wait for each other in turn. */
enum { LONGEST_CHAIN = 4 };

/* A wait of more than a few ticks is always met by a look, and its row is in its place. */
enum { SHORT_WAIT_NS = 12000000, NEAR_ROWS = 8 };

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
    [THREAD_WAITS_OTHERWISE] = {"other", "is not running"},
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
 * just any that wanted the GIL. Nor does a wait that leads nowhere say more than the first. */
static bool tells_more(const struct host *host, const struct host_sample *cause,
                       const struct host_look *look)
{
    const struct host_function *waiter = host_function_of(host, look->frame);
    if (cause->frame == NONE || cause->activity == THREAD_WAITS_FOR_LOCK)
        return false;
    return host_function_of(host, cause->frame)->is_users ||
           (waiter->kind == HOST_CODE &&
            (!waiter->is_users || look->cause->activity == THREAD_WAITS_FOR_GIL));
}

/* Two threads cannot wait for each other, so one row is out of place. The recorder knows how long
 * a thread spends in each kind of short wait, but hardly when. So the thread's nearest wait of
 * another kind stands in. NULL if it has none. */
static const struct host_sample *other_wait_near(const struct host *host,
                                                 const struct host_sample *sample)
{
    const struct host_sample *first =
        host->samples.items + host->first_samples.items[sample->thread];
    ptrdiff_t index = sample - first, count = host_samples_end(host, sample->thread) - first;
    for (ptrdiff_t step = 1; step <= 2 * NEAR_ROWS; step++) {
        ptrdiff_t at = index + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (at >= 0 && at < count && first[at].look_count &&
            first[at].activity > THREAD_WAITS_FOR_CORE && !waits_for_thread(&first[at]) &&
            first[at].weight_ns <= SHORT_WAIT_NS)
            return &first[at];
    }
    return NULL;
}

/* Shares a look out among what the awaited thread did in `stretch`. */
// NOLINTNEXTLINE(misc-no-recursion): LONGEST_CHAIN ends it
static void follow(const struct host_reader *reader, struct host_look look, struct stretch stretch,
                   int depth)
{
    const struct host *host = &reader->run->sampled;
    uint32_t thread = look.cause->awaited;
    if (thread == NONE || thread == look.own->thread || depth == LONGEST_CHAIN) {
        reader->visit(reader->context, &look);
        return;
    }
    int64_t length_ns = stretch.to_ns - stretch.from_ns, left_ns = length_ns;
    for (const struct host_sample *sample = host_sample_after(host, thread, stretch.from_ns);
         sample < host_samples_end(host, thread) && sample->start_ns < stretch.to_ns; sample++) {
        const struct host_sample *cause =
            sample->awaited == look.cause->thread ? other_wait_near(host, sample) : sample;
        if (!cause)
            continue;
        double share = (double)overlap_ns(sample, stretch) / (double)length_ns;
        left_ns -= overlap_ns(sample, stretch);
        follow(reader,
               (struct host_look){share * look.ns, share * look.count, look.own, cause,
                                  tells_more(host, cause, &look) ? cause->frame : look.frame},
               clipped(sample, stretch), depth + 1);
    }
    look.ns *= (double)left_ns / (double)length_ns;
    look.count *= (double)left_ns / (double)length_ns;
    if (left_ns)
        reader->visit(reader->context, &look);
}

static double looks_after(const struct host_sample *sample, double period_ns, int64_t time_ns)
{
    return clamp(ceil((double)(sample->seen_ns - time_ns) / period_ns), 0, sample->look_count);
}

/* All threads are looked at on the same ticks. So a wait is followed over the time that its looks
 * stand for, in which the other thread's samples are those of the same instants. */
static void read_sample(const struct host_reader *reader, const struct host_sample *sample,
                        struct stretch stretch)
{
    struct host_look look = {(double)overlap_ns(sample, stretch), 1, sample, sample, sample->frame};
    struct stretch seen = clipped(sample, stretch);
    if (sample->look_count == 1) {
        if (sample->seen_ns <= stretch.from_ns || sample->seen_ns > stretch.to_ns)
            return;
        look.ns = (double)sample->weight_ns;
        seen = (struct stretch){sample->start_ns, sample->end_ns};
    } else if (sample->look_count) {
        double period_ns = (double)sample->weight_ns / sample->look_count;
        double later = looks_after(sample, period_ns, stretch.to_ns);
        look.count = looks_after(sample, period_ns, stretch.from_ns) - later;
        look.ns = look.count * period_ns;
        seen.to_ns = sample->end_ns - (int64_t)(later * period_ns);
        seen.from_ns = seen.to_ns - (int64_t)ceil(look.ns);
    }
    if (look.count > 0)
        follow(reader, look, seen, 0);
}

static int64_t read_thread(struct host_reader *reader, uint32_t thread, struct stretch stretch)
{
    const struct host *host = &reader->run->sampled;
    if (thread == NONE || stretch.to_ns <= stretch.from_ns)
        return 0;
    const struct host_sample *sample = &host->samples.items[reader->last_sample];
    if (sample->thread != thread || sample->start_ns > stretch.from_ns ||
        sample->end_ns <= stretch.from_ns)
        sample = host_sample_after(host, thread, stretch.from_ns);
    int64_t covered_ns = 0;
    for (; sample < host_samples_end(host, thread) && sample->start_ns < stretch.to_ns; sample++) {
        int64_t ns = overlap_ns(sample, stretch), length_ns = sample->end_ns - sample->start_ns;
        covered_ns += sample->weight_ns == length_ns
                          ? ns
                          : (int64_t)((double)ns * (double)sample->weight_ns / (double)length_ns);
        read_sample(reader, sample, stretch);
        reader->last_sample = (size_t)(sample - host->samples.items);
    }
    return covered_ns;
}

static int64_t read_stretch(struct host_reader *reader, uint32_t thread, struct stretch stretch)
{
    const struct host *host = &reader->run->sampled;
    const size_t *firsts = host->first_samples.items;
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
