#include "analyzer/run/narrow.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/run/footprint.h"
#include "analyzer/run/scope.h"
#include "analyzer/run/splice.h"

enum { LISTED_NAMES = 30 };

struct stretch {
    int64_t from_ns, to_ns;
};

/* Takes `text`. */
static void set_problem(struct run *run, char *text)
{
    run->narrowing.problem = run_text(run, text, strlen(text));
    free(text);
}

static char *unknown_range_text(const struct run *run, const char *name)
{
    if (!run->ranges.count)
        return format_string("there is no range '%s': the program named none (with NVTX). "
                             "--from and --to narrow by time",
                             name);
    char *text = format_string("there is no range '%s'. Its ranges:", name);
    for (size_t i = 0; i < run->ranges.count && i <= LISTED_NAMES; i++) {
        char *longer =
            i < LISTED_NAMES
                ? format_string("%s%s '%.200s'", text, i ? "," : "", run->ranges.items[i].name)
                : format_string("%s and %zu shorter ones, which --json lists", text,
                                run->ranges.count - i);
        free(text);
        text = longer;
    }
    return text;
}

static bool has_range(const struct run *run, const char *name)
{
    FOR_EACH (range, run->ranges) {
        if (range->name == name)
            return true;
    }
    return false;
}

static span_list select_range(struct run *run, struct stretch stretch, struct splice *splice)
{
    struct narrowing *narrowing = &run->narrowing;
    struct scope scope = scope_create(run, narrowing->range, stretch.from_ns, stretch.to_ns);
    narrowing->instances = scope.instances;
    if (!has_range(run, narrowing->range))
        set_problem(run, unknown_range_text(run, narrowing->range));
    else if (!scope.instances)
        set_problem(run, format_string("the range '%s' never opens %s", narrowing->range,
                                       stretch.to_ns < run->start_ns + narrowing->to_ns
                                           ? "before the recording of the GPU's work stopped"
                                           : "between --from and --to"));
    for (size_t i = 0; i < run->calls.count; i++) {
        const struct call *call = &run->calls.items[i];
        splice->keeps_call[i] = scope_holds(&scope, call);
        narrowing->other_calls += !splice->keeps_call[i] && call->start_ns < scope.any_until_ns;
    }
    for (size_t i = 0; i < run->work.count; i++) {
        const struct work *work = &run->work.items[i];
        splice->keeps_work[i] = work->call != NONE ? splice->keeps_call[work->call]
                                                   : spans_overlap_ns(&scope.open, work->start_ns,
                                                                      work->start_ns + 1) > 0;
    }
    span_list open = scope.open;
    scope.open = (span_list){0};
    scope_destroy(&scope);
    return open;
}

static bool overlaps(struct stretch stretch, int64_t start_ns, int64_t end_ns)
{
    return start_ns < stretch.to_ns && (end_ns > stretch.from_ns || start_ns >= stretch.from_ns);
}

/* Returns the stretch, widened to hold its copies. */
static struct stretch select_timed_work(const struct run *run, struct stretch stretch,
                                        struct splice *splice)
{
    struct stretch wide = stretch;
    FOR_EACH (work, run->work) {
        if (!run_shape(run, work)->kernel && overlaps(stretch, work->start_ns, work_end_ns(work)))
            wide = (struct stretch){min_i64(wide.from_ns, work->start_ns),
                                    max_i64(wide.to_ns, work_end_ns(work))};
    }
    for (size_t i = 0; i < run->work.count; i++) {
        const struct work *work = &run->work.items[i];
        splice->keeps_work[i] =
            work_is_timed(work) && overlaps(run_shape(run, work)->kernel ? wide : stretch,
                                            work->start_ns, work_end_ns(work));
        if (splice->keeps_work[i] && work->call != NONE)
            splice->keeps_call[work->call] = true;
    }
    return wide;
}

/* A call with timed work goes where that does. Events that order work which was queued before the
 * stretch and runs in it are kept too. */
static void select_other_calls(const struct run *run, struct stretch stretch, struct splice *splice)
{
    bool queuing = false;
    for (size_t i = 0; i < run->calls.count; i++) {
        const struct call *call = &run->calls.items[i];
        bool orders = call->operation == OP_EVENT_RECORD || call->operation == OP_STREAM_WAIT_EVENT;
        queuing |= splice->keeps_call[i];
        if (!run_has_timed_work(run, call))
            splice->keeps_call[i] = overlaps(stretch, call->start_ns, call_end_ns(call)) ||
                                    (queuing && orders && call->start_ns < stretch.from_ns);
    }
    /* What was still queued when a run was killed reaches to its end. */
    for (size_t i = run->calls.count;
         i-- && run->gaps.no_end && !run_has_timed_work(run, &run->calls.items[i]);) {
        const struct call *call = &run->calls.items[i];
        splice->keeps_call[i] |= run_queues_work(run, call) && call->start_ns < stretch.to_ns;
    }
    for (size_t i = 0; i < run->work.count && !work_is_timed(&run->work.items[i]); i++) {
        uint32_t call = run->work.items[i].call;
        splice->keeps_work[i] = call != NONE && splice->keeps_call[call];
    }
}

