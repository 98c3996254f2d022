/* The CPU against the GPU. */
#include "analyzer/views/parts.h"

#include <stdio.h>

const char *const form_names[FORM_COUNT] = {[FORM_RECORDED] = "as recorded",
                                            [FORM_PAGEABLE] = "pageable memory",
                                            [FORM_PINNED] = "pinned memory",
                                            [FORM_MAPPED] = "mapped memory",
                                            [FORM_RESIDENT] = "data kept on the device",
                                            [FORM_HOST_ONLY] = "hot-spot offload ceiling"};

static const struct study *study_of(const struct offload *offload)
{
    return offload->contest->gpu.predictor->study;
}

bool form_is_shown(const struct offload *offload, enum form form)
{
    if (is_kind_of_memory(form))
        return !study_of(offload)->device.is_cpu;
    return form != FORM_RESIDENT || offload->contest->full.predictor ||
           form_differs(offload->contest->forms, form);
}

static struct label size_text(const struct param *axis, double size)
{
    return axis->in_bytes ? bytes_text(size) : suffixed_text(size);
}

struct label offload_size_text(const struct offload *offload, double size)
{
    return size_text(study_of(offload)->axes.items, size);
}

static struct label factor_text(double factor)
{
    struct label label = count_text(factor);
    if (factor < 99.5)
        snprintf(label.text, sizeof label.text, factor < 9.95 ? "%#.2g" : "%.0f", factor);
    return label;
}

static double two_digits(double value)
{
    double unit = pow(10, floor(log10(value)) - 1);
    return round(value / unit) * unit;
}

/* `name` comes before each size, as in "n=". The end has no range, so it gets two digits. */
static const char *outcome_text(struct view *view, const struct offload *offload,
                                const struct break_even *found, const char *name)
{
    struct estimate size = found->size;
    struct label low = offload_size_text(offload, size.low);
    struct label high = offload_size_text(offload, size.high);
    struct label until = offload_size_text(offload, two_digits(found->until));
    if (found->outcome == OUTCOME_BELOW)
        return say(view, "only below about %s%s", name, until.text);
    if (found->outcome == OUTCOME_NEVER)
        return !isfinite(size.low) ? "never"
               : size.low > 0      ? say(view, "never (at best from %s%s)", name, low.text)
                                   : "never, but too close to be sure";
    if (found->outcome == OUTCOME_ALWAYS)
        return say(view, "always, down to %s%s%s", name,
                   offload_size_text(offload, offload->curve.items[0].size.axes[0]).text,
                   !isfinite(size.high) ? " (at worst never)"
                   : size.high > 0      ? say(view, " (at worst from %s%s)", name, high.text)
                                        : "");
    return say(view, "%s%s (%s to %s)%s", name, offload_size_text(offload, size.value).text,
               size.low > 0 ? low.text : "any size", isfinite(size.high) ? high.text : "never",
               isfinite(found->until) ? say(view, ", up to about %s%s", name, until.text) : "");
}

static void add_outcome(struct view *view, const struct offload *offload)
{
    static const char *const joints[] = {[OUTCOME_NEVER] = ":",
                                         [OUTCOME_FROM] = " from",
                                         [OUTCOME_BELOW] = "",
                                         [OUTCOME_ALWAYS] = ":"};
    const struct break_even *found = &offload->break_evens[FORM_RECORDED][WITH_START_UP];
    const struct params *axes = &study_of(offload)->axes;
    const double *last = LAST(offload->curve).size.axes;
    const char *name = say(view, "%s=", axes->items[0].name), *held = "", *extent = "";
    if (axes->count > 1)
        held =
            say(view, ", at %s=%s", axes->items[1].name, size_text(&axes->items[1], last[1]).text);
    /* Where the curve ends matters only if the device is full there, or if nothing was found. */
    if (offload->fills_device || found->outcome == OUTCOME_NEVER ||
        found->outcome == OUTCOME_ALWAYS)
        extent = say(view, " %s %s%s.",
                     offload->fills_device ? "Its memory is full at" : "Compared up to", name,
                     offload_size_text(offload, last[0]).text);
    add_text(view, VIEW_VERDICT, "%s%s %s%s.%s",
             study_of(offload)->device.is_cpu ? "The device, itself a CPU, beats the CPU program"
                                              : "The GPU beats the CPU",
             joints[found->outcome], outcome_text(view, offload, found, name), held, extent);
}

