#include "analyzer/input/cpu_timings.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/folder.h"
#include "analyzer/base/numbers.h"
#include "analyzer/input/timing_columns.h"

/* A year. */
#define LONGEST_NS 3.2e16

/* Its words are looked up for each row, so this bounds the time that a file can take. */
enum { LONGEST_HEADING = 40 };

struct reading {
    struct timing_table table;
    struct cpu_timings *timings;
    const struct sheet_row *row;
    char decimals[MAX_PARAMS + 1]; /* the mark that each column is known to use, or 0 */
};

static bool refuse(const struct reading *reading, const char *cell, const char *problem)
{
    return complain("%s, line %zu: '%.40s' %s", reading->table.sheet.path, reading->row->line, cell,
                    problem);
}

static bool may_have_thousands(const char *cell)
{
    static const char form[] = "[1-9]?([0-9])?([0-9])[.,][0-9][0-9][0-9]?([!0-9eE]*)";
    return is_number(cell) && fnmatch(form, cell, FNM_EXTMATCH) == 0;
}

/* A number such as 2,5 or 0.125 proves it. Between commas or spaces, a time's point is decimal. */
static char decimal_mark(const struct timing_table *table, const struct timing_column *column)
{
    FOR_EACH (row, table->sheet.rows) {
        const char *cell = sheet_cell(row, column->index), *mark = strpbrk(cell, ".,");
        if (row >= table->first && !row->is_comment && mark && is_number(cell) &&
            !may_have_thousands(cell))
            return *mark;
    }
    return column->quantity == QUANTITY_TIME && strchr(", ", table->sheet.separator) ? '.' : '\0';
}

static bool read_number(const struct reading *reading, size_t which, double *value)
{
    const struct timing_table *table = &reading->table;
    const struct timing_column *column = &table->columns[which];
    const char *cell = sheet_cell(reading->row, column->index), *unit = NULL;
    bool is_time = column->quantity == QUANTITY_TIME;
    *value = cell_number(cell, &unit);
    *value *= *unit ? unit_named(column->quantity, unit) : column->unit ? column->unit : SECOND_NS;
    if (is_time && !(*value >= 1 && *value <= LONGEST_NS))
        return refuse(reading, cell,
                      "is not a time from 1 ns to a year, such as 0.25 or 250 ms" NO_THOUSANDS);
    if (!is_time && !(*value >= 1 / MAX_SIZE && *value <= MAX_SIZE))
        return refuse(reading, cell,
                      "is not a size above 0 and up to 9e15, such as 4096 or 64K" NO_THOUSANDS);
    if (may_have_thousands(cell) && *strpbrk(cell, ".,") != reading->decimals[which])
        return refuse(reading, cell,
                      "may have decimals or a separator of thousands; save the "
                      "numbers without such separators, or with four decimals");
    if (*unit)
        return true;
    if (column->doubt)
        return complain("%s: '%.60s' leaves the unit of the %s open; give it, as in --columns %s",
                        table->sheet.path, column->doubt, is_time ? "times" : "sizes",
                        is_time ? "SIZE,TIME:ms" : "SIZE:ones,TIME or SIZE:MiB,TIME");
    if (column->unit == 0 && table->header)
        notes_add(&reading->timings->notes, "Plain numbers under '%.40s' are read as seconds.",
                  sheet_cell(table->header, column->index));
    return is_time || table->header || reading->timings->columns || fmod(*value, 1) == 0 ||
           refuse(reading, cell, "looks like a time; give --columns 2,1 if it is, or else 1,2");
}

/* A column may tell runs of one size apart, as "threads" does, unless its heading shows otherwise.
 */
static bool is_setting(const char *heading)
{
    if (strnlen(heading, LONGEST_HEADING) == LONGEST_HEADING)
        return true;
    unsigned says = meaning_of(heading).says;
    return *heading && strcasecmp(heading, "run") != 0 &&
           (says & SAYS_UNKNOWN || !(says & ~SAYS_SIZE));
}

/* A comma in a number that is not quoted moves every later cell along. */
static bool read_other_cell(const struct reading *reading, size_t index, FILE *settings)
{
    const struct timing_table *table = &reading->table;
    const struct sheet_row *model = table->header ? table->header : table->first;
    const char *cell = sheet_cell(reading->row, index), *heading = sheet_cell(table->header, index);
    const struct params *fixed = reading->timings->fixed;
    if (index >= model->cells.count || (index && !*sheet_cell(model, index) && is_number(cell)))
        return refuse(reading, cell,
                      "is in no column; a cell that holds the separator needs quotes");
    if (fnmatch("@(total|totals|sum|average)", cell, FNM_EXTMATCH | FNM_CASEFOLD) == 0 && !index &&
        strcmp(cell, sheet_cell(table->first, 0)) != 0)
        return refuse(reading, cell, "is not a run; remove that row");
    for (const struct param *param = fixed->items; param < fixed->items + fixed->count; param++) {
        const char *rest = after_name(heading, param->name);
        double value = 0;
        if (rest && !*rest && size_parse(cell, &value) && value != param->value)
            return complain("%s, line %zu: %s is %.16g, but it is %.16g in every GPU run",
                            table->sheet.path, reading->row->line, param->name, value,
                            param->value);
    }
    if (is_setting(heading))
        fprintf(settings, " %.40s=%s", heading, cell);
    return true;
}

