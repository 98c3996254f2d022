/* Charts. Marks are placed in percent of the width, so that their text keeps its size. */
#include "analyzer/output/html/markup.h"

/* In pixels, to go with the size of text in style.css. */
enum { TEXT_HEIGHT = 16, LABEL_GAP = 8, Y_TITLE_LEFT = -70 };

enum { MOST_TICKS = 8, MOST_NARROW_TICKS = 4 };

struct ticks {
    double values[MOST_TICKS];
    int count;
};

#define MARGIN 0.04

/* The least ratio of an axis's ends that always holds two of 1, 2, 5, 10 and so on. */
#define LEAST_RATIO 5.0

static void add_margins(struct axis *axis)
{
    if (axis->high <= 0)
        axis_include(axis, 1);
    if (axis->is_linear)
        return;
    double ratio = axis->high / axis->low;
    double margin = fmax(pow(ratio, MARGIN), sqrt(LEAST_RATIO / ratio));
    axis->low /= margin;
    axis->high *= margin;
}

/* 0 at the low end and 100 at the high end. Finite for any value. */
static double percent_along(const struct axis *axis, double value)
{
    /* Lines that leave the chart keep their slope for this far, in lengths of the axis. */
    const double beyond = 8;
    double place = axis->is_linear ? value / axis->high
                   : value > 0     ? log(value / axis->low) / log(axis->high / axis->low)
                                   : -beyond;
    return 100 * clamp(place, -beyond, beyond);
}

static double percent_down(const struct chart *chart, double y)
{
    return 100 - percent_along(&chart->y, y);
}

/* 1, 2, 5, 10 and so on for 0, 1, 2, 3; also below 0. */
static double round_number(int index)
{
    static const double digits[] = {1, 2, 5};
    int decade = (int)floor(index / 3.0);
    return digits[index - 3 * decade] * pow(10, decade);
}

static struct ticks linear_ticks(double high)
{
    int index = 0;
    while (high / round_number(index) >= MOST_TICKS)
        index++;
    struct ticks ticks = {0};
    for (; ticks.count < MOST_TICKS && ticks.count * round_number(index) <= high; ticks.count++)
        ticks.values[ticks.count] = ticks.count * round_number(index);
    return ticks;
}

static struct ticks axis_ticks(const struct axis *axis)
{
    if (axis->is_linear)
        return linear_ticks(axis->high);
    double decades = log10(axis->high / axis->low);
    int stride = decades <= 2.3 ? 1 : 3 * (int)ceil(decades / (MOST_TICKS - 1));
    struct ticks ticks = {0};
    for (int index = stride * (int)floor(3 * floor(log10(axis->low)) / stride);
         ticks.count < MOST_TICKS && round_number(index) <= axis->high; index += stride) {
        if (round_number(index) >= axis->low)
            ticks.values[ticks.count++] = round_number(index);
    }
    return ticks;
}

/* Without trailing zeros: "2.5 ms", "10 GB/s", "4M". */
static struct label tick_text(const struct axis *axis, double value)
{
    /* Round numbers of seconds are no round numbers of minutes. */
    const double long_ns = 600e9;
    if (axis->unit == UNIT_COUNT)
        return suffixed_text(value);
    struct label full = unit_text(axis->unit, value), label;
    char *unit = NULL;
    double number = strtod(full.text, &unit);
    if (axis->unit == UNIT_NS && value >= long_ns && value < 1e15)
        snprintf(label.text, sizeof label.text, "%.20s s", count_text(value / 1e9).text);
    else
        snprintf(label.text, sizeof label.text, "%g%.20s", number, unit);
    return label;
}

static void write_x_axis(FILE *page, const struct axis *axis, int height)
{
    struct ticks ticks = axis_ticks(axis);
    for (int i = 0; i < ticks.count; i++) {
        double x = percent_along(axis, ticks.values[i]);
        html(page,
             "<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"%d\"/>"
             "<text class=\"%s\" x=\"%.2f%%\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
             x, x, height + 4, ticks.count > MOST_NARROW_TICKS && i % 2 ? "tick minor" : "tick", x,
             height + TEXT_HEIGHT + 2, tick_text(axis, ticks.values[i]).text);
    }
    html(page, "<text x=\"50%%\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
         height + 2 * TEXT_HEIGHT + 4, axis->title);
}

static void write_y_axis(FILE *page, const struct chart *chart)
{
    struct ticks ticks = axis_ticks(&chart->y);
    for (int i = 0; i < ticks.count; i++) {
        double y = percent_down(chart, ticks.values[i]);
        html(page,
             "<line class=\"grid\" x1=\"-4\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
             "<text class=\"tick\" x=\"%d\" y=\"%.2f%%\" dy=\"4\" text-anchor=\"end\">%s</text>\n",
             y, y, -LABEL_GAP, y, tick_text(&chart->y, ticks.values[i]).text);
    }
    html(page,
         "<text x=\"%d\" y=\"%d\">%s</text>"
         "<rect class=\"grid\" fill=\"none\" width=\"100%%\" height=\"100%%\"/>\n",
         Y_TITLE_LEFT, -LABEL_GAP, chart->y.title);
}

