/* The charts of a run: the times of its steps, and the rates of its copies. */
#include "analyzer/views/parts.h"

#include "analyzer/summary/copy_rates.h"

enum { RATE_CHART_HEIGHT = 190, STEP_CHART_HEIGHT = 130, CURVE_POINTS = 56, FEWEST_STEPS = 3 };

/* The rate of a tiny copy is only its latency. That of a middling one is drawn if copies take this
 * share of the run. */
#define NOTABLE_COPY_SHARE 0.01

/* The axis always holds the sizes between which a link's curve bends. */
#define LATENCY_BOUND_BYTES 1e4
#define RATE_BOUND_BYTES 1e8
/* The curves go this many times beyond the axis, to cover its margins. */
#define CURVE_OVERHANG 4.0

static const struct {
    const char *name;
    enum ink ink;
} memories[HOST_MEMORY_COUNT] = {
    {"pageable", INK_PAGEABLE}, {"pinned", INK_PINNED}, {"other or unknown", INK_OTHER}};

void add_step_times(struct view *view, const struct report *report)
{
    const struct turns *turns = &report->turns;
    if (!view->options.page_path || turns->figures.count < FEWEST_STEPS)
        return;
    struct view *section = add_section(view, "Step times");
    struct chart *chart = add_chart(section, NULL,
                                    (struct chart){{"step", UNIT_COUNT, .is_linear = true,
                                                    .high = (double)turns->figures.count},
                                                   {"time", .unit = UNIT_NS},
                                                   .height = STEP_CHART_HEIGHT});
    bool is_merged = false;
    double passed = (double)report->run->loop.eager_turns;
    struct chart_series *line = add_series(chart, INK_COMPUTATION, SHAPE_LINE, NULL);
    FOR_EACH (stretch, turns->stretches) {
        double count = (double)stretch->turns;
        double ns = (double)(stretch->end_ns - stretch->start_ns) / count;
        add_point(line, passed + (count + 1) / 2, exactly(ns));
        axis_include(&chart->y, ns);
        passed += count;
        is_merged |= count > 1;
    }
    line->key = report->run->loop.is_parallel ? "from the end of one step to that of the next"
                : is_merged                   ? "the mean of neighbouring steps"
                                              : "each step, with warm-up";
    struct chart_series *dots = add_series(chart, INK_LINEAR, SHAPE_DOTS, "the slowest steps");
    FOR_EACH (turn, turns->slowest) {
        double ns = (double)turn->duration_ns;
        if (ns < SLOW_TURN_FACTOR * (double)turns->figures.median_ns)
            break;
        add_dot(dots, (double)turn->number, exactly(ns), 0,
                say(view, "step %lld: %s", (long long)turn->number, duration_text(ns).text));
        axis_include(&chart->y, ns);
    }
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

static bool has_something_to_say(const struct panel *panel, const struct run *run)
{
    double ns = 0, most_bytes = 0;
    FOR_EACH (group, panel->groups) {
        ns += group->ns;
        most_bytes = fmax(most_bytes, group->bytes / group->copies);
    }
    return most_bytes >= LARGE_COPY_BYTES || (most_bytes >= LATENCY_BOUND_BYTES &&
                                              ns >= NOTABLE_COPY_SHARE * (double)run_wall_ns(run));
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
        if (has_something_to_say(&panel, runs[run]->report->run)) {
            include_panel(&blank, &panel, &most_ns);
            APPEND(panels) = panel;
        } else {
            free(panel.groups.items);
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
