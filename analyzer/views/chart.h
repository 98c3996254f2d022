/* A chart as data: two axes, series of points, and upright marks; or timelines to explore. */
#ifndef GPUANALYZE_CHART_H
#define GPUANALYZE_CHART_H

#include "analyzer/views/timeline.h"

/* Logarithmic unless it says otherwise. A linear one runs from 0 to `high`. */
struct axis {
    const char *title;
    enum unit unit;
    bool is_linear;
    double low, high; /* start at 0 */
};

/* A band goes from the points' low ends to their high ones, and a dot has a whisker over them. */
enum series_shape { SHAPE_LINE = 1, SHAPE_BAND = 2, SHAPE_DOTS = 4 };

struct chart_point {
    double x;
    struct estimate y;
    double weight;   /* of a dot, from 0 to 1 */
    const char *tip; /* of a dot */
};

struct chart_series {
    enum ink ink;
    unsigned shapes;
    const char *key; /* for the legend; may be NULL */
    ARRAY(struct chart_point) points;
};

struct chart_mark {
    struct estimate x;
    const char *text;
};

enum explorer { EXPLORER_NONE, EXPLORER_RUN, EXPLORER_FIX, EXPLORER_FLAME };

/* Later series cover earlier ones. What lies off the axes is left out. Texts are borrowed. */
struct chart {
    struct axis x, y;
    int height; /* in pixels */
    ARRAY(struct chart_series) series;
    ARRAY(struct chart_mark) marks;

    /* An explorer has these instead. It owns its timelines, which lie one below another. Writing
     * the page reduces them until they fit `most_bytes`. */
    enum explorer explorer;
    ARRAY(struct timeline *) timelines;
    size_t most_bytes;
    int fix_number;
};

/* `heading` may be NULL. */
struct chart *add_chart(struct view *view, const char *heading, struct chart chart);

/* The next call may move it. */
struct chart_series *add_series(struct chart *chart, enum ink ink, unsigned shapes,
                                const char *key);
void add_point(struct chart_series *series, double x, struct estimate y);
void add_dot(struct chart_series *series, double x, struct estimate y, double weight,
             const char *tip);
void add_mark(struct chart *chart, struct estimate x, const char *text);

/* Widens it to hold the value, unless that has no place on a logarithmic axis. */
void axis_include(struct axis *axis, double value);

/* Three digits, with the suffixes that --at reads. */
struct label suffixed_text(double value);

#endif
