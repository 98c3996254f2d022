#include "analyzer/findings/diagnosed_job.h"

#include "analyzer/findings/fault.h"

static struct finding_summary summarise_finding(const struct finding *finding,
                                                struct interner *texts)
{
    const struct position *at = &finding_site(finding)->position;
    AUTO_FREE char *scope = format_string("%s %s", at->file ? file_name_of(at->file) : "",
                                          at->function ? at->function : finding->where);
    AUTO_FREE char *lines = format_string("|%s|", finding->where);
    FOR_EACH (site, finding->other_lines)
        append_text(&lines, "%s|", (*site)->where);
    return (struct finding_summary){.id = intern_string(texts, finding->id),
                                    .where = intern_string(texts, finding->where),
                                    .places = intern_string(texts, finding->places),
                                    .scope = intern_string(texts, scope),
                                    .lines = intern_string(texts, lines),
                                    .saving_ns = finding->saving_ns};
}

struct process_summary diagnosis_summarise(const struct diagnosis *diagnosis,
                                           struct interner *texts)
{
    const struct report *report = diagnosis->report;
    struct process_outcome outcome = {report->verdict,
                                      report->footprint,
                                      replay_holds(report) ? wall_without_recorder_ns(report) : NAN,
                                      report->collectives,
                                      &report->turns,
                                      report->loop_recorder_ns};
    struct process_summary process =
        process_summarise(report->run, &report->accounting, &outcome, texts);
    process.withheld = diagnosis->withheld ? intern_string(texts, diagnosis->withheld) : NULL;
    for (size_t i = 0; i < diagnosis->advised_count; i++)
        APPEND(process.summary.findings) = summarise_finding(diagnosis->findings.items[i], texts);
    return process;
}
