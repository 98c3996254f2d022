#include <string.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/findings/costs.h"
#include "analyzer/findings/diagnose.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"

/* Its parts still add up within 64 bits. */
#define LONGEST_RUN_NS 1e18

struct request {
    const struct arguments *arguments;
    struct scaling assumed;
    struct hardware target;
};

/* What answers come from. A job needs one for each rank that is the slowest at a size asked for. */
struct basis {
    struct fitted_study fitted;
    struct diagnosis *diagnosis;
    struct target *target;
};

typedef ARRAY(struct basis *) basis_list;

static bool read_power(const char *option, const char *value, double *power)
{
    enum { MOST_POWER = 4 };
    char *end = NULL;
    if (!value)
        return true;
    if (strcmp(value, "1") == 0 || strcmp(value, "n") == 0) {
        *power = *value == 'n';
        return true;
    }
    *power = starts_with(value, "n^") ? strtod(value + 2, &end) : -1;
    return (*power >= 0 && *power <= MOST_POWER && end > value + 2 && !*end) ||
           complain("%s takes 1, n, or a power from n^0 to n^4 such as n^1.5, not '%s'", option,
                    value);
}

static bool read_request(const struct arguments *arguments, struct request *request)
{
    bool ok = read_power("--work", arguments->work, &request->assumed.work_power) &&
              read_power("--host", arguments->host, &request->assumed.host_power);
    FOR_EACH (name, arguments->targets)
        ok = ok && hardware_read(*name, &request->target);
    if (!ok || arguments->targets.count)
        return ok;
    if (arguments->bounds.count)
        return complain("--bound narrows a prediction for another GPU; name that with --target");
    return arguments->questions.count || complain("say which size to predict: --at n=SIZE, --scale "
                                                  "10 or --steps 5000; or which machine: --target");
}

static bool aim(struct predictor *predictor, const struct diagnosis *diagnosis,
                const struct request *request, struct target **target)
{
    struct hardware recorded =
        hardware_of_run(diagnosis->report->run, diagnosis->costs, &request->target.card);
    *target = target_create(predictor, &recorded, &request->target);
    FOR_EACH (bound, request->arguments->bounds) {
        if (!target_bind(*target, *bound))
            return false;
    }
    target_add_notes(*target);
    return true;
}

/* NULL, with a message, if the traces cannot be used. */
static struct basis *add_basis(basis_list *bases, const struct request *request, uint32_t process)
{
    const struct arguments *arguments = request->arguments;
    struct basis *basis = APPEND(*bases) = allocate(1, sizeof *basis);
    struct fitted_study *fitted = &basis->fitted;
    fitted->study.profile = arguments->machine;
    if (!fitted_study_load(arguments->operands.items, arguments->operands.count,
                           &arguments->selection, request->assumed, process, fitted))
        return NULL;
    if ((arguments->work || arguments->host) && !fitted->predictor.assumes) {
        complain(
            "--work and --host are assumptions for one size; with several, growth is measured");
        return NULL;
    }
    basis->diagnosis = diagnose(fitted->report, arguments->machine);
    if (arguments->targets.count &&
        !aim(&fitted->predictor, basis->diagnosis, request, &basis->target))
        return NULL;
    note_profile_of_other_gpu(basis->diagnosis, &fitted->study.notes);
    note_cpu_device(fitted->report->run, &fitted->study.notes);
    return basis;
}

static const struct basis *basis_at(basis_list *bases, const struct request *request,
                                    struct size size)
{
    const struct predictor *first = &bases->items[0]->fitted.predictor;
    uint32_t process =
        first->assumes ? first->study->followed : slowest_process_at(&first->laws, size);
    FOR_EACH (basis, *bases) {
        if ((*basis)->fitted.study.followed == process)
            return *basis;
    }
    return add_basis(bases, request, process);
}

static void bases_destroy(basis_list *bases)
{
    FOR_EACH (basis, *bases) {
        target_destroy((*basis)->target);
        diagnosis_destroy((*basis)->diagnosis);
        fitted_study_destroy(&(*basis)->fitted);
        free(*basis);
    }
    free(bases->items);
}

/* Fixes are priced for the recorded machine, so an answer for another has none. */
static struct answer answer_at(const struct basis *basis, const struct predictor *first,
                               struct size size)
{
    const struct predictor *predictor = &basis->fitted.predictor;
    struct answer answer = {.prediction = prediction_at(predictor, &basis->fitted.test, size)};
    /* Sizes were asked for in the first's terms. */
    answer.prediction.params = study_params(first->study, size);
    answer.prediction.reach = predictor_reach(first, size);
    if (basis->target)
        answer.move = target_move_at(basis->target, size);
    else
        answer.findings = findings_at_size(basis->diagnosis, predictor, size, WORTH_FIXING_NS,
                                           &answer.prediction.cautions);
    return answer;
}

