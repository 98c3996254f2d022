#include <string.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/output/html/pages.h"
#include "analyzer/output/offload_output.h"

typedef ARRAY(char *) word_list;

struct offload_options {
    word_list traces, full_traces, timings, sizes;
    struct supplied_grades supplied;
    const char *machine_path, *html_path, *columns;
    bool json;
};

static bool read_grade(const char *option, enum attribute attribute, enum grade *grade)
{
    for (*grade = GRADE_EASY; *grade <= GRADE_HARD; ++*grade) {
        if (strcmp(optarg, supplied_word(attribute, *grade)) == 0)
            return true;
    }
    return complain("%s takes %s, %s or %s, not '%s'", option, supplied_word(attribute, GRADE_EASY),
                    supplied_word(attribute, GRADE_MODERATE), supplied_word(attribute, GRADE_HARD),
                    optarg);
}

static bool read_option(int option, struct offload_options *options)
{
    word_list *list = option == 'c'   ? &options->timings
                      : option == 'f' ? &options->full_traces
                      : option == 'a' ? &options->sizes
                                      : NULL;
    if (list)
        APPEND(*list) = optarg;
    else if (option == 'd')
        return read_grade("--divergence", ATTRIBUTE_BRANCH_DIVERGENCE,
                          &options->supplied.divergence);
    else if (option == 'r')
        return read_grade("--access", ATTRIBUTE_ACCESS_REGULARITY, &options->supplied.access);
    else if (option == 'C')
        options->columns = optarg;
    else if (option == 'm')
        options->machine_path = optarg;
    else if (option == 'P')
        return page_path_is_free(options->html_path = optarg);
    options->json |= option == 'j';
    return option != OPTION_BAD;
}

static bool read_options(int argc, char **argv, struct offload_options *chosen)
{
    static const struct option options[] = {{"cpu", required_argument, NULL, 'c'},
                                            {"columns", required_argument, NULL, 'C'},
                                            {"full", required_argument, NULL, 'f'},
                                            {"at", required_argument, NULL, 'a'},
                                            {"divergence", required_argument, NULL, 'd'},
                                            {"access", required_argument, NULL, 'r'},
                                            {"machine", required_argument, NULL, 'm'},
                                            {"html", required_argument, NULL, 'P'},
                                            {"json", no_argument, NULL, 'j'},
                                            {0}};
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (!read_option(option, chosen))
            return false;
    }
    for (int i = optind; i < argc; i++) {
        word_list *list = is_cpu_timings(argv[i]) ? &chosen->timings : &chosen->traces;
        APPEND(*list) = argv[i];
    }
    return chosen->timings.count ||
           complain(
               "give the CPU's timings with --cpu: a CSV of size and seconds, or the folder of "
               "gpuanalyze sweep --cpu");
}

static bool load(const word_list *traces, const struct selection *selection,
                 struct fitted_study *fitted)
{
    if (!fitted_study_load(traces->items, traces->count, selection, proportional_growth, NONE,
                           fitted))
        return false;
    fitted->predictor.pattern.most_steps = MOST_CURVE_STEPS;
    return fitted->study.source < SIZE_FROM_UPLOADS ||
           complain("%s does not say its size, so it cannot be set against the CPU's; give it as "
                    "TRACE:n=SIZE",
                    fitted->study.samples.items[0].path);
}

/* A size that was found in the command lines has no name of the user's. */
static bool check_comparable(const struct study *study, const struct study *full)
{
    if (strcmp(study->device.name, full->device.name) != 0)
        return complain("the traces given with --full ran on %s, but the rest on %s; give the "
                        "traces of one GPU",
                        full->device.name, study->device.name);
    if (study->axes.count != full->axes.count)
        return complain("the traces given with --full vary in other sizes than the rest");
    bool are_named = study->source != SIZE_FROM_COMMAND && full->source != SIZE_FROM_COMMAND;
    for (size_t i = 0; are_named && i < study->axes.count; i++) {
        const char *name = study->axes.items[i].name, *other = full->axes.items[i].name;
        if (strcmp(name, other) != 0)
            return complain("the traces given with --full vary in %s, but the rest in %s; if that "
                            "is the same size, give each as TRACE:%s=SIZE",
                            other, name, name);
    }
    return true;
}

static bool read_sizes(const struct predictor *predictor, const word_list *texts, size_list *sizes)
{
    FOR_EACH (text, *texts) {
        struct size size;
        if (!size_asked(predictor, *text, 0, &size))
            return false;
        APPEND(*sizes) = size;
    }
    return true;
}

static bool read_timings(const word_list *paths, struct cpu_timings *timings)
{
    FOR_EACH (path, *paths) {
        if (!cpu_timings_read(*path, timings))
            return false;
    }
    return cpu_timings_check(timings);
}

static void copy_notes(note_list *to, const note_list *from)
{
    FOR_EACH (note, *from)
        notes_add(to, "%s", *note);
}

