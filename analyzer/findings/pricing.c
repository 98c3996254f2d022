#include "analyzer/findings/pricing.h"

#include "analyzer/base/task.h"

static struct trial *trial_of(struct pricing *pricing, finding_set fixes, enum optimism optimism)
{
    FOR_EACH (trial, pricing->trials) {
        bool serves_any = !trial->stopwatch && !trial->repairs->optimism_matters;
        if (trial->fixes == fixes && (trial->optimism == optimism || serves_any))
            return trial;
    }
    struct stopwatch *stopwatch = stopwatch_create(pricing->diagnosis->report);
    struct repairs *repairs =
        repairs_create(pricing->diagnosis, fixes, optimism, stopwatch_step, stopwatch);
    APPEND(pricing->trials) = (struct trial){fixes, optimism, repairs, .stopwatch = stopwatch};
    return &pricing->trials.items[pricing->trials.count - 1];
}

void pricing_request(struct pricing *pricing, finding_set fixes, enum optimism optimism)
{
    if (fixes)
        trial_of(pricing, fixes, optimism);
}

/* Every `stride`th trial from `first` on. They share one walk. */
struct trial_share {
    const struct schedule *schedule;
    struct trial *first;
    size_t count, stride;
};

static void run_share(void *context)
{
    const struct trial_share *share = context;
    struct schedule_walk *walk = schedule_walk(share->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);) {
        for (size_t i = 0; i < share->count; i += share->stride)
            repairs_feed(share->first[i].repairs, &step);
    }
}

static void run_trials(struct pricing *pricing)
{
    struct trial *first = pricing->trials.items, *end = first + pricing->trials.count;
    while (!first->stopwatch)
        first++;
    struct trial_share shares[MOST_WORKERS];
    struct task_group tasks = {0};
    for (size_t i = 0, count = (size_t)(end - first); i < worker_count() && i < count; i++) {
        shares[i] = (struct trial_share){pricing->diagnosis->report->schedule, first + i, count - i,
                                         worker_count()};
        task_start(&tasks, run_share, &shares[i]);
    }
    tasks_await(&tasks);
    for (struct trial *trial = first; trial < end; trial++) {
        trial->timing = stopwatch_finish(trial->stopwatch);
        trial->stopwatch = NULL;
    }
}

static const struct trial *finished_trial(struct pricing *pricing, finding_set fixes,
                                          enum optimism optimism)
{
    const struct trial *trial = trial_of(pricing, fixes, optimism);
    if (trial->stopwatch)
        run_trials(pricing);
    return trial;
}

struct timing pricing_timing(struct pricing *pricing, finding_set fixes, enum optimism optimism)
{
    return fixes ? finished_trial(pricing, fixes, optimism)->timing
                 : pricing->diagnosis->ceilings.unchanged;
}

struct tally pricing_tally(struct pricing *pricing, const struct finding *finding)
{
    const struct repair *repair =
        finished_trial(pricing, finding->needs | finding->self, TYPICAL)->repairs->items;
    while (repair->finding != finding)
        repair++;
    return repair->tally;
}

void pricing_destroy(struct pricing *pricing)
{
    FOR_EACH (trial, pricing->trials) {
        if (trial->stopwatch)
            stopwatch_finish(trial->stopwatch);
        repairs_destroy(trial->repairs);
    }
    free(pricing->trials.items);
}

void diagnosis_send_steps(const struct diagnosis *diagnosis, finding_set fixes, step_sink *sink,
                          void *context)
{
    struct repairs *repairs = repairs_create(diagnosis, fixes, TYPICAL, sink, context);
    struct schedule_walk *walk = schedule_walk(diagnosis->report->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);)
        repairs_feed(repairs, &step);
    repairs_destroy(repairs);
}
