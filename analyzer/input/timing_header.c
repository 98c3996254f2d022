#include "analyzer/input/timing_header.h"

#include <string.h>

#include "analyzer/input/heading.h"

bool is_number(const char *cell)
{
    struct spelling spelling;
    return spelling_of(cell, &spelling) &&
           (!*spelling.unit || unit_named(MEASURE_SIZE, spelling.unit) > 0 ||
            unit_named(MEASURE_TIME, spelling.unit) > 0);
}

/* A title may hold a number too, as in "May 3, 2024". */
static bool is_data(const struct sheet_row *row)
{
    size_t numbers = 0;
    FOR_EACH (cell, row->cells)
        numbers += is_number(*cell);
    return *row->cells.items[0] != '#' && (numbers > 1 || is_number(row->cells.items[0]));
}

static size_t filled_cells(const struct sheet_row *row)
{
    size_t count = 0;
    FOR_EACH (cell, row->cells)
        count += **cell != '\0';
    return count;
}

static bool names_any_axis(const char *cell, const struct params *axes)
{
    bool found = false;
    for (size_t i = 0; i < axes->count; i++)
        found |= names_axis(cell, axes->items[i].name);
    return found;
}

/* As ",ms" and "(elements),(s)" are. */
static bool is_units_row(const struct sheet_row *row, const struct params *axes)
{
    bool has_unit = false;
    FOR_EACH (cell, row->cells) {
        has_unit |= is_unit(*cell);
        if (names_any_axis(*cell, axes) || !(is_unit(*cell) || strchr("([-#", **cell) ||
                                             shares_word(*cell, "elements items count")))
            return false;
    }
    return has_unit;
}

enum likeness { LIKE_TITLE, NAMES_TIME, NAMES_SIZE_AND_TIME };

/* A title such as "Run time, May" names a time too, but in its first cell. */
static enum likeness likeness_of(const struct sheet_row *row, const struct params *axes)
{
    bool has_size = false, has_time = false, has_later_time = false;
    FOR_EACH (cell, row->cells) {
        bool is_axis = names_any_axis(*cell, axes);
        bool is_time =
            !is_axis && (names_time(*cell) || names_cpu_time(*cell) ||
                         (statistic_of(*cell) != STATISTIC_NONE && is_plain_time(*cell)));
        has_size |= is_axis || (!is_time && names_size(*cell));
        has_time |= is_time;
        has_later_time |= is_time && cell != row->cells.items;
    }
    return has_size && has_time ? NAMES_SIZE_AND_TIME : has_later_time ? NAMES_TIME : LIKE_TITLE;
}

/* The last row that names a time, or else the last of several cells. */
static bool choose_header(const char *path, const struct sheet *sheet,
                          const struct sheet_row *first, const struct params *axes,
                          struct sheet_row **header)
{
    enum likeness best = LIKE_TITLE;
    struct sheet_row *rival = NULL;
    for (struct sheet_row *row = sheet->rows.items; row < first; row++) {
        if (filled_cells(row) < 2 || (best != LIKE_TITLE && is_units_row(row, axes)))
            continue;
        /* Where spaces separate cells, each word of a title is one. */
        bool is_sentence = sheet->delimiter == ' ' && filled_cells(row) > filled_cells(first) + 1;
        enum likeness likeness = is_sentence ? LIKE_TITLE : likeness_of(row, axes);
        if (likeness >= best) {
            best = likeness;
            *header = row;
            rival = NULL;
        } else if (likeness != LIKE_TITLE) {
            rival = row;
        }
    }
    return !rival ||
           complain("%s: both line %zu and line %zu could be the header; keep one of them", path,
                    (*header)->line, rival->line);
}

static void add_units(struct sheet_row *header, const struct sheet_row *units)
{
    for (size_t i = 0; i < header->cells.count; i++) {
        const char *unit = sheet_cell(units, i);
        char **heading = &header->cells.items[i], *bare = *heading;
        if (!*unit || (!is_unit(unit) && !names_time(bare)))
            continue;
        *heading = format_string(strchr("([", *unit) ? "%s %s" : "%s (%s)", bare, unit);
        free(bare);
    }
}

/* hyperfine heads the column of its parameter n with parameter_n. */
static void drop_hyperfine_prefix(struct sheet_row *header)
{
    static const char prefix[] = "parameter_";
    if (strcmp(header->cells.items[0], "command") != 0)
        return;
    FOR_EACH (cell, header->cells) {
        if (starts_with(*cell, prefix))
            memmove(*cell, *cell + strlen(prefix), strlen(*cell) - strlen(prefix) + 1);
    }
}

bool timing_header_find(const char *path, struct sheet *sheet, struct cpu_timings *timings,
                        const struct sheet_row **header, const struct sheet_row **first)
{
    const struct sheet_row *row = sheet->rows.items, *end = row + sheet->rows.count;
    while (row < end && (filled_cells(row) < 2 || !is_data(row)))
        row++;
    if (row == end)
        return complain("%s has no row with a size and a time, such as 4096,0.25", path);
    *first = row;
    struct sheet_row *found = NULL;
    if (!choose_header(path, sheet, *first, timings->axes, &found))
        return false;
    *header = found;
    if (!found)
        return true;
    drop_hyperfine_prefix(found);
    const struct sheet_row *units = NULL, *subtitle = NULL;
    for (row = found + 1; row < *first; row++)
        *(is_units_row(row, timings->axes) ? &units : &subtitle) = row;
    if (units)
        add_units(found, units);
    if (subtitle)
        notes_add(&timings->notes, "Left out line %zu of %s, below the header on line %zu.",
                  subtitle->line, path, found->line);
    return true;
}
