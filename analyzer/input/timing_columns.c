#include "analyzer/input/timing_columns.h"

#include <string.h>
#include <strings.h>

/* The columns that no one has taken yet. */
struct choice {
    const char *path;
    const struct sheet_row *header, *first;
    ARRAY(size_t) left;
    bool has_gpu;
};

static const char *heading_of(const struct choice *choice, size_t index)
{
    return choice->header ? sheet_cell(choice->header, index) : "";
}

static void take(struct choice *choice, size_t *item, struct timing_column *column, bool is_named)
{
    column->index = *item;
    column->is_named = is_named;
    choice->left.count--;
    memmove(item, item + 1,
            (size_t)(choice->left.items + choice->left.count - item) * sizeof *item);
}

/* Takes the column that fits best, if any fits above 0. False, with a message, on a tie. */
static bool take_best(struct choice *choice, int (*fit_of)(const struct choice *, const char *),
                      struct timing_column *column)
{
    size_t *found = NULL, *rival = NULL;
    int best = 0;
    FOR_EACH (item, choice->left) {
        int fit = column->is_named ? 0 : fit_of(choice, heading_of(choice, *item));
        if (fit > best) {
            best = fit;
            found = item;
            rival = NULL;
        } else if (found && !rival && fit == best) {
            rival = item;
        }
    }
    if (rival)
        return complain("%s: both '%s' and '%s' could be the %s; keep one of them", choice->path,
                        heading_of(choice, *found), heading_of(choice, *rival),
                        column->measure == MEASURE_TIME ? "CPU's time" : "size");
    if (found)
        take(choice, found, column, true);
    return true;
}

static int fit_as_size(const struct choice *choice, const char *heading)
{
    (void)choice;
    return names_size(heading);
}

/* Beside "wall time", "CPU time" is the processors' summed time. Beside "GPU time" it is not. A
 * bare "mean" may be the program's result, and "h" a height, so they yield to a clearer name. */
static int fit_as_time(const struct choice *choice, const char *heading)
{
    enum statistic statistic = statistic_of(heading);
    bool is_named = choice->has_gpu ? names_cpu_time(heading) : names_time(heading);
    bool is_bare = !choice->has_gpu && statistic != STATISTIC_NONE && is_plain_time(heading);
    if (statistic == STATISTIC_SPREAD || (!is_named && !is_bare))
        return 0;
    int fit = (int)(statistic == STATISTIC_NONE ? STATISTIC_MEAN : statistic);
    return is_named && heading[1] ? fit + STATISTIC_MEDIAN : fit;
}

/* "cpu" beside "H100 time" is a time too, though beside "seconds" it is a load or a core. */
static bool check_no_cpu_left(const struct choice *choice, const struct timing_column *time)
{
    const char *heading = heading_of(choice, time->index);
    if (!time->is_named || names_cpu_time(heading) || is_plain_time(heading))
        return true;
    FOR_EACH (item, choice->left) {
        struct spelling spelling;
        if (strcasecmp(heading_of(choice, *item), "cpu") == 0 &&
            spelling_of(sheet_cell(choice->first, *item), &spelling) && *spelling.unit != '%')
            return complain("%s: both '%s' and '%s' could be the CPU's time; keep one of them",
                            choice->path, heading_of(choice, *item), heading);
    }
    return true;
}

/* The exact name comes first, as n and N may both be parameters. */
static void take_axis(struct choice *choice, const char *name, struct timing_column *column)
{
    size_t *found = NULL;
    FOR_EACH (item, choice->left) {
        const char *heading = heading_of(choice, *item);
        if (found ? strcmp(heading, name) == 0 && strcmp(heading_of(choice, *found), name) != 0
                  : names_axis(heading, name))
            found = item;
    }
    if (found)
        take(choice, found, column, true);
}

/* As Google Benchmark's time_unit. */
static void take_unit(struct choice *choice, struct timing_column *column)
{
    FOR_EACH (item, choice->left) {
        if (shares_word(heading_of(choice, *item), "unit units") &&
            unit_named(MEASURE_TIME, sheet_cell(choice->first, *item)) > 0) {
            take(choice, item, column, true);
            return;
        }
    }
}

static bool take_named(struct choice *choice, const struct params *axes,
                       struct timing_columns *columns)
{
    for (size_t i = 0; i < axes->count; i++) {
        take_axis(choice, axes->items[i].name, &columns->sizes[i]);
        if (axes->count > 1 && !columns->sizes[i].is_named)
            return complain("%s: the traces vary in two sizes, so it needs a column headed %s",
                            choice->path, axes->items[i].name);
    }
    take_unit(choice, &columns->unit);
    FOR_EACH (item, choice->left)
        choice->has_gpu |= names_gpu(heading_of(choice, *item));
    return take_best(choice, fit_as_time, &columns->time) &&
           check_no_cpu_left(choice, &columns->time) &&
           take_best(choice, fit_as_size, &columns->sizes[0]);
}

