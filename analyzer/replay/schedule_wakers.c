/* Which other thread a thread waited for between its calls. */
#include "analyzer/replay/schedule_walk.h"

#include "analyzer/run/host_samples.h"

static void count_look(void *context, const struct host_look *look)
{
    struct looks_before *looks = context;
    *(wants_core(look->own) ? &looks->working : &looks->blocked) += look->count;
    looks->blocked_by_threads += waits_for_thread(look->own) ? look->count : 0;
}

void walk_learn_looks(struct schedule_walk *walk, const struct call *call)
{
    struct host_reader reader = {walk->run, count_look, &walk->learned_looks[call->origin],
                                 .is_strict = true};
    if (walk->threads[call->thread].start_ns != 0)
        host_read(&reader, call->thread, walk_last_end_ns(walk, call->thread), call->start_ns);
}

bool has_busy_bystander(const struct run *run)
{
    int64_t from_ns = run->census.first_call_ns, to_ns = run->exiting_ns;
    for (size_t thread = run->thread_count; thread + 1 < run->sampled.first_samples.count;
         thread++) {
        if (host_work_of(run, (uint32_t)thread, from_ns, to_ns).working_ns >
            (double)(to_ns - from_ns) / 2)
            return true;
    }
    return false;
}

static void learn_pause(struct pauses *pauses, int64_t ns)
{
    if (ns > 0)
        pauses->ns[min_i64(ilogb((double)ns), COUNT_OF(pauses->ns) - 1)] += (float)ns;
}

/* Calls of threads that have nothing to do with each other also end in each other's pauses, above
 * all where the same kernel lets both go. One such link ties them together under any fix. So the
 * shortest pauses, which all together are next to nothing, are no waits. */
void pauses_settle(struct pauses *pauses)
{
    double left_ns = pauses->in_calls_ns / 100;
    size_t power = 0;
    while (power < COUNT_OF(pauses->ns) && (left_ns -= pauses->ns[power]) > 0)
        power++;
    pauses->shortest_wait_ns = (int64_t)1 << power;
}

/* A thread that is always seen at work before this call waits for no other. One that is seen to
 * wait for another may have been woken between two calls of a thread that is now in the second,
 * unless one without calls is busy enough to be what it waits for. */
int64_t walk_find_waker(const struct schedule_walk *walk, const struct call *call, int64_t start_ns,
                        struct step *step)
{
    enum { LEAST_LOOKS = 3 };
    const struct thread_state *own = &walk->threads[step->thread];
    int64_t since_ns = walk_last_end_ns(walk, step->thread);
    struct looks_before looks = call && walk->schedule->looks && own->start_ns != 0
                                    ? walk->schedule->looks[call->origin]
                                    : (struct looks_before){0};
    if (looks.working >= LEAST_LOOKS && looks.blocked == 0)
        return since_ns;
    struct pauses *pauses = &walk->schedule->pauses[step->thread];
    int64_t own_end_ns = since_ns;
    int64_t earliest_ns = own_end_ns + (looks.blocked > 0 ? 0 : pauses->shortest_wait_ns);
    bool is_woken = !walk->schedule->has_busy_bystander &&
                    looks.blocked_by_threads >= max_ns(LEAST_LOOKS, looks.working);
    for (size_t i = 0, count = walk_searched_count(walk); i < count; i++) {
        uint32_t thread = walk_searched_thread(walk, i);
        const struct thread_state *other = &walk->threads[thread];
        int64_t end_ns = walk_last_end_ns(walk, thread);
        bool after_start = is_woken && end_ns > start_ns;
        int64_t woken_ns = after_start ? other->start_ns : end_ns;
        if (woken_ns <= start_ns && woken_ns > since_ns && woken_ns >= earliest_ns &&
            (own->team == NONE || own->team != other->team)) {
            since_ns = woken_ns;
            step->after_thread = thread;
            step->after_start = after_start;
        }
    }
    if (walk->learning)
        learn_pause(pauses, since_ns - own_end_ns);
    return since_ns;
}
