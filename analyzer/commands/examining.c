#include "analyzer/commands/examining.h"

#include "analyzer/commands/reporting.h"

bool examine(char *const *arguments, size_t count, const char *machine_path,
             struct examination *examination)
{
    trace_list traces = {0};
    bool ok = traces_find(arguments, count, &traces) && job_load(&traces, &examination->job) &&
              (examination->diagnosis = diagnose(examination->job.diagnosed, machine_path));
    traces_destroy(&traces);
    return ok;
}

void examination_destroy(struct examination *examination)
{
    diagnosis_destroy(examination->diagnosis);
    job_destroy(&examination->job);
}
