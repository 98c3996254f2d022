#include "analyzer/commands/option_table.h"

#include <string.h>

#include "analyzer/base/params.h"
#include "analyzer/base/units.h"

// NOLINTBEGIN(readability-non-const-parameter): all readers have one type
static bool read_flag(const char *name, char *value, void *field)
{
    (void)name, (void)value;
    return *(bool *)field = true;
}

/* The last one counts. */
static bool read_text(const char *name, char *value, void *field)
{
    (void)name;
    *(char **)field = value;
    return true;
}

/* For an option of which two could be meant to add up. */
static bool read_once(const char *name, char *value, void *field)
{
    return *(char **)field ? complain("--%s is given twice", name) : read_text(name, value, field);
}

static bool read_list(const char *name, char *value, void *field)
{
    return read_text(name, value, &APPEND(*(word_list *)field));
}

static bool read_count(const char *name, const char *value, size_t limit, size_t *count)
{
    return (count_parse(value, count) && *count <= limit) ||
           complain("--%s takes a whole number from 1 to %zu, not '%s'", name, limit, value);
}

static bool read_rows(const char *name, char *value, void *field)
{
    return read_count(name, value, 1000000, field);
}

static bool read_repeats(const char *name, char *value, void *field)
{
    return read_count(name, value, 1000, field);
}

static bool read_machine(const char *name, char *value, void *field)
{
    (void)name;
    struct machine_profile **machine = field;
    *machine = *machine ? *machine : allocate(1, sizeof **machine);
    return machine_profile_read(value, *machine);
}

static bool read_at(const char *name, char *value, void *field)
{
    (void)name;
    APPEND(*(question_list *)field) = (struct question){value, 0};
    return true;
}

static bool read_scale(const char *name, char *value, void *field)
{
    AUTO_FREE char *number = format_string("%.*s", (int)strcspn(value, "x"), value);
    double scale = 0;
    bool ok = size_parse(number, &scale) && strlen(value) <= strlen(number) + 1;
    APPEND(*(question_list *)field) = (struct question){NULL, scale};
    return ok || complain("--%s takes a factor above 0, such as 10, not '%s'", name, value);
}

static bool read_steps(const char *name, char *value, void *field)
{
    double *count = &APPEND(*(number_list *)field);
    return (size_parse(value, count) && *count == floor(*count)) ||
           complain("--%s takes a whole number above 0, such as 5000 or 2M, not '%s'", name, value);
}
// NOLINTEND(readability-non-const-parameter)

enum {
    DIAGNOSING = COMMAND_REPORT | COMMAND_EXPLAIN | COMMAND_DIFF | COMMAND_CHECK,
    PREDICTING = COMMAND_PREDICT | COMMAND_OFFLOAD,
    /* The others write traces, or add to them. */
    NARROWING = DIAGNOSING | PREDICTING | COMMAND_EXPORT | COMMAND_SUMMARIZE,
};

#define INTO(field) .field_offset = offsetof(struct arguments, field)

