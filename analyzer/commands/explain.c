#include "analyzer/base/units.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"

static bool read_number(const word_list *operands, size_t *number)
{
    if (operands->count < 2)
        return complain("explain needs a trace and the number of a finding: "
                        "gpuanalyze explain trace.pb 1");
    const char *text = operands->items[operands->count - 1];
    return count_parse(text, number) ||
           complain("findings are numbered from 1, as in the report; '%s' is no such number", text);
}

static bool explain(struct diagnosed_job *run, const char *number_text, size_t number, bool json)
{
    const struct job *job = &run->job;
    if (!job->findings.count && run->diagnosis->withheld)
        return complain("there is no finding %s in %s. %s", number_text, job->focus->path,
                        run->diagnosis->withheld);
    if (number > job->findings.count)
        return complain("there is no finding %s: the report on %s has %s", number_text,
                        job_has_several(job) ? "these traces" : job->focus->path,
                        job->findings.count ? count_text((double)job->findings.count).text
                                            : "none");
    const struct job_finding *finding = &job->findings.items[number - 1];
    if (!diagnosed_job_hold(run, finding->process))
        return false;
    if (json) {
        json_t *explanation = json_explanation(run->diagnosis, job_finding_index(finding));
        json_object_set_new(explanation, "number", json_integer((json_int_t)number));
        json_place_in_job(explanation, job, finding);
        json_print(explanation);
    }
    return show_view(explain_view(job, finding, run->diagnosis), !json);
}

int explain_main(const struct arguments *arguments)
{
    const word_list *operands = &arguments->operands;
    AUTO(diagnosed_job_destroy) struct diagnosed_job run = {.job.may_choose_run = true};
    size_t number = 0;
    bool ok = read_number(operands, &number) &&
              diagnosed_job_load(operands->items, operands->count - 1, arguments, &run) &&
              explain(&run, operands->items[operands->count - 1], number, arguments->json);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
