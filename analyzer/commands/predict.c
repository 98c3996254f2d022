#include <string.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/findings/hardware_profile.h"
#include "analyzer/output/html/pages.h"
#include "analyzer/output/predict_output.h"

/* One --at or one --scale. */
struct question {
    const char *at;
    double scale;
};

struct predict_options {
    ARRAY(struct question) questions;
    struct scaling assumed;
    bool json, changes_assumptions;
    const char *machine_path, *html_path;
    bool has_target;
    struct hardware target;
    ARRAY(const char *) bounds;
    char *const *traces;
    size_t trace_count;
    const struct selection *selection;
};

/* What answers come from. A job needs one for each rank that is the slowest at a size asked for. */
struct basis {
    struct fitted_study fitted;
    struct diagnosis *diagnosis;
    struct target *target;
};

typedef ARRAY(struct basis *) basis_list;

static bool read_scale(struct predict_options *options)
{
    char *number = format_string("%.*s", (int)strcspn(optarg, "x"), optarg);
    double scale = 0;
    bool ok = size_parse(number, &scale) && strlen(optarg) <= strlen(number) + 1;
    free(number);
    APPEND(options->questions) = (struct question){NULL, scale};
    return ok || complain("--scale takes a factor above 0, such as 10, not '%s'", optarg);
}

static bool read_power(const char *option, double *power)
{
    enum { MOST_POWER = 4 };
    char *end = NULL;
    if (strcmp(optarg, "1") == 0 || strcmp(optarg, "n") == 0) {
        *power = *optarg == 'n';
        return true;
    }
    *power = starts_with(optarg, "n^") ? strtod(optarg + 2, &end) : -1;
    return (*power >= 0 && *power <= MOST_POWER && end > optarg + 2 && !*end) ||
           complain("%s takes 1, n, or a power from n^0 to n^4 such as n^1.5, not '%s'", option,
                    optarg);
}

static bool read_option(int option, struct predict_options *options)
{
    options->changes_assumptions |= option == 'w' || option == 'H';
    switch (option) {
    case 'a':
        APPEND(options->questions) = (struct question){optarg, 0};
        return true;
    case 's':
        return read_scale(options);
    case 'w':
        return read_power("--work", &options->assumed.work_power);
    case 'H':
        return read_power("--host", &options->assumed.host_power);
    case 'm':
        options->machine_path = optarg;
        return true;
    case 't':
        options->has_target = true;
        return hardware_read(optarg, &options->target);
    case 'b':
        APPEND(options->bounds) = optarg;
        return true;
    case 'P':
        options->html_path = optarg;
        return page_path_is_free(optarg);
    case 'j':
        options->json = true;
        return true;
    default:
        return false;
    }
}

static bool read_options(int argc, char **argv, struct predict_options *chosen)
{
    static const struct option options[] = {
        {"at", required_argument, NULL, 'a'},      {"scale", required_argument, NULL, 's'},
        {"work", required_argument, NULL, 'w'},    {"host", required_argument, NULL, 'H'},
        {"machine", required_argument, NULL, 'm'}, {"target", required_argument, NULL, 't'},
        {"bound", required_argument, NULL, 'b'},   {"html", required_argument, NULL, 'P'},
        {"json", no_argument, NULL, 'j'},          {0}};
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (!read_option(option, chosen))
            return false;
    }
    chosen->traces = argv + optind;
    chosen->trace_count = (size_t)(argc - optind);
    if (chosen->bounds.count && !chosen->has_target)
        return complain("--bound narrows a prediction for another GPU; name that with --target");
    if (chosen->has_target && !chosen->questions.count)
        APPEND(chosen->questions) = (struct question){NULL, 1};
    return chosen->questions.count ||
           complain(
               "say which size to predict: --at n=SIZE, or --scale 10; or which machine: --target");
}

static bool aim(struct predictor *predictor, const struct diagnosis *diagnosis,
                const struct predict_options *options, struct target **target)
{
    struct hardware recorded;
    if (!hardware_of_run(diagnosis->report->run, diagnosis->costs, options->machine_path,
                         &options->target.card, &recorded))
        return false;
    *target = target_create(predictor, &recorded, &options->target);
    FOR_EACH (bound, options->bounds) {
        if (!target_bind(*target, *bound))
            return false;
    }
    target_add_notes(*target);
    return true;
}

/* NULL, with a message, if the traces cannot be used. */
static struct basis *add_basis(basis_list *bases, const struct predict_options *options,
                               uint32_t process)
{
    struct basis *basis = APPEND(*bases) = allocate(1, sizeof *basis);
    struct fitted_study *fitted = &basis->fitted;
    if (!fitted_study_load(options->traces, options->trace_count, options->selection,
                           options->assumed, process, fitted))
        return NULL;
    if (options->changes_assumptions && !fitted->predictor.assumes) {
        complain(
            "--work and --host are assumptions for one size; with several, growth is measured");
        return NULL;
    }
    basis->diagnosis = diagnose(fitted->report, options->machine_path);
    if (!basis->diagnosis || (options->has_target &&
                              !aim(&fitted->predictor, basis->diagnosis, options, &basis->target)))
        return NULL;
    note_profile_of_other_gpu(basis->diagnosis, &fitted->study.notes);
    note_cpu_device(fitted->report->run, &fitted->study.notes);
    return basis;
}

