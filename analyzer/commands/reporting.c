#include "analyzer/commands/reporting.h"

#include <string.h>
#include <unistd.h>

#include "analyzer/base/progress.h"

static bool add_run(struct run *run, void *context)
{
    struct job *job = context;
    if (!job->wanted_id || (run->job_id && strcmp(run->job_id, job->wanted_id) == 0))
        job_add(job, report_create(run));
    else
        run_destroy(run);
    return true;
}

bool job_load(const trace_list *traces, struct job *job)
{
    bool ok = true;
    for (size_t i = 0; ok && i < traces->count; i++) {
        progress_set_trace(i + 1, traces->count);
        const char *path = traces->items[i].path;
        if (runs_load(path, NULL, add_run, job))
            continue;
        ok = access(path, F_OK) == 0;
        if (!job->unreadable_count++)
            job->first_unreadable = intern_string(&job->texts, file_name_of(path));
    }
    progress_set_trace(0, 0);
    return ok && job_settle(job);
}
