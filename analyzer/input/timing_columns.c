#include "analyzer/input/timing_columns.h"

#include <math.h>
#include <string.h>

#define NAME_THEM "; name the columns with --columns SIZE,TIME"

const char *after_name(const char *heading, const char *name)
{
    static const char prefix[] = "parameter_";
    size_t length = strlen(name);
    if (strncasecmp(heading, prefix, strlen(prefix)) == 0 && !starts_with(name, prefix))
        heading += strlen(prefix);
    bool is_named = strncasecmp(heading, name, length) == 0 && strchr(" \n([", heading[length]);
    return is_named ? heading + length : NULL;
}

bool timing_column_is_read(const struct timing_table *table, size_t index)
{
    bool is_read = false;
    for (size_t i = 0; i < table->count; i++)
        is_read |= table->columns[i].index == index;
    return is_read;
}

/* Above 0 if the heading has that name, or if all its words are of the kinds that it `may_say`. The
 * exact name fits best, as n and N may both be parameters. */
static int fit_of(const char *heading, const char *name, unsigned may_say)
{
    if (name && after_name(heading, name))
        return strcmp(heading, name) == 0 ? 4 : 3;
    unsigned says = meaning_of(heading).says;
    return !says || says & ~may_say ? 0 : says & SAYS_MEDIAN ? 2 : 1;
}

static bool is_header(const struct sheet_row *row, const char *axis)
{
    bool has_size = false, has_time = false;
    FOR_EACH (cell, row->cells) {
        has_size |= fit_of(*cell, axis, SAYS_SIZE) > 0;
        has_time |= fit_of(*cell, NULL, SAYS_TIME | SAYS_MEDIAN) > 0;
    }
    return has_size && has_time;
}

/* The header is the first row that names a size and a time, or else the last of several words.
 * Between spaces a title has many cells, so a header has no more than the runs do. */
static bool find_header(struct timing_table *table, const char *axis)
{
    const struct sheet *sheet = &table->sheet;
    FOR_EACH (row, sheet->rows) {
        if (!table->first && row->filled_count > 1 &&
            row->number_count + (row->number_count && is_number(row->cells.items[0])) > 1)
            table->first = row;
    }
    if (!table->first)
        return complain("%s has no row with a size and a time, such as 4096,0.25" NO_THOUSANDS,
                        sheet->path);
    FOR_EACH (row, sheet->rows) {
        if (row == table->first)
            break;
        bool is_named = is_header(row, axis) &&
                        (sheet->separator != ' ' || row->cells.count <= table->first->cells.count);
        if (is_named || (row->filled_count > 1 && !row->number_count && !row->is_comment))
            table->header = row;
        if (is_named && !row->is_comment)
            break;
    }
    return true;
}

/* Sets the column that fits best among those that are neither read nor a fixed parameter's. */
static bool choose_by_heading(const struct timing_table *table, const struct params *fixed,
                              const char *name, unsigned may_say, size_t *index)
{
    const char *rival = NULL, *what = name ? name : "the CPU's time for a whole run";
    int best = 0;
    for (size_t i = 0; table->header && i < table->header->cells.count; i++) {
        const char *heading = sheet_cell(table->header, i);
        bool is_free = !timing_column_is_read(table, i) && !params_find(fixed, heading);
        int fit = is_free ? fit_of(heading, name, may_say) : 0;
        rival = fit > best ? NULL : fit && fit == best ? heading : rival;
        *index = fit > best ? i : *index;
        best = fit > best ? fit : best;
    }
    if (rival)
        return complain("%s: both '%.40s' and '%.40s' could be %s" NAME_THEM, table->sheet.path,
                        sheet_cell(table->header, *index), rival, what);
    return best || complain("%s: no column is plainly headed %s%s" NAME_THEM, table->sheet.path,
                            name ? "" : "as ", what);
}

