#include <string.h>
#include <unistd.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/output/export_file.h"
#include "analyzer/output/export_formats.h"
#include "analyzer/run/names.h"

enum format {
    FORMAT_PERFETTO,
    FORMAT_CSV,
    FORMAT_SITES,
    FORMAT_FOLDED,
    FORMAT_EXTRAP,
    FORMAT_COUNT
};

static const struct {
    const char *name, *suffixes[3];
} formats[FORMAT_COUNT] = {[FORMAT_PERFETTO] = {"perfetto", {"*.pftrace", "*.perfetto-trace"}},
                           [FORMAT_CSV] = {"csv", {"*.csv"}},
                           [FORMAT_SITES] = {"csv-sites", {NULL}},
                           [FORMAT_FOLDED] = {"folded", {"*.folded"}},
                           [FORMAT_EXTRAP] = {"extrap", {"*.jsonl"}}};

struct export
{
    enum format format;
    const char *path;
    const struct selection *selection;
    FILE *stream;
    struct perfetto *perfetto;
    size_t run_count;
};

static bool choose_format(const char *name, struct export *export)
{
    for (export->format = 0; export->format < FORMAT_COUNT; export->format++) {
        if (name ? strcmp(name, formats[export->format].name) == 0
                 : matches_any(export->path, formats[export->format].suffixes))
            return true;
    }
    if (name)
        return complain("--format takes perfetto, csv, csv-sites, folded or extrap, not '%s'",
                        name);
    return complain(
        "give --format perfetto, csv, csv-sites, folded or extrap, or -o with a name that ends "
        "in .pftrace, .csv, .folded or .jsonl");
}

static bool read_output(const struct arguments *arguments, struct export *export)
{
    export->path =
        arguments->output && strcmp(arguments->output, "-") != 0 ? arguments->output : NULL;
    if (!choose_format(arguments->format, export))
        return false;
    return export->path || export->format != FORMAT_PERFETTO || !isatty(STDOUT_FILENO) ||
           complain("a Perfetto trace is binary: name a file with -o");
}

static bool spares_inputs(const char *path, const trace_list *traces)
{
    FOR_EACH (trace, *traces) {
        if (export_file_is(path, trace->path))
            return complain("%s is an input, and would be overwritten; give -o another name",
                            trace->path);
    }
    return true;
}

/* These formats have no place for what a trace lacks. */
static void tell_of_gaps(const struct run *run)
{
    note_list notes = {0};
    run_describe_gaps(run, &notes);
    FOR_EACH (note, notes)
        complain("%s: %s", run->path, *note);
    notes_destroy(&notes);
}

static bool export_run(struct run *run, void *context)
{
    struct export *export = context;
    if (run->narrowing.problem) {
        complain("%s: %s", run->path, run->narrowing.problem);
        run_destroy(run);
        return true;
    }
    tell_of_gaps(run);
    bool is_first = export->run_count++ == 0;
    if (export->format == FORMAT_SITES || export->format == FORMAT_FOLDED) {
        struct report *report = report_create(run);
        if (export->format == FORMAT_FOLDED)
            folded_write(export->stream, report);
        else
            csv_write_sites(export->stream, report, is_first);
        report_destroy(report);
        return true;
    }
    if (export->format == FORMAT_CSV)
        csv_write_operations(export->stream, run, is_first);
    else
        perfetto_add(export->perfetto, run);
    run_destroy(run);
    return true;
}

static bool export_runs(const trace_list *traces, struct export *export)
{
    export->perfetto = perfetto_create(export->stream);
    bool ok = true;
    for (size_t i = 0; ok && i < traces->count; i++)
        ok = runs_load(traces->items[i].path, export->selection, export_run, export);
    perfetto_destroy(export->perfetto);
    return ok && export->run_count;
}

static bool export_study(const trace_list *traces, const struct selection *selection, FILE *stream)
{
    enum { SIZES_FOR_EXTRAP = 5 };
    struct study study = {0};
    bool ok = study_load(traces, selection, &study);
    char *problem = ok ? study_settle(&study, NONE) : NULL;
    FOR_EACH (note, study.notes)
        complain("%s", *note);
    ok = ok && (!problem || complain("%s", problem));
    if (ok) {
        if (study.source >= SIZE_FROM_COMMAND)
            complain("the size is %s", size_source_text(study.source));
        if (study.levels.count < SIZES_FOR_EXTRAP)
            complain("Extra-P wants %d sizes for a model, and these runs have %zu",
                     SIZES_FOR_EXTRAP, study.levels.count);
        extrap_write(stream, &study);
    }
    free(problem);
    study_destroy(&study);
    return ok;
}

int export_main(const struct arguments *arguments)
{
    struct export export = {.selection = &arguments->selection};
    trace_list traces = {0};
    struct export_file file;
    bool ok = read_output(arguments, &export) &&
              traces_find(arguments->operands.items, arguments->operands.count, &traces) &&
              spares_inputs(export.path, &traces) && export_file_open(&file, export.path);
    if (ok) {
        export.stream = file.stream;
        ok = export_file_close(&file, export.format == FORMAT_EXTRAP
                                          ? export_study(&traces, export.selection, file.stream)
                                          : export_runs(&traces, &export));
    }
    traces_destroy(&traces);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
