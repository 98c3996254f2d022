/* The HTML back end. */
#include "analyzer/output/show.h"

#include <assert.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/output/export_file.h"
#include "analyzer/output/html/markup.h"
#include "analyzer/output/kernel_labels.h"
#include "proto/version.h"

const char *const ink_classes[INK_COUNT] = {
    [INK_CONSTANT] = "constant", [INK_LINEAR] = "linear", [INK_COMPUTATION] = "computation",
    [INK_HOST] = "host",         [INK_WALL] = "wall",     [INK_ASKED] = "wall hollow",
    [INK_CALLS] = "calls",       [INK_CPU] = "cpu",       [INK_PAGEABLE] = "pageable",
    [INK_PINNED] = "pinned",     [INK_MAPPED] = "mapped", [INK_RESIDENT] = "resident",
    [INK_OTHER] = "other"};

static const char *const kind_classes[VIEW_CHART + 1] = {
    [VIEW_PAIR] = "pair",    [VIEW_CODE] = "code",       [VIEW_CARD] = "finding",
    [VIEW_TABLE] = "scroll", [VIEW_VERDICT] = "verdict", [VIEW_WARNING] = "warning",
    [VIEW_REMARK] = "faint", [VIEW_CAPTION] = "faint"};

/* Of one text once it is escaped. The longest sentences of our own take about half. */
enum { MOST_TEXT_BYTES = 800, NAME_WIDTH = 46 };

static void write_text(FILE *stream, const char *raw)
{
    static const char special[] = "&<>\"'";
    AUTO_FREE char *text = printable(raw, strnlen(raw, 2 * MOST_TEXT_BYTES));
    const char *at = text;
    for (int written = 0; *at && (written < MOST_TEXT_BYTES || (*at & 0xc0) == 0x80); at++)
        written += fprintf(stream, strchr(special, *at) ? "&#%d;" : "%c", *at);
    fputs(*at ? "…" : "", stream);
}

/* `at` follows a '%'. Returns what follows the conversion. */
static const char *write_argument(FILE *stream, const char *at, va_list *arguments)
{
    switch (*at) {
    case 's':
        write_text(stream, va_arg(*arguments, const char *));
        return at + 1;
    case 'd':
        fprintf(stream, "%d", va_arg(*arguments, int));
        return at + 1;
    case '.':
        fprintf(stream, "%.*f", at[1] - '0', va_arg(*arguments, double));
        return at + strlen(".0f");
    default:
        assert(*at == '%');
        fputc('%', stream);
        return at + 1;
    }
}

void html(FILE *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    while (*format) {
        size_t length = strcspn(format, "%");
        fwrite(format, 1, length, page);
        format += length;
        if (*format)
            format = write_argument(page, format + 1, &arguments);
    }
    va_end(arguments);
}

static void write_cell(FILE *page, const struct kernel_labels *labels, unsigned traits,
                       const struct cell *cell)
{
    if (traits & (COLUMN_BAR | COLUMN_TWIN_BARS)) {
        html(page, "<td class=\"bar %s\">", ink_classes[cell->ink]);
        if (traits & COLUMN_TWIN_BARS)
            html(page, "<div class=\"track old\"><i style=\"width:%.2f%%\"></i></div>",
                 100 * cell->old_value);
        html(page, "<div class=\"track\"><i style=\"width:%.2f%%\"></i></div></td>",
             100 * cell->value);
    } else if (cell->is_symbol) {
        AUTO_FREE char *label = labelled_text(labels, cell);
        html(page, "<td title=\"%s\">%s</td>", cell->text, label);
    } else if (traits & COLUMN_PLACE) {
        html(page, "<td><code>%s</code></td>", cell->text);
    } else {
        const char *style = traits & COLUMN_NUMBER ? "n" : traits & COLUMN_WORD ? "word" : "";
        html(page, "<td class=\"%s\">%s</td>", style, cell->text);
    }
}

/* Takes `text`, which may be NULL. */
static void write_left_out(FILE *page, char *text)
{
    if (text)
        html(page, "<p class=\"faint\">%s; <code>--json</code> has them all</p>\n", text);
    free(text);
}

static void write_table(FILE *page, const struct kernel_labels *labels, const struct table *table)
{
    bool has_headings = false;
    for (size_t i = 0; i < table->column_count; i++)
        has_headings |= table->columns[i].heading != NULL;
    html(page, "<table class=\"%s\">\n<tr>", has_headings ? "" : "plain");
    for (size_t i = 0; has_headings && i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        html(page, "<th class=\"%s\">%s</th>", column->traits & COLUMN_NUMBER ? "n" : "",
             column->heading ? column->heading : "");
    }
    for (size_t row = 0; row < table->rows.count && row < table->page_rows; row++) {
        if (row || has_headings)
            html(page, "</tr>\n<tr>");
        for (size_t i = 0; i < table->column_count; i++)
            write_cell(page, labels, table->columns[i].traits, &table->rows.items[row].cells[i]);
    }
    html(page, "</tr>\n</table>\n");
    write_left_out(page, left_out_text(table, table->page_rows));
}

