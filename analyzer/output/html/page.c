#include "analyzer/output/html/page.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/base/units.h"
#include "analyzer/run/narrow.h"
#include "proto/version.h"

/* Of one text once it is escaped. The longest sentences of our own take about half. */
enum { MOST_TEXT_BYTES = 800, MOST_COMMAND_BYTES = 200 };

static void write_text(FILE *stream, const char *raw)
{
    static const char special[] = "&<>\"'";
    char *text = printable(raw, strnlen(raw, 2 * MOST_TEXT_BYTES));
    const char *at = text;
    for (int written = 0; *at && (written < MOST_TEXT_BYTES || (*at & 0xc0) == 0x80); at++)
        written += fprintf(stream, strchr(special, *at) ? "&#%d;" : "%c", *at);
    fputs(*at ? "…" : "", stream);
    free(text);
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
    case 'z':
        fprintf(stream, "%zu", va_arg(*arguments, size_t));
        return at + strlen("zu");
    case '.':
        fprintf(stream, "%.*f", at[1] - '0', va_arg(*arguments, double));
        return at + strlen(".0f");
    default:
        assert(*at == '%');
        fputc('%', stream);
        return at + 1;
    }
}

void html(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    while (*format) {
        size_t length = strcspn(format, "%");
        fwrite(format, 1, length, page->file.stream);
        format += length;
        if (*format)
            format = write_argument(page->file.stream, format + 1, &arguments);
    }
    va_end(arguments);
}

bool page_path_is_free(const char *path)
{
    if (!*path || *path == '-')
        return complain("--html takes the name of a file to write, not '%s'", path);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    char first = 0;
    FILE *file = fopen(path, "re");
    bool is_page = file && fscanf(file, " %c", &first) == 1 && first == '<';
    if (file)
        fclose(file);
    return is_page || complain("%s exists and is not an HTML page, so --html does not replace it; "
                               "give --html another name",
                               path);
}

char *command_text(const struct run *run)
{
    if (!run->command.count)
        return format_string("%s", file_name_of(run->path));
    char *text = format_string("%s", file_name_of(run->command.items[0]));
    for (size_t i = 1; i < run->command.count; i++) {
        bool is_full = strlen(text) + strlen(run->command.items[i]) > MOST_COMMAND_BYTES;
        char *longer = format_string("%s %s", text, is_full ? "…" : run->command.items[i]);
        free(text);
        text = longer;
        if (is_full)
            break;
    }
    return text;
}

bool page_open(struct page *page, const char *path, const char *kind, const struct run *run)
{
    if (!page_path_is_free(path) || !export_file_open(&page->file, path))
        return false;
    char *command = command_text(run);
    html(page,
         "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
         "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
         /* Without an icon, browsers ask the server for one. */
         "<link rel=\"icon\" href=\"data:,\">\n<title>%s: %s</title>\n<style>\n",
         kind, command);
    fputs(page_style, page->file.stream);
    html(page, "</style>\n</head>\n<body>\n<h1>%s</h1>\n", command);
    free(command);
    return true;
}

bool page_close(struct page *page)
{
    html(page, "<footer>gpuanalyze " GPUPROF_VERSION "</footer>\n</body>\n</html>\n");
    return export_file_close(&page->file, true);
}

void table_begin(struct page *page, const char *columns)
{
    html(page, "<div class=\"scroll\"><table>\n<tr>");
    char *copy = format_string("%s", columns), *rest = copy;
    for (const char *heading; (heading = strsep(&rest, "|"));) {
        if (*heading == '>')
            html(page, "<th class=\"n\">%s</th>", heading + 1);
        else
            html(page, "<th>%s</th>", heading);
    }
    free(copy);
    html(page, "</tr>\n");
}

void page_left_out(struct page *page, size_t left_out)
{
    if (left_out)
        html(page, "<p class=\"faint\">and %s more; <code>--json</code> has them all</p>\n",
             count_text((double)left_out).text);
}

void table_end(struct page *page, size_t left_out)
{
    html(page, "</table></div>\n");
    page_left_out(page, left_out);
}

void cell_duration(struct page *page, double ns)
{
    html(page, "<td class=\"n\">%s</td>", duration_text(ns).text);
}

size_t page_rows(size_t count, size_t top)
{
    return (size_t)min_i64((int64_t)count, min_i64((int64_t)top, MOST_PAGE_ROWS));
}

void page_notes(struct page *page, const char *heading, const note_list *notes)
{
    size_t rows = page_rows(notes->count, MOST_PAGE_ROWS);
    if (!rows)
        return;
    if (heading)
        html(page, "<h2>%s</h2>\n", heading);
    html(page, "<ul>\n");
    for (size_t i = 0; i < rows; i++)
        html(page, "<li>%s</li>\n", notes->items[i]);
    html(page, "</ul>\n");
    page_left_out(page, notes->count - rows);
}

void page_run_status(struct page *page, const struct run *run)
{
    const struct device *device = run_main_device(run);
    html(page, "<p class=\"faint\">%s · %s%s", file_name_of(run->path),
         device->name ? device->name : "unknown device", device->is_cpu ? " (a CPU)" : "");
    if (device->link_generation_max && device->link_width_max)
        html(page, ", PCIe %d x%d", (int)device->link_generation_max, (int)device->link_width_max);
    html(page, " · %s</p>\n", run_status_text(run));
    if (!run_is_complete(run) && !run->lost_context)
        html(page, "<p class=\"warning\">The trace is INCOMPLETE: see the notes below.</p>\n");
    if (run->is_foreign)
        html(page, "<p class=\"faint\">This is another profiler's file, which tells less than a "
                   "recording.</p>\n");
    char *narrowed = narrowing_text(&run->narrowing);
    if (narrowed)
        html(page, "<p class=\"warning\">%s</p>\n", narrowed);
    free(narrowed);
}