const struct option_row option_table[] = {
    {COMMAND_RECORD, "output", "PATH", read_text, INTO(output),
     "default trace.pb; may hold %p (pid), %h (host), %r (rank), %q{VARIABLE}\n"
     "FOLDER/ gives the default names in that folder: one for each rank",
     'o'},
    {COMMAND_RECORD, "delay", "TIME", read_text, INTO(delay),
     "start recording this long after the program, such as 30s"},
    {COMMAND_RECORD, "duration", "TIME", read_text, INTO(duration),
     "stop recording after this long; the program runs on"},
    {COMMAND_RECORD, "window", "WHEN", read_text, INTO(window),
     "profiler: record only from cudaProfilerStart to cudaProfilerStop\n"
     "manual: record only when gpuanalyze capture asks"},
    {COMMAND_RECORD, "max-size", "SIZE", read_text, INTO(max_size),
     "keep each trace under this size, such as 500M"},
    {COMMAND_RECORD, "sample", "on|off", read_text, INTO(sample),
     "off: do not sample what the host's threads do"},
    {COMMAND_RECORD, "counters", NULL, read_flag, INTO(counters),
     "run the program a second time, to read the GPU's hardware counters"},

    {COMMAND_CAPTURE, "duration", "TIME", read_text, INTO(duration),
     "how long to record, such as 5s or 500ms; default until Ctrl-C"},
    {COMMAND_CAPTURE, "output", "PATH", read_text, INTO(output),
     "default capture-PID-N.pb; FOLDER/ gives that name in a folder", 'o'},

    {COMMAND_SWEEP, "output", "FOLDER", read_text, INTO(output), "default sweep", 'o'},
    {COMMAND_SWEEP, "for", "NAME=SIZE", read_once, INTO(sweep_for),
     "choose the sizes that a prediction at this one needs"},
    {COMMAND_SWEEP, "budget", "TIME", read_text, INTO(time_budget),
     "with --for, add no size that would make the sweep longer; default 5min"},
    {COMMAND_SWEEP, "repeats", "N", read_repeats, INTO(repeats), "runs of each size; default 3"},
    {COMMAND_SWEEP, "cpu", NULL, read_flag, INTO(cpu_only),
     "only time the command, without the recorder"},
    {COMMAND_SWEEP, "no-counters", NULL, read_flag, INTO(no_counters),
     "do not run each size once more to read the GPU's hardware counters"},
    {COMMAND_SWEEP, "keep", NULL, read_flag, INTO(keep),
     "keep earlier runs, even if what they used has changed or is unknown"},

    {COMMAND_PREDICT, "at", "NAME=SIZE", read_at, INTO(questions),
     "the size to predict: 4096, 1e6, 64K, 2Gi, 40GB, or a file; may be repeated"},
    {COMMAND_PREDICT, "scale", "FACTOR", read_scale, INTO(questions),
     "this many times the data of the largest run; may be repeated"},
    {COMMAND_PREDICT, "steps", "N", read_steps, INTO(steps),
     "the same run with N steps, as the report counts them; may be repeated"},
    {COMMAND_PREDICT, "work", "n^P", read_text, INTO(work),
     "with one size: how kernel work grows with the data (default n)"},
    {COMMAND_PREDICT, "host", "n^P", read_text, INTO(host),
     "with one size: how host code grows (default n; 1 for not at all)"},
    {COMMAND_PREDICT, "target", "PROFILE", read_list, INTO(targets),
     "predict for another GPU or PCIe link: a name such as l4 or pcie4-x16, or a\n"
     "file from gpuprof-calibrate. Give it twice for a GPU and then its link"},
    {COMMAND_PREDICT, "bound", "KERNEL=B", read_list, INTO(bounds),
     "with --target: B is what limits that kernel's speed, and one of memory, int32,\n"
     "int64, fp16, fp32 or fp64. KERNEL may hold a *; may be repeated"},
    {COMMAND_PREDICT, "machine", "FILE", read_machine, INTO(machine),
     "a file from gpuprof-calibrate, for the machine that made the traces"},

    {COMMAND_OFFLOAD, "cpu", "TIMINGS", read_list, INTO(timings),
     "the same work on the CPU; may be repeated"},
    {COMMAND_OFFLOAD, "columns", "SIZE,TIME", read_text, INTO(columns),
     "a table's columns, by heading or number, with any unit: rows,3:ms"},
    {COMMAND_OFFLOAD, "at", "NAME=SIZE", read_at, INTO(questions),
     "compare at this size; may be repeated (default: the largest traced)"},
    {COMMAND_OFFLOAD, "full", "TRACE", read_list, INTO(full_traces),
     "runs of a version that keeps its data on the GPU; otherwise that is estimated"},
    {COMMAND_OFFLOAD, "divergence", "LEVEL", read_text, INTO(divergence),
     "how much the threads of a warp branch apart: low, medium or high"},
    {COMMAND_OFFLOAD, "access", "KIND", read_text, INTO(access),
     "how the kernels access memory: regular, mixed or irregular"},
    {COMMAND_OFFLOAD, "machine", "FILE", read_machine, INTO(machine),
     "price other kinds of memory with this profile from gpuprof-calibrate"},

    {COMMAND_CHECK, "max", "NAME=LIMIT", read_list, INTO(budgets),
     "a budget; may be repeated. LIMIT is an amount (2.5s, 100MB, 500), or what\n"
     "may be added to the baseline's figure (+10%, +20ms, +0)"},
    {COMMAND_CHECK, "baseline", "TRACE", read_text, INTO(baseline),
     "an earlier run to compare with"},
    {COMMAND_CHECK, "allow", "ID", read_list, INTO(allowed),
     "do not count findings of this kind; may be repeated"},

    {COMMAND_EXPORT, "output", "FILE", read_text, INTO(output),
     "instead of stdout; its ending chooses the format", 'o'},
    {COMMAND_EXPORT, "format", "FORMAT", read_text, INTO(format),
     "perfetto: a timeline for Perfetto, with arrows from calls to work (.pftrace);\n"
     "csv: a row for each call, device operation and range (.csv);\n"
     "csv-sites: totals for each operation at each line;\n"
     "folded: stacks, for flame graph tools;\n"
     "extrap: runs at several sizes, as JSON Lines for Extra-P (.jsonl)"},

    {COMMAND_SYMBOLIZE, "binaries", "FOLDER", read_text, INTO(binaries_folder),
     "also look here, for binaries that moved or were stripped for the run"},

    {COMMAND_DOCTOR, "probe", "NAME", read_text, INTO(probe)},
    {COMMAND_DOCTOR, "json", NULL, read_flag, INTO(json), "print JSON"},

    {DIAGNOSING | PREDICTING, "json", NULL, read_flag, INTO(json),
     "print JSON, with times in nanoseconds"},
    {COMMAND_REPORT | COMMAND_DIFF | PREDICTING, "html", "FILE", read_text, INTO(html_path),
     "also write the result as a page with charts"},
    {COMMAND_REPORT | COMMAND_EXPLAIN, "job", "ID", read_text, INTO(job_id),
     "of the traces of several jobs, take this one's"},
    {DIAGNOSING | COMMAND_SUMMARIZE, "machine", "FILE", read_machine, INTO(machine),
     "estimate savings from this machine's figures, from gpuprof-calibrate"},
    {COMMAND_REPORT | COMMAND_DIFF, "top", "N", read_rows, INTO(top),
     "list up to N rows in each table"},
    {~0U, "help", NULL, read_flag, INTO(help), "this text", 'h'},
    {~0U, "version", NULL, read_flag, INTO(version), "print the version"},
    {COMMAND_REPORT, "recorder-path", NULL, read_flag, INTO(recorder_path),
     "print the path of libgpuprof.so, for LD_PRELOAD"},

    {NARROWING, .help = "To look at a part of each run:"},
    {NARROWING, "range", "NAME", read_once, INTO(selection.range),
     "every instance of this NVTX range, with the device work that it queued"},
    {NARROWING, "from", "TIME", read_once, INTO(from),
     "from this long after the start, as in 1.5s or 200ms"},
    {NARROWING, "to", "TIME", read_once, INTO(to),
     "and up to then; with --range, the instances that open in between"},
    {NARROWING, .help = "For runs of more than 500,000 operations:"},
    {NARROWING, "exact", NULL, read_flag, INTO(selection.exact),
     "estimate from all of the run, not from excerpts; several times slower"},
    {0}};
