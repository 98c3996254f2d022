#include "analyzer/input/sheet.h"

#include <csv.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "analyzer/input/cell.h"

enum { MAX_SHEET_BYTES = 1 << 20 };

struct parsing {
    struct sheet sheet;
    struct sheet_row row; /* its line is 0 between rows */
    size_t score;         /* how much this separator makes the text look like sizes and times */
};

/* Between spaces, no cell is empty, and "time (ms)" is one cell. */
static void add_cell(void *text, size_t length, void *context)
{
    struct parsing *parsing = context;
    struct sheet_row *row = &parsing->row;
    const char *cell = length ? text : "";
    if (parsing->sheet.separator == ' ' && row->cells.count && (*cell == '(' || *cell == '[')) {
        AUTO_FREE char *last = row->cells.items[row->cells.count - 1];
        row->cells.items[row->cells.count - 1] = format_string("%.80s %s", last, cell);
    } else if (length || parsing->sheet.separator != ' ') {
        APPEND(row->cells) = format_string("%s", cell);
        row->filled_count += cell[strspn(cell, "-=+:|` ")] != '\0';
        row->number_count += !row->is_comment && is_number(cell);
    }
}

static void end_row(int ending, void *context)
{
    (void)ending;
    struct parsing *parsing = context;
    struct sheet_row *row = &parsing->row;
    parsing->score += row->cells.count < 2 ? 0 : row->number_count < 2 ? row->number_count : 2;
    if (row->filled_count)
        APPEND(parsing->sheet.rows) = *row;
    else
        strings_destroy(&row->cells);
    *row = (struct sheet_row){0};
}

/* libcsv gets a line at a time, so that rows know theirs and a comment's quotes end with it. */
static void parse(const char *text, struct parsing *parsing)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)parsing->sheet.separator);
    for (size_t line = 1; *text; line++) {
        if (!parsing->row.line) {
            text += starts_with(text, "\ufeff") ? strlen("\ufeff") : 0;
            size_t indent = strspn(text, " ");
            parsing->row = (struct sheet_row){.line = line, .is_comment = text[indent] == '#'};
            text += indent + strspn(text + indent, "#");
        }
        size_t length = strcspn(text, "\r\n");
        if (csv_parse(&parser, text, length, add_cell, end_row, parsing) != length)
            out_of_memory();
        if (parsing->row.is_comment)
            csv_fini(&parser, add_cell, NULL, parsing);
        csv_parse(&parser, "\n", 1, add_cell, end_row, parsing);
        text += length + (starts_with(text + length, "\r\n") ? 2 : text[length] != '\0');
    }
    csv_free(&parser);
    strings_destroy(&parsing->row.cells);
}

/* Returns why it failed, or NULL. Only digits and units are read, so a legacy encoding can stay. */
static const char *read_text(const char *path, char *bytes, char *text)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return strerror(errno);
    size_t size = fread(bytes, 1, MAX_SHEET_BYTES + 1, file), room = 2 * size;
    const char *problem = ferror(file) ? strerror(errno) : !size ? "it is empty" : NULL;
    fclose(file);
    if (problem || size > MAX_SHEET_BYTES)
        return problem ? problem : "it is over 1 MiB";
    char *end = text;
    if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff")) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        iconv(converter, &bytes, &size, &end, &room);
        iconv_close(converter);
    } else {
        end = mempcpy(text, bytes, size);
        size = 0;
    }
    return size || text + strlen(text) != end ? "it is not text; save it as CSV in UTF-8" : NULL;
}

bool sheet_read(struct sheet *sheet)
{
    AUTO_FREE char *bytes = allocate(MAX_SHEET_BYTES + 2, 1),
                   *text = allocate(MAX_SHEET_BYTES + 1, 2);
    const char *problem = read_text(sheet->path, bytes, text);
    struct parsing best = {.sheet = *sheet};
    /* The last wins a tie: commas may be decimal ones, and spaces part of a cell. */
    for (const char *separator = " ,|;\t"; !problem && *separator; separator++) {
        struct parsing trial = {.sheet = {.path = sheet->path, .separator = *separator}};
        parse(text, &trial);
        sheet_destroy(trial.score >= best.score ? &best.sheet : &trial.sheet);
        best = trial.score >= best.score ? trial : best;
    }
    *sheet = best.sheet;
    if (problem)
        return complain("%s is no table of timings: %s", sheet->path, problem);
    return !best.row.line ||
           complain("%s, line %zu: a quote is never closed", sheet->path, best.row.line);
}

void sheet_destroy(struct sheet *sheet)
{
    FOR_EACH (row, sheet->rows)
        strings_destroy(&row->cells);
    free(sheet->rows.items);
}
