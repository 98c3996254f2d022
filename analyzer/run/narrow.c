#include "analyzer/run/narrow.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/run/census.h"
#include "analyzer/run/cursor.h"
#include "analyzer/run/intervals.h"
#include "analyzer/run/store.h"

enum { LISTED_NAMES = 30 };

static const char *unknown_range_text(struct run *run, const char *name)
{
    if (!run->ranges.count)
        return run_say(run,
                       "there is no range '%s': the program named none (with NVTX). "
                       "--from and --to narrow by time",
                       name);
    AUTO_FREE char *names = NULL;
    for (size_t i = 0; i < run->ranges.count && i < LISTED_NAMES; i++)
        append_text(&names, "%s '%.200s'", i ? "," : "", run->ranges.items[i].name);
    if (run->ranges.count > LISTED_NAMES)
        append_text(&names, " and %zu shorter ones, which --json lists",
                    run->ranges.count - LISTED_NAMES);
    return run_say(run, "there is no range '%s'. Its ranges:%s", name, names);
}

static bool has_range(const struct run *run, const char *name)
{
    FOR_EACH (range, run->ranges) {
        if (range->name == name)
            return true;
    }
    return false;
}

static void select_range(struct run *run, struct filter *filter)
{
    struct narrowing *narrowing = &run->narrowing;
    struct stretch stretch = filter->stretch;
    filter->scope = scope_create(run, narrowing->range, stretch.from_ns, stretch.to_ns);
    filter->wide = (struct stretch){0, INT64_MAX};
    narrowing->instances = filter->scope.instances;
    if (!has_range(run, narrowing->range))
        narrowing->problem = unknown_range_text(run, narrowing->range);
    else if (!narrowing->instances)
        narrowing->problem = run_say(run, "the range '%s' never opens %s", narrowing->range,
                                     stretch.to_ns < run->start_ns + narrowing->to_ns
                                         ? "before the recording of the GPU's work stopped"
                                         : "between --from and --to");
}

/* The stretch is widened to hold its copies. */
static void select_time(const struct run *run, struct filter *filter)
{
    struct stretch wide = filter->stretch;
    bool is_whole = wide.from_ns == run->start_ns && wide.to_ns == INT64_MAX;
    struct cursor *cursor = is_whole ? NULL : cursor_open(run);
    for (const struct segment *segment; cursor && (segment = cursor_next_segment(cursor));) {
        FOR_EACH (work, segment->work) {
            if (!run_shape(run, work)->kernel &&
                stretch_overlaps(filter->stretch, work->start_ns, work_end_ns(work)))
                wide = (struct stretch){min_i64(wide.from_ns, work->start_ns),
                                        max_i64(wide.to_ns, work_end_ns(work))};
        }
        if (segment->settled_ns >= filter->stretch.to_ns) {
            cursor_close(cursor);
            break;
        }
    }
    filter->wide = wide;
    spans_add(&filter->scope.open, wide.from_ns, min_i64(wide.to_ns, run->end_ns));
}

/* Where work changes what time is kept: that which is kept, outside the active time or beside other
 * work, and other work within the active time. */
struct work_spans {
    const struct filter *filter;
    span_list own, other;
    int64_t idle_since_ns, own_until_ns, other_until_ns;
};

/* Work brings along the idle moment in which it was about to start. */
static void add_work_span(void *context, const struct interval *work)
{
    struct work_spans *spans = context;
    const struct filter *filter = spans->filter;
    bool is_kept = work->kind;
    if (is_kept) {
        int64_t due_ns = min_i64(max_i64(spans->idle_since_ns, work->early_ns), work->start_ns);
        int64_t from_ns = max_i64(due_ns, filter->wide.from_ns);
        int64_t to_ns = min_i64(work->end_ns, filter->wide.to_ns);
        if (from_ns < spans->other_until_ns ||
            spans_overlap_ns(&filter->active, from_ns, to_ns) < to_ns - from_ns)
            spans_add(&spans->own, from_ns, to_ns);
        spans->own_until_ns = max_i64(spans->own_until_ns, to_ns);
    } else {
        int64_t from_ns = max_i64(work->start_ns, spans->own_until_ns);
        if (spans_overlap_ns(&filter->active, from_ns, work->end_ns))
            spans_add(&spans->other, from_ns, work->end_ns);
        spans->other_until_ns = max_i64(spans->other_until_ns, work->end_ns);
    }
    spans->idle_since_ns = max_i64(spans->idle_since_ns, work->end_ns);
}