static const char *span_text(struct view *view, const struct offload *offload, struct size from,
                             struct size to)
{
    const char *first = say(view, "%s", offload_size_text(offload, from.axes[0]).text);
    return from.axes[0] == to.axes[0]
               ? first
               : say(view, "%s to %s", first, offload_size_text(offload, to.axes[0]).text);
}

static const char *traced_text(struct view *view, const struct offload *offload,
                               const struct predictor *predictor)
{
    return span_text(view, offload, predictor->study->levels.items[0].size, predictor->level->size);
}

static void add_basis(struct view *view, const struct offload *offload)
{
    const struct contest *contest = offload->contest;
    const struct predictor *full = contest->full.predictor;
    const point_list *points = &contest->cpu->points;
    struct term growth = cpu_law_growth(contest->cpu);
    const char *law = keep(view, term_text(&growth, &study_of(offload)->axes));
    add_text(view, VIEW_PARAGRAPH, "Measured: the %s at %s; %sthe CPU at %s, %s.",
             device_word(contest), traced_text(view, offload, contest->gpu.predictor),
             full ? say(view, "the full form at %s; ", traced_text(view, offload, full)) : "",
             span_text(view, offload, points->items[0].size, LAST(*points).size),
             term_is_constant(&growth) ? "not growing" : say(view, "growing as %s", law));
}

static void add_break_evens(struct view *view, const struct offload *offload)
{
    struct view *table =
        ADD_TABLE(view, ALL_ROWS,
                  {say(view, "break-even %s (90%% range)", study_of(offload)->axes.items[0].name),
                   COLUMN_TEXT, 25},
                  {"with start-up", COLUMN_WHOLE, 35}, {"without start-up", COLUMN_PROSE, 0});
    for (enum form form = 0; form < FORM_COUNT; form++) {
        const struct break_even *both = offload->break_evens[form];
        if (form_is_shown(offload, form))
            ADD_ROW(table, CELL(form_names[form]),
                    CELL(outcome_text(view, offload, &both[WITH_START_UP], "")),
                    CELL(outcome_text(view, offload, &both[WITHOUT_START_UP], "")));
    }
    add_part(
        view, VIEW_REMARK,
        "Break-even: the size from which the device is faster. The ceiling is the host code alone, "
        "as if kernels and copies took no time. It holds only while that code stays on the host.");
}

static const char *speed_up_text(struct view *view, struct estimate factor)
{
    if (factor.value > 1e5 || factor.value < 1e-5)
        return factor.value > 1 ? "over 100,000x" : "over 100,000x slower";
    /* With its range, this would not fit the column. */
    if (factor.value < 0.01)
        return say(view, "about %sx slower", count_text(two_digits(1 / factor.value)).text);
    return say(view, "%sx (%s to %s)", factor_text(factor.value).text, factor_text(factor.low).text,
               factor_text(factor.high).text);
}

static const char *resident_gain_text(struct view *view, const struct offload *offload,
                                      const struct contest_times *at)
{
    const struct traffic *traffic = &offload->contest->forms->traffic;
    if (!form_is_shown(offload, FORM_RESIDENT))
        return "No data is seen to go back and forth, so keeping it on the device gains nothing.";
    const char *basis =
        "only drops repeated allocations, and copies of data that the device already had";
    if (offload->contest->full.predictor)
        basis = "comes from the traces given with --full";
    else if (traffic->exchanges > 0)
        basis = say(view,
                    "takes the host code after the download at %s to be ported, and to gain as "
                    "much as the kernels did",
                    traffic->exchange_where);
    struct estimate gain = resident_gain(at, WITH_START_UP);
    return say(view,
               "Keeping the data on the device is %.2fx (%.2f to %.2f) as fast as this hot-spot "
               "offload, and %.2fx without start-up. That %s.",
               gain.value, gain.low, gain.high, resident_gain(at, WITHOUT_START_UP).value, basis);
}

static const char *asked_size_text(struct view *view, const struct offload *offload,
                                   const struct contest_times *at)
{
    struct params params = study_params(study_of(offload), at->size);
    return keep(view, params_text(&params));
}

