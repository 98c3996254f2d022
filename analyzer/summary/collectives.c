/* The sample is a priority sample. A kernel's weight is the time since the last one of its series
 * ended, which bounds any wait in it, and is the same on the rank that came late as on those that
 * waited. Its luck comes from its number. So ranks keep the same collectives without having to
 * agree on them, and a long wait is always among those. */
#include "analyzer/summary/collectives.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/run/names.h"

struct candidate {
    struct arrival arrival;
    uint32_t series;
    double weight_ns, priority;
};

struct open_series {
    const char *kernel;
    int64_t count, last_end_ns;
};

struct mean {
    int64_t count, sum_ns;
};

struct collective_survey {
    const struct run *run;
    struct interner keys;
    ARRAY(struct open_series) series;
    ARRAY(struct candidate) kept;
    double threshold; /* the highest priority that was dropped */
    int64_t total_ns;

    int64_t frontier_ns;     /* when all that was called or queued so far is done */
    struct mean (*means)[2]; /* by site and is_host */
    struct culprit surprise;
    bool *communicates; /* by shape */
};

/* Only time that moves the frontier can make the rank late. */
static void advance(struct collective_survey *survey, uint32_t site, bool is_host, int64_t until_ns)
{
    int64_t ns = max_i64(until_ns - survey->frontier_ns, 0);
    struct mean *mean = &survey->means[site][is_host];
    int64_t beyond_ns = ns > survey->surprise.ns ? ns - mean->sum_ns / max_i64(mean->count, 1) : 0;
    if (beyond_ns > survey->surprise.ns)
        survey->surprise =
            (struct culprit){survey->run->sites.items[site].where, is_host, beyond_ns};
    *mean = (struct mean){mean->count + 1, mean->sum_ns + ns};
    survey->frontier_ns += ns;
}

static int higher_priority_first(const void *left_candidate, const void *right_candidate)
{
    const struct candidate *left = left_candidate, *right = right_candidate;
    int order = COMPARE(right->priority, left->priority);
    order = order ? order : COMPARE(left->series, right->series);
    return order ? order : COMPARE(left->arrival.number, right->arrival.number);
}

static void thin_out(struct collective_survey *survey)
{
    if (survey->kept.count <= FIRST_ARRIVALS + SAMPLED_ARRIVALS)
        return;
    SORT(survey->kept, higher_priority_first);
    survey->kept.count = FIRST_ARRIVALS + SAMPLED_ARRIVALS;
    survey->threshold = survey->kept.items[survey->kept.count].priority;
}

static void arrive(struct collective_survey *survey, const char *kernel, const struct work *work)
{
    uint32_t index =
        intern(&survey->keys, (intptr_t[]){(intptr_t)kernel, work->stream}, 2 * sizeof(intptr_t));
    if (index == survey->series.count)
        APPEND(survey->series) = (struct open_series){kernel, 0, survey->run->start_ns};
    struct open_series *series = &survey->series.items[index];
    int64_t number = series->count++;
    if (!work_is_timed(work))
        return;
    struct candidate candidate = {
        {number, work_end_ns(work), work->duration_ns, 1, survey->surprise},
        index,
        fmax((double)(work_end_ns(work) - series->last_end_ns), 1),
        INFINITY};
    if (survey->kept.count >= FIRST_ARRIVALS)
        candidate.priority =
            candidate.weight_ns * 0x1p64 / (double)(XXH3_64bits(&number, sizeof number) | 1);
    if (candidate.priority > survey->threshold)
        APPEND(survey->kept) = candidate;
    if (survey->kept.count == FIRST_ARRIVALS + 2 * SAMPLED_ARRIVALS)
        thin_out(survey);
    series->last_end_ns = work_end_ns(work);
    survey->total_ns += work->duration_ns;
    survey->frontier_ns = max_i64(survey->frontier_ns, work_end_ns(work));
    survey->surprise = (struct culprit){0};
}

void collectives_listen(void *context, const struct segment *segment)
{
    struct collective_survey *survey = context;
    const struct run *run = survey->run;
    FOR_EACH (call, segment->calls) {
        uint32_t site = run_site_of(run, call->origin);
        int64_t done_ns = call_end_ns(call);
        advance(survey, site, true, call->start_ns);
        for (size_t i = 0; i < call->work_count; i++) {
            const struct work *work = call->work[i];
            const char *kernel = run_shape(run, work)->kernel;
            if (survey->communicates[work->shape])
                arrive(survey, kernel, work);
            else if (work_is_timed(work))
                done_ns = max_i64(done_ns, work_end_ns(work));
        }
        advance(survey, site, false, done_ns);
    }
}

/* What turns the run's times into the calendar's. */
static int64_t calendar_offset_ns(const struct run *run)
{
    int64_t moved_ns = run->start_unix_ns - run_loading_ns(run) - run->start_ns;
    return run->narrowing.skipped_ns + (run->start_unix_ns > 0 ? moved_ns : 0);
}

struct collectives collectives_of(struct collective_survey *survey, struct interner *texts)
{
    if (!survey)
        return (struct collectives){0};
    struct collectives collectives = {.total_ns = survey->total_ns};
    thin_out(survey);
    SORT_BY_TWO(survey->kept, series, RISING, arrival.number, RISING);
    FOR_EACH (candidate, survey->kept) {
        const struct open_series *open = &survey->series.items[candidate->series];
        if (candidate == survey->kept.items || candidate[-1].series != candidate->series)
            APPEND(collectives.series) =
                (struct series){.kernel = intern_string(texts, open->kernel), .count = open->count};
        struct arrival arrival = candidate->arrival;
        arrival.end_ns += calendar_offset_ns(survey->run);
        if (isfinite(candidate->priority))
            arrival.stands_for = fmax(survey->threshold / candidate->weight_ns, 1);
        if (arrival.surprise.where)
            arrival.surprise.where = intern_string(texts, arrival.surprise.where);
        APPEND(LAST(collectives.series).arrivals) = arrival;
    }
    return collectives;
}

struct collective_survey *collectives_begin(const struct run *run)
{
    bool has_any = false;
    FOR_EACH (site, run->sites)
        has_any |= is_communication(site->kernel);
    if (!has_any)
        return NULL;
    struct collective_survey *survey = allocate(1, sizeof *survey);
    *survey = (struct collective_survey){run, .frontier_ns = run->start_ns,
                                         .means = allocate(run->sites.count, sizeof *survey->means),
                                         .communicates = allocate(run->shapes.count, sizeof(bool))};
    for (size_t i = 0; i < run->shapes.count; i++)
        survey->communicates[i] = is_communication(run->shapes.items[i].kernel);
    return survey;
}

void collective_survey_destroy(struct collective_survey *survey)
{
    if (!survey)
        return;
    interner_destroy(&survey->keys);
    free(survey->series.items);
    free(survey->kept.items);
    free(survey->means);
    free(survey->communicates);
    free(survey);
}

void collectives_destroy(struct collectives *collectives)
{
    FOR_EACH (series, collectives->series)
        free(series->arrivals.items);
    free(collectives->series.items);
}