static const struct basis *basis_at(basis_list *bases, const struct predict_options *options,
                                    struct size size)
{
    const struct predictor *first = &bases->items[0]->fitted.predictor;
    uint32_t process =
        first->assumes ? first->study->followed : slowest_process_at(&first->laws, size);
    FOR_EACH (basis, *bases) {
        if ((*basis)->fitted.study.followed == process)
            return *basis;
    }
    return add_basis(bases, options, process);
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
static bool write_page(const char *path, const struct predict_result *result,
                       const struct fitted_study *drawn, struct size first)
{
    double least = first.axes[0];
    FOR_EACH (entry, result->answers) {
        least = fmin(least, entry->prediction.params.items[0].value);
        first.axes[0] = fmax(first.axes[0], entry->prediction.params.items[0].value);
    }
    struct size_curve curve = size_curve_predicted(&drawn->predictor, &drawn->test, least, first);
    bool ok = write_predict_page(path, result, &curve);
    size_curve_destroy(&curve);
    return ok;
}

static bool answer(basis_list *bases, const struct predict_options *options)
{
    const struct basis *usual = bases->items[0], *drawn = usual;
    struct predict_result result = {&usual->fitted.predictor, &usual->fitted.test,
                                    .target = usual->target};
    struct size first = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < options->questions.count; i++) {
        const struct question *question = &options->questions.items[i];
        const struct basis *basis = NULL;
        struct size size;
        ok = size_asked(result.predictor, question->at, question->scale, &size) &&
             (basis = basis_at(bases, options, size));
        if (ok) {
            struct answer entry = answer_at(basis, result.predictor, size);
            APPEND(result.answers) = entry;
            first = i ? first : size;
            drawn = i ? drawn : basis;
        }
    }
    ok = ok &&
         (!options->html_path || write_page(options->html_path, &result, &drawn->fitted, first));
    if (ok && options->json)
        json_print(json_predictions(&result));
    else if (ok)
        print_predictions(&result);
    FOR_EACH (entry, result.answers) {
        prediction_destroy(&entry->prediction);
        free(entry->findings.items);
        free(entry->move.kernels.items);
    }
    free(result.answers.items);
    return ok;
}

static int run_predict(int argc, char **argv, const struct selection *selection)
{
    struct predict_options options = {.assumed = proportional_growth, .selection = selection};
    basis_list bases = {0};
    bool ok = read_options(argc, argv, &options) && add_basis(&bases, &options, NONE) &&
              answer(&bases, &options);
    bases_destroy(&bases);
    free(options.questions.items);
    free(options.bounds.items);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command predict_command = {
    "predict",
    "Predicts a program's time and memory at another size or on another GPU, without the "
    "recorder.\n"
    "\n"
    "Usage: gpuanalyze predict --at NAME=SIZE[,NAME=SIZE] [OPTIONS] TRACE...\n"
    "       gpuanalyze predict --scale FACTOR [OPTIONS] TRACE...\n"
    "       gpuanalyze predict --target PROFILE [OPTIONS] TRACE...\n"
    "\n"
    "A TRACE is a file or a folder. Its size is, of these, the first that exists: what follows "
    "its\n"
    "name, as in run.pb:n=4096; what sweep or GPUPROF_PARAMS recorded; the one number that "
    "differs\n"
    "between the command lines; the bytes that it uploaded.\n"
    "\n"
    "  --at NAME=SIZE   4096, 1e6, 64K, 2Gi, 40GB, or a file; may be repeated\n"
    "  --scale FACTOR   so many times the data of the largest run; may be repeated\n"
    "  --work n^P       with one size: how kernel work grows with the data (default n)\n"
    "  --host n^P       with one size: how host code does (default n; 1 for not at all)\n"
    "  --target PROFILE another GPU or link: a file from gpuprof-calibrate, or a name such as l4 "
    "or\n"
    "                   pcie4-x16. A second one replaces the first's link\n"
    "  --bound KERNEL=B what limits a kernel: memory, int32, int64, fp16, fp32 or fp64; may be "
    "repeated\n"
    "  --machine FILE   the recorded machine's profile, for its prices and rates\n"
    "  --html FILE      also write a page with a chart of time against size\n"
    "  --json           print JSON, with times in nanoseconds\n"
    "\n"
    "Examples:\n"
    "  gpuanalyze predict --at n=1e9 --at n=4e9 sweep\n"
    "  gpuanalyze predict --at input=big.fa scans\n"
    "  gpuanalyze predict --scale 10 --work n^1.5 trace.pb\n"
    "  gpuanalyze predict --target l40s --bound 'dgemm*=fp64' trace.pb\n",
    run_predict};