/* An item of --columns: a heading or a number from 1, and after a colon perhaps a unit. */
static bool choose_as_asked(const struct timing_table *table, char *item,
                            struct timing_column *column)
{
    char *name = strsep(&item, ":"), *end = NULL;
    if (item && (column->unit = unit_named(column->quantity, item)) == 0)
        return complain("--columns: '%s' is no unit such as %s", item,
                        column->quantity == QUANTITY_TIME ? "ms or s" : "ones or MiB");
    column->index = strtoul(name, &end, 10) - 1;
    if (*end)
        return choose_by_heading(table, &(struct params){0}, name, 0, &column->index);
    return (column->index < table->first->cells.count &&
            !timing_column_is_read(table, column->index)) ||
           complain("--columns: '%s' is not one more of the columns 1 to %zu of %s", name,
                    table->first->cells.count, table->sheet.path);
}

/* With no header, the two cells of a row are its size and its time. */
static bool choose_by_position(const struct timing_table *table, size_t *index)
{
    while (!*sheet_cell(table->first, *index) || timing_column_is_read(table, *index))
        ++*index;
    return table->first->filled_count == 2 ||
           complain("%s has no header, and more than two columns" NAME_THEM, table->sheet.path);
}

/* Other text that may give the unit of plain numbers: "All times in ms", or a column of units. Most
 * mentions of a size are about something else: "64 GB of memory", "MB/s". */
static const char *unit_elsewhere(const struct timing_table *table, enum quantity quantity)
{
    FOR_EACH (row, table->sheet.rows) {
        FOR_EACH (cell, row->cells) {
            bool is_word = row != table->header && strlen(*cell) > 1;
            double alone = is_word ? unit_named(quantity, *cell) : 0;
            double unit = fmax(meaning_of(*cell).units[quantity], alone);
            if (quantity == QUANTITY_TIME
                    ? (unit > 0 && unit != SECOND_NS) || strcasestr(*cell, "in min")
                    : alone > 1 || (unit > 1 && strcasestr(*cell, " in ")))
                return *cell;
        }
    }
    return NULL;
}

/* Traces of size_mb=64 count in megabytes themselves. */
static void settle_unit(const struct timing_table *table, const char *axis,
                        struct timing_column *column)
{
    const char *heading = sheet_cell(table->header, column->index);
    const char *rest = axis ? after_name(heading, axis) : NULL;
    struct meaning meaning = meaning_of(rest ? rest : heading);
    double unit = meaning.units[column->quantity];
    double own = axis ? meaning_of(axis).units[QUANTITY_SIZE] : 0;
    bool is_clear = !(meaning.says & ~(axis ? SAYS_SIZE : SAYS_TIME | SAYS_MEDIAN)) ||
                    (axis && !strpbrk(heading, " ([0123456789"));
    column->unit = axis && (unit == 0 || unit == own) ? 1 : unit;
    column->doubt = !is_clear || (own > 1 && column->unit > 1) ? heading
                    : unit == 0 && own == 0 ? unit_elsewhere(table, column->quantity)
                                            : NULL;
}

bool timing_columns_choose(struct timing_table *table, const struct params *axes,
                           const struct params *fixed, const char *columns)
{
    size_t axis_count = axes->count;
    char *asked = columns ? format_string("%s", columns) : NULL, *rest = asked;
    bool ok = find_header(table, axes->items[0].name);
    for (; ok && table->count <= axis_count; table->count++) {
        struct timing_column *column = &table->columns[table->count];
        const char *axis = table->count < axis_count ? axes->items[table->count].name : NULL;
        unsigned may_say = !axis ? SAYS_TIME | SAYS_MEDIAN : axis_count == 1 ? SAYS_SIZE : 0;
        char *item = strsep(&rest, ",");
        column->quantity = axis ? QUANTITY_SIZE : QUANTITY_TIME;
        if (asked && !rest != !axis)
            ok = complain("--columns takes %sSIZE,TIME here", axis_count > 1 ? "SIZE," : "");
        else if (asked)
            ok = choose_as_asked(table, item, column);
        else if (table->header || axis_count > 1)
            ok = choose_by_heading(table, fixed, axis, may_say, &column->index);
        else
            ok = choose_by_position(table, &column->index);
        if (ok && column->unit == 0)
            settle_unit(table, axis, column);
    }
    free(asked);
    return ok;
}
