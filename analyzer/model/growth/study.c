#include "analyzer/model/growth/study.h"

#include <string.h>

#include "analyzer/model/growth/sizing.h"
#include "analyzer/run/stack.h"

static const char *unusable_because(const struct report *report)
{
    const struct run *run = report->run;
    if (run->signal != ABSENT || run->exit_status > 0)
        return "the program failed";
    if (run->gaps.no_end || run->gaps.cut)
        return "the trace is incomplete";
    if (!run_is_complete(run) || run->gaps.untimed_work)
        return "records were lost";
    return report->verdict == VERDICT_NO_GPU_WORK ? "it has no GPU work" : NULL;
}

/* An interpreter is not the program: its script is. */
static char *program_of(const struct run *run)
{
    const char *name = run_executable_name(run);
    const char *script = run_script(run).text;
    return script ? format_string("%s %s", name, file_name_of(script)) : format_string("%s", name);
}

static const char *build_id_of(struct study *study, const struct run *run)
{
    FOR_EACH (module, run->modules) {
        if (run->executable && strcmp(module->name, file_name_of(run->executable)) == 0)
            return interner_key(&study->table.texts, intern(&study->table.texts, module->build_id,
                                                            module->build_id_size));
    }
    return intern_string(&study->table.texts, "");
}

static bool read_params(const struct run *run, const char *argument, struct sample *sample)
{
    const char *text = argument ? argument : run->params;
    const char *problem = text ? params_parse(text, argument != NULL, &sample->params) : NULL;
    if (problem)
        return complain("%s: cannot read the size '%s'%s: %s", run->path, text,
                        argument ? "" : " from GPUPROF_PARAMS (override it with TRACE:n=SIZE)",
                        problem);
    sample->source = argument ? SIZE_FROM_ARGUMENT : SIZE_FROM_TRACE;
    for (size_t i = 0; !argument && i < sample->params.count; i++) {
        FOR_EACH (name, run->file_params)
            sample->params.items[i].in_bytes |= strcmp(*name, sample->params.items[i].name) == 0;
    }
    return true;
}

bool study_add(struct study *study, const struct report *report, const char *params)
{
    const struct run *run = report->run;
    const char *reason = unusable_because(report);
    if (reason) {
        notes_add(&study->notes, "Left out %s: %s.", run->path, reason);
        return true;
    }
    struct sample sample = {.totals = report->accounting.totals,
                            .wall_ns = report->unrecorded_ns,
                            .replay_error =
                                ratio_or(report->replayed_ns, (double)run_wall_ns(run), 1) - 1,
                            .peak_host_bytes = (double)max_i64(run->peak_host_bytes, 0),
                            .peak_device_bytes = (double)report->footprint.peak_device_bytes,
                            .includes_tear_down = run->seen_by_parent};
    if (!read_params(run, params, &sample))
        return false;
    if (run->is_foreign)
        notes_add(&study->notes, "Times from another profiler's file include its overhead. The "
                                 "report on the file says what else it lacks.");
    if (run->is_foreign && run->gaps.work_without_call)
        notes_add(&study->notes, "Work without a call is in the sums, but not in the wall time.");
    struct interner *texts = &study->table.texts;
    study->device = *run_main_device(run);
    sample.device_name = study->device.name =
        intern_string(texts, study->device.name ? study->device.name : "an unknown GPU");
    sample.host = intern_string(texts, run->host ? run->host : "");
    sample.build_id = build_id_of(study, run);
    char *program = program_of(run);
    sample.program = intern_string(texts, program);
    free(program);
    FOR_EACH (word, run->command)
        APPEND(sample.command) = intern_string(texts, *word);
    sample.path = format_string("%s", run->path);
    sample.usage = usage_measure(&study->table, run, report->schedule);
    APPEND(study->samples) = sample;
    return true;
}

bool study_mixes_builds(const struct study *study)
{
    FOR_EACH (sample, study->samples) {
        if (sample->build_id != study->samples.items[0].build_id)
            return true;
    }
    return false;
}

static char *check_alike(struct study *study)
{
    const struct sample *first = study->samples.items;
    FOR_EACH (sample, study->samples) {
        if (sample->program != first->program)
            return format_string(
                "%s is a run of %s, but %s is a run of %s; give the traces of one program",
                first->path, first->program, sample->path, sample->program);
        if (sample->device_name != first->device_name)
            return format_string("%s ran on %s, but %s ran on %s; give the traces of one GPU",
                                 first->path, first->device_name, sample->path,
                                 sample->device_name);
        if (sample->host != first->host)
            notes_add(&study->notes,
                      "The runs come from several hosts, whose copy rates can differ by 30%%.");
        if (sample->build_id != first->build_id)
            notes_add(&study->notes,
                      "The runs come from several builds of %s, matched by function names.",
                      first->program);
        if (!sample->includes_tear_down)
            notes_add(
                &study->notes,
                "Wall time leaves out loading and tear-down; sweep and record see those too.");
    }
    return NULL;
}