static bool take_by_position(struct choice *choice, struct timing_columns *columns)
{
    size_t wanted = !columns->sizes[0].is_named + !columns->time.is_named;
    if (wanted && choice->left.count != wanted)
        return complain("%s: cannot tell which columns hold the size and the time; give it two, "
                        "under the header size,seconds",
                        choice->path);
    if (!columns->sizes[0].is_named)
        take(choice, choice->left.items, &columns->sizes[0], false);
    if (!columns->time.is_named)
        take(choice, choice->left.items, &columns->time, false);
    return true;
}

/* Traces of size_mb=64 count in megabytes themselves. */
static double size_unit(const char *heading, const char *axis)
{
    double unit = unit_in_heading(MEASURE_SIZE, heading);
    return unit > 0 && unit != unit_in_heading(MEASURE_SIZE, axis) ? unit : 1;
}

/* "min" is the minimum in "min time" and "min of 5", and beside a "max" that is written alike. */
static bool is_minimum(const struct choice *choice, const char *heading)
{
    bool like_unit = says_minutes(heading);
    bool found = !like_unit && strncasecmp(heading, "min", 3) == 0 && heading[3];
    FOR_EACH (item, choice->left) {
        const char *other = heading_of(choice, *item);
        found |= shares_word(other, "max") && !shares_word(other, "min") && is_plain_time(other) &&
                 (!like_unit || strcasestr(other, "(max)") || strcasestr(other, "[max]"));
    }
    return found || strcasestr(heading, "min of");
}

static bool read_time_unit(const struct choice *choice, struct timing_columns *columns)
{
    const char *heading = heading_of(choice, columns->time.index);
    if (names_gpu(heading))
        return complain("%s: '%s' is not the CPU's time", choice->path, heading);
    if (is_rate(heading))
        return complain("%s: '%s' is not the time of a whole run, but a rate", choice->path,
                        heading);
    double unit = unit_in_heading(MEASURE_TIME, heading);
    if (unit == 0 && shares_word(heading, "min") && !is_minimum(choice, heading)) {
        if (!says_minutes(heading))
            return complain("%s: is the 'min' of '%s' minutes or the minimum? Head the column "
                            "with its unit: minutes, seconds or ms",
                            choice->path, heading);
        unit = MINUTE_NS;
    }
    columns->time.unit = unit > 0 ? unit : SECOND_NS;
    columns->unit.is_named &= unit == 0;
    columns->assumes_seconds = *heading && unit == 0 && !columns->unit.is_named;
    const char *bracket = strpbrk(heading, "([");
    return unit > 0 || !bracket ||
           (is_plain_time(bracket) &&
            (statistic_of(bracket) != STATISTIC_NONE || says_minutes(bracket))) ||
           complain("%s: '%s' names no unit of time; use ns, us, ms, s, min or h", choice->path,
                    heading);
}

/* It is not applied, as "x1000" says both that the numbers were multiplied and that they are to be.
 * The traces' own parameter may have any name. */
static bool check_no_multiplier(const struct choice *choice, const struct timing_column *column,
                                const char *axis)
{
    const char *heading = heading_of(choice, column->index);
    const char *rest = heading + (names_axis(heading, axis) ? strlen(axis) : 0);
    bool is_logarithm = names_logarithm(rest) && !strstr(axis, "log");
    return !(is_logarithm || has_multiplier(column->measure, rest)) ||
           complain("%s: '%s' %s; give the numbers in a plain unit, such as %s. If they are, "
                    "rename the column",
                    choice->path, heading, is_logarithm ? "is a logarithm" : "has a multiplier",
                    column->measure == MEASURE_TIME ? "ns, us, ms or s" : "ones, K, M or MiB");
}

bool timing_columns_choose(const char *path, const struct sheet_row *header,
                           const struct sheet_row *first, const struct params *axes,
                           const struct params *fixed, struct timing_columns *columns)
{
    *columns = (struct timing_columns){.time.measure = MEASURE_TIME};
    struct choice choice = {.path = path, .header = header, .first = first};
    size_t width = header && header->cells.count > first->cells.count ? header->cells.count
                                                                      : first->cells.count;
    for (size_t i = 0; i < width; i++) {
        const char *heading = heading_of(&choice, i);
        if ((*heading || *sheet_cell(first, i)) && !params_find(fixed, heading))
            APPEND(choice.left) = i;
    }
    bool ok = take_named(&choice, axes, columns) && take_by_position(&choice, columns) &&
              read_time_unit(&choice, columns) && check_no_multiplier(&choice, &columns->time, "");
    for (size_t i = 0; ok && i < axes->count; i++) {
        columns->sizes[i].unit =
            size_unit(heading_of(&choice, columns->sizes[i].index), axes->items[i].name);
        ok = check_no_multiplier(&choice, &columns->sizes[i], axes->items[i].name);
    }
    columns->others = choice.left.items;
    columns->other_count = choice.left.count;
    return ok;
}