/* With two axes, the curve goes through the first answer. */
static struct size_curve curve_of(const struct predict_result *result,
                                  const struct fitted_study *drawn, struct size first)
{
    double least = first.axes[0];
    FOR_EACH (entry, result->answers) {
        least = fmin(least, entry->prediction.params.items[0].value);
        first.axes[0] = fmax(first.axes[0], entry->prediction.params.items[0].value);
    }
    return size_curve_predicted(&drawn->predictor, &drawn->test, least, first);
}

static bool answer(basis_list *bases, const struct request *request)
{
    const struct arguments *arguments = request->arguments;
    /* With only a target, the question is the recorded size. */
    const question_list recorded = {&(struct question){NULL, 1}, .count = 1};
    const question_list *questions = arguments->questions.count ? &arguments->questions : &recorded;
    const struct basis *usual = bases->items[0], *drawn = usual;
    struct predict_result result = {&usual->fitted.predictor, &usual->fitted.test,
                                    .target = usual->target};
    struct size first = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < questions->count; i++) {
        const struct question *question = &questions->items[i];
        const struct basis *basis = NULL;
        struct size size;
        ok = size_asked(result.predictor, question->at, question->scale, &size) &&
             (basis = basis_at(bases, request, size));
        if (ok) {
            struct answer entry = answer_at(basis, result.predictor, size);
            APPEND(result.answers) = entry;
            first = i ? first : size;
            drawn = i ? drawn : basis;
        }
    }
    if (ok && arguments->html_path)
        result.curve = curve_of(&result, &drawn->fitted, first);
    ok = ok && show_view(predict_view(&result,
                                      (struct view_options){arguments->top, arguments->html_path}),
                         !arguments->json);
    if (ok && arguments->json)
        json_print(json_predictions(&result));
    size_curve_destroy(&result.curve);
    FOR_EACH (entry, result.answers) {
        prediction_destroy(&entry->prediction);
        free(entry->findings.items);
        free(entry->move.kernels.items);
    }
    free(result.answers.items);
    return ok;
}

static bool answer_for_steps(const struct diagnosed_job *loaded, const struct arguments *arguments)
{
    struct steps_result result = {.model = run_model_of(loaded)};
    double warm_up = result.model.pace.process->pace.warm_up_turns, least = INFINITY, most = 0;
    FOR_EACH (turns, arguments->steps) {
        least = fmin(least, *turns);
        most = fmax(most, *turns);
    }
    bool ok = least > warm_up ||
              complain("--steps must be more than the %s of warm-up", count_text(warm_up).text);
    for (size_t i = 0; ok && i < arguments->steps.count; i++) {
        APPEND(result.answers) = longer_run_of(&result.model, arguments->steps.items[i]);
        ok = LAST(result.answers).times.wall_ns.high < LONGEST_RUN_NS ||
             complain("so many steps may take over 30 years, which is the limit");
    }
    if (ok && arguments->html_path)
        result.curve = longer_run_curve(&result.model, least, most);
    ok = ok &&
         show_view(steps_view(&result, (struct view_options){arguments->top, arguments->html_path}),
                   !arguments->json);
    if (ok && arguments->json)
        json_print(json_longer_runs(&result));
    FOR_EACH (entry, result.answers)
        longer_run_destroy(entry);
    free(result.answers.items);
    size_curve_destroy(&result.curve);
    notes_destroy(&result.model.notes);
    return ok;
}

static bool predict_steps(const struct arguments *arguments)
{
    if (arguments->questions.count || arguments->targets.count || arguments->bounds.count ||
        arguments->work || arguments->host)
        return complain("--steps is for the recorded size and machine, so it cannot go with --at, "
                        "--scale, --target, --bound, --work or --host");
    AUTO(diagnosed_job_destroy) struct diagnosed_job loaded = {.job.may_choose_run = true};
    const struct process_summary *process = NULL;
    return diagnosed_job_load(arguments->operands.items, arguments->operands.count, arguments,
                              &loaded) &&
           (process = run_model_process(&loaded.job)) && diagnosed_job_hold(&loaded, process) &&
           answer_for_steps(&loaded, arguments);
}

int predict_main(const struct arguments *arguments)
{
    if (arguments->steps.count)
        return predict_steps(arguments) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    struct request request = {arguments, .assumed = proportional_growth};
    basis_list bases = {0};
    bool ok = read_request(arguments, &request) && add_basis(&bases, &request, NONE) &&
              answer(&bases, &request);
    bases_destroy(&bases);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
