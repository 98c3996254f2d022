/* The pictures that several pages share. */
#ifndef GPUANALYZE_PICTURES_H
#define GPUANALYZE_PICTURES_H

#include "analyzer/findings/costs.h"
#include "analyzer/output/html/chart.h"
#include "analyzer/predict/size_curve.h"

const char *class_style(enum cost_class class);

/* The start of a row in <div class="bars">. An element of class "detail" must end it. */
void draw_bar(struct page *page, const char *name, const char *style, double ns, double whole_ns);

/* A bar for each class, with no details. */
void draw_class_bars(struct page *page, const double classes[CLASS_COUNT], double wall_ns);

/* The axis ends at `axis_ns`, so that two runs can be drawn to one scale. */
void draw_timeline(struct page *page, const struct run *run, int64_t axis_ns);
void explain_timeline(struct page *page);

struct priced_run {
    const char *name; /* to head its charts; "" if it is the only one */
    const struct run *run;
    const struct costs *costs;
};

/* A section with a chart for each direction and run, to one scale. Nothing without transfers. */
void draw_copy_rates(struct page *page, const struct priced_run *runs, size_t count);

struct axis size_axis(const struct param *param);

/* Dots for the curve's measured sizes. */
void draw_measured_sizes(const struct chart *chart, const struct size_curve *curve);

/* Starts a chart of a curve that has points. The caller may add marks, and calls chart_end. */
struct chart draw_size_curve(struct page *page, const struct size_curve *curve,
                             const char *wall_key, const char *measured_key);

#endif
