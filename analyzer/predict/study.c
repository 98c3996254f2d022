#include "analyzer/predict/study.h"

#include <ctype.h>
#include <string.h>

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
    sample->has_readings = run->readings.count > 0;
    sample->has_host_samples = run->sampled.samples.count > 0;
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
        [SIZE_FROM_ARGUMENT] = "what follows each trace's name",
        [SIZE_FROM_TRACE] = "what sweep or GPUPROF_PARAMS gave each run",
        [SIZE_FROM_COMMAND] = "the one number that differs between the command lines",
        [SIZE_FROM_UPLOADS] = "the bytes uploaded to the GPU",
        [SIZE_UNKNOWN] = "unknown, so scale counts multiples of the recorded run"};
    return texts[source];
}
