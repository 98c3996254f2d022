#include "analyzer/replay/schedule_walk.h"

#include "analyzer/run/cursor.h"

enum { INDEXED_CALLS = 1024 };

/* The last excerpt ends with the run. */
static uint32_t *index_excerpts(const excerpt_list *excerpts, int64_t calls)
{
    uint32_t *firsts = allocate((size_t)calls / INDEXED_CALLS + 1, sizeof *firsts), next = 0;
    for (int64_t call = 0; excerpts->count && call < calls; call += INDEXED_CALLS) {
        while (excerpts->items[next].end_call <= call)
            next++;
        firsts[call / INDEXED_CALLS] = next;
    }
    return firsts;
}

struct schedule *schedule_create(const struct run *run)
{
    struct schedule *schedule = allocate(1, sizeof *schedule);
    *schedule =
        (struct schedule){.run = run,
                          .recorder = spans_of(run, SPANS_RECORDER),
                          .start_up_or_recorder = spans_of(run, SPANS_START_UP | SPANS_RECORDER),
                          .queue_full = spans_of(run, SPANS_QUEUE_FULL),
                          .delays = delays_create(run),
                          .engine_uses = engine_uses_of(run),
                          .pauses = allocate(run->thread_count, sizeof(struct pauses)),
                          .has_unnamed_waits = may_have_unnamed_waits(run),
                          .shares_queues = run->streams.count > HARDWARE_QUEUES ||
                                           run->thread_count > HARDWARE_QUEUES,
                          .excerpts = excerpts_of(run)};
    schedule->recorder_costs = recorder_costs_create(run, &schedule->start_up_or_recorder);
    schedule->first_excerpts = index_excerpts(&schedule->excerpts, run->census.calls);
    schedule->segment = schedule->excerpts.count ? NULL : run_held_segment(run);
    return schedule;
}

bool schedule_has_excerpts(const struct schedule *schedule)
{
    return schedule->excerpts.count > 0;
}

int64_t schedule_places(const struct schedule *schedule)
{
    if (!schedule->excerpts.count)
        return schedule->run->census.calls;
    const struct excerpt *last = &schedule->excerpts.items[schedule->excerpts.count - 1];
    return last->first_place + last->end_call - last->first_call;
}

int64_t schedule_place(const struct schedule *schedule, int64_t call_number)
{
    if (!schedule->excerpts.count)
        return call_number;
    const struct excerpt *excerpt =
        &schedule->excerpts.items[schedule->first_excerpts[call_number / INDEXED_CALLS]];
    while (excerpt->end_call <= call_number)
        excerpt++;
    return call_number < excerpt->first_call
               ? ABSENT
               : excerpt->first_place + call_number - excerpt->first_call;
}

void schedule_listen(void *context, const struct segment *segment)
{
    struct schedule *schedule = context;
    struct segment *kept = &schedule->kept;
    if (schedule->segment)
        return;
    FOR_EACH (seam, segment->seams) {
        if (schedule_place(schedule, seam->next_call - 1) != ABSENT)
            APPEND(kept->seams) = *seam;
    }
    /* Of a long run's work without a call, only what was queued before the recording matters. */
    bool keeps_unlinked = schedule->run->census.work <= LONGEST_WHOLE_REPLAY ||
                          (!kept->calls.count && segment->calls.count);
    size_t earlier_calls = kept->calls.count;
    FOR_EACH (call, segment->calls) {
        if (schedule_place(schedule, call->number) != ABSENT)
            segment_add_call(kept, call);
    }
    if (kept->calls.count == earlier_calls && !keeps_unlinked)
        return;
    FOR_EACH (work, segment->work) {
        int64_t link = work->call ? schedule_place(schedule, work->call->number) : NO_LINK;
        if (link != ABSENT && (work->call || keeps_unlinked))
            segment_add_work(kept, work, link);
    }
}

static void take_crowded_loads_out(struct schedule *schedule)
{
    schedule->crowded_loads = crowded_loads_of(schedule->run, schedule->segment);
    span_list start_up = spans_without(&schedule->start_up_or_recorder, &schedule->crowded_loads);
    free(schedule->start_up_or_recorder.items);
    schedule->start_up_or_recorder = spans_union(&start_up, &schedule->recorder);
    free(start_up.items);
}

void schedule_settle(struct schedule *schedule)
{
    if (!schedule->segment) {
        schedule->kept.settled_ns = INT64_MAX;
        segment_sort_work(&schedule->kept);
        segment_link(&schedule->kept);
        schedule->segment = &schedule->kept;
    }
    if (schedule->has_unnamed_waits)
        schedule->endings = work_endings_of(schedule->segment);
    take_crowded_loads_out(schedule);
    schedule->order = call_order_of(schedule->run, schedule->segment);
    struct schedule_walk *walk = schedule_walk(schedule, AS_RECORDED);
    walk->learning = schedule->delays;
    const struct run *run = schedule->run;
    struct looks_before *looks = walk->learned_looks =
        run->thread_count > 1 && run->sampled.samples.count
            ? allocate(run->origins.count, sizeof *looks)
            : NULL;
    for (struct step step; schedule_next(walk, &step);)
        continue;
    schedule->looks = looks;
    schedule->has_busy_bystander = looks && has_busy_bystander(run);
    delays_settle(schedule->delays);
    for (size_t i = 0; i < run->thread_count; i++)
        pauses_settle(&schedule->pauses[i]);
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    free(schedule->recorder.items);
    free(schedule->start_up_or_recorder.items);
    free(schedule->queue_full.items);
    free(schedule->crowded_loads.items);
    recorder_costs_destroy(schedule->recorder_costs);
    delays_destroy(schedule->delays);
    free(schedule->engine_uses);
    free(schedule->excerpts.items);
    free(schedule->first_excerpts);
    segment_destroy(&schedule->kept);
    free(schedule->endings.items);
    free(schedule->order);
    free(schedule->looks);
    free(schedule->pauses);
    free(schedule);
}

struct replay_result schedule_replay(const struct schedule *schedule, enum recorder_cost cost)
{
    struct replay *replay = replay_create(schedule->run);
    struct schedule_walk *walk = schedule_walk(schedule, cost);
    for (struct step step; schedule_next(walk, &step);)
        replay_step(replay, &step);
    return replay_finish(replay);
}
