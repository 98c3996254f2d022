#include "analyzer/commands/job_loading.h"

#include <string.h>
#include <unistd.h>

#include "analyzer/base/progress.h"
#include "analyzer/base/units.h"
#include "analyzer/commands/share_files.h"
#include "analyzer/findings/diagnose.h"
#include "analyzer/summary/job_settling.h"
#include "proto/earlier_traces.h"

struct loading {
    struct diagnosed_job *loaded;
    size_t index_in_file; /* of the next process */
};

/* Takes both, which may be NULL. */
static void hold(struct diagnosed_job *loaded, struct report *report, struct diagnosis *diagnosis)
{
    diagnosis_destroy(loaded->diagnosis);
    report_destroy(loaded->report);
    loaded->diagnosis = diagnosis;
    loaded->report = report;
}

static bool is_wanted(const struct job *job, const char *id)
{
    return !job->wanted_id || (id && strcmp(id, job->wanted_id) == 0);
}

static bool add_share(struct diagnosed_job *loaded, const char *path)
{
    struct job *job = &loaded->job;
    AUTO(share_destroy) struct share share = {0};
    bool counts = share_load(path, loaded->machine, &loaded->selection, &job->texts, &share);
    for (size_t i = 0; counts && i < share.processes.count; i++) {
        struct process_summary *process = &share.processes.items[i];
        if (!is_wanted(job, process->identity.job_id))
            continue;
        process->index_in_file = i;
        job_add(job, *process, path);
        *process = (struct process_summary){0};
    }
    return counts;
}

/* Holds on to the slowest, which is most often the one to be shown. */
static bool add_process(struct run *run, void *context)
{
    struct loading *loading = context;
    struct job *job = &loading->loaded->job;
    size_t index = loading->index_in_file++;
    if (!is_wanted(job, run->job_id)) {
        run_destroy(run);
        return true;
    }
    struct report *report = NULL;
    struct diagnosis *diagnosis = diagnose_run(run, loading->loaded->machine, &report);
    struct process_summary summary = diagnosis_summarise(diagnosis, &job->texts);
    summary.index_in_file = index;
    const struct process_summary *process = job_add(job, summary, run->path);
    if (!loading->loaded->report ||
        process_is_slower(process, &job->all.items[loading->loaded->held])) {
        loading->loaded->held = process->number;
        hold(loading->loaded, report, diagnosis);
        return true;
    }
    diagnosis_destroy(diagnosis);
    report_destroy(report);
    return true;
}

static bool add_traces(const trace_list *traces, struct loading *loading)
{
    struct job *job = &loading->loaded->job;
    bool ok = true;
    for (size_t i = 0; ok && i < traces->count; i++) {
        progress_set_trace(i + 1, traces->count);
        const char *path = traces->items[i].path;
        loading->index_in_file = 0;
        if (add_share(loading->loaded, path) ||
            runs_load(path, &loading->loaded->selection, add_process, loading))
            continue;
        ok = access(path, F_OK) == 0;
        if (!job->unreadable_count++)
            job->first_unreadable = intern_string(&job->texts, file_name_of(path));
    }
    progress_set_trace(0, 0);
    return ok;
}

/* The figures and findings on show must be those that the job was judged by. */
static bool is_unchanged(const struct diagnosed_job *loaded, const struct process_summary *process)
{
    return (loaded->diagnosis && loaded->report->accounting.wall_ns == process->summary.wall_ns &&
            loaded->diagnosis->advised_count == process->summary.findings.count) ||
           complain(
               "%s changed while it was being read; try again, without any .%s.share beside it",
               process->path, file_name_of(process->path));
}

bool diagnosed_job_hold(struct diagnosed_job *loaded, const struct process_summary *process)
{
    if (loaded->report && process->number == loaded->held)
        return true;
    hold(loaded, NULL, NULL);
    loaded->held = process->number;
    struct run *run = run_load_again(process->path, &loaded->selection, process->index_in_file);
    if (run)
        loaded->diagnosis = diagnose_run(run, loaded->machine, &loaded->report);
    return run && is_unchanged(loaded, process);
}

bool diagnosed_job_focus(struct diagnosed_job *loaded, const struct process_summary *process)
{
    job_focus(&loaded->job, process);
    return diagnosed_job_hold(loaded, process);
}

/* A file that has the whole name is no choice of a run. */
static const char *run_named_in(const char *argument)
{
    const char *at = access(argument, F_OK) == 0 ? NULL : strrchr(argument, '@');
    const char *name = at && at != argument ? at + 1 : "";
    bool is_number = *name && !name[strspn(name, "0123456789")];
    return is_number || strcmp(name, "last") == 0 || strcmp(name, "all") == 0 ? name : NULL;
}

/* The name before any @, which lives as long as the job: traces point into it. */
static char *take_wanted_run(struct job *job, const char *argument)
{
    job->wanted_run = run_named_in(argument);
    size_t length = job->wanted_run ? (size_t)(job->wanted_run - 1 - argument) : strlen(argument);
    return (char *)interner_key(&job->texts, intern(&job->texts, argument, length));
}

static void add_sibling(const char *path, void *context)
{
    struct diagnosed_job *loaded = context;
    FOR_EACH (trace, loaded->traces) {
        if (strcmp(file_name_of(trace->path), file_name_of(path)) == 0)
            return;
    }
    APPEND(loaded->siblings) = (struct trace_argument){format_string("%s", path), NULL};
}

/* A later process of a command takes the trace's name from an earlier one. */
static void note_siblings(struct diagnosed_job *loaded)
{
    FOR_EACH (process, loaded->job.processes) {
        if (!is_rank(&process->identity) || loaded->job.processes.count == 1)
            find_siblings(process->path, add_sibling, loaded);
    }
    size_t count = loaded->siblings.count;
    if (count)
        complain("not counted: %zu more trace%s of the same command, such as %s", count,
                 plural((double)count), loaded->siblings.items[0].path);
}

bool diagnosed_job_load(char *const *words, size_t count, const struct arguments *arguments,
                        struct diagnosed_job *loaded)
{
    struct job *job = &loaded->job;
    job->wanted_id = arguments->job_id;
    loaded->machine = arguments->machine;
    loaded->selection = arguments->selection;
    AUTO_FREE char **names = allocate(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = i + 1 < count ? words[i] : take_wanted_run(job, words[i]);
    struct loading loading = {.loaded = loaded};
    bool ok = traces_find(names, count, &loaded->traces) && add_traces(&loaded->traces, &loading) &&
              job_settle(job, names[count - 1]) && diagnosed_job_focus(loaded, job->choice.process);
    if (ok && loaded->traces.count == count) /* a folder has them all */
        note_siblings(loaded);
    return ok;
}

void diagnosed_job_destroy(struct diagnosed_job *loaded)
{
    hold(loaded, NULL, NULL);
    job_destroy(&loaded->job);
    traces_destroy(&loaded->traces);
    traces_destroy(&loaded->siblings);
}
