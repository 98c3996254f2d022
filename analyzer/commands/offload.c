#include <string.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/study_loading.h"
#include "analyzer/findings/diagnose.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"

static bool read_grade(const char *option, const char *value, enum attribute attribute,
                       enum grade *grade)
{
    const char *const *words = attributes[attribute].words;
    if (!value)
        return true;
    for (*grade = GRADE_EASY; *grade <= GRADE_HARD; ++*grade) {
        if (strcmp(value, words[*grade]) == 0)
            return true;
    }
    return complain("%s takes %s, %s or %s, not '%s'", option, words[GRADE_EASY],
                    words[GRADE_MODERATE], words[GRADE_HARD], value);
}

static bool read_grades(const struct arguments *arguments, struct supplied_grades *supplied)
{
    return read_grade("--divergence", arguments->divergence, ATTRIBUTE_BRANCH_DIVERGENCE,
                      &supplied->divergence) &&
           read_grade("--access", arguments->access, ATTRIBUTE_ACCESS_REGULARITY,
                      &supplied->access);
}

static bool divide_operands(const struct arguments *arguments, word_list *traces,
                            word_list *timings)
{
    FOR_EACH (path, arguments->timings)
        APPEND(*timings) = *path;
    FOR_EACH (path, arguments->operands) {
        word_list *list = is_cpu_timings(*path) ? timings : traces;
        APPEND(*list) = *path;
    }
    return timings->count ||
           complain("give the CPU's timings with --cpu: a CSV of size and seconds, or the folder "
                    "of gpuanalyze sweep --cpu");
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

static bool answer(const struct fitted_study *gpu, const struct fitted_study *full,
                   const struct arguments *arguments, const word_list *tables,
                   struct supplied_grades supplied)
{
    const struct predictor *predictor = &gpu->predictor;
    AUTO(cpu_timings_destroy)
    struct cpu_timings timings = {
        .axes = &gpu->study.axes, .fixed = &gpu->study.fixed, .columns = arguments->columns};
    AUTO(cpu_law_destroy) struct cpu_law cpu = {0};
    AUTO_FREE size_list sizes = {0};
    bool ok = true;
    FOR_EACH (question, arguments->questions)
        ok = ok && size_asked(predictor, question->at, 0, &APPEND(sizes));
    FOR_EACH (path, *tables)
        ok = ok && cpu_timings_read(*path, &timings);
    if (!ok || !cpu_timings_check(&timings) ||
        !cpu_law_fit(&timings, expected_cpu_growth(predictor), &cpu))
        return false;
    struct diagnosis *diagnosis = diagnose(gpu->report, arguments->machine);
    AUTO(forms_destroy) struct forms forms = forms_create(predictor, diagnosis);
    struct contest contest = {&cpu,
                              {predictor, &gpu->test},
                              {full->report ? &full->predictor : NULL, &full->test},
                              &forms};
    AUTO(offload_destroy) struct offload result = offload_create(&contest, &sizes, supplied);
    note_profile_of_other_gpu(diagnosis, &result.notes);
    notes_add_all(&result.notes, &timings.notes);
    notes_add_all(&result.notes, &gpu->study.notes);
    notes_add_all(&result.notes, &full->study.notes);
    struct view_options options = {arguments->top, arguments->html_path};
    ok = show_view(offload_view(&result, options), !arguments->json);
    if (ok && arguments->json)
        json_print(json_offload(&result));
    diagnosis_destroy(diagnosis);
    return ok;
}

int offload_main(const struct arguments *arguments)
{
    struct supplied_grades supplied = {0};
    AUTO_FREE word_list traces = {0}, tables = {0};
    AUTO(fitted_study_destroy) struct fitted_study gpu = {0}, full = {0};
    bool ok = read_grades(arguments, &supplied) && divide_operands(arguments, &traces, &tables) &&
              load(&traces, &arguments->selection, &gpu) &&
              (!arguments->full_traces.count ||
               (load(&arguments->full_traces, &arguments->selection, &full) &&
                check_comparable(&gpu.study, &full.study))) &&
              answer(&gpu, &full, arguments, &tables, supplied);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
