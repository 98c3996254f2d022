/* The charts of a run: its timeline, and the rates of its copies. */
#include "analyzer/views/parts.h"

#include "analyzer/summary/copy_rates.h"
#include "analyzer/summary/timeline.h"

enum { RATE_CHART_HEIGHT = 190, CURVE_POINTS = 56 };

/* The axis always holds the sizes between which a link's curve bends. */
#define LATENCY_BOUND_BYTES 1e4
#define RATE_BOUND_BYTES 1e8
/* The curves go this many times beyond the axis, to cover its margins. */
#define CURVE_OVERHANG 4.0

static const struct {
    const char *name;
    enum ink ink;
} lanes[LANE_COUNT] = {[LANE_KERNELS] = {"kernels", INK_COMPUTATION},
                       [LANE_COLLECTIVES] = {"collectives", INK_COMPUTATION},
                       [LANE_UPLOADS] = {"uploads", INK_LINEAR},
                       [LANE_DOWNLOADS] = {"downloads", INK_LINEAR},
                       [LANE_DEVICE_MEMORY] = {"device memory", INK_LINEAR},
                       [LANE_SET_UP] = {"start-up, exit", INK_CONSTANT},
                       [LANE_CALLS] = {"inside calls", INK_CALLS},
                       [LANE_HOST] = {"host code alone", INK_HOST}},
  memories[HOST_MEMORY_COUNT] = {
      {"pageable", INK_PAGEABLE}, {"pinned", INK_PINNED}, {"other or unknown", INK_OTHER}};

static void add_timeline(struct view *view, const char *heading, const struct run *run,
                         int64_t axis_ns)
{
    AUTO_FREE struct timeline *timeline = timeline_of(run);
    struct axis time = {run->narrowing.applied ? "time in the part that is reported"
                                               : "time since the start",
                        UNIT_NS, .is_linear = true, .high = (double)axis_ns};
    struct chart *chart = add_chart(view, heading, (struct chart){time, .y.title = "activity"});
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        const struct activity *activity = &timeline->lanes[lane];
        if (!activity->busy_ns)
            continue;
        struct chart_series *series =
            add_series(chart, lanes[lane].ink, SHAPE_LANE, lanes[lane].name);
        const char *total = say(view, "%s", duration_text((double)activity->busy_ns).text);
        for (int bin = 0; bin < TIMELINE_BINS; bin++)
            add_dot(series, (double)timeline->wall_ns * (bin + 1) / TIMELINE_BINS,
                    exactly(activity->shares[bin]), 0, total);
    }
}

void add_timelines(struct view *view, const struct diagnosis *const *runs, size_t count)
{
    if (!view->options.page_path)
        return;
    struct view *section = add_section(view, count > 1 ? "Timelines, to one scale" : "Timeline");
    int64_t axis_ns =
        max_i64(run_wall_ns(runs[0]->report->run), run_wall_ns(runs[count - 1]->report->run));
    for (size_t i = 0; i < count; i++)
        add_timeline(section, count == 1 ? NULL : i ? "New" : "Old", runs[i]->report->run, axis_ns);
    add_part(section, VIEW_CAPTION,
             "Height is the busy share of each moment, over all threads and devices. Rows can "
             "overlap, and calls include their waiting. For single operations, use gpuanalyze "
             "export.");
}

/* One chart's content. */
struct panel {
    const char *heading;
    const struct costs *costs;
    bool is_upload;
    copy_group_list groups;
};

static double curve_rate(const struct panel *panel, enum host_memory memory, double bytes)
{
    enum price price = copy_price(panel->is_upload, memory == HOST_PAGEABLE);
    return ratio_or(bytes, cost_ns(panel->costs, price, bytes), 0);
}

static void include_panel(struct chart *chart, const struct panel *panel, double *most_ns)
{
    FOR_EACH (group, panel->groups) {
        axis_include(&chart->x, group->bytes / group->copies);
        axis_include(&chart->y, group->least_rate);
        axis_include(&chart->y, group->most_rate);
        *most_ns = fmax(*most_ns, group->ns);
    }
    for (enum host_memory memory = 0; memory < HOST_OTHER; memory++) {
        axis_include(&chart->y, curve_rate(panel, memory, LATENCY_BOUND_BYTES));
        axis_include(&chart->y, curve_rate(panel, memory, RATE_BOUND_BYTES));
    }
}

static void fill_panel(struct view *view, struct chart *chart, const struct panel *panel,
                       double most_ns)
{
    double least = chart->x.low / CURVE_OVERHANG, span = chart->x.high * CURVE_OVERHANG / least;
    for (enum host_memory memory = 0; memory < HOST_OTHER; memory++) {
        enum price price = copy_price(panel->is_upload, memory == HOST_PAGEABLE);
        struct chart_series *line =
            add_series(chart, memories[memory].ink, SHAPE_LINE,
                       say(view, "%s, from %s", memories[memory].name,
                           source_name(panel->costs->curves[price].source)));
        for (int i = 0; i <= CURVE_POINTS; i++) {
            double bytes = least * pow(span, (double)i / CURVE_POINTS);
            add_point(line, bytes, exactly(curve_rate(panel, memory, bytes)));
        }
    }
    for (enum host_memory memory = 0; memory < HOST_MEMORY_COUNT; memory++) {
        struct chart_series *dots =
            add_series(chart, memories[memory].ink, SHAPE_DOTS, memories[memory].name);
        FOR_EACH (group, panel->groups) {
            double bytes = group->bytes / group->copies, rate = group->bytes / group->ns;
            if (group->memory == memory)
                add_dot(dots, bytes, (struct estimate){rate, group->least_rate, group->most_rate},
                        group->ns / most_ns,
                        say(view, "%s of about %s at %s, %s in all", count_text(group->copies).text,
                            bytes_text(bytes).text, rate_text(rate).text,
                            duration_text(group->ns).text));
        }
    }
}

void add_copy_rates(struct view *view, const struct diagnosis *const *runs, size_t count)
{
    struct chart blank = {
        {"size of one copy", UNIT_BYTES, .low = LATENCY_BOUND_BYTES, .high = RATE_BOUND_BYTES},
        {"rate", .unit = UNIT_RATE},
        .height = RATE_CHART_HEIGHT};
    double most_ns = 0;
    AUTO_FREE ARRAY(struct panel) panels = {0};
    for (size_t i = 0; view->options.page_path && i < 2 * count; i++) {
        bool is_upload = i < count;
        size_t run = is_upload ? i : i - count;
        const char *age = count == 1 ? "" : run ? ", new" : ", old";
        struct panel panel = {say(view, "%s%s", is_upload ? "Uploads" : "Downloads", age),
                              runs[run]->costs, is_upload,
                              copy_rates_of(runs[run]->report->run,
                                            is_upload ? DIRECTION_UPLOAD : DIRECTION_DOWNLOAD)};
        if (panel.groups.count) {
            include_panel(&blank, &panel, &most_ns);
            APPEND(panels) = panel;
        }
    }
    struct view *section = add_section(view, "Copy rates");
    struct view *pair = add_part(section, VIEW_PAIR, NULL);
    FOR_EACH (panel, panels) {
        fill_panel(view, add_chart(pair, panel->heading, blank), panel, most_ns);
        free(panel->groups.items);
    }
    if (panels.count)
        add_part(section, VIEW_CAPTION,
                 "A dot is the copies of one size, timed on the device; it is larger the more time "
                 "they took, and its whisker spans the slowest to the fastest. Lines are the "
                 "link's curves that fixes are priced from. They include the call, so small copies "
                 "lie above them.");
}