/* Paths cannot be given in percent, so they lie in a stretched drawing of their own. */
static void write_path(FILE *page, const struct chart *chart, const struct chart_series *series,
                       bool is_band)
{
    html(page,
         "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><path class=\"%s %s\" d=\"M",
         is_band ? "band" : "line", ink_classes[series->ink]);
    FOR_EACH (point, series->points)
        html(page, "%.2f,%.2f ", percent_along(&chart->x, point->x),
             percent_down(chart, is_band ? point->y.high : point->y.value));
    for (size_t i = series->points.count; is_band && i-- > 0;)
        html(page, "%.2f,%.2f ", percent_along(&chart->x, series->points.items[i].x),
             percent_down(chart, series->points.items[i].y.low));
    html(page, "\"/></svg>\n");
}

static void write_dots(FILE *page, const struct chart *chart, const struct chart_series *series)
{
    FOR_EACH (point, series->points) {
        double x = percent_along(&chart->x, point->x), y = percent_down(chart, point->y.value);
        if (x < 0 || x > 100 || y < 0 || y > 100)
            continue;
        html(page, "<g class=\"%s\"><title>%s</title>", ink_classes[series->ink], point->tip);
        if (point->y.high > point->y.low)
            html(
                page,
                "<line class=\"whisker\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>",
                x, x, clamp(percent_down(chart, point->y.low), 0, 100),
                clamp(percent_down(chart, point->y.high), 0, 100));
        html(page, "<circle class=\"dot\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%.1f\"/></g>\n", x, y,
             2.5 + 4 * sqrt(point->weight));
    }
}

static void write_marks(FILE *page, const struct chart *chart)
{
    int count = 0;
    FOR_EACH (mark, chart->marks) {
        double at = percent_along(&chart->x, mark->x.value);
        if (at < 0 || at > 100)
            continue;
        double from = clamp(percent_along(&chart->x, mark->x.low), 0, 100);
        double to = clamp(percent_along(&chart->x, mark->x.high), from, 100);
        html(
            page,
            "<rect class=\"band host\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>"
            "<line class=\"mark\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
            "<text class=\"strong\" x=\"%.2f%%\" dx=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n",
            from, to - from, at, at, at, at < 50 ? 5 : -5, TEXT_HEIGHT * ++count,
            at < 50 ? "start" : "end", mark->text);
    }
}

static void write_legend(FILE *page, const struct chart *chart)
{
    html(page, "<div class=\"legend\">");
    FOR_EACH (series, chart->series) {
        if (!series->key || !series->points.count)
            continue;
        html(page, "<span><svg class=\"%s\" width=\"30\" height=\"12\" aria-hidden=\"true\">",
             ink_classes[series->ink]);
        if (series->shapes & SHAPE_BAND)
            html(page, "<rect class=\"band\" width=\"30\" height=\"12\"/>");
        if (series->shapes & SHAPE_LINE)
            html(page, "<path class=\"line\" d=\"M0 6H30\"/>");
        if (series->shapes & SHAPE_DOTS)
            html(page, "<circle class=\"dot\" cx=\"15\" cy=\"6\" r=\"3.5\"/>");
        html(page, "</svg>%s</span>\n", series->key);
    }
    html(page, "</div>");
}

void write_chart(FILE *page, const struct chart *given)
{
    struct chart chart = *given;
    int height = chart.height;
    html(page,
         "<figure><div class=\"plot\"><svg height=\"%d\" role=\"img\" aria-label=\"%s against "
         "%s\">\n",
         height, chart.y.title, chart.x.title);
    add_margins(&chart.x);
    write_x_axis(page, &chart.x, height);
    add_margins(&chart.y);
    /* Room at the top for the marks' labels. */
    chart.y.high *= pow(chart.y.high / chart.y.low, (double)TEXT_HEIGHT / height);
    write_y_axis(page, &chart);
    FOR_EACH (series, chart.series) {
        if (series->shapes & SHAPE_BAND && series->points.count)
            write_path(page, &chart, series, true);
        if (series->shapes & SHAPE_LINE && series->points.count)
            write_path(page, &chart, series, false);
        if (series->shapes & SHAPE_DOTS)
            write_dots(page, &chart, series);
    }
    write_marks(page, &chart);
    html(page, "</svg></div>");
    write_legend(page, &chart);
    html(page, "</figure>\n");
}