/* The classes are drawn over the sizes that were measured or asked for, and the break-even. */
static bool write_page(const char *path, const struct offload *result)
{
    const struct break_even *found = &result->break_evens[FORM_RECORDED][WITH_START_UP];
    struct size most = result->answers.items[0].size;
    double least = most.axes[0];
    if (found->outcome == OUTCOME_FROM) {
        least = fmin(least, found->size.value / 2);
        most.axes[0] = fmax(most.axes[0], found->size.value * 2);
    }
    FOR_EACH (at, result->answers) {
        least = fmin(least, at->size.axes[0]);
        most.axes[0] = fmax(most.axes[0], at->size.axes[0]);
    }
    const struct tested_predictor *gpu = &result->contest->gpu;
    struct size_curve curve = size_curve_predicted(gpu->predictor, gpu->test, least, most);
    bool ok = write_offload_page(path, result, &curve);
    size_curve_destroy(&curve);
    return ok;
}

static bool answer(const struct fitted_study *gpu, const struct fitted_study *full,
                   const struct offload_options *options)
{
    const struct predictor *predictor = &gpu->predictor;
    struct cpu_timings timings = {
        .axes = &gpu->study.axes, .fixed = &gpu->study.fixed, .columns = options->columns};
    struct cpu_law cpu = {0};
    size_list sizes = {0};
    struct diagnosis *diagnosis = NULL;
    bool ok = read_sizes(predictor, &options->sizes, &sizes) &&
              read_timings(&options->timings, &timings) &&
              cpu_law_fit(&timings, expected_cpu_growth(predictor), &cpu) &&
              (diagnosis = diagnose(gpu->report, options->machine_path));
    if (ok) {
        struct forms forms = forms_create(predictor, diagnosis);
        struct contest contest = {&cpu,
                                  {predictor, &gpu->test},
                                  {full->report ? &full->predictor : NULL, &full->test},
                                  &forms};
        struct offload result = offload_create(&contest, &sizes, options->supplied);
        note_profile_of_other_gpu(diagnosis, &result.notes);
        copy_notes(&result.notes, &timings.notes);
        copy_notes(&result.notes, &gpu->study.notes);
        copy_notes(&result.notes, &full->study.notes);
        ok = !options->html_path || write_page(options->html_path, &result);
        if (ok && options->json)
            json_print(json_offload(&result));
        else if (ok)
            print_offload(&result);
        offload_destroy(&result);
        forms_destroy(&forms);
    }
    diagnosis_destroy(diagnosis);
    free(sizes.items);
    cpu_law_destroy(&cpu);
    cpu_timings_destroy(&timings);
    return ok;
}

static int run_offload(int argc, char **argv, const struct selection *selection)
{
    struct offload_options options = {0};
    struct fitted_study gpu = {0}, full = {0};
    bool ok = read_options(argc, argv, &options) && load(&options.traces, selection, &gpu) &&
              (!options.full_traces.count || (load(&options.full_traces, selection, &full) &&
                                              check_comparable(&gpu.study, &full.study))) &&
              answer(&gpu, &full, &options);
    fitted_study_destroy(&full);
    fitted_study_destroy(&gpu);
    free(options.traces.items);
    free(options.full_traces.items);
    free(options.timings.items);
    free(options.sizes.items);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command offload_command = {
    "offload",
    "Says from which size the GPU beats the CPU, by how much, and how hard going further will be.\n"
    "\n"
    "Usage: gpuanalyze offload --cpu TIMINGS [OPTIONS] TRACE...\n"
    "\n"
    "A TRACE is a file or a folder, with sizes as for gpuanalyze predict. TIMINGS is the folder "
    "of\n"
    "gpuanalyze sweep --cpu, or a CSV of size and seconds.\n"
    "\n"
    "  --cpu TIMINGS        the same work on the CPU; may be repeated\n"
    "  --columns SIZE,TIME  a table's columns, by heading or number, with any unit: rows,3:ms\n"
    "  --at NAME=SIZE       compare at this size; may be repeated (default: the largest traced)\n"
    "  --full TRACE         runs of a fully offloaded form, instead of a model of one\n"
    "  --divergence LEVEL   of the kernels' branches: low, medium or high\n"
    "  --access KIND        of the kernels to memory: regular, mixed or irregular\n"
    "  --machine FILE       price other kinds of memory with this profile from gpuprof-calibrate\n"
    "  --html FILE          also write a page with charts of time against size\n"
    "  --json               print JSON, with times in nanoseconds, and the curves\n"
    "\n"
    "Examples:\n"
    "  gpuanalyze sweep n=1M,2M,4M,8M -o gpu -- ./app {n}\n"
    "  gpuanalyze sweep n=1M,2M,4M,8M -o cpu --cpu -- ./app --cpu {n}\n"
    "  gpuanalyze offload --cpu cpu --at n=1G gpu\n",
    run_offload};
