#include "analyzer/output/html/pictures.h"

#include "analyzer/summary/timeline.h"

/* In pixels. A bin with anything in it gets LEAST_LEVEL of 100, so that brief work still shows. */
enum { LANE_HEIGHT = 22, LANE_PITCH = 27, LEAST_LEVEL = 8 };

static const struct {
    const char *name, *style;
} lanes[LANE_COUNT] = {[LANE_KERNELS] = {"kernels", "computation"},
                       [LANE_COLLECTIVES] = {"collectives", "computation"},
                       [LANE_UPLOADS] = {"uploads", "linear"},
                       [LANE_DOWNLOADS] = {"downloads", "linear"},
                       [LANE_DEVICE_MEMORY] = {"device memory", "linear"},
                       [LANE_SET_UP] = {"start-up, exit", "constant"},
                       [LANE_CALLS] = {"inside calls", "calls"},
                       [LANE_HOST] = {"host code alone", "host"}};

static void draw_lane(struct page *page, enum lane lane, const struct activity *activity, int top,
                      double width_percent)
{
    int baseline = top + LANE_HEIGHT - 6;
    html(page,
         "<g class=\"%s\"><text class=\"strong\" x=\"-8\" y=\"%d\" text-anchor=\"end\">%s</text>"
         "<text x=\"100%%\" dx=\"64\" y=\"%d\" text-anchor=\"end\">%s</text>"
         "<svg y=\"%d\" width=\"%.2f%%\" height=\"%d\" viewBox=\"0 0 %d 100\" "
         "preserveAspectRatio=\"none\"><rect class=\"lane\" width=\"100%%\" height=\"100%%\"/>"
         "<path class=\"area\" d=\"M0 100",
         lanes[lane].style, baseline, lanes[lane].name, baseline,
         duration_text((double)activity->busy_ns).text, top, width_percent, LANE_HEIGHT,
         TIMELINE_BINS);
    for (int bin = 0, drawn = 0; bin < TIMELINE_BINS; bin++) {
        double share = activity->shares[bin];
        int level = share > 0 ? (int)clamp(round(100 * share), LEAST_LEVEL, 100) : 0;
        if (level != drawn)
            html(page, "H%dV%d", bin, 100 - level);
        drawn = level;
    }
    html(page, "H%dV100\"/></svg></g>\n", TIMELINE_BINS);
}

void draw_timeline(struct page *page, const struct run *run, int64_t axis_ns)
{
    struct timeline *timeline = timeline_of(run);
    bool is_pieced = run->narrowing.applied;
    struct axis axis = {is_pieced ? "time in the part that is reported" : "time since the start",
                        AXIS_NS, .is_linear = true, .high = (double)axis_ns};
    axis_settle(&axis);
    int height = 0;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        height += timeline->lanes[lane].busy_ns ? LANE_PITCH : 0;
    html(page,
         "<div class=\"plot lanes\"><svg height=\"%d\" role=\"img\" aria-label=\"timeline\">\n",
         height);
    draw_x_axis(page, &axis, height);
    int top = 0;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        if (!timeline->lanes[lane].busy_ns)
            continue;
        draw_lane(page, lane, &timeline->lanes[lane], top,
                  100 * axis_place(&axis, (double)timeline->wall_ns));
        top += LANE_PITCH;
    }
    html(page, "</svg></div>\n");
    free(timeline);
}

void explain_timeline(struct page *page)
{
    html(page, "<p class=\"faint\">Height is the busy share of each moment, over all threads and "
               "devices. Rows can overlap, and calls include their waiting. For single operations, "
               "use <code>gpuanalyze export</code>.</p>\n");
}
