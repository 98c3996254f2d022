#include "analyzer/output/html/pictures.h"

#include "analyzer/summary/copy_rates.h"

enum { CHART_HEIGHT = 190, CURVE_POINTS = 48, TRANSFER_KINDS = 2 };

/* The axis always holds the sizes between which a link's curve bends. */
#define LATENCY_BOUND_BYTES 1e4
#define RATE_BOUND_BYTES 1e8

static const enum direction directions[TRANSFER_KINDS] = {DIRECTION_UPLOAD, DIRECTION_DOWNLOAD};
static const char *const memory_styles[HOST_MEMORY_COUNT] = {"pageable", "pinned", "other"};
static const char *const memory_names[HOST_MEMORY_COUNT] = {"pageable", "pinned",
                                                            "other or unknown"};

/* One chart's content. */
struct panel {
    const struct priced_run *source;
    bool is_upload;
    copy_group_list groups;
};

static enum price price_of(const struct panel *panel, enum host_memory memory)
{
    return copy_price(panel->is_upload, memory == HOST_PAGEABLE);
}

static double curve_rate(const struct panel *panel, enum host_memory memory, double bytes)
{
    return ratio_or(bytes, cost_ns(panel->source->costs, price_of(panel, memory), bytes), 0);
}

static struct chart_point point_of(const struct copy_group *group)
{
    return (struct chart_point){group->bytes / group->copies,
                                {group->bytes / group->ns, group->least_rate, group->most_rate}};
}

static void include_panel(struct chart *chart, const struct panel *panel)
{
    FOR_EACH (group, panel->groups) {
        axis_include(&chart->x, point_of(group).x);
        axis_include(&chart->y, group->least_rate);
        axis_include(&chart->y, group->most_rate);
    }
    for (enum host_memory memory = 0; memory < HOST_OTHER; memory++) {
        axis_include(&chart->y, curve_rate(panel, memory, LATENCY_BOUND_BYTES));
        axis_include(&chart->y, curve_rate(panel, memory, RATE_BOUND_BYTES));
    }
}

static void draw_keys(const struct chart *chart, const struct panel *panel)
{
    bool has_copies[HOST_MEMORY_COUNT] = {0};
    FOR_EACH (group, panel->groups)
        has_copies[group->memory] = true;
    for (enum host_memory memory = 0; memory < HOST_MEMORY_COUNT; memory++) {
        if (has_copies[memory])
            chart_key(chart, memory_styles[memory], KEY_DOT, memory_names[memory]);
    }
    html(chart->page, "</div><div class=\"legend\">");
    for (enum host_memory memory = 0; memory < HOST_OTHER; memory++) {
        const struct curve *curve = &panel->source->costs->curves[price_of(panel, memory)];
        char *key = format_string("%s, from %s", memory_names[memory], source_name(curve->source));
        chart_key(chart, memory_styles[memory], KEY_LINE, key);
        free(key);
    }
}

static void draw_link_curve(const struct chart *chart, const struct panel *panel,
                            enum host_memory memory)
{
    series points = {0};
    for (int i = 0; i <= CURVE_POINTS; i++) {
        double bytes = chart->x.low * pow(chart->x.high / chart->x.low, (double)i / CURVE_POINTS);
        APPEND(points) = (struct chart_point){bytes, {.value = curve_rate(panel, memory, bytes)}};
    }
    chart_line(chart, memory_styles[memory], &points);
    free(points.items);
}

static void draw_panel(struct chart chart, const struct panel *panel, double most_ns)
{
    html(chart.page, "<div><h3>%s%s</h3>\n", panel->is_upload ? "Uploads" : "Downloads",
         panel->source->name);
    chart_begin(&chart);
    draw_keys(&chart, panel);
    chart_axes(&chart);
    draw_link_curve(&chart, panel, HOST_PAGEABLE);
    draw_link_curve(&chart, panel, HOST_PINNED);
    FOR_EACH (group, panel->groups) {
        struct chart_point point = point_of(group);
        char *tip = format_string("%s of about %s at %s, %s in all", count_text(group->copies).text,
                                  bytes_text(point.x).text, rate_text(point.y.value).text,
                                  duration_text(group->ns).text);
        chart_dot(&chart, memory_styles[group->memory], point, 2.5 + 4 * sqrt(group->ns / most_ns),
                  tip);
        free(tip);
    }
    chart_end(&chart);
    html(chart.page, "</div>\n");
}

void draw_copy_rates(struct page *page, const struct priced_run *runs, size_t count)
{
    struct chart chart = {page, .x = {.title = "size of one copy", .unit = AXIS_BYTES},
                          .y = {.title = "rate", .unit = AXIS_RATE}, .height = CHART_HEIGHT};
    axis_include(&chart.x, LATENCY_BOUND_BYTES);
    axis_include(&chart.x, RATE_BOUND_BYTES);
    double most_ns = 0;
    ARRAY(struct panel) panels = {0};
    for (size_t i = 0; i < TRANSFER_KINDS * count; i++) {
        struct panel panel = {&runs[i % count], directions[i / count] == DIRECTION_UPLOAD,
                              copy_rates_of(runs[i % count].run, directions[i / count])};
        if (!panel.groups.count)
            continue;
        include_panel(&chart, &panel);
        FOR_EACH (group, panel.groups)
            most_ns = fmax(most_ns, group->ns);
        APPEND(panels) = panel;
    }
    if (!panels.count)
        return;
    html(page, "<h2>Copy rates</h2>\n<div class=\"pair\">\n");
    FOR_EACH (panel, panels) {
        draw_panel(chart, panel, most_ns);
        free(panel->groups.items);
    }
    free(panels.items);
    html(page, "</div>\n<p class=\"faint\">A dot is the copies of one size, timed on the device; "
               "it is larger the more time they took, and its whisker spans the slowest to the "
               "fastest. Lines are the link's curves that fixes are priced from. They include the "
               "call, so small copies lie above them.</p>\n");
}