static struct work_spans find_work_spans(struct run *run, const struct filter *filter)
{
    struct work_spans spans = {.filter = filter};
    struct filtering *filtering = filtering_create(filter, run);
    AUTO_FREE interval_list waiting = {0};
    FOR_EACH_SEGMENT (segment, run) {
        const bool *keeps_work = filtering_choose(filtering, segment);
        for (size_t i = 0; i < segment->work.count; i++) {
            const struct work *work = &segment->work.items[i];
            if (work_is_timed(work))
                APPEND(waiting) = (struct interval){
                    work->start_ns, work_end_ns(work),
                    work->call ? work->call->start_ns : work->start_ns, .kind = keeps_work[i]};
        }
        intervals_use(&waiting, segment->settled_ns, add_work_span, &spans);
    }
    run->narrowing.other_calls = filtering_other_calls(filtering);
    filtering_destroy(filtering);
    return spans;
}

static void select_spans(struct run *run, const span_list *paused, struct filter *filter)
{
    filter->active = spans_without(&filter->scope.open, paused);
    struct work_spans work = find_work_spans(run, filter);
    AUTO_FREE span_list own = work.own, other = work.other;
    AUTO_FREE span_list exposed = spans_without(&filter->active, &other);
    filter->kept = spans_union(&exposed, &own);
    AUTO_FREE span_list hidden = spans_without(&filter->active, &filter->kept);
    run->narrowing.other_work_ns = spans_length_ns(&hidden);
    AUTO_FREE span_list unrecorded = spans_without(&filter->scope.open, &filter->kept);
    run->narrowing.paused_ns = spans_length_ns(&unrecorded) - run->narrowing.other_work_ns;
}

/* Puts the catalogue's times on the filter's clock. */
static void move_times(struct run *run, const struct filter *filter)
{
    size_t count = 0;
    FOR_EACH (phase, run->phases) {
        filter_move(filter, &phase->start_ns, &phase->duration_ns);
        if (phase->duration_ns && phase->kind != PHASE_PAUSED)
            run->phases.items[count++] = *phase;
    }
    run->phases.count = count;
    FOR_EACH (sample, run->cpu_samples)
        sample->time_ns = filter_time_ns(filter, sample->time_ns);
    run->loaded_ns = filter_time_ns(filter, run->loaded_ns);
    run->exiting_ns = filter_time_ns(filter, run->exiting_ns);
    run->end_ns = filter_time_ns(filter, run->end_ns);
}

/* Time that is spent at a seam needs a place to be shown at. */
static void add_seam_site(struct run *run)
{
    const char *where = run->narrowing.range ? "the range's end" : "a pause";
    run->narrowing.seam_origin = (uint32_t)run->origins.count;
    APPEND(run->origins) = (struct origin){.operation = OP_OTHER,
                                           .direction = ABSENT,
                                           .memory = ABSENT,
                                           .frame = NONE,
                                           .site = (uint32_t)run->sites.count};
    APPEND(run->sites) = (struct site){.operation = OP_OTHER,
                                       .direction = ABSENT,
                                       .memory = ABSENT,
                                       .where = intern_string(&run->texts, where)};
}

/* Counts what the filter lets through, and drops the sites that are not among it. */
static void count_again(struct run *run)
{
    struct census_taker *census = census_begin(run);
    bool has_seams = false;
    FOR_EACH_SEGMENT (segment, run) {
        census_add(census, segment);
        has_seams |= segment->seams.count > 0;
    }
    census_end(census);
    AUTO_FREE struct site *old_sites = run->sites.items;
    AUTO(interner_destroy) struct interner numbers = {0};
    run->sites = (__typeof__(run->sites)){0};
    for (uint32_t i = 0; i < run->origins.count; i++) {
        const struct origin_count *count = &run->census.origins.items[i];
        uint32_t old = run->origins.items[i].site, *site = &run->origins.items[i].site;
        bool is_used =
            count->calls || count->work || (has_seams && i == run->narrowing.seam_origin);
        *site = is_used ? intern(&numbers, &old, sizeof old) : NONE;
        if (!is_used)
            continue;
        if (*site >= run->sites.count) {
            old_sites[old].origin = i;
            old_sites[old].calls = 0;
            APPEND(run->sites) = old_sites[old];
        }
        run->sites.items[*site].calls += count->calls;
    }
}

