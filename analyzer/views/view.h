/* A result as the reader meets it: a tree of sections, paragraphs, tables and charts, which output/
 * draws on the screen or as a page. Whatever has nothing in it, such as a table without rows or a
 * section of such tables, is not drawn.
 *
 * A view owns its parts and its texts. Every text is made printable as it comes in. */
#ifndef GPUANALYZE_VIEW_H
#define GPUANALYZE_VIEW_H

#include "analyzer/base/numbers.h"
#include "analyzer/base/text.h"
#include "analyzer/base/units.h"

enum unit { UNIT_NONE, UNIT_NS, UNIT_CHANGE_NS, UNIT_BYTES, UNIT_RATE, UNIT_COUNT, UNIT_SHARE };

/* What a bar or a chart's series stands for, which gives its hue, dashes and filling. The first
 * four are in the order of enum cost_class. */
enum ink {
    INK_CONSTANT,
    INK_LINEAR,
    INK_COMPUTATION,
    INK_HOST,
    INK_WALL,
    INK_ASKED,
    INK_CALLS,
    INK_CPU,
    INK_PAGEABLE,
    INK_PINNED,
    INK_MAPPED,
    INK_RESIDENT,
    INK_OTHER,
    INK_COUNT
};

struct cell {
    const char *text;  /* written from the value, if there is a unit */
    bool is_symbol;    /* a kernel's name, which is shown by its label: output/kernel_labels.h */
    const char *after; /* or NULL: what follows that label */
    enum unit unit;
    double value, old_value; /* of a bar, they are shares of its full length */
    enum ink ink;
};

enum column_trait {
    COLUMN_TEXT = 0,
    COLUMN_PLACE = 1 << 0,  /* in the user's code. A terminal may cut the function's name */
    COLUMN_NUMBER = 1 << 1, /* aligned right */
    COLUMN_WORD = 1 << 2,   /* never wrapped */
    COLUMN_WHOLE = 1 << 3,  /* a cell beyond the column's width pushes its row to the next line */
    COLUMN_PROSE = 1 << 4,  /* wrapped, even in a pipe */
    COLUMN_BAR = 1 << 5,
    COLUMN_TWIN_BARS = 1 << 6, /* the old value above the new */
    COLUMN_SUMMED = 1 << 7,    /* over the rows that are left out */
    COLUMN_IF_ROOM = 1 << 8,   /* the screen drops it if the table is too wide with it */
    COLUMN_ON_PAGE = 1 << 9,
};

struct column {
    const char *heading; /* NULL for none */
    unsigned traits;
    int width; /* on a screen with room to spare. It grows to fit its cells */
};

enum { MOST_COLUMNS = 10, USUAL_PAGE_ROWS = 10, MOST_PAGE_ROWS = 50 };
#define ALL_ROWS SIZE_MAX

struct row {
    struct cell cells[MOST_COLUMNS];
};

/* Rows that neither medium has room for are only counted, and added up in `unkept`. */
struct table {
    struct column columns[MOST_COLUMNS];
    size_t column_count, row_count, screen_rows, page_rows;
    ARRAY(struct row) rows;
    double unkept;
};

/* A finding. */
struct card_text {
    size_t number;
    const char *id, *saving, *why, *place;
};

/* Their order counts: containers, then the title, then the kinds of paragraph. */
enum view_kind {
    /* These have parts. */
    VIEW_SECTION, /* set off by blank lines; its text, if any, is a heading on the page */
    VIEW_LIST,    /* of paragraphs, each of which the screen starts with the list's label */
    VIEW_CARDS,
    VIEW_PAIR, /* side by side; on the page only */
    VIEW_FOLD, /* shut until its text is clicked; on the page only */

    VIEW_TITLE, /* its parts are facts to follow it */
    VIEW_HEADING,
    VIEW_VERDICT,
    VIEW_PARAGRAPH,
    VIEW_WARNING,
    VIEW_REMARK,  /* on what stands above it */
    VIEW_CAPTION, /* a remark on the page only */
    VIEW_CODE,    /* `text` before a change, beside `after`; without that, under its label */
    VIEW_TABLE,
    VIEW_CARD,  /* its text is the fix, and its parts are for the page */
    VIEW_CHART, /* on the page only */
};

enum medium { ON_SCREEN = 1, ON_PAGE = 2 };

struct view_options {
    size_t top;            /* the most rows in a ranking; 0 leaves it to each */
    const char *page_path; /* NULL if no page is wanted, which spares the work for charts */
};

struct view {
    enum view_kind kind;
    unsigned media;
    struct view_options options;
    const char *text, *after;
    const char *label; /* borrowed; of the whole view, its name */
    struct table *table;
    struct card_text card;
    struct chart *chart; /* chart.h */
    void (*destroy_chart)(struct chart *chart);
    ARRAY(struct view *) parts;
    ARRAY(void *) owned;
};

/* `name` says what kind of result it is, for a page's title. */
struct view *view_create(const char *name, struct view_options options);
void view_destroy(struct view *view);

/* Whether it would put anything on that medium. */
bool view_shows(const struct view *view, enum medium medium);

/* Both give text that lasts as long as the view. `keep` takes what was allocated, or NULL. */
const char *keep(struct view *view, char *text);
#define say(view, ...) keep(view, format_string(__VA_ARGS__))

/* Each adds a part at the end of `view`, and returns it. A paragraph's further lines are indented
 * as far as its label reaches. add_taken frees `text`. */
struct view *add_part(struct view *view, enum view_kind kind, const char *text);
struct view *add_taken(struct view *view, enum view_kind kind, const char *label, char *text);
#define add_text(view, kind, ...) add_taken(view, kind, "", format_string(__VA_ARGS__))
#define add_labelled(view, label, ...)                                                             \
    add_taken(view, VIEW_PARAGRAPH, label, format_string(__VA_ARGS__))
struct view *add_section(struct view *view, const char *page_heading);
struct view *add_list(struct view *view, const char *label, const note_list *notes);

/* Returns `part`. */
struct view *only(enum medium medium, struct view *part);

/* `usual_rows` is what the screen shows without --top. ALL_ROWS is for what is no ranking. */
struct view *add_table(struct view *view, size_t usual_rows, const struct column *columns,
                       size_t count);
#define ADD_TABLE(view, usual_rows, ...)                                                           \
    add_table(view, usual_rows, (struct column[]){__VA_ARGS__},                                    \
              COUNT_OF(((struct column[]){__VA_ARGS__})))

/* It copies the cells' texts. */
void add_row(struct view *table, struct row row);
#define ADD_ROW(table, ...) add_row(table, (struct row){{__VA_ARGS__}})

/* Whether a further row would only be counted. */
bool table_is_full(const struct view *table);

/* "and 3 more, 1.20 ms in all" if a table shows only its first rows; otherwise NULL. The
 * caller frees it. */
char *left_out_text(const struct table *table, size_t shown);

/* "-" for NAN. */
struct label unit_text(enum unit unit, double value);

#define CELL(its_text) ((struct cell){.text = (its_text)})
#define CELL_OF(its_unit, number) ((struct cell){.unit = (its_unit), .value = (double)(number)})
#define CELL_NS(ns) CELL_OF(UNIT_NS, ns)
#define CELL_COUNT(count) CELL_OF(UNIT_COUNT, count)

#endif
