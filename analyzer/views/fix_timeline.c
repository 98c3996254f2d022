/* What only the page shows of a finding: the same calls before and after its fix, as replayed, and
 * its source lines. */
#include "analyzer/views/parts.h"

#include "analyzer/findings/before_after.h"
#include "analyzer/findings/fault.h"
#include "analyzer/input/source_lines.h"
#include "analyzer/run/names.h"

/* Of all the findings together. A call comes with its work, the host code before it, and
 * perhaps a call that the fix adds. */
enum { MOST_SLICES = 120000, MOST_BYTES = 500000, SLICES_PER_CALL = 4, NAME_WIDTH = 100 };

enum { MOST_LISTINGS = 3 };

/* A fix may have changed what kind of work it is. */
static const char *work_name(const struct played_step *step, const struct site *site,
                             const char *recorded)
{
    bool was_pageable = site->memory == MEMORY_PAGEABLE;
    if (step->engine == ENGINE_KERNELS)
        return site->kernel ? recorded : "kernel";
    if (step->engine == ENGINE_OTHER)
        return is_transfer(site->direction) || site->kernel ? "device copy" : recorded;
    if (!step->is_added && step->is_pageable == was_pageable)
        return recorded;
    if (step->engine == ENGINE_UPLOADS)
        return step->is_pageable ? "pageable upload" : "pinned upload";
    return step->is_pageable ? "pageable download" : "pinned download";
}

struct drawing {
    const struct run *run;
    struct timeline *timeline;
    bool moves_host_code; /* the fix changes that, and not the calls that follow it */
    double end_ns;
    uint32_t link; /* odd for host code, which has no work */
};

/* What lies outside the stretch is another step's. */
static void draw(struct drawing *drawing, enum lane_kind kind, const struct played_step *step,
                 double start_ns, double end_ns, struct slice_label label)
{
    int64_t from_ns = round_i64(fmax(start_ns, 0));
    int64_t to_ns = round_i64(fmin(end_ns, drawing->end_ns));
    if (to_ns > from_ns)
        timeline_add(drawing->timeline, kind, kind == LANE_WORK ? step->stream : step->thread,
                     (struct slice){from_ns, to_ns - from_ns, round_i64(step->bytes),
                                    timeline_label(drawing->timeline, label), drawing->link});
}

static void draw_step(struct drawing *drawing, const struct played_step *step)
{
    const struct run *run = drawing->run;
    const struct step_times *times = &step->times;
    bool is_changed = step->is_changed && !drawing->moves_host_code;
    if (step->call_origin != NONE) {
        drawing->link++;
        draw(drawing, LANE_CALLS, step, times->gap_start_ns, times->call_start_ns,
             (struct slice_label){"host code", .ink = INK_HOST,
                                  .findings = step->is_changed && drawing->moves_host_code});
        const struct origin *origin = &run->origins.items[step->call_origin];
        const char *api = origin->api ? origin->api : operation_name(origin->operation);
        drawing->link++;
        draw(drawing, LANE_CALLS, step, times->call_start_ns, times->call_end_ns,
             (struct slice_label){step->is_added ? "added by a fix" : api,
                                  site_of(run, step->call_origin)->where,
                                  step->is_added ? INK_CALLS : call_ink(origin->operation),
                                  AMOUNT_BYTES, is_changed});
    }
    if (step->engine != ENGINE_NONE && step->work_origin != NONE) {
        const struct site *site = site_of(run, step->work_origin);
        struct short_name recorded = site_label(site, NAME_WIDTH);
        draw(drawing, LANE_WORK, step, times->work_start_ns, times->work_end_ns,
             (struct slice_label){work_name(step, site, recorded.text), site->where,
                                  step->engine == ENGINE_KERNELS ? INK_COMPUTATION : INK_LINEAR,
                                  AMOUNT_BYTES, is_changed});
    }
}

static struct timeline *timeline_of(struct view *view, const struct finding *finding,
                                    const char *title, const struct played_stretch *stretch,
                                    size_t most_slices)
{
    struct timeline *timeline =
        timeline_create(say(view, "%s: %s", title, duration_text(stretch->ns).text),
                        round_i64(stretch->ns), most_slices);
    const struct run *run = finding->search->run;
    APPEND(timeline->stops) = (struct stop){0};
    do {
        struct drawing drawing = {run, timeline, finding->moves.count > 0, .end_ns = stretch->ns};
        FOR_EACH (step, stretch->steps)
            draw_step(&drawing, step);
    } while (!timeline_settle(timeline));
    name_lanes(view, run, timeline);
    return timeline;
}

void add_before_after(struct view *view, const struct diagnosis *diagnosis, size_t index)
{
    static const char *const headings[] = {
        [SHOWS_TURN] = "A typical step, before and after the fix",
        [SHOWS_RARE_TURN] = "The fix changes only some steps. One of them, before and after",
        [SHOWS_ALL_CALLS] = "From the first call that the fix changes to the last",
        [SHOWS_FIRST_CALLS] = "The first calls that the fix changes"};
    if (!view->options.page_path)
        return;
    const struct finding *finding = diagnosis->findings.items[index];
    size_t most_slices = MOST_SLICES / 2 / diagnosis->advised_count;
    AUTO(before_after_destroy)
    struct before_after pair =
        before_after_of(diagnosis, finding, (int64_t)most_slices / SLICES_PER_CALL);
    struct chart *chart =
        add_chart(view, headings[pair.shows],
                  (struct chart){.explorer = EXPLORER_FIX,
                                 .most_bytes = MOST_BYTES / diagnosis->advised_count,
                                 .fix_number = (int)index + 1});
    APPEND(chart->timelines) = timeline_of(view, finding, "Before", &pair.before, most_slices);
    APPEND(chart->timelines) = timeline_of(view, finding, "After", &pair.after, most_slices);
    add_text(view, VIEW_CAPTION,
             "Both are replayed, not measured, and leave out the recorder's cost.%s What the fix "
             "does not touch is pale.",
             finding->needs ? " Both have the fixes that this one comes after." : "");
}

void add_source_lines(struct view *view, const struct finding *finding)
{
    for (size_t i = 0;
         view->options.page_path && i <= finding->other_lines.count && i < MOST_LISTINGS; i++) {
        const struct site *site = i ? finding->other_lines.items[i - 1] : finding_site(finding);
        struct source_lines lines = source_lines_at(finding->search->run, &site->position);
        if (!lines.text)
            continue;
        struct view *listing = add_part(view, VIEW_CODE, NULL);
        listing->text = APPEND(listing->owned) = lines.text;
        listing->label = say(view, "%s%s", site->where,
                             lines.is_newer ? " (the file is newer than the run)" : "");
    }
}