static struct filter *filter_for(struct run *run, const struct selection *selection,
                                 const span_list *paused)
{
    struct filter *filter =
        NEW(struct filter, .by_range = selection->range != NULL, .start_ns = run->start_ns,
            .stretch = {run->start_ns + selection->from_ns,
                        selection->to_ns ? run->start_ns + selection->to_ns : INT64_MAX},
            .last_finished_call = run->gaps.no_end ? run->census.last_timed_call : INT64_MAX);
    /* The device's work after that is unknown, so the time would pass for the host's. */
    if (run->gaps.tracing_stopped_by)
        filter->stretch.to_ns =
            min_i64(filter->stretch.to_ns, run->start_ns + run->gaps.tracing_stopped_ns);
    if (selection->range)
        select_range(run, filter);
    else
        select_time(run, filter);
    select_spans(run, paused, filter);
    return filter;
}

void narrow_run(struct run *run, const struct selection *selection)
{
    run->replays_whole = selection->exact;
    AUTO_FREE span_list paused = paused_spans(run);
    if (!selection->range && !selection->by_time && !paused.count && !run->gaps.tracing_stopped_by)
        return;
    int64_t whole_ns = run_wall_ns(run);
    const char *range = selection->range;
    run->narrowing = (struct narrowing){
        .applied = true,
        .range = range ? run_text(run, range, strlen(range)) : NULL,
        .by_time = selection->by_time,
        .from_ns = selection->from_ns,
        .to_ns = selection->to_ns ? min_i64(selection->to_ns, whole_ns) : whole_ns,
        .whole_ns = whole_ns,
        .loading_ns = run->loaded_ns - run->start_ns};
    struct filter *filter = filter_for(run, selection, &paused);
    if (selection->from_ns && selection->from_ns >= whole_ns)
        run->narrowing.problem = run_say(
            run, "--from %s is past the end of the run, which lasts %s",
            duration_text((double)selection->from_ns).text, duration_text((double)whole_ns).text);
    run->narrowing.skipped_ns =
        filter->kept.count ? filter->kept.items[0].start_ns - run->start_ns : 0;
    run->store->filter = filter;
    move_times(run, filter);
    add_seam_site(run);
    count_again(run);
}

void narrowing_describe(const struct narrowing *narrowing, note_list *notes)
{
    if (narrowing->range && narrowing->other_work_ns)
        notes_add(notes,
                  "Left out: %s in which the range was open, but the GPU ran only work that was "
                  "queued outside it.",
                  duration_text((double)narrowing->other_work_ns).text);
    if (narrowing->range && narrowing->other_calls)
        notes_add(notes,
                  "Left out: %s call%s that threads with ranges of their own made meanwhile.",
                  count_text((double)narrowing->other_calls).text,
                  plural((double)narrowing->other_calls));
    if (narrowing->paused_ns)
        notes_add(notes, "Left out: %s in which recording was paused, of %s in all.",
                  duration_text((double)narrowing->paused_ns).text,
                  duration_text((double)narrowing->whole_ns).text);
}

char *narrowing_text(const struct narrowing *narrowing)
{
    if (!narrowing->range && !narrowing->by_time)
        return NULL;
    char stretch[128] = "";
    if (narrowing->by_time)
        snprintf(stretch, sizeof stretch, " from %s to %s",
                 duration_text((double)narrowing->from_ns).text,
                 duration_text((double)narrowing->to_ns).text);
    struct label whole = duration_text((double)narrowing->whole_ns);
    if (!narrowing->range)
        return format_string("Narrowed to the time%s, in a run of %s.", stretch, whole.text);
    return format_string("Narrowed to the range '%.100s', which opens %s time%s%s in a run of %s.",
                         narrowing->range, count_text((double)narrowing->instances).text,
                         plural((double)narrowing->instances), stretch, whole.text);
}