static void write_list(FILE *page, const struct view *list)
{
    size_t count = list->parts.count;
    html(page, "<ul>\n");
    for (size_t i = 0; i < count && i < MOST_PAGE_ROWS; i++)
        html(page, "<li>%s</li>\n", list->parts.items[i]->text);
    html(page, "</ul>\n");
    if (count > MOST_PAGE_ROWS)
        write_left_out(page, format_string("and %zu more", count - MOST_PAGE_ROWS));
}

static void write_code(FILE *page, const char *heading, const char *code)
{
    html(page, "<div><p class=\"faint\">%s</p><pre>", heading);
    AUTO_FREE char *copy = format_string("%s", code);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        html(page, "%s\n", line);
    html(page, "</pre></div>\n");
}

static bool is_paragraph(const struct view *view)
{
    return view->kind >= VIEW_VERDICT && view->kind <= VIEW_CAPTION;
}

static void write_card(FILE *page, const struct card_text *card, const char *fix)
{
    html(page,
         "<div><p><b>%s</b></p><p class=\"faint\">fix %d: %s</p></div>\n"
         "<div><p><b>%s</b></p><p><code>%s</code></p>\n<p>%s</p></div>\n",
         card->saving, (int)card->number, card->id, card->why, card->place, fix);
}

/* `level` is that of its heading. */
static void write_part(FILE *page, const struct kernel_labels *labels, const struct view *view,
                       int level)
{
    enum view_kind kind = view->kind;
    if (!view_shows(view, ON_PAGE) || kind == VIEW_TITLE)
        return;
    const char *tag = kind == VIEW_FOLD ? "details" : is_paragraph(view) ? "p" : "div";
    html(page, "<%s class=\"%s\">", tag, kind_classes[kind] ? kind_classes[kind] : "");
    if (is_paragraph(view)) {
        html(page, *view->label ? "<b>%s</b>%s" : "%s%s", view->label, view->text);
    } else if (kind == VIEW_TABLE) {
        write_table(page, labels, view->table);
    } else if (kind == VIEW_LIST) {
        write_list(page, view);
    } else if (kind == VIEW_CODE) {
        write_code(page, view->after ? "before" : view->label, view->text);
        if (view->after)
            write_code(page, "after", view->after);
    } else if (kind == VIEW_CARD) {
        write_card(page, &view->card, view->text);
    } else if (kind == VIEW_FOLD) {
        html(page, "<summary>%s</summary>\n", view->text);
    } else if (view->text) {
        html(page, "<h%d>%s</h%d>\n", level, view->text, level);
    }
    if (view->chart)
        (view->chart->explorer ? write_explorer : write_chart)(page, view->chart);
    for (size_t i = 0; kind != VIEW_LIST && i < view->parts.count; i++)
        write_part(page, labels, view->parts.items[i], view->text || kind == VIEW_PAIR ? 3 : level);
    html(page, "</%s>\n", tag);
}

/* That of every release's pages, by which they are known. */
#define PAGE_START                                                                                 \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                      \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "                  \
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"

/* The title heads the page, wherever the screen has it. */
static void write_head(FILE *page, const struct view *view)
{
    const struct view *title = &(struct view){.text = view->label};
    FOR_EACH (part, view->parts)
        title = (*part)->kind == VIEW_TITLE ? *part : title;
    html(page, PAGE_START "; script-src 'sha256-");
    write_base64(page, page_script_hash, sizeof page_script_hash);
    html(page,
         "'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
         /* Without an icon, browsers ask the server for one. */
         "<link rel=\"icon\" href=\"data:,\">\n<title>%s: %s</title>\n<style>\n",
         view->label, title->text);
    fputs(page_style, page);
    fprintf(page, "</style>\n<script type=\"module\">%s</script>", page_script);
    html(page, "\n</head>\n<body>\n<h1>%s</h1>\n<p class=\"faint\">", title->text);
    FOR_EACH (fact, title->parts)
        html(page, "%s%s", fact == title->parts.items ? "" : " · ", (*fact)->text);
    html(page, "</p>\n");
}

bool page_path_is_free(const char *path)
{
    if (!*path || *path == '-')
        return complain("--html takes the name of a file to write, not '%s'", path);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    char start[sizeof PAGE_START] = "";
    FILE *file = fopen(path, "re");
    bool is_page =
        file && fread(start, sizeof start - 1, 1, file) && strcmp(start, PAGE_START) == 0;
    if (file)
        fclose(file);
    return is_page ||
           complain("%s exists and is not a page of gpuanalyze's, so --html does not replace it; "
                    "give --html another name",
                    path);
}

bool write_page(const struct view *view, const char *path)
{
    struct export_file file;
    if (!page_path_is_free(path) || !export_file_open(&file, path))
        return false;
    write_head(file.stream, view);
    AUTO(kernel_labels_destroy)
    struct kernel_labels labels = kernel_labels_of(view, ON_PAGE, NAME_WIDTH, true);
    write_part(file.stream, &labels, view, 2);
    html(file.stream, "<footer>gpuanalyze " GPUPROF_VERSION "</footer>\n</body>\n</html>\n");
    return export_file_close(&file, true);
}
