#include "analyzer/input/cpu_timings.h"

#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/input/timing_checks.h"
#include "analyzer/input/timing_columns.h"
#include "analyzer/input/timing_header.h"

/* A year. */
#define LONGEST_NS 3.2e16

struct table {
    const char *path;
    struct sheet sheet;
    const struct sheet_row *header, *first, *end;
    struct timing_columns columns;
    ARRAY(size_t) label_columns;
};

/* The decimal mark that some cell of the column proves, or 0. */
static char decimal_in(const struct table *table, const struct timing_column *column)
{
    struct spelling spelling;
    for (const struct sheet_row *row = table->first; row < table->end; row++) {
        if (spelling_of(sheet_cell(row, column->index), &spelling) && spelling.decimal)
            return spelling.decimal;
    }
    return 0;
}

/* For cells like 1,234 and 1.234: the decimal mark, or 0 if the table does not settle it. */
static char decimal_for(const struct table *table, const struct timing_column *column, char mark,
                        char own, char other)
{
    if (own)
        return own;
    bool is_count = column->measure == MEASURE_SIZE && column->unit == 1;
    char usual = other ? other : table->sheet.delimiter == ',' ? '.' : 0;
    if (is_count)
        return usual == mark ? 0 : mark == '.' ? ',' : '.';
    return other || usual == mark ? usual : 0;
}

struct column_reader {
    const struct table *table;
    const struct timing_column *column;
    char own, other; /* the decimal marks that this column and the other one prove */
};

static struct column_reader reader_of(const struct table *table, const struct timing_column *column)
{
    const struct timing_columns *all = &table->columns;
    return (struct column_reader){
        table, column, decimal_in(table, column),
        decimal_in(table, column == &all->time ? all->sizes : &all->time)};
}

static bool read_number(const struct column_reader *reader, const struct sheet_row *row,
                        double *value)
{
    const struct timing_column *column = reader->column;
    const char *path = reader->table->path, *cell = sheet_cell(row, column->index);
    bool is_time = column->measure == MEASURE_TIME;
    struct spelling spelling;
    *value = NAN;
    if (spelling_of(cell, &spelling)) {
        struct timing_column own = *column;
        const struct timing_column *units = &reader->table->columns.unit;
        own.unit = *spelling.unit ? unit_named(column->measure, spelling.unit)
                   : is_time && units->is_named
                       ? unit_named(MEASURE_TIME, sheet_cell(row, units->index))
                       : column->unit;
        if (own.unit == 0 && !*spelling.unit)
            return complain("%s, line %zu: '%.40s' is no unit of time", path, row->line,
                            sheet_cell(row, units->index));
        char decimal = !spelling.doubtful ? spelling.decimal
                                          : decimal_for(reader->table, &own, spelling.doubtful,
                                                        reader->own, reader->other);
        if (spelling.doubtful && !decimal)
            return complain("%s, line %zu: is the '%c' of %.40s a decimal mark or does it separate "
                            "thousands? Save the numbers without separators, or with four decimals",
                            path, row->line, spelling.doubtful, cell);
        *value = own.unit * spelling_value(&spelling, decimal);
    }
    return (*value >= (is_time ? 1 : 1 / MAX_SIZE) &&
            *value <= (is_time ? LONGEST_NS : MAX_SIZE)) ||
           complain("%s, line %zu: '%.40s' is not %s", path, row->line, cell,
                    is_time ? "a time from 1 ns to a year, such as 0.25 or 250 ms"
                            : "a size above 0 and up to 9e15, such as 4096 or 64K");
}

/* A comma in a number that is not quoted moves every later cell along. */
static bool check_width(const struct table *table, const struct sheet_row *row)
{
    const struct sheet_row *model = table->header ? table->header : table->first;
    for (size_t i = model->cells.count; i < row->cells.count; i++) {
        if (*row->cells.items[i])
            return complain("%s, line %zu has more cells than line %zu; a number that holds a "
                            "'%c' needs quotes",
                            table->path, row->line, model->line, table->sheet.delimiter);
    }
    return true;
}

