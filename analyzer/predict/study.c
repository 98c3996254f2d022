#include "analyzer/predict/study.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/predict/runs.h"
#include "analyzer/predict/sizing.h"
#include "analyzer/run/failures.h"
#include "analyzer/run/stack.h"

/* A clause, without a full stop; or NULL. */
static const char *unusable_because(struct study *study, const struct run *run)
{
    if (run->lost_context) {
        char *clause = format_string("%s", lost_context_reason(run));
        size_t length = strlen(clause);
        clause[length - (clause[length - 1] == '.')] = '\0';
        clause[0] = (char)tolower((unsigned char)clause[0]);
        const char *kept = intern_string(&study->table.texts, clause);
        free(clause);
        return kept;
    }
    if (run->signal != ABSENT || run->exit_status > 0)
        return "the program failed";
    if (run->gaps.no_end || run->gaps.cut)
        return "the trace is incomplete";
    return !run_is_complete(run) || run->gaps.untimed_work ? "records were lost" : NULL;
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

/* JAX and TensorFlow reserve most of the card in one block, whatever the data. */
static bool is_librarys(const void *context, uint32_t allocator, int64_t bytes)
{
    const struct run *run = context;
    int64_t memory_bytes = run_main_device(run)->memory_bytes;
    return stack_is_in_math_library(run, &run->origins.items[allocator]) ||
           (memory_bytes && bytes >= memory_bytes / 2 && run_is_interpreted(run));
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

static void fill_sample(struct study *study, const struct report *report, struct sample *sample)
{
    const struct run *run = report->run;
    sample->totals = report->accounting.totals;
    sample->wall_ns = report->unrecorded_ns;
    sample->own_ns = sample->wall_ns - (double)report->accounting.parts[PART_COMMUNICATION];
    sample->replay_error = ratio_or(report->replayed_ns, (double)report->accounting.wall_ns, 1) - 1;
    sample->replay_holds = replay_holds(report);
    sample->peak_host_bytes = (double)max_i64(run->peak_host_bytes, 0);
    sample->peak_device_bytes = (double)report->footprint.peak_device_bytes;
    sample->library_bytes = (double)run_peak_bytes(run, is_librarys, run);
    sample->includes_tear_down = run->seen_by_parent;
    sample->usage = usage_measure(&study->table, run, report->schedule, false);
    if (run->is_foreign)
        notes_add(&study->notes, "Times from another profiler's file include its overhead. The "
                                 "report on the file says what else it lacks.");
    if (run->is_foreign && run->gaps.work_without_call)
        notes_add(&study->notes, "Work without a call is in the sums. Only what was queued before "
                                 "the recording is in the wall time.");
}

static void identify(struct study *study, const struct run *run, struct sample *sample)
{
    struct interner *texts = &study->table.texts;
    sample->number = (uint32_t)study->processes.count;
    if (sample->label == study->groupings.count)
        APPEND(study->groupings) = (struct grouping){0};
    struct grouping *grouping = &study->groupings.items[sample->label];
    sample->place_in_grouping = (uint32_t)grouping->processes.count;
    grouping_add(grouping, run);
    bool has_rank = is_rank(&grouping->processes.items[sample->place_in_grouping]);
    sample->rank = has_rank ? run->rank : ABSENT;
    sample->world_size = has_rank ? run->world_size : ABSENT;
    sample->device = *run_main_device(run);
    sample->device.name =
        intern_string(texts, sample->device.name ? sample->device.name : "an unknown GPU");
    sample->host = intern_string(texts, run->host ? run->host : "");
    sample->build_id = build_id_of(study, run);
    char *program = program_of(run);
    sample->program = intern_string(texts, program);
    free(program);
    FOR_EACH (word, run->command)
        APPEND(sample->command) = intern_string(texts, *word);
    sample->path = format_string("%s", run->path);
}

bool study_add(struct study *study, const struct report *report, const char *params,
               uint32_t place_in_file)
{
    const struct run *run = report->run;
    const char *label = params ? params : "";
    struct sample sample = {.place_in_file = place_in_file,
                            .label = intern(&study->labels, label, strlen(label)),
                            .problem = unusable_because(study, run),
                            .is_idle = report->verdict == VERDICT_NO_GPU_WORK};
    if (!sample.problem && !sample.is_idle) {
        if (!read_params(run, params, &sample))
            return false;
        fill_sample(study, report, &sample);
    }
    identify(study, run, &sample);
    APPEND(study->processes) = sample;
    return true;
}

bool study_mixes_builds(const struct study *study)
{
    const char *build_id = NULL;
    FOR_EACH (process, study->processes) {
        if (process->problem || process->is_idle)
            continue;
        if (build_id && process->build_id != build_id)
            return true;
        build_id = process->build_id;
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
        if (sample->device.name != first->device.name)
            return format_string("%s ran on %s, but %s ran on %s; give the traces of one GPU",
                                 first->path, first->device.name, sample->path,
                                 sample->device.name);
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

static bool is_same_size(struct size one, struct size other)
{
    return one.axes[0] == other.axes[0] && one.axes[1] == other.axes[1];
}

static void form_levels(struct study *study)
{
    SORT(study->samples, smaller_first);
    FOR_EACH (sample, study->samples) {
        struct level *last =
            study->levels.count ? &study->levels.items[study->levels.count - 1] : NULL;
        if (last && is_same_size(last->size, sample->size))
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

static const struct sample *unreplayable_process(const struct sample *sample)
{
    for (size_t i = 0; i < sample->process_count; i++) {
        if (!sample->processes[i].replay_holds)
            return &sample->processes[i];
    }
    return NULL;
}

/* What the replay misses at the largest size may be what grows, so the smaller sizes do not stand
 * in for it. */
static char *drop_unreplayable(struct study *study)
{
    struct size largest = study->samples.items[study->samples.count - 1].size;
    size_t kept = 0;
    bool has_largest = false;
    FOR_EACH (sample, study->samples) {
        const struct sample *process = unreplayable_process(sample);
        if (process) {
            notes_add(&study->notes,
                      "Left out %s%s: replayed unchanged, it misses its own wall time by %+.0f%%.",
                      sample->process_count > 1 ? "the run of " : "", process->path,
                      100 * process->replay_error);
            continue;
        }
        has_largest |= is_same_size(sample->size, largest);
        study->samples.items[kept++] = *sample;
    }
    study->samples.count = kept;
    return has_largest
               ? NULL
               : format_string("a prediction replays a run of the largest size, and none of "
                               "those can be replayed");
}

static char *order_by_size(struct study *study)
{
    char *problem = size_samples(study);
    if (!problem)
        SORT(study->samples, smaller_first);
    return problem;
}

char *study_settle_following(struct study *study, uint32_t process)
{
    gather_runs(study);
    size_t count = study->samples.count;
    if (!count)
        return format_string("no usable trace is left");
    char *problem = check_alike(study);
    if (problem || (problem = order_by_size(study)) || (problem = drop_unreplayable(study)) ||
        (study->samples.count < count && (problem = order_by_size(study))))
        return problem;
    follow_processes(study, process);
    form_levels(study);
    study->device = level_typical(&study->levels.items[study->levels.count - 1])->device;
    study->fixed_size = fixed_size_of(study);
    merge_changing_kernels(study);
    doubt_size(study);
    return NULL;
}

char *study_settle(struct study *study)
{
    return study_settle_following(study, NONE);
}

void study_destroy(struct study *study)
{
    FOR_EACH (process, study->processes) {
        free(process->path);
        free(process->command.items);
        usage_destroy(&process->usage);
    }
    FOR_EACH (sample, study->samples)
        usage_destroy(&sample->usage);
    FOR_EACH (grouping, study->groupings)
        grouping_destroy(grouping);
    free(study->groupings.items);
    interner_destroy(&study->labels);
    free(study->processes.items);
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