static int smaller_first(const void *left_sample, const void *right_sample)
{
    const struct sample *left = left_sample, *right = right_sample;
    const double *a = left->size.axes, *b = right->size.axes;
    int order = COMPARE(a[0] * a[1], b[0] * b[1]);
    order = order ? order : COMPARE(a[0], b[0]);
    return order ? order : COMPARE(left->wall_ns, right->wall_ns);
}

static void form_levels(struct study *study)
{
    SORT(study->samples, smaller_first);
    FOR_EACH (sample, study->samples) {
        struct level *last =
            study->levels.count ? &study->levels.items[study->levels.count - 1] : NULL;
        if (last && last->size.axes[0] == sample->size.axes[0] &&
            last->size.axes[1] == sample->size.axes[1])
            last->count++;
        else
            APPEND(study->levels) = (struct level){sample->size, sample, 1};
    }
}

static bool runs_at_every_size(const struct study *study, uint32_t group)
{
    FOR_EACH (level, study->levels) {
        if (usage_at(&level_typical(level)->usage, group)->amounts[QUANTITY_COUNT] == 0)
            return false;
    }
    return true;
}

/* Libraries choose their kernels by size. Those are followed as one, by the place that launches
 * them. */
static void merge_changing_kernels(struct study *study)
{
    size_t count = study->table.groups.count;
    uint32_t *families = allocate(count, sizeof *families);
    uint32_t *members = allocate(2 * count, sizeof *members);
    for (uint32_t group = 0; group < count; group++) {
        if (study->table.groups.items[group].key.kernel && !runs_at_every_size(study, group))
            members[families[group] = group_family(&study->table, group)]++;
    }
    for (uint32_t group = 0; group < count; group++) {
        if (members[families[group]] < 2)
            continue;
        study->table.groups.items[group].merged_into = families[group];
        FOR_EACH (sample, study->samples)
            usage_merge(&sample->usage, group, families[group]);
    }
    free(families);
    free(members);
}

/* The number that differs between command lines may be a seed. */
static void doubt_size(struct study *study)
{
    const struct totals *first = &study->samples.items[0].totals;
    const struct totals *last = &study->samples.items[study->samples.count - 1].totals;
    if (study->levels.count > 1 && first->copy_bytes == last->copy_bytes &&
        first->kernels == last->kernels &&
        (double)last->kernel_ns < 1.05 * (double)first->kernel_ns)
        notes_add(&study->notes,
                  "The GPU's work did not grow with %s, so it may not be the size. To give "
                  "another: TRACE:n=SIZE.",
                  study->axes.items[0].name);
}

char *study_settle(struct study *study)
{
    if (!study->samples.count)
        return format_string("no usable trace is left");
    char *problem = check_alike(study);
    if (problem || (problem = size_samples(study)))
        return problem;
    form_levels(study);
    merge_changing_kernels(study);
    doubt_size(study);
    return NULL;
}

void study_destroy(struct study *study)
{
    FOR_EACH (sample, study->samples) {
        free(sample->path);
        free(sample->command.items);
        usage_destroy(&sample->usage);
    }
    free(study->samples.items);
    free(study->levels.items);
    notes_destroy(&study->notes);
    group_table_destroy(&study->table);
    *study = (struct study){0};
}

struct params study_params(const struct study *study, struct size size)
{
    struct params params = study->axes;
    for (size_t i = 0; i < params.count && i < MAX_AXES; i++)
        params.items[i].value = size.axes[i];
    return params;
}

const char *size_source_text(enum size_source source)
{
    static const char *const texts[] = {
        [SIZE_FROM_ARGUMENT] = "given after each trace's name",
        [SIZE_FROM_TRACE] = "recorded with each run (GPUPROF_PARAMS)",
        [SIZE_FROM_COMMAND] = "the one number that differs between the command lines",
        [SIZE_FROM_UPLOADS] = "the bytes uploaded to the GPU",
        [SIZE_UNKNOWN] = "unknown, so scale counts multiples of the recorded run"};
    return texts[source];
}