static void add_answer(struct view *view, const struct offload *offload,
                       const struct contest_times *at)
{
    const char *size = asked_size_text(view, offload, at);
    bool fits = predictor_fits(offload->contest->gpu.predictor, at->peak_device_bytes);
    add_text(add_section(view, say(view, "At %s", size)), fits ? VIEW_PARAGRAPH : VIEW_WARNING,
             "At %s the CPU takes %s.%s", size, estimate_text(view, at->cpu_ns),
             fits ? "" : " The data DOES NOT FIT the device's memory.");
    struct view *table = ADD_TABLE(
        view, ALL_ROWS,
        {say(view, "%s time and speed-up", device_word(offload->contest)), COLUMN_TEXT, 25},
        {"with start-up", COLUMN_WORD, 8}, {NULL, COLUMN_WHOLE, 26}, {"without it", COLUMN_WORD, 8},
        {NULL, COLUMN_TEXT, 0});
    for (enum form form = 0; form < FORM_COUNT; form++) {
        if (form_is_shown(offload, form))
            ADD_ROW(table, CELL(form_names[form]), CELL_NS(at->gpu_ns[form][WITH_START_UP].value),
                    CELL(speed_up_text(view, speed_up(at, form, WITH_START_UP))),
                    CELL_NS(at->gpu_ns[form][WITHOUT_START_UP].value),
                    CELL(speed_up_text(view, speed_up(at, form, WITHOUT_START_UP))));
    }
    add_part(view, VIEW_REMARK, resident_gain_text(view, offload, at));
}

static void add_difficulty(struct view *view, const struct offload *offload)
{
    const struct difficulty *difficulty = &offload->difficulty;
    add_text(view, VIEW_PARAGRAPH,
             "Difficulty of gaining more at %s: %s, judged by %zu of these %zu traits.",
             asked_size_text(view, offload, offload->answers.items),
             grade_names[difficulty->overall], difficulty->measured_count, difficulty->count);
    struct view *table = ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_TEXT, 25}, {NULL, COLUMN_WORD, 13},
                                   {NULL, COLUMN_PROSE, 0});
    for (enum attribute i = 0; i < difficulty->count; i++)
        ADD_ROW(table, CELL(attributes[i].name), CELL(grade_names[difficulty->ratings[i].grade]),
                CELL(difficulty->ratings[i].evidence));
}

static void add_ladder(struct view *view, const ladder *rungs)
{
    if (rungs->count)
        add_part(view, VIEW_HEADING,
                 "What to try, and what each saves at that size; savings overlap");
    else
        add_part(view, VIEW_PARAGRAPH,
                 "Nothing that the traces show is worth optimising at that size.");
    struct view *table = ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_WORD, 13}, {NULL, COLUMN_WORD, 15},
                                   {NULL, COLUMN_PROSE, 0});
    FOR_EACH (rung, *rungs)
        ADD_ROW(table, CELL(tier_names[rung->tier]),
                CELL(rung->saving_ns > 0
                         ? say(view, "about %s", duration_text(rung->saving_ns).text)
                         : say(view, "up to %s", duration_text(rung->most_ns).text)),
                CELL(rung->where ? say(view, "%s: %s", rung->where, rung->advice) : rung->advice));
}

struct view *offload_view(const struct offload *offload, struct view_options options)
{
    const struct contest *contest = offload->contest;
    struct view *view = view_create("Offload", options);
    size_t traced = study_of(offload)->samples.count, timed = contest->cpu->run_count;
    add_title(view, contest->gpu.predictor->pattern.report->run,
              say(view, "%zu %s run%s and %zu CPU run%s", traced, device_word(contest),
                  plural((double)traced), timed, plural((double)timed)));
    struct view *head = add_section(view, NULL);
    add_outcome(head, offload);
    add_basis(head, offload);
    add_break_evens(add_section(view, NULL), offload);
    add_contest_charts(view, offload);
    FOR_EACH (at, offload->answers)
        add_answer(add_section(view, NULL), offload, at);
    add_difficulty(add_section(view, "Difficulty"), offload);
    add_ladder(add_section(view, NULL), &offload->ladder);
    add_notes(view, "Notes", &offload->notes);
    return view;
}
