/* Tables on the screen. Columns are as wide as what they hold. Where that is too much for a
 * terminal, a place loses the end of its function's name, and any other cell moves to a new line.
 */
#include "analyzer/output/screen.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* In columns. Wrapped text gets LEAST_PROSE, if it has that much. */
enum { GAP = 2, BAR_LENGTH = 10, LEAST_PROSE = 24, LEAST_FUNCTION = 8 };

static bool has_colour(void)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refused && *refused) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

static void put_bar(struct screen *screen, int start, const struct cell *cell)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const int colours[INK_COUNT] = {
        [INK_LINEAR] = 33, [INK_COMPUTATION] = 34, [INK_CONSTANT] = 35, [INK_HOST] = 36};
    int length = (int)round_i64(cell->value * BAR_LENGTH * 8);
    if (has_colour())
        printf("\033[%dm", colours[cell->ink]);
    for (int i = 0; i < (is_utf8() ? length : length + 4) / 8; i++)
        put(screen, start, is_utf8() ? "█" : "#");
    put(screen, start, eighths[is_utf8() ? length % 8 : 0]);
    if (has_colour())
        printf("\033[0m");
}

/* A place in `room` columns, as far as the function's name after "file:line " can give way. The
 * caller frees it. */
static char *place_within(const char *place, int room)
{
    const char *function = NULL;
    for (const char *colon = place; (colon = strchr(colon, ':')); colon++) {
        const char *end = colon + 1 + strspn(colon + 1, "0123456789");
        function = end > colon + 1 && *end == ' ' ? end + 1 : function;
    }
    if (!function || starts_with(function, "and ") || text_width(place) <= room)
        return format_string("%s", place);
    room -= text_width(place) - text_width(function);
    AUTO_FREE char *name = room < LEAST_FUNCTION ? NULL : cut_text(function, room);
    return format_string("%.*s%s", (int)(function - place) - !name, place, name ? name : "");
}

/* The fewest columns in which the last cell of a row can be shown. */
static int least_width(const char *text, unsigned traits)
{
    AUTO_FREE char *place = traits & COLUMN_PLACE ? place_within(text, 0) : NULL;
    if (place || traits & (COLUMN_NUMBER | COLUMN_WORD))
        return text_width(place ? place : text);
    return (int)min_i64(text_width(text), LEAST_PROSE);
}

/* Where a table's columns lie. One that is left out has no start. */
struct layout {
    int starts[MOST_COLUMNS], widths[MOST_COLUMNS];
    size_t last;
    int end, least_end; /* with the last column whole, and at its narrowest */
};

/* Cells that are wider do not widen their column: the rest of their row goes on the next line. */
static int most_width(const struct screen *screen, const struct column *column)
{
    if (column->traits & (COLUMN_NUMBER | COLUMN_WORD))
        return INT32_MAX;
    if (column->traits & COLUMN_WHOLE)
        return column->width;
    int numbered_width = screen->name_width + (int)strlen(" #10");
    return (int)max_i64(column->width, screen->has_edge ? numbered_width : screen->width);
}

static struct layout lay_out(const struct screen *screen, const struct table *table,
                             unsigned left_out, bool is_roomy)
{
    struct layout layout = {0};
    for (size_t i = 0; i < table->column_count; i++)
        layout.last = table->columns[i].traits & left_out ? layout.last : i;
    for (size_t i = 0, start = INDENT; i <= layout.last; i++) {
        const struct column *column = &table->columns[i];
        if (column->traits & left_out)
            continue;
        int64_t least = column->heading ? text_width(column->heading) : 0;
        int64_t width = column->traits & COLUMN_BAR ? BAR_LENGTH : least;
        for (size_t row = 0; row < table->rows.count && row < table->screen_rows; row++) {
            AUTO_FREE char *text = labelled_text(&screen->labels, &table->rows.items[row].cells[i]);
            if (i == layout.last || text_width(text) <= most_width(screen, column))
                width = max_i64(width, text_width(text));
            least = max_i64(least, least_width(text, column->traits));
        }
        /* A column's usual width counts one blank of the gap. */
        layout.widths[i] = (int)max_i64(width, is_roomy ? column->width - 1 : 0);
        layout.starts[i] = (int)start;
        layout.least_end = (int)((int64_t)start + least);
        layout.end =
            column->traits & COLUMN_PROSE ? layout.least_end : (int)start + layout.widths[i];
        start += (size_t)layout.widths[i] + GAP;
    }
    return layout;
}

static struct layout best_layout(const struct screen *screen, const struct table *table)
{
    struct layout layout = lay_out(screen, table, COLUMN_ON_PAGE, true);
    if (layout.end > screen->width)
        layout = lay_out(screen, table, COLUMN_ON_PAGE, false);
    if (layout.least_end > screen->width && screen->has_edge)
        layout = lay_out(screen, table, COLUMN_ON_PAGE | COLUMN_IF_ROOM, false);
    return layout;
}

static void put_cell(struct screen *screen, const struct layout *layout, size_t column,
                     unsigned traits, const char *text)
{
    bool is_last = column == layout->last;
    int start = layout->starts[column];
    start += traits & COLUMN_NUMBER ? layout->widths[column] - text_width(text) : 0;
    int needed = is_last || traits & COLUMN_PLACE ? least_width(text, traits) : text_width(text);
    needed = traits & COLUMN_PLACE ? needed : (int)max_i64(needed, widest_word(text));
    bool passes_edge = screen->has_edge && start > INDENT && start + needed > screen->width;
    if (!*text)
        return;
    if (screen->column && screen->column >= start)
        end_line(screen);
    if (passes_edge) {
        if (screen->column)
            end_line(screen);
        start = 2 * INDENT;
    }
    int room = screen->has_edge ? screen->width - start : INT32_MAX / 2;
    AUTO_FREE char *place = traits & COLUMN_PLACE ? place_within(text, room) : NULL;
    if (!place && (screen->has_edge || traits & COLUMN_PROSE))
        put_wrapped(screen, start, text);
    else
        put(screen, start, place ? place : text);
}

void print_table(struct screen *screen, const struct table *table)
{
    struct layout layout = best_layout(screen, table);
    for (size_t i = 0; i <= layout.last; i++) {
        const struct column *column = &table->columns[i];
        if (layout.starts[i] && column->heading)
            put_cell(screen, &layout, i, COLUMN_WORD | (column->traits & COLUMN_NUMBER),
                     column->heading);
    }
    if (screen->column)
        end_line(screen);
    for (size_t row = 0; row < table->rows.count && row < table->screen_rows; row++) {
        for (size_t i = 0; i <= layout.last; i++) {
            const struct cell *cell = &table->rows.items[row].cells[i];
            AUTO_FREE char *text = labelled_text(&screen->labels, cell);
            if (layout.starts[i] && table->columns[i].traits & COLUMN_BAR)
                put_bar(screen, layout.starts[i], cell);
            else if (layout.starts[i])
                put_cell(screen, &layout, i, table->columns[i].traits, text);
        }
        end_line(screen);
    }
    AUTO_FREE char *left_out = left_out_text(table, table->screen_rows);
    if (left_out) {
        put_wrapped(screen, INDENT, left_out);
        end_line(screen);
    }
}