static bool check_fixed(const struct table *table, const struct sheet_row *row,
                        const struct params *fixed)
{
    for (size_t i = 0; table->header && i < table->header->cells.count; i++) {
        const struct param *param = params_find(fixed, table->header->cells.items[i]);
        double value = 0;
        if (param && size_parse(sheet_cell(row, i), &value) && value != param->value)
            return complain("%s, line %zu: %s is %.16g, but it is %.16g in every GPU run",
                            table->path, row->line, param->name, value, param->value);
    }
    return true;
}

/* Where a column of text comes first, a spreadsheet's total would pass for the largest run. */
static bool check_not_total(const struct table *table, const struct sheet_row *row)
{
    static const char words[] = "total totals sum average";
    const char *label = sheet_cell(row, 0);
    return strchr(label, ' ') || !shares_word(label, words) ||
           shares_word(sheet_cell(table->first, 0), words) ||
           complain("%s, line %zu: '%.40s' is not a run; remove that row", table->path, row->line,
                    label);
}

static bool repeats_header(const struct table *table, const struct sheet_row *row)
{
    size_t index = table->columns.time.index;
    return table->header && strcmp(sheet_cell(row, index), sheet_cell(table->header, index)) == 0;
}

/* Keeps the cells that may show the last run to be no repeat of another. */
static void add_labels(const struct table *table, const struct sheet_row *row,
                       struct cpu_timings *timings)
{
    FOR_EACH (index, table->label_columns) {
        if (*index >= row->cells.count)
            break;
        if (*row->cells.items[*index])
            APPEND(timings->labels) = (struct run_label){
                timings->runs.count - 1, format_string("%.40s", sheet_cell(table->header, *index)),
                format_string("%s", row->cells.items[*index]), 0};
    }
}

/* The rows of text above a block of runs, joined. */
struct title {
    char text[160];
    size_t line;
    bool has_runs;
};

static void extend_title(const struct table *table, const struct sheet_row *row,
                         struct title *title)
{
    if (*sheet_cell(row, table->columns.time.index) || *row->cells.items[0] == '#' ||
        is_number(sheet_cell(row, table->columns.sizes[0].index)))
        return;
    if (title->has_runs || !title->line)
        *title = (struct title){.line = row->line};
    FOR_EACH (cell, row->cells) {
        size_t used = strlen(title->text);
        snprintf(title->text + used, sizeof title->text - used, "%s%s", used && **cell ? " " : "",
                 *cell);
    }
}

static bool choose_columns(struct table *table, struct cpu_timings *timings)
{
    struct timing_columns *columns = &table->columns;
    table->end = table->sheet.rows.items + table->sheet.rows.count;
    bool ok =
        timing_header_find(table->path, &table->sheet, timings, &table->header, &table->first) &&
        check_width(table, table->first) &&
        timing_columns_choose(table->path, table->header, table->first, timings->axes,
                              timings->fixed, columns);
    for (size_t i = 0; ok && table->header && i < columns->other_count; i++) {
        if (!differs_between_repeats(sheet_cell(table->header, columns->others[i])))
            APPEND(table->label_columns) = columns->others[i];
    }
    return ok;
}

static bool read_rows(const struct table *table, struct cpu_timings *timings)
{
    struct column_reader time = reader_of(table, &table->columns.time), sizes[MAX_PARAMS];
    size_t axis_count = timings->axes->count;
    for (size_t i = 0; i < axis_count; i++)
        sizes[i] = reader_of(table, &table->columns.sizes[i]);
    struct title title = {0};
    for (const struct sheet_row *row = table->sheet.rows.items; row < table->end; row++) {
        extend_title(table, row, &title);
        if (row < table->first)
            continue;
        if (!*sheet_cell(row, time.column->index)) {
            notes_add(&timings->notes, "Left out line %zu of %s, which has no time.", row->line,
                      table->path);
            continue;
        }
        if (repeats_header(table, row))
            continue;
        struct cpu_timing run = {0};
        bool ok = check_width(table, row) && check_fixed(table, row, timings->fixed);
        for (size_t i = 0; ok && i < axis_count; i++)
            ok = read_number(&sizes[i], row, &run.sizes[i]);
        if (!ok || !read_number(&time, row, &run.ns) || !check_not_total(table, row))
            return false;
        APPEND(timings->runs) = run;
        add_labels(table, row, timings);
        title.has_runs = true;
        APPEND(timings->labels) =
            (struct run_label){timings->runs.count - 1, format_string("%s", table->path),
                               format_string("%s", title.text), title.line};
    }
    return true;
}

