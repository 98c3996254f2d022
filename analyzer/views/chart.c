#include "analyzer/views/chart.h"

#include <stdio.h>

static void chart_destroy(struct chart *chart)
{
    FOR_EACH (series, chart->series)
        free(series->points.items);
    FOR_EACH (timeline, chart->timelines)
        timeline_destroy(*timeline);
    free(chart->timelines.items);
    free(chart->series.items);
    free(chart->marks.items);
    free(chart);
}

struct chart *add_chart(struct view *view, const char *heading, struct chart chart)
{
    struct view *part = add_part(view, VIEW_CHART, heading);
    part->chart = allocate(1, sizeof chart);
    *part->chart = chart;
    part->destroy_chart = chart_destroy;
    return part->chart;
}

struct chart_series *add_series(struct chart *chart, enum ink ink, unsigned shapes, const char *key)
{
    APPEND(chart->series) = (struct chart_series){ink, shapes, .key = key};
    return &LAST(chart->series);
}

void add_dot(struct chart_series *series, double x, struct estimate y, double weight,
             const char *tip)
{
    APPEND(series->points) = (struct chart_point){x, y, weight, tip};
}

void add_point(struct chart_series *series, double x, struct estimate y)
{
    add_dot(series, x, y, 0, NULL);
}

void add_mark(struct chart *chart, struct estimate x, const char *text)
{
    APPEND(chart->marks) = (struct chart_mark){x, text};
}

void axis_include(struct axis *axis, double value)
{
    if (!isfinite(value) || value <= 0)
        return;
    axis->low = axis->low > 0 ? fmin(axis->low, value) : value;
    axis->high = fmax(axis->high, value);
}

struct label suffixed_text(double value)
{
    static const char *const suffixes[] = {"", "K", "M", "G", "T", "P"};
    size_t chosen = 0;
    for (; value >= 999.5 && chosen + 1 < COUNT_OF(suffixes); chosen++)
        value /= 1000;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.3g%s", value, suffixes[chosen]);
    return label;
}
