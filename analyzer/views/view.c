#include "analyzer/views/view.h"

#include <stdio.h>
#include <string.h>

struct view *view_create(const char *name, struct view_options options)
{
    return NEW(struct view, .media = ON_SCREEN | ON_PAGE, .options = options, .label = name);
}

void view_destroy(struct view *view)
{
    FOR_EACH (part, view->parts)
        view_destroy(*part);
    FOR_EACH (text, view->owned)
        free(*text);
    if (view->table)
        free(view->table->rows.items);
    if (view->chart)
        view->destroy_chart(view->chart);
    free(view->table);
    free(view->parts.items);
    free(view->owned.items);
    free(view);
}

bool view_shows(const struct view *view, enum medium medium)
{
    bool has_content = view->table ? view->table->row_count > 0 : view->kind >= VIEW_TITLE;
    FOR_EACH (part, view->parts)
        has_content = has_content || view_shows(*part, medium);
    return has_content && (view->media & medium);
}

static const char *copy_of(struct view *view, const char *text)
{
    return text ? APPEND(view->owned) = printable(text, strlen(text)) : NULL;
}

const char *keep(struct view *view, char *text)
{
    const char *copy = copy_of(view, text);
    free(text);
    return copy;
}

struct view *only(enum medium medium, struct view *part)
{
    part->media &= medium;
    return part;
}

struct view *add_part(struct view *view, enum view_kind kind, const char *text)
{
    struct view *part = view_create("", view->options);
    part->kind = kind;
    part->text = copy_of(part, text);
    APPEND(view->parts) = part;
    bool needs_page =
        kind == VIEW_PAIR || kind == VIEW_FOLD || kind == VIEW_CAPTION || kind == VIEW_CHART;
    return needs_page ? only(ON_PAGE, part) : part;
}

struct view *add_taken(struct view *view, enum view_kind kind, const char *label, char *text)
{
    struct view *part = add_part(view, kind, text);
    part->label = label;
    free(text);
    return part;
}

struct view *add_section(struct view *view, const char *page_heading)
{
    return add_part(view, VIEW_SECTION, page_heading);
}

struct view *add_list(struct view *view, const char *label, const note_list *notes)
{
    struct view *list = add_taken(view, VIEW_LIST, label, NULL);
    FOR_EACH (note, *notes)
        add_part(list, VIEW_PARAGRAPH, *note);
    return list;
}

struct view *add_table(struct view *view, size_t usual_rows, const struct column *columns,
                       size_t count)
{
    struct view *part = add_part(view, VIEW_TABLE, NULL);
    struct table *table = part->table = allocate(1, sizeof *table);
    memcpy(table->columns, columns, count * sizeof *columns);
    table->column_count = count;
    size_t top = usual_rows == ALL_ROWS ? ALL_ROWS : view->options.top;
    table->screen_rows = top ? top : usual_rows;
    table->page_rows = !top ? USUAL_PAGE_ROWS : top < MOST_PAGE_ROWS ? top : MOST_PAGE_ROWS;
    return part;
}

bool table_is_full(const struct view *view)
{
    const struct table *table = view->table;
    return table->row_count >= table->screen_rows && table->row_count >= table->page_rows;
}

void add_row(struct view *view, struct row row)
{
    struct table *table = view->table;
    bool is_kept = !table_is_full(view);
    table->row_count++;
    for (size_t i = 0; i < table->column_count; i++) {
        struct cell *cell = &row.cells[i];
        if (is_kept) {
            cell->text = cell->unit ? copy_of(view, unit_text(cell->unit, cell->value).text)
                                    : copy_of(view, cell->text ? cell->text : "");
            cell->after = copy_of(view, cell->after);
        } else if (table->columns[i].traits & COLUMN_SUMMED) {
            table->unkept += cell->value;
        }
    }
    if (is_kept)
        APPEND(table->rows) = row;
}

char *left_out_text(const struct table *table, size_t shown)
{
    if (shown >= table->row_count)
        return NULL;
    double count = (double)(table->row_count - shown), sum = table->unkept;
    char total[128] = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (!(table->columns[i].traits & COLUMN_SUMMED))
            continue;
        for (size_t row = shown; row < table->rows.count; row++)
            sum += table->rows.items[row].cells[i].value;
        enum unit unit = table->rows.items[0].cells[i].unit;
        snprintf(total, sizeof total, ", %s%s%s in all", unit_text(unit, sum).text,
                 unit == UNIT_COUNT ? " " : "",
                 unit == UNIT_COUNT ? table->columns[i].heading : "");
    }
    return format_string("and %s more%s", count_text(count).text, total);
}

static struct label change_text(double ns)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%.40s", ns > 0 ? "+" : "", duration_text(ns).text);
    return label;
}

struct label unit_text(enum unit unit, double value)
{
    static struct label (*const writers[])(double) = {
        [UNIT_NS] = duration_text, [UNIT_CHANGE_NS] = change_text, [UNIT_BYTES] = bytes_text,
        [UNIT_RATE] = rate_text,   [UNIT_COUNT] = count_text,      [UNIT_SHARE] = percent_text};
    return isnan(value) ? (struct label){"-"} : writers[unit](value);
}
