/* The text back end. */
#include "analyzer/output/show.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "analyzer/run/kernel_kinds.h"

/* In columns. */
enum { INDENT = 2, BAR_LENGTH = 16, LEAST_LAST_WIDTH = 8 };
enum { WHY_START = 23, MOST_WHY_WIDTH = 56 };

static const char ellipsis[] = "...";

struct screen {
    int width, column;
    bool has_lines, wants_blank_line;
};

static bool is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

static bool has_colour(void)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refused && *refused) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

/* The bytes of `text` that fit in `*columns`, which becomes the columns that they take. */
static size_t fitting_bytes(const char *text, size_t size, int *columns)
{
    size_t at = 0;
    int used = 0;
    while (at < size) {
        size_t length = 1;
        while (at + length < size && (text[at + length] & 0xc0) == 0x80)
            length++;
        wchar_t character = L'?';
        mbrtowc(&character, text + at, length, &(mbstate_t){0});
        int width = wcwidth(character) < 0 ? 1 : wcwidth(character);
        if (used + width > *columns)
            break;
        used += width;
        at += length;
    }
    *columns = used;
    return at;
}

static int text_width(const char *text)
{
    int columns = INT32_MAX / 2;
    fitting_bytes(text, strlen(text), &columns);
    return columns;
}

/* Writes from `start` on, or from where the line has got to if that is further. Outside a UTF-8
 * locale, each character beyond ASCII shows as one question mark. */
static void put_bytes(struct screen *screen, int start, const char *text, size_t size)
{
    if (!size)
        return;
    if (screen->wants_blank_line && screen->has_lines)
        putchar('\n');
    screen->wants_blank_line = false;
    for (; screen->column < start; screen->column++)
        putchar(' ');
    bool is_whole = is_utf8();
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)text[at];
        if (is_whole || (byte & 0xc0) != 0x80)
            putchar(is_whole || byte < 0x80 ? byte : '?');
    }
    int columns = INT32_MAX / 2;
    fitting_bytes(text, size, &columns);
    screen->column += columns;
}

static void put(struct screen *screen, int start, const char *text)
{
    put_bytes(screen, start, text, strlen(text));
}

static void end_line(struct screen *screen)
{
    putchar('\n');
    screen->column = 0;
    screen->has_lines = true;
}

static void put_cut(struct screen *screen, int start, const char *text, int width)
{
    const char *tail = text_width(text) > width ? ellipsis : "";
    width -= (int)strlen(tail);
    put_bytes(screen, start, text, fitting_bytes(text, strlen(text), &width));
    put(screen, start, tail);
}

static void put_wrapped(struct screen *screen, int start, const char *text)
{
    while (*text) {
        int columns = (int)max_i64(screen->width - start, LEAST_LAST_WIDTH);
        size_t length = fitting_bytes(text, strlen(text), &columns);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        length = space && space > text ? (size_t)(space - text) : length;
        put_bytes(screen, start, text, length);
        text += length + strspn(text + length, " ");
        if (*text)
            end_line(screen);
    }
}

static void print_paragraph(struct screen *screen, const char *label, const char *text,
                            const char *ending)
{
    AUTO_FREE char *whole = format_string("%s%s", text, ending);
    put(screen, 0, label);
    put_wrapped(screen, screen->column, whole);
    end_line(screen);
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

/* Where a table's columns lie. One that is left out has no width. */
struct layout {
    int starts[MOST_COLUMNS], widths[MOST_COLUMNS];
    bool fits;
};

static struct layout lay_out(const struct table *table, unsigned left_out, int screen_width)
{
    struct layout layout = {0};
    size_t last = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        unsigned traits = table->columns[i].traits;
        if (traits & left_out)
            continue;
        bool ends_numbers = table->columns[last].traits & ~traits & COLUMN_NUMBER;
        layout.starts[i] =
            i ? layout.starts[last] + layout.widths[last] + 1 + ends_numbers : INDENT;
        layout.widths[i] = table->columns[i].width;
        last = i;
    }
    int room = screen_width - layout.starts[last];
    layout.fits = room >= max_i64(layout.widths[last], LEAST_LAST_WIDTH);
    if (!layout.widths[last])
        layout.widths[last] = (int)max_i64(room, LEAST_LAST_WIDTH);
    return layout;
}

