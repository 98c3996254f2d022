#include "analyzer/output/export_formats.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/cursor.h"
#include "analyzer/run/names.h"

enum { NAME_WIDTH = 100 };

/* A spreadsheet runs a cell that begins with = + - or @, even in quotes, unless an apostrophe comes
 * first. It would also after a tab or a line break, which printable text does not have. */
static void put_text(FILE *stream, const char *text)
{
    if (text && *text) {
        char first = text[strspn(text, " ")];
        fputs_unlocked(first && strchr("=+-@", first) ? "\"'" : "\"", stream);
        for (; *text; text++) {
            if (*text == '"')
                putc_unlocked('"', stream);
            putc_unlocked(*text, stream);
            /* Where the locale's separator is a semicolon, a cell can begin after one. */
            if (*text == ';' && text[1] && strchr("=+-@", text[1]))
                putc_unlocked('\'', stream);
        }
        putc_unlocked('"', stream);
    }
    putc_unlocked(',', stream);
}

static void put_numbers(FILE *stream, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] != ABSENT)
            fprintf(stream, "%" PRId64, numbers[i]);
        putc_unlocked(',', stream);
    }
}

static int64_t unless_zero(int64_t value)
{
    return value ? value : ABSENT;
}

static int64_t unless_none(uint32_t index)
{
    return index == NONE ? ABSENT : (int64_t)index;
}

struct table {
    FILE *stream;
    const struct run *run;
    char *trace;
};

static void begin_row(const struct table *table, const char *kind, const char *name)
{
    put_text(table->stream, table->trace);
    put_numbers(table->stream, (int64_t[]){table->run->pid, table->run->rank}, 2);
    fprintf(table->stream, "%s,", kind);
    put_text(table->stream, name);
}

#define SITE_COLUMNS "direction,memory,where,file,line\r\n"

static void end_row(const struct table *table, const struct site *site)
{
    fprintf(table->stream, "%s,%s,",
            site->direction == ABSENT ? "" : direction_name(site->direction),
            site->memory == ABSENT ? "" : memory_name(site->memory));
    put_text(table->stream, site->where);
    put_text(table->stream, site->position.file);
    if (site->position.line)
        fprintf(table->stream, "%" PRId64, site->position.line);
    fputs("\r\n", table->stream);
}

/* The numbers of a row of operations, in the order of their columns. */
struct figures {
    int64_t start_ns, duration_ns, call, thread, device, stream, bytes, blocks, block_threads;
};

static void put_figures(const struct table *table, struct figures row)
{
    int64_t start_ns = row.start_ns == ABSENT ? ABSENT : export_time_ns(table->run, row.start_ns);
    int64_t numbers[] = {start_ns,
                         row.duration_ns,
                         row.call,
                         row.thread,
                         row.device,
                         row.stream,
                         unless_zero(row.bytes),
                         unless_zero(row.blocks),
                         unless_zero(row.block_threads)};
    put_numbers(table->stream, numbers, COUNT_OF(numbers));
}

static void write_call(const struct table *table, const struct call *call)
{
    const struct run *run = table->run;
    const struct origin *origin = &run->origins.items[call->origin];
    begin_row(table, "call", origin->api ? origin->api : operation_name(call->operation));
    put_figures(table, (struct figures){call->start_ns, call->duration_ns, call->number,
                                        call->thread, ABSENT, unless_none(call->detail->stream),
                                        run_call_bytes(run, call), 0, 0});
    end_row(table, &run->sites.items[origin->site]);
}

static void write_work(const struct table *table, const struct work *work)
{
    const struct run *run = table->run;
    const struct shape *shape = run_shape(run, work);
    const struct site *site = &run->sites.items[run_site_of(run, work->origin)];
    if (shape->kernel)
        begin_row(table, "kernel", shape->kernel);
    else
        begin_row(table, operation_name(shape->operation), site_action(site, NAME_WIDTH).text);
    put_figures(table, (struct figures){work->start_ns, work->duration_ns,
                                        work->call ? work->call->number : ABSENT, ABSENT,
                                        run->devices.items[shape->device].id, work->stream,
                                        shape->bytes, shape->blocks, shape->block_threads});
    end_row(table, site);
}

static void write_range(const struct table *table, const struct phase *range)
{
    begin_row(table, "range", range->name);
    put_figures(table, (struct figures){range->start_ns, range->duration_ns, ABSENT,
                                        unless_none(range->thread), ABSENT, ABSENT, 0, 0, 0});
    end_row(table, &(struct site){.direction = ABSENT, .memory = ABSENT});
}

void csv_write_operations(FILE *stream, const struct run *run, bool with_header)
{
    if (with_header)
        fputs("trace,pid,rank,kind,name,start_ns,duration_ns,call,thread,device,stream,bytes,"
              "blocks,block_threads," SITE_COLUMNS,
              stream);
    struct table table = {stream, run, printable(run->path, strlen(run->path))};
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (call, segment->calls)
            write_call(&table, call);
        FOR_EACH (work, segment->work)
            write_work(&table, work);
    }
    FOR_EACH (phase, run->phases) {
        if (phase->kind == PHASE_RANGE)
            write_range(&table, phase);
    }
    free(table.trace);
}

void csv_write_sites(FILE *stream, const struct report *report, bool with_header)
{
    if (with_header)
        fputs("trace,pid,rank,operation,name,calls,call_ns,operations,device_ns,exposed_ns,"
              "host_before_ns,bytes," SITE_COLUMNS,
              stream);
    const struct run *run = report->run;
    struct table table = {stream, run, printable(run->path, strlen(run->path))};
    FOR_EACH (index, report->sites) {
        const struct site *site = &run->sites.items[*index];
        const struct site_time *time = &report->accounting.sites[*index];
        begin_row(&table, operation_name(site->operation),
                  site->kernel ? site->kernel : site_action(site, NAME_WIDTH).text);
        int64_t numbers[] = {time->calls,
                             time->call_ns,
                             time->operations,
                             time->device_ns,
                             time->exposed_ns + time->call_exposed_ns,
                             time->host_before_ns,
                             time->bytes};
        put_numbers(stream, numbers, COUNT_OF(numbers));
        end_row(&table, site);
    }
    free(table.trace);
}