/* With nothing but their order to go by, whole times beside sizes with fractions are suspect. */
static bool check_order(const struct table *table, const struct cpu_timings *timings, size_t from)
{
    if (table->columns.time.is_named || table->columns.sizes[0].is_named)
        return true;
    bool whole_sizes = true, whole_times = true;
    for (size_t i = from; i < timings->runs.count; i++) {
        whole_sizes &= fmod(timings->runs.items[i].sizes[0], 1) == 0;
        whole_times &= fmod(timings->runs.items[i].ns, 1e9) == 0;
    }
    return whole_sizes || !whole_times ||
           complain("%s: the first column looks like the time and the second like the size; add "
                    "the header seconds,size or size,seconds",
                    table->path);
}

static bool read_table(const char *path, struct cpu_timings *timings)
{
    struct table table = {.path = path};
    size_t before = timings->runs.count;
    bool ok = sheet_read(path, &table.sheet) && choose_columns(&table, timings) &&
              check_title_unit(path, &table.sheet, table.header, table.first, &table.columns) &&
              read_rows(&table, timings) && check_order(&table, timings, before) &&
              (timings->runs.count > before || complain("%s has no row with a time", path));
    if (ok && table.columns.assumes_seconds)
        notes_add(&timings->notes, "Plain numbers under '%.40s' are read as seconds.",
                  sheet_cell(table.header, table.columns.time.index));
    if (ok && table.header)
        note_total_of_repeats(table.header, &table.columns, timings);
    free(table.columns.others);
    free(table.label_columns.items);
    sheet_destroy(&table.sheet);
    return ok;
}

static int is_table_name(const struct dirent *entry)
{
    return fnmatch("*.csv", entry->d_name, FNM_PERIOD) == 0;
}

static bool read_tables(const char *path, struct cpu_timings *timings)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_table_name, versionsort);
    if (count < 0)
        return read_table(path, timings);
    bool ok = count || complain("%s: this folder has no timings (*.csv). To make them: gpuanalyze "
                                "sweep --cpu n=A,B,C -- COMMAND {n}",
                                path);
    for (int i = 0; i < count; i++) {
        char *file = format_string("%s/%s", path, entries[i]->d_name);
        ok = ok && read_table(file, timings);
        free(file);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool cpu_timings_read(const char *path, struct cpu_timings *timings)
{
    if (!read_tables(path, timings) || !check_repeats(path, timings))
        return false;
    note_falling_times(timings);
    return true;
}

void cpu_timings_destroy(struct cpu_timings *timings)
{
    FOR_EACH (label, timings->labels) {
        free(label->heading);
        free(label->value);
    }
    free(timings->labels.items);
    free(timings->runs.items);
    notes_destroy(&timings->notes);
}

bool folder_has(const char *folder, const char *pattern)
{
    DIR *listing = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0;
    if (listing)
        closedir(listing);
    return found;
}

bool is_cpu_timings(const char *path)
{
    return fnmatch("*.@(csv|tsv|txt)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
           (folder_has(path, "*.csv") && !folder_has(path, "*.pb"));
}

bool cpu_timing_write(const char *path, const struct params *params, double ns)
{
    char *unproven = format_string("%s.unfinished", path);
    FILE *file = fopen(unproven, "we");
    for (size_t i = 0; file && i < params->count; i++)
        fprintf(file, "%s,", params->items[i].name);
    if (file)
        fputs("seconds\n", file);
    for (size_t i = 0; file && i < params->count; i++) {
        double value = params->items[i].value;
        fprintf(file, "%.*f,", value == round(value) ? 0 : 9, value);
    }
    bool written = file && fprintf(file, "%.9f\n", ns / 1e9) > 0;
    bool ok = file && fclose(file) == 0 && written && rename(unproven, path) == 0;
    free(unproven);
    return ok;
}