static void put_cell(struct screen *screen, int start, int width, unsigned traits,
                     const struct cell *cell)
{
    int room = traits & COLUMN_WHOLE ? screen->width - start : width;
    struct short_name symbol = kernel_label(cell->is_symbol ? cell->text : "", (size_t)room);
    const char *text = cell->is_symbol                                ? symbol.text
                       : cell->brief && text_width(cell->text) > room ? cell->brief
                                                                      : cell->text;
    start += traits & COLUMN_NUMBER ? width - text_width(text) : 0;
    start = (int)max_i64(start, screen->column + 1);
    if (traits & COLUMN_BAR)
        put_bar(screen, start, cell);
    else if (traits & (COLUMN_NUMBER | COLUMN_WORD))
        put(screen, start, text);
    else if (traits & COLUMN_PROSE)
        put_wrapped(screen, start, text);
    else
        put_cut(screen, start, text, (int)min_i64(room, screen->width - start));
    if (traits & COLUMN_WHOLE && screen->column > start + width)
        end_line(screen);
}

/* Where the name parts from the likest of the others that would be cut to the same text; or 0. */
static size_t telling_offset(const struct table *table, size_t column, const char *name, int width)
{
    enum { MOST_COMPARED = 64 };
    struct short_name label = kernel_label(name, (size_t)width);
    size_t offset = 0, shown = (size_t)max_i64(width - (int)strlen(ellipsis), 0);
    for (size_t i = 0; i < table->rows.count && i < table->screen_rows && i < MOST_COMPARED; i++) {
        const struct cell *other = &table->rows.items[i].cells[column];
        size_t same = 0;
        while (other->is_symbol && name[same] && name[same] == other->text[same])
            same++;
        if (same <= offset || name[same] == other->text[same])
            continue;
        struct short_name others = kernel_label(other->text, (size_t)width);
        bool are_cut = strlen(label.text) > (size_t)width && strlen(others.text) > (size_t)width;
        offset = strncmp(label.text, others.text, are_cut ? shown : SIZE_MAX) == 0 ? same : offset;
    }
    return offset;
}

/* The start of a name, and the word from which it differs. The caller frees it. */
static char *telling_name(const char *name, size_t offset, int width)
{
    enum { LONGEST_LEAD = 8 };
    size_t start = offset;
    while (start && ((offset - start < LONGEST_LEAD && isalnum((unsigned char)name[start - 1])) ||
                     (name[start] & 0xc0) == 0x80))
        start--;
    struct short_name head = kernel_label(name, (size_t)width);
    int length = (int)min_i64((int64_t)strcspn(head.text, "<"), width * 2 / 5);
    while (length && (head.text[length] & 0xc0) == 0x80)
        length--;
    return format_string(
        "%.*s%s%.*s", length, head.text, ellipsis,
        (int)(offset - start + (name[offset] ? 1 + strcspn(name + offset + 1, "(>") : 0)),
        name + start);
}

static void put_table_cell(struct screen *screen, const struct table *table,
                           const struct layout *layout, size_t row, size_t column)
{
    const struct cell *cell = &table->rows.items[row].cells[column];
    unsigned traits = table->columns[column].traits;
    int width = layout->widths[column];
    size_t offset = cell->is_symbol && !(traits & COLUMN_WHOLE)
                        ? telling_offset(table, column, cell->text, width)
                        : 0;
    AUTO_FREE char *name = offset ? telling_name(cell->text, offset, width) : NULL;
    put_cell(screen, layout->starts[column], width, traits, name ? &CELL(name) : cell);
}

static void print_table(struct screen *screen, const struct table *table)
{
    struct layout layout = lay_out(table, COLUMN_ON_PAGE, screen->width);
    if (!layout.fits)
        layout = lay_out(table, COLUMN_ON_PAGE | COLUMN_IF_ROOM, screen->width);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (layout.widths[i] && column->heading)
            put_cell(screen, layout.starts[i], layout.widths[i],
                     COLUMN_WORD | (column->traits & COLUMN_NUMBER), &CELL(column->heading));
    }
    if (screen->column)
        end_line(screen);
    for (size_t row = 0; row < table->rows.count && row < table->screen_rows; row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            if (layout.widths[i])
                put_table_cell(screen, table, &layout, row, i);
        }
        end_line(screen);
    }
    AUTO_FREE char *left_out = left_out_text(table, table->screen_rows);
    if (left_out)
        print_paragraph(screen, "  ", left_out, "");
}

