#include "analyzer/commands/study_loading.h"

#include "analyzer/predict/sizing.h"
#include "analyzer/run/readings.h"

/* Beyond this, nothing that was measured has any bearing on the answer. */
#define MOST_REACH 1e9

struct adding {
    struct study *study;
    const char *params;
    uint32_t count;
    char *lack; /* why a process lacks the selected part */
    bool has_selection;
};

static bool add_process(struct run *run, void *context)
{
    struct adding *adding = context;
    adding->has_selection |= !run->narrowing.problem;
    if (run->narrowing.problem && !adding->lack)
        adding->lack = format_string("%s", run->narrowing.problem);
    struct report *report = report_create(run);
    bool ok = study_add(adding->study, report, adding->params, adding->count++);
    report_destroy(report);
    return ok;
}

static bool add_traces(const trace_list *traces, const struct selection *selection,
                       struct study *study)
{
    bool ok = true;
    for (size_t i = 0; ok && i < traces->count; i++) {
        const struct trace_argument *trace = &traces->items[i];
        struct adding adding = {.study = study, .params = trace->params};
        ok = runs_load(trace->path, selection, add_process, &adding) &&
             (adding.has_selection || complain("%s: %s", trace->path, adding.lack));
        free(adding.lack);
    }
    return ok;
}

bool study_load(const trace_list *traces, const struct selection *selection, struct study *study)
{
    if (!add_traces(traces, selection, study))
        return false;
    if (!study_mixes_builds(study))
        return true;
    const struct machine_profile *profile = study->profile;
    study_destroy(study);
    study->profile = profile;
    study->table.ignores_lines = true;
    return add_traces(traces, selection, study);
}

static bool settle(struct study *study, uint32_t process)
{
    AUTO_FREE char *problem = study_settle(study, process);
    if (!problem)
        return true;
    FOR_EACH (note, study->notes)
        complain("%s", *note);
    return complain("%s", problem);
}

/* NULL, with a message, if the file is no longer there to be read. */
static struct report *typical_report(const struct study *study, const struct selection *selection,
                                     size_t level_count)
{
    const struct sample *sample = level_typical(&study->levels.items[level_count - 1]);
    struct run *run = run_load_again(sample->path, selection, sample->place_in_file);
    return run ? report_create(run) : NULL;
}

/* A sweep reads counters in one repeat of a size, which need not be the typical one. */
static void borrow_readings(const struct level *level, struct run *run)
{
    for (size_t i = 0; i < level->count && !run->readings.count; i++) {
        const struct sample *sample = &level->samples[i];
        AUTO(run_release)
        struct run *repeat = sample->has_readings ? run_load(sample->path, NULL) : NULL;
        if (repeat)
            readings_adopt(run, repeat);
    }
}

/* With two sizes, the smaller alone would be tested under assumptions that the answer does not use.
 */
static bool run_back_test(struct study *study, const struct selection *selection,
                          struct back_test *test)
{
    enum { LEAST_SIZES = 3 };
    if (study->levels.count < LEAST_SIZES)
        return true;
    struct report *report = typical_report(study, selection, study->levels.count - 1);
    if (!report)
        return false;
    AUTO(predictor_destroy)
    struct predictor smaller =
        predictor_create(study, study->levels.count - 1, report, (struct scaling){0});
    *test = back_test_run(&smaller);
    report_destroy(report);
    return true;
}

bool fitted_study_load(char *const *arguments, size_t count, const struct selection *selection,
                       struct scaling assumed, uint32_t process, struct fitted_study *fitted)
{
    AUTO(traces_destroy) trace_list traces = {0};
    struct study *study = &fitted->study;
    bool ok = traces_find(arguments, count, &traces) && study_load(&traces, selection, study) &&
              settle(study, process) && run_back_test(study, selection, &fitted->test) &&
              (fitted->report = typical_report(study, selection, study->levels.count));
    if (!ok)
        return false;
    borrow_readings(&LAST(study->levels), fitted->report->run);
    fitted->predictor = predictor_create(study, study->levels.count, fitted->report, assumed);
    return true;
}

void fitted_study_destroy(struct fitted_study *fitted)
{
    predictor_destroy(&fitted->predictor);
    report_destroy(fitted->report);
    study_destroy(&fitted->study);
}

bool size_asked(const struct predictor *predictor, const char *at, double scale, struct size *size)
{
    if (!at)
        *size = predictor_scaled_size(predictor, scale);
    else if (!size_of_target(predictor->study, at, size))
        return false;
    if (!size_is_answerable(predictor->study, *size))
        return false;
    double reach = predictor_reach(predictor, *size);
    return (reach <= MOST_REACH && reach >= 1 / MOST_REACH) ||
           complain("that is %.3g times the data of the largest run; the limit is a factor of 1e9 "
                    "either way",
                    reach);
}