static span_list select_time(const struct run *run, struct stretch *stretch, struct splice *splice)
{
    struct stretch wide = select_timed_work(run, *stretch, splice);
    select_other_calls(run, *stretch, splice);
    *stretch = wide;
    span_list open = {0};
    spans_add(&open, wide.from_ns, min_i64(wide.to_ns, run->end_ns));
    return open;
}

/* Work brings along the idle moment in which it was about to start. */
static void find_work_spans(const struct run *run, const struct splice *splice, struct stretch clip,
                            span_list *own, span_list *other)
{
    int64_t idle_since_ns = 0;
    for (size_t i = 0; i < run->work.count; i++) {
        const struct work *work = &run->work.items[i];
        if (!work_is_timed(work))
            continue;
        int64_t queued_ns =
            work->call == NONE ? work->start_ns : run->calls.items[work->call].start_ns;
        int64_t due_ns = min_i64(max_i64(idle_since_ns, queued_ns), work->start_ns);
        if (splice->keeps_work[i])
            spans_add(own, max_i64(due_ns, clip.from_ns), min_i64(work_end_ns(work), clip.to_ns));
        else
            spans_add(other, work->start_ns, work_end_ns(work));
        idle_since_ns = max_i64(idle_since_ns, work_end_ns(work));
    }
}

/* Takes `open`. */
static void select_spans(struct run *run, span_list open, const span_list *paused,
                         struct stretch clip, struct splice *splice)
{
    span_list own = {0}, other = {0};
    find_work_spans(run, splice, clip, &own, &other);
    splice->active = spans_without(&open, paused);
    span_list exposed = spans_without(&splice->active, &other);
    splice->kept = spans_union(&exposed, &own);
    span_list hidden = spans_without(&splice->active, &splice->kept);
    run->narrowing.other_work_ns = spans_length_ns(&hidden);
    span_list unrecorded = spans_without(&open, &splice->kept);
    run->narrowing.paused_ns = spans_length_ns(&unrecorded) - run->narrowing.other_work_ns;
    span_list *lists[] = {&open, &own, &other, &exposed, &hidden, &unrecorded};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->items);
}

static struct narrowing narrowing_of(struct run *run, const struct selection *selection)
{
    int64_t whole_ns = run_wall_ns(run);
    const char *range = selection->range;
    return (struct narrowing){.applied = true,
                              .range = range ? run_text(run, range, strlen(range)) : NULL,
                              .by_time = selection->by_time,
                              .from_ns = selection->from_ns,
                              .to_ns =
                                  selection->to_ns ? min_i64(selection->to_ns, whole_ns) : whole_ns,
                              .whole_ns = whole_ns,
                              .footprint = footprint_of(run)};
}

void narrow_run(struct run *run, const struct selection *selection)
{
    run->replays_whole = selection->exact;
    span_list paused = paused_spans(run);
    if (!selection->range && !selection->by_time && !paused.count && !run->gaps.tracing_stopped_by)
        return;
    run->narrowing = narrowing_of(run, selection);
    struct splice splice = {.keeps_call = allocate(run->calls.count, sizeof(bool)),
                            .keeps_work = allocate(run->work.count, sizeof(bool))};
    struct stretch stretch = {run->start_ns + selection->from_ns,
                              selection->to_ns ? run->start_ns + selection->to_ns : INT64_MAX};
    /* The device's work after that is unknown, so the time would pass for the host's. */
    if (run->gaps.tracing_stopped_by)
        stretch.to_ns = min_i64(stretch.to_ns, run->start_ns + run->gaps.tracing_stopped_ns);
    span_list open = selection->range ? select_range(run, stretch, &splice)
                                      : select_time(run, &stretch, &splice);
    select_spans(run, open, &paused, selection->range ? (struct stretch){0, INT64_MAX} : stretch,
                 &splice);
    if (selection->from_ns && selection->from_ns >= run_wall_ns(run))
        set_problem(run, format_string("--from %s is past the end of the run, which lasts %s",
                                       duration_text((double)selection->from_ns).text,
                                       duration_text((double)run_wall_ns(run)).text));
    run->narrowing.skipped_ns =
        splice.kept.count ? splice.kept.items[0].start_ns - run->start_ns : 0;
    run->narrowing.loading_ns = run->loaded_ns - run->start_ns;
    splice_run(run, &splice);
    void *arrays[] = {paused.items, splice.active.items, splice.kept.items, splice.keeps_call,
                      splice.keeps_work};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static void describe_range(const struct narrowing *narrowing, note_list *notes)
{
    if (narrowing->other_work_ns)
        notes_add(notes,
                  "Left out: %s in which the range was open, but the GPU ran only work that was "
                  "queued outside it.",
                  duration_text((double)narrowing->other_work_ns).text);
    if (narrowing->other_calls)
        notes_add(notes,
                  "Left out: %s call%s that threads with ranges of their own made meanwhile.",
                  count_text((double)narrowing->other_calls).text,
                  plural((double)narrowing->other_calls));
}

void narrowing_describe(const struct narrowing *narrowing, note_list *notes)
{
    if (narrowing->range)
        describe_range(narrowing, notes);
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
