/* The charts of time against size: by class, and the CPU's against the GPU's. */
#include "analyzer/views/parts.h"

enum { CHART_HEIGHT = 290, MOST_DOTS = 300 };

#define DOT_WEIGHT 0.03
/* A class below this share of the shortest wall time leaves the chart, and does not stretch it. */
#define LEAST_DRAWN_SHARE 1e-4
/* The contest's axis goes this many times beyond the sizes that matter. */
#define CONTEXT_FACTOR 3.0

/* Its x axis holds the curve's measured sizes. */
static struct chart blank_chart(struct view *view, const struct size_curve *curve)
{
    const struct param *param = curve->axes.items;
    struct chart chart = {{say(view, "data size: %s", param->name),
                           .unit = param->in_bytes ? UNIT_BYTES : UNIT_COUNT},
                          {"time", .unit = UNIT_NS},
                          .height = CHART_HEIGHT};
    FOR_EACH (measured, curve->measured)
        axis_include(&chart.x, measured->size.axes[0]);
    return chart;
}

/* Those on the curve's line, or those at another value of the second axis. */
static void add_measured_dots(struct view *view, struct chart_series *dots,
                              const struct size_curve *curve, bool on_line)
{
    for (size_t i = 0; i < curve->measured.count; i += 1 + curve->measured.count / MOST_DOTS) {
        const struct measured_size *measured = &curve->measured.items[i];
        struct params params = curve->axes;
        for (size_t axis = 0; axis < params.count && axis < MAX_AXES; axis++)
            params.items[axis].value = measured->size.axes[axis];
        if (size_curve_passes(curve, measured->size.axes[1]) == on_line)
            add_dot(dots, measured->size.axes[0], measured->wall_ns, DOT_WEIGHT,
                    say(view, "%s: %s, from %zu run%s", keep(view, params_text(&params)),
                        duration_text(measured->wall_ns.value).text, measured->run_count,
                        plural((double)measured->run_count)));
    }
}

static void add_measured(struct view *view, struct chart *chart, const struct size_curve *curve,
                         const char *key)
{
    add_measured_dots(view, add_series(chart, INK_WALL, SHAPE_DOTS, key), curve, true);
    struct params held = {{curve->axes.items[1]}, curve->axes.count > 1};
    key = say(view, "measured off the lines, which hold %s", keep(view, params_text(&held)));
    add_measured_dots(view, add_series(chart, INK_OTHER, SHAPE_DOTS, key), curve, false);
}

struct chart *add_size_chart(struct view *view, const struct size_curve *curve,
                             const char *wall_key, const char *measured_key)
{
    struct chart *chart = add_chart(view, NULL, blank_chart(view, curve));
    FOR_EACH (measured, curve->measured) {
        axis_include(&chart->y, measured->wall_ns.low);
        axis_include(&chart->y, measured->wall_ns.high);
    }
    struct chart_series *line = add_series(chart, INK_WALL, SHAPE_LINE | SHAPE_BAND, wall_key);
    FOR_EACH (point, curve->points) {
        axis_include(&chart->x, point->size);
        axis_include(&chart->y, point->wall_ns.value);
        axis_include(&chart->y, point->wall_ns.high);
        add_point(line, point->size, point->wall_ns);
    }
    double floor_ns = LEAST_DRAWN_SHARE * chart->y.low;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        line = add_series(chart, (enum ink) class, SHAPE_LINE,
                          class == CLASS_HOST ? "host code" : class_words(class));
        FOR_EACH (point, curve->points) {
            double ns = point->classes[class];
            axis_include(&chart->y, ns > 0 ? fmax(ns, floor_ns) : 0);
            add_point(line, point->size, exactly(ns));
        }
    }
    add_measured(view, chart, curve, measured_key);
    return chart;
}

/* That of the program as recorded. */
static void mark_break_even(struct view *view, struct chart *chart, const struct offload *offload,
                            enum start_up start_up)
{
    const struct break_even *found = &offload->break_evens[FORM_RECORDED][start_up];
    if (found->outcome == OUTCOME_FROM)
        add_mark(chart, found->size,
                 say(view, "break-even %s", offload_size_text(offload, found->size.value).text));
    if (found->outcome == OUTCOME_FROM || found->outcome == OUTCOME_BELOW)
        add_mark(chart, exactly(found->until), "CPU wins beyond");
}