/* A place that would lose too much gets a line of its own. */
static void print_card(struct screen *screen, const struct view *view, int why_width)
{
    const struct card_text *card = &view->card;
    int where = WHY_START + why_width + 2, room = screen->width - where;
    bool fits =
        min_i64(text_width(card->place), (int64_t)(card->place_bytes + sizeof ellipsis)) <= room;
    put(screen, 0, count_text((double)card->number).text);
    put_cut(screen, INDENT, card->saving, WHY_START - INDENT - 1);
    put_cut(screen, WHY_START, card->why, fits ? why_width : screen->width - WHY_START);
    if (!fits) {
        end_line(screen);
        where = WHY_START;
    }
    put_cut(screen, where, card->place, screen->width - where);
    end_line(screen);
    put(screen, INDENT, card->id);
    put_wrapped(screen, (int)max_i64(WHY_START, screen->column + 1), view->text);
    end_line(screen);
}

static void print_cards(struct screen *screen, const struct view *cards)
{
    int why_width = 0;
    FOR_EACH (part, cards->parts) {
        if (view_shows(*part, ON_SCREEN))
            why_width = (int)clamp_i64(text_width((*part)->card.why), why_width, MOST_WHY_WIDTH);
    }
    put(screen, INDENT, "saves");
    put(screen, WHY_START, "why");
    put(screen, WHY_START + why_width + 2, "where");
    end_line(screen);
    FOR_EACH (part, cards->parts) {
        if (view_shows(*part, ON_SCREEN))
            print_card(screen, *part, why_width);
    }
}

static void print_listing(struct screen *screen, const char *heading, const char *code)
{
    put(screen, 0, heading);
    for (end_line(screen); *code; end_line(screen)) {
        size_t size = strcspn(code, "\n");
        put_bytes(screen, INDENT, code, size);
        code += size + (code[size] != '\0');
    }
}

static void print_code(struct screen *screen, const char *before, const char *after)
{
    print_listing(screen, "Before:", before);
    print_listing(screen, "After:", after);
}

/* The command gives way to the facts after it. */
static void print_title(struct screen *screen, const struct view *title)
{
    const char *separator = is_utf8() ? " · " : " | ";
    int room = screen->width;
    FOR_EACH (fact, title->parts) {
        if (view_shows(*fact, ON_SCREEN))
            room -= text_width(separator) + text_width((*fact)->text);
    }
    put_cut(screen, 0, title->text, (int)max_i64(room, LEAST_LAST_WIDTH));
    FOR_EACH (fact, title->parts) {
        if (view_shows(*fact, ON_SCREEN)) {
            put(screen, 0, separator);
            put(screen, 0, (*fact)->text);
        }
    }
    end_line(screen);
}

static void print_part(struct screen *screen, const struct view *view)
{
    if (!view_shows(view, ON_SCREEN))
        return;
    switch (view->kind) {
    case VIEW_SECTION:
        screen->wants_blank_line = true;
        FOR_EACH (part, view->parts)
            print_part(screen, *part);
        screen->wants_blank_line = true;
        break;
    case VIEW_LIST:
        FOR_EACH (item, view->parts)
            print_paragraph(screen, view->label, (*item)->text, "");
        break;
    case VIEW_CARDS:
        print_cards(screen, view);
        break;
    case VIEW_TITLE:
        print_title(screen, view);
        break;
    case VIEW_TABLE:
        print_table(screen, view->table);
        break;
    case VIEW_CODE:
        print_code(screen, view->text, view->after);
        break;
    default:
        print_paragraph(screen, view->kind == VIEW_REMARK ? "  " : view->label, view->text,
                        view->kind == VIEW_HEADING ? ":" : "");
    }
}

void print_view(const struct view *view, int columns)
{
    print_part(&(struct screen){.width = columns}, view);
}
