#include "analyzer/output/html/offload_chart.h"

#include "analyzer/output/offload_words.h"

enum { CHART_HEIGHT = 280, MOST_CPU_DOTS = 200 };

/* The axis goes this many times beyond the sizes that matter. */
#define CONTEXT_FACTOR 3.0

static const char *const form_styles[FORM_COUNT] = {
    [FORM_RECORDED] = "wall", [FORM_PAGEABLE] = "pageable", [FORM_PINNED] = "pinned",
    [FORM_MAPPED] = "mapped", [FORM_RESIDENT] = "resident", [FORM_HOST_ONLY] = "limit"};

/* A form that changes nothing would only be hidden under the recorded one. */
static bool is_drawn(const struct offload *offload, enum form form)
{
    return form == FORM_RECORDED || (form == FORM_RESIDENT && form_is_shown(offload, form)) ||
           form == FORM_HOST_ONLY || form_differs(offload->contest->forms, form);
}

void mark_break_even(struct chart *chart, const struct offload *offload, enum start_up start_up)
{
    const struct break_even *found = &offload->break_evens[FORM_RECORDED][start_up];
    if (found->outcome == OUTCOME_FROM) {
        char *text =
            format_string("break-even %s", offload_size_text(offload, found->size.value).text);
        chart_mark(chart, found->size, text);
        free(text);
    }
    if (found->outcome == OUTCOME_FROM || found->outcome == OUTCOME_BELOW)
        chart_mark(chart, (struct estimate){found->until, found->until, found->until},
                   "CPU wins beyond");
}

static struct axis sizes_that_matter(const struct offload *offload, const struct size_curve *curve)
{
    struct axis axis = size_axis(&curve->axes.items[0]);
    FOR_EACH (measured, curve->measured)
        axis_include(&axis, measured->size.axes[0]);
    FOR_EACH (point, offload->contest->cpu->points)
        axis_include(&axis, point->size.axes[0]);
    FOR_EACH (answer, offload->answers)
        axis_include(&axis, answer->size.axes[0]);
    for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++) {
        const struct break_even *found = &offload->break_evens[FORM_RECORDED][start_up];
        axis_include(&axis, found->size.value / CONTEXT_FACTOR);
        axis_include(&axis, found->size.value * CONTEXT_FACTOR);
        axis_include(&axis, found->until * CONTEXT_FACTOR);
    }
    return axis;
}

/* The same with and without start-up, so that the two charts can be compared. */
static void include_times(struct chart *chart, const struct offload *offload)
{
    FOR_EACH (point, offload->contest->cpu->points)
        axis_include(&chart->y, point->value);
    FOR_EACH (at, offload->curve) {
        if (at->size.axes[0] < chart->x.low / 2 || at->size.axes[0] > chart->x.high * 2)
            continue;
        axis_include(&chart->y, at->cpu_ns.value);
        axis_include(&chart->y, at->gpu_ns[FORM_RECORDED][WITH_START_UP].high);
        axis_include(&chart->y, at->gpu_ns[FORM_RECORDED][WITHOUT_START_UP].value);
    }
}

static void draw_forms(const struct chart *chart, const struct offload *offload,
                       enum start_up start_up)
{
    series line = {0};
    for (int form = FORM_COUNT - 1; form >= 0; form--) {
        line.count = 0;
        FOR_EACH (at, offload->curve)
            APPEND(line) = (struct chart_point){at->size.axes[0], at->gpu_ns[form][start_up]};
        if (form == FORM_RECORDED)
            chart_band(chart, form_styles[form], &line);
        if (is_drawn(offload, form))
            chart_line(chart, form_styles[form], &line);
    }
    free(line.items);
}

static void draw_cpu(const struct chart *chart, const struct offload *offload,
                     const struct size_curve *curve)
{
    series line = {0};
    FOR_EACH (at, offload->curve)
        APPEND(line) = (struct chart_point){at->size.axes[0], at->cpu_ns};
    chart_band(chart, "cpu", &line);
    chart_line(chart, "cpu", &line);
    free(line.items);
    const point_list *points = &offload->contest->cpu->points;
    for (size_t i = 0; i < points->count; i += 1 + points->count / MOST_CPU_DOTS) {
        const struct observation *point = &points->items[i];
        if (size_curve_passes(curve, point->size.axes[1]))
            chart_dot(chart, "cpu",
                      (struct chart_point){point->size.axes[0], {.value = point->value}}, 3.5,
                      duration_text(point->value).text);
    }
}

void draw_contest(struct page *page, const struct offload *offload, const struct size_curve *curve,
                  enum start_up start_up)
{
    struct chart chart = {page, sizes_that_matter(offload, curve),
                          .y = {.title = "time", .unit = AXIS_NS}, .height = CHART_HEIGHT,
                          .has_marks = true};
    include_times(&chart, offload);
    chart_begin(&chart);
    chart_key(&chart, "cpu", KEY_LINE | KEY_BAND | KEY_DOT, "CPU");
    chart_key(&chart, "wall", KEY_LINE | KEY_BAND | (start_up == WITH_START_UP ? KEY_DOT : 0),
              offload->contest->gpu.predictor->study->device.is_cpu ? "device as recorded"
                                                                    : "GPU as recorded");
    for (enum form form = FORM_RECORDED + 1; form < FORM_COUNT; form++) {
        if (is_drawn(offload, form))
            chart_key(&chart, form_styles[form], KEY_LINE, form_names[form]);
    }
    chart_axes(&chart);
    draw_forms(&chart, offload, start_up);
    draw_cpu(&chart, offload, curve);
    if (start_up == WITH_START_UP)
        draw_measured_sizes(&chart, curve);
    mark_break_even(&chart, offload, start_up);
    double last = offload->curve.items[offload->curve.count - 1].size.axes[0];
    if (offload->fills_device)
        chart_mark(&chart, (struct estimate){last, last, last}, "device memory full");
    chart_end(&chart);
}