/* The same with and without start-up, so that the two charts can be compared. */
static void include_contest(struct chart *chart, const struct offload *offload)
{
    FOR_EACH (point, offload->contest->cpu->points) {
        axis_include(&chart->x, point->size.axes[0]);
        axis_include(&chart->y, point->value);
    }
    FOR_EACH (answer, offload->answers)
        axis_include(&chart->x, answer->size.axes[0]);
    for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++) {
        const struct break_even *found = &offload->break_evens[FORM_RECORDED][start_up];
        axis_include(&chart->x, found->size.value / CONTEXT_FACTOR);
        axis_include(&chart->x, found->size.value * CONTEXT_FACTOR);
        axis_include(&chart->x, found->until * CONTEXT_FACTOR);
    }
    FOR_EACH (at, offload->curve) {
        if (at->size.axes[0] < chart->x.low / 2 || at->size.axes[0] > chart->x.high * 2)
            continue;
        axis_include(&chart->y, at->cpu_ns.value);
        axis_include(&chart->y, at->gpu_ns[FORM_RECORDED][WITH_START_UP].high);
        axis_include(&chart->y, at->gpu_ns[FORM_RECORDED][WITHOUT_START_UP].value);
    }
}

/* A form that changes nothing would only be hidden under the recorded one. */
static void add_forms(struct view *view, struct chart *chart, const struct offload *offload,
                      enum start_up start_up)
{
    static const enum ink inks[FORM_COUNT] = {
        [FORM_RECORDED] = INK_WALL, [FORM_PAGEABLE] = INK_PAGEABLE, [FORM_PINNED] = INK_PINNED,
        [FORM_MAPPED] = INK_MAPPED, [FORM_RESIDENT] = INK_RESIDENT, [FORM_HOST_ONLY] = INK_HOST};
    for (int form = FORM_COUNT - 1; form >= 0; form--) {
        struct chart_series *line = NULL;
        if (form == FORM_RECORDED)
            line = add_series(chart, inks[form], SHAPE_LINE | SHAPE_BAND,
                              say(view, "%s as recorded", device_word(offload->contest)));
        else if (form == FORM_HOST_ONLY || form_differs(offload->contest->forms, form) ||
                 (form == FORM_RESIDENT && form_is_shown(offload, form)))
            line = add_series(chart, inks[form], SHAPE_LINE, form_names[form]);
        else
            continue;
        FOR_EACH (at, offload->curve)
            add_point(line, at->size.axes[0], at->gpu_ns[form][start_up]);
    }
}

static void add_contest(struct view *view, const struct offload *offload,
                        const struct size_curve *curve, enum start_up start_up)
{
    const char *heading = start_up == WITH_START_UP ? "With start-up" : "Without start-up";
    struct chart *chart = add_chart(view, heading, blank_chart(view, curve));
    include_contest(chart, offload);
    add_forms(view, chart, offload, start_up);
    struct chart_series *cpu = add_series(chart, INK_CPU, SHAPE_LINE | SHAPE_BAND, "CPU");
    FOR_EACH (at, offload->curve)
        add_point(cpu, at->size.axes[0], at->cpu_ns);
    cpu = add_series(chart, INK_CPU, SHAPE_DOTS, NULL);
    const point_list *points = &offload->contest->cpu->points;
    for (size_t i = 0; i < points->count; i += 1 + points->count / MOST_DOTS) {
        const struct observation *point = &points->items[i];
        if (size_curve_passes(curve, point->size.axes[1]))
            add_dot(cpu, point->size.axes[0], exactly(point->value), DOT_WEIGHT,
                    say(view, "%s", duration_text(point->value).text));
    }
    if (start_up == WITH_START_UP)
        add_measured(view, chart, curve, NULL);
    mark_break_even(view, chart, offload, start_up);
    if (offload->fills_device)
        add_mark(chart, exactly(LAST(offload->curve).size.axes[0]), "device memory full");
}

/* Over the sizes that were measured or asked for, and the break-even. */
static struct size_curve curve_of(const struct offload *offload)
{
    const struct break_even *found = &offload->break_evens[FORM_RECORDED][WITH_START_UP];
    struct axis sizes = {0};
    if (found->outcome == OUTCOME_FROM)
        sizes = (struct axis){.low = found->size.value / 2, .high = found->size.value * 2};
    FOR_EACH (at, offload->answers)
        axis_include(&sizes, at->size.axes[0]);
    struct size most = offload->answers.items[0].size;
    most.axes[0] = sizes.high;
    const struct tested_predictor *gpu = &offload->contest->gpu;
    return size_curve_predicted(gpu->predictor, gpu->test, sizes.low, most);
}

void add_contest_charts(struct view *view, const struct offload *offload)
{
    if (!view->options.page_path)
        return;
    AUTO(size_curve_destroy) struct size_curve curve = curve_of(offload);
    struct view *pair = add_part(view, VIEW_PAIR, NULL);
    add_contest(pair, offload, &curve, WITH_START_UP);
    add_contest(pair, offload, &curve, WITHOUT_START_UP);
    add_part(view, VIEW_CAPTION, "Dots are measured. Shading is a 90% range.");
    if (curve.points.count) {
        struct view *section = add_section(
            view, say(view, "The %s program's time by class", device_word(offload->contest)));
        struct chart *chart =
            add_size_chart(section, &curve, "wall time, with its 90% range", "measured");
        mark_break_even(view, chart, offload, WITH_START_UP);
    }
}
