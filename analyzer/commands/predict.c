#include <string.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/studying.h"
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
};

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

/* Fixes are priced for the recorded machine, so an answer for another has none. */
static struct answer answer_at(const struct predict_result *result,
                               const struct diagnosis *diagnosis, struct size size)
{
    struct answer answer = {.prediction =
                                prediction_at(result->predictor, result->back_test, size)};
    if (result->target)
        answer.move = target_move_at(result->target, size);
    else
        answer.findings = findings_at_size(diagnosis, result->predictor, size, WORTH_FIXING_NS);
    return answer;
}

/* With two axes, the curve goes through the first answer. */
static bool write_page(const char *path, const struct predict_result *result, struct size first)
{
    double least = first.axes[0];
    FOR_EACH (entry, result->answers) {
        least = fmin(least, entry->prediction.params.items[0].value);
        first.axes[0] = fmax(first.axes[0], entry->prediction.params.items[0].value);
    }
    struct size_curve curve =
        size_curve_predicted(result->predictor, result->back_test, least, first);
    bool ok = write_predict_page(path, result, &curve);
    size_curve_destroy(&curve);
    return ok;
}

static bool answer(struct studied *studied, const struct predict_options *options)
{
    struct target *target = NULL;
    struct diagnosis *diagnosis = diagnose(studied->report, options->machine_path);
    bool ok = diagnosis &&
              (!options->has_target || aim(&studied->predictor, diagnosis, options, &target));
    if (ok) {
        note_profile_of_other_gpu(diagnosis, &studied->study.notes);
        note_cpu_device(studied->report->run, &studied->study.notes);
    }
    struct predict_result result = {&studied->predictor, &studied->test, .target = target};
    struct size first = {0};
    for (size_t i = 0; ok && i < options->questions.count; i++) {
        const struct question *question = &options->questions.items[i];
        struct size size;
        if ((ok = size_asked(result.predictor, question->at, question->scale, &size))) {
            struct answer entry = answer_at(&result, diagnosis, size);
            APPEND(result.answers) = entry;
            first = i ? first : size;
        }
    }
    ok = ok && (!options->html_path || write_page(options->html_path, &result, first));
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
    target_destroy(target);
    diagnosis_destroy(diagnosis);
    return ok;
}

static int run_predict(int argc, char **argv)
{
    struct predict_options options = {.assumed = proportional_growth};
    struct studied studied = {0};
    bool ok =
        read_options(argc, argv, &options) &&
        studied_load(argv + optind, (size_t)(argc - optind), options.assumed, &studied) &&
        (!options.changes_assumptions || studied.predictor.assumes ||
         complain(
             "--work and --host are assumptions for one size; with several, growth is measured")) &&
        answer(&studied, &options);
    studied_destroy(&studied);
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