static bool read_row(const struct reading *reading)
{
    const struct timing_table *table = &reading->table;
    const struct sheet_row *row = reading->row;
    bool repeats_header = table->header;
    for (size_t i = 0; repeats_header && i < row->cells.count; i++)
        repeats_header = strcasecmp(row->cells.items[i], sheet_cell(table->header, i)) == 0;
    bool is_title = table->header ? row < table->header : row < table->first && !row->number_count;
    if (is_title || row->is_comment || repeats_header)
        return true;
    if (!row->number_count)
        return refuse(
            reading, sheet_cell(row, !*row->cells.items[0]),
            "is not a run; keep one table, with units in its header and # before comments");
    if (table->sheet.separator == ' ' && table->header && row->cells.count > 1 &&
        row->cells.count < table->header->cells.count)
        return refuse(reading, row->cells.items[0],
                      "starts a row with fewer words than the header");
    if (!*sheet_cell(row, table->columns[table->count - 1].index)) {
        notes_add(&reading->timings->notes, "Left out the rows of %s that have no time.",
                  table->sheet.path);
        return true;
    }
    struct cpu_timing *run = &APPEND(reading->timings->runs);
    size_t size = 0;
    *run = (struct cpu_timing){0};
    FILE *settings = open_memstream(&run->settings, &size);
    if (!settings)
        out_of_memory();
    bool ok = true;
    for (size_t i = 0; ok && i < row->cells.count; i++)
        ok = !*row->cells.items[i] || timing_column_is_read(table, i) ||
             read_other_cell(reading, i, settings);
    for (size_t i = 0; ok && i < table->count; i++)
        ok = read_number(reading, i, i + 1 < table->count ? &run->sizes[i] : &run->ns);
    fclose(settings);
    return ok;
}

static bool read_table(const char *path, struct cpu_timings *timings)
{
    struct reading reading = {.table.sheet.path = path, .timings = timings};
    struct timing_table *table = &reading.table;
    size_t before = timings->runs.count;
    bool ok = sheet_read(&table->sheet) &&
              timing_columns_choose(table, timings->axes, timings->fixed, timings->columns);
    for (size_t i = 0; ok && i < table->count; i++)
        reading.decimals[i] = decimal_mark(table, &table->columns[i]);
    FOR_EACH (row, table->sheet.rows) {
        reading.row = row;
        ok = ok && read_row(&reading);
    }
    sheet_destroy(&table->sheet);
    return ok && (timings->runs.count > before || complain("%s has no row with a time", path));
}

bool cpu_timings_read(const char *path, struct cpu_timings *timings)
{
    AUTO(strings_destroy) string_list names = {0};
    if (!folder_list(path, "*.csv", &names))
        return read_table(path, timings);
    bool ok =
        names.count || complain("%s: this folder has no timings (*.csv). To make them: gpuanalyze "
                                "sweep --cpu n=A,B,C -- COMMAND {n}",
                                path);
    FOR_EACH (name, names) {
        AUTO_FREE char *file = format_string("%s/%s", path, *name);
        ok = ok && read_table(file, timings);
    }
    return ok;
}

static int compare_sizes(const struct cpu_timing *a, const struct cpu_timing *b)
{
    int order = COMPARE(a->sizes[0], b->sizes[0]);
    return order ? order : COMPARE(a->sizes[1], b->sizes[1]);
}

static int compare_runs(const void *left, const void *right)
{
    const struct cpu_timing *a = left, *b = right;
    int order = compare_sizes(a, b);
    return order ? order : strcmp(a->settings, b->settings);
}

bool cpu_timings_check(struct cpu_timings *timings)
{
    SORT(timings->runs, compare_runs);
    for (size_t i = 1; i < timings->runs.count; i++) {
        const struct cpu_timing *run = &timings->runs.items[i - 1];
        const char *one = run[0].settings, *other = run[1].settings;
        if (compare_sizes(run, run + 1) || !*one || strcmp(one, other) == 0)
            continue;
        if (!timings->columns)
            return complain("CPU runs of one size have%.60s and%.60s. Keep those of one kind; or "
                            "if they are repeats, give --columns SIZE,TIME",
                            one, other);
        notes_add(&timings->notes, "CPU runs with%.60s and%.60s are taken as repeats.", one, other);
        break;
    }
    return true;
}

void cpu_timings_destroy(struct cpu_timings *timings)
{
    FOR_EACH (run, timings->runs)
        free(run->settings);
    free(timings->runs.items);
    notes_destroy(&timings->notes);
}

bool is_cpu_timings(const char *path)
{
    return fnmatch("*.@(csv|tsv|txt)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
           (folder_has(path, "*.csv") && !folder_has(path, "*.pb"));
}

bool cpu_timing_write(const char *path, const struct params *params, double ns)
{
    AUTO_FREE char *unproven = format_string("%s.unfinished", path), *names = NULL, *sizes = NULL;
    for (const struct param *param = params->items; param < params->items + params->count;
         param++) {
        append_text(&names, "%s,", param->name);
        append_text(&sizes, "%.*f,", param->value == round(param->value) ? 0 : 9, param->value);
    }
    FILE *file = fopen(unproven, "we");
    bool written = file && fprintf(file, "%sseconds\n%s%.9f\n", names, sizes, ns / 1e9) > 0;
    return file && fclose(file) == 0 && written && rename(unproven, path) == 0;
}
