#include "analyzer/summary/job_settling.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/units.h"

enum { LISTED_RUNS = 8 };

static void summarise_runs(struct job *job)
{
    AUTO(grouping_destroy) struct grouping grouping = {0};
    FOR_EACH (process, job->all)
        APPEND(grouping.processes) = process->identity;
    grouping_settle(&grouping, UNDATED_ARE_ONE_RUN);
    bool takes_all = job->wanted_run && strcmp(job->wanted_run, "all") == 0;
    EXTEND(job->runs, takes_all ? 1 : grouping.run_count);
    FOR_EACH (process, job->all) {
        struct process_identity *identity = &process->identity;
        identity->run = takes_all ? 0 : grouping.processes.items[process->number].run;
        struct run_summary *run = &job->runs.items[identity->run];
        if (!run->first || (is_rank(identity) && !is_rank(&run->first->identity)))
            run->first = process;
        run->slowest = process_is_slower(process, run->slowest) ? process : run->slowest;
        run->process_count++;
    }
}

/* Without the folders that all runs share. */
static const char *short_name(const struct job *job, const struct run_summary *run)
{
    const char *trace = run->first->trace, *name = file_name_of(trace);
    for (size_t i = 0; i < job->runs.count; i++) {
        while (strncmp(trace, job->runs.items[i].first->trace, (size_t)(name - trace)) != 0) {
            const char *slash = memrchr(trace, '/', (size_t)(name - 1 - trace));
            name = slash ? slash + 1 : trace;
        }
    }
    return name;
}

char *run_summary_text(const struct job *job, const struct run_summary *run)
{
    const struct process_identity *identity = &run->first->identity;
    char *text = NULL, date[64];
    if (is_rank(identity)) {
        append_text(&text, identity->job_id ? "job '%.100s'" : "a job", identity->job_id);
        if (identity->world_size != ABSENT)
            append_text(&text, " of %" PRId64 " ranks", identity->world_size);
        append_text(&text, " (%zu trace%s, such as %s)", run->process_count,
                    plural((double)run->process_count), short_name(job, run));
    } else {
        append_text(&text, run->process_count > 1 ? "%s and %zu more" : "%s", short_name(job, run),
                    run->process_count - 1);
    }
    if (identity->params)
        append_text(&text, ", %.100s", identity->params);
    append_text(&text, ", %s", duration_text((double)run->slowest->summary.wall_ns).text);
    struct tm local;
    if (identity->is_dated && localtime_r(&(time_t){identity->start_ns / 1000000000}, &local) &&
        strftime(date, sizeof date, "%F %T", &local))
        append_text(&text, ", from %s", date);
    return text;
}

static size_t count_jobs(const struct job *job)
{
    size_t count = 0;
    FOR_EACH (run, job->runs)
        count += is_rank(&run->first->identity);
    return count;
}

bool job_runs_differ_in_size(const struct job *job)
{
    FOR_EACH (run, job->runs) {
        if (run->first->identity.params != job->runs.items[0].first->identity.params)
            return true;
    }
    return false;
}

static bool refuse_runs(const struct job *job, const char *given)
{
    size_t count = job->runs.count, first = count > LISTED_RUNS ? count - LISTED_RUNS : 0;
    if (job->wanted_run)
        complain("there is no run @%s", job->wanted_run);
    complain("these traces are of %zu %s%s%s:", count, count_jobs(job) == count ? "job" : "run",
             plural((double)count), first ? ", the last of which are" : "");
    FOR_EACH (run, job->runs) {
        size_t number = (size_t)(run - job->runs.items) + 1;
        AUTO_FREE char *text = number > first ? run_summary_text(job, run) : NULL;
        if (text)
            complain("  @%zu  %s", number, text);
    }
    AUTO_FREE char *name = shell_quoted(given);
    return complain(
        "choose one at the end of the last name: %s@last is the latest, and @1 the first. If "
        "they are one run after all, use @all",
        name);
}

static const struct run_summary *wanted_run(const struct job *job)
{
    size_t count = job->runs.count;
    size_t number =
        isdigit((unsigned char)*job->wanted_run) ? strtoul(job->wanted_run, NULL, 10) : count;
    return number >= 1 && number <= count ? &job->runs.items[number - 1] : NULL;
}

/* Of a sweep, the slowest run says most. Of plain runs, the user has just made the latest. Ranks
 * that fall apart may be one job on bad clocks, so no part of them is passed off as the whole. */
static const struct run_summary *likeliest_run(const struct job *job)
{
    if (!job_runs_differ_in_size(job))
        return count_jobs(job) ? NULL : &LAST(job->runs);
    const struct run_summary *slowest = job->runs.items;
    FOR_EACH (run, job->runs)
        slowest = process_is_slower(run->slowest, slowest->slowest) ? run : slowest;
    return slowest;
}

bool job_take_one_run(struct job *job, const char *given)
{
    summarise_runs(job);
    job->run = job->wanted_run        ? wanted_run(job)
               : job->runs.count == 1 ? job->runs.items
               : job->may_choose_run  ? likeliest_run(job)
                                      : NULL;
    if (!job->run)
        return refuse_runs(job, given);
    FOR_EACH (process, job->all) {
        if (&job->runs.items[process->identity.run] == job->run)
            APPEND(job->processes) = *process;
    }
    return true;
}
