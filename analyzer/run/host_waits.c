#include "analyzer/run/host_waits.h"

#include "analyzer/run/host_samples.h"

/* Two threads' samples of one instant can be this far apart: a blocked thread is looked at less
 * often than a running one. And a sample that spans the instant is sought for this long after. */
enum { SLACK_NS = 10000000, LONGEST_SAMPLE_NS = 100000000 };

/* Time enough to see that nothing has come, and wait again. */
enum { RETRY_NS = 100000 };

/* With more samples than this around a wait's end, too many threads ran to single one out. */
enum { MOST_WITNESSES = 512 };

/* In order of their claim to have ended a wait. */
enum tier { USERS_STOPPED, LIBRARY_STOPPED, USERS_GOES_ON, USERS_SEEN_SOON, TIER_COUNT };

/* The end of a sample in which a thread did something of its own. */
struct sighting {
    int64_t end_ns;
    const struct host_sample *sample;
};

typedef ARRAY(struct sighting) sighting_list;

/* The driver's and other libraries' threads wake from their polls now and then, for nothing. */
static sighting_list find_sightings(const struct host *host)
{
    sighting_list sightings = {0};
    FOR_EACH (sample, host->samples) {
        if (sample->activity <= THREAD_WAITS_FOR_CORE ||
            (!waits_for_thread(sample) && host_function_of(host, sample->frame)->is_users))
            APPEND(sightings) = (struct sighting){sample->end_ns, sample};
    }
    SORT_BY(sightings, end_ns, RISING);
    return sightings;
}

/* The user's thread that turns to a file or a sleep is still at work. A library's, such as the one
 * that pins a loader's batches, has handed its item over. */
static bool stops_after(const struct host *host, const struct host_sample *sample, bool is_users)
{
    return sample + 1 == host_samples_end(host, sample->thread) ||
           sample[1].activity == THREAD_WAITS_FOR_LOCK ||
           (!is_users && sample[1].activity == THREAD_WAITS_FOR_SOCKET);
}

struct suspects {
    const struct host_sample *last; /* NULL if there is none */
    bool differ;
};

static void add_suspect(const struct host *host, struct suspects *suspects,
                        const struct host_sample *sample)
{
    const struct host_sample *last = suspects->last;
    const char *root = host_place_of(host, sample->frame)->root;
    suspects->differ |= last && last->thread != sample->thread &&
                        (!root || root != host_place_of(host, last->frame)->root);
    suspects->last = sample;
}

static uint32_t awaited_by(const struct host *host, const sighting_list *sightings,
                           const struct host_sample *wait)
{
    size_t first =
        COUNT_UP_TO(*sightings, end_ns, max_i64(wait->end_ns - SLACK_NS, wait->start_ns));
    size_t end = COUNT_UP_TO(*sightings, end_ns, wait->end_ns + LONGEST_SAMPLE_NS);
    struct suspects tiers[TIER_COUNT] = {0};
    bool is_librarys = !host_function_of(host, wait->frame)->is_users;
    for (size_t i = first; i < end && i - first < MOST_WITNESSES; i++) {
        const struct host_sample *sample = sightings->items[i].sample;
        bool is_users = host_function_of(host, sample->frame)->is_users;
        bool is_near = sample->end_ns <= wait->end_ns + SLACK_NS;
        if (is_near && i - first == MOST_WITNESSES - 1)
            return NONE;
        if (sample->thread == wait->thread)
            continue;
        if (is_near && stops_after(host, sample, is_users))
            add_suspect(host, &tiers[is_users ? USERS_STOPPED : LIBRARY_STOPPED], sample);
        else if (is_users && sample->start_ns < wait->end_ns)
            add_suspect(host, &tiers[USERS_GOES_ON], sample);
        else if (is_users && is_librarys)
            add_suspect(host, &tiers[USERS_SEEN_SOON], sample);
    }
    /* A library's worker that has nothing to do waits for the program to give it something. That
     * may take less time than there is between two ticks. */
    if (is_librarys && (tiers[USERS_GOES_ON].last || tiers[USERS_SEEN_SOON].last))
        tiers[LIBRARY_STOPPED].last = NULL;
    const struct suspects *tier = tiers;
    while (!tier->last && tier < &tiers[TIER_COUNT - 1])
        tier++;
    return tier->last && !tier->differ ? tier->last->thread : NONE;
}

/* A wait that spans several samples, or is taken up again after a timeout, is judged by its end. */
static bool goes_on(const struct host *host, const struct host_sample *wait)
{
    return wait + 1 < host_samples_end(host, wait->thread) && wait[1].frame == wait->frame &&
           wait[1].activity == wait->activity && wait[1].start_ns - wait->end_ns <= RETRY_NS;
}

/* Ordinary code may call anything between two of its samples, so only these two kinds will do. */
static bool has_unseen_wait(const struct host *host, const struct host_sample *before,
                            const struct host_sample *after)
{
    const struct host_place *first = host_place_of(host, before->frame),
                            *second = host_place_of(host, after->frame);
    enum host_kind kind = host->functions.items[first->function].kind;
    return before->thread == after->thread && before->end_ns < after->start_ns &&
           !after->is_watched && (kind == HOST_IMPORT || kind == HOST_COMPILATION) &&
           first->function == second->function && first->line == second->line;
}

static void add_unseen_waits(struct host *host)
{
    __typeof__(host->samples) seen = host->samples;
    host->samples = (__typeof__(seen)){0};
    for (size_t thread = 0, i = 0; thread < host->first_samples.count; thread++) {
        host->first_samples.items[thread] = host->samples.count;
        for (; i < seen.count && seen.items[i].thread == thread; i++) {
            const struct host_sample *sample = &seen.items[i];
            if (i && has_unseen_wait(host, sample - 1, sample))
                APPEND(host->samples) =
                    (struct host_sample){.start_ns = sample[-1].end_ns,
                                         .end_ns = sample->start_ns,
                                         .weight_ns = sample->start_ns - sample[-1].end_ns,
                                         .thread = sample->thread,
                                         .awaited = NONE,
                                         .frame = sample->frame,
                                         .activity = THREAD_WAITS_OTHERWISE};
            APPEND(host->samples) = *sample;
        }
    }
    free(seen.items);
}

void host_waits_resolve(struct host *host)
{
    add_unseen_waits(host);
    sighting_list sightings = find_sightings(host);
    for (size_t i = host->samples.count; i-- > 0;) {
        struct host_sample *wait = &host->samples.items[i];
        bool is_for_no_thread = wait->awaited == wait->thread;
        if (!waits_for_thread(wait) || (wait->awaited != NONE && !is_for_no_thread))
            continue;
        if (goes_on(host, wait) && (is_for_no_thread || wait[1].start_ns == wait->end_ns))
            wait->awaited = wait[1].awaited;
        else
            wait->awaited =
                is_for_no_thread || !sightings.items ? NONE : awaited_by(host, &sightings, wait);
    }
    free(sightings.items);
}
