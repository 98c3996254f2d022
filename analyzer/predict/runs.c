#include "analyzer/predict/study_settling.h"

#include <inttypes.h>
#include <string.h>

/* Ranks that meet in collectives end within this share of each other. */
#define SAME_PACE_SHARE 0.02

static bool have_same_command(const struct sample *one, const struct sample *other)
{
    return one->command.count == other->command.count &&
           (!one->command.count || memcmp(one->command.items, other->command.items,
                                          one->command.count * sizeof *one->command.items) == 0);
}

static const struct process_identity *identity_of(const struct study *study,
                                                  const struct sample *process)
{
    return &study->groupings.items[process->label].processes.items[process->place_in_grouping];
}

/* One recorded script may well run the program at each size, in turn or side by side. */
static bool work_together(const struct study *study, const struct sample *one,
                          const struct sample *other)
{
    const struct process_identity *left = identity_of(study, one),
                                  *right = identity_of(study, other);
    if (one->label != other->label || left->run != right->run)
        return false;
    return is_rank(left) || is_rank(right) || left->trace == right->trace ||
           (left->start_ns < right->end_ns && right->start_ns < left->end_ns &&
            (one->params.count || have_same_command(one, other)));
}

/* Within a run, those that work come first, by rank. */
static int in_order_of_runs(const void *left_process, const void *right_process)
{
    const struct sample *left = left_process, *right = right_process;
    int order = COMPARE(left->first_of_run, right->first_of_run);
    order = order ? order : COMPARE(left->is_idle, right->is_idle);
    order = order ? order : COMPARE(left->rank, right->rank);
    return order ? order : COMPARE(left->number, right->number);
}

/* ABSENT if none is missing. */
static int64_t first_missing_rank(const struct sample *processes, size_t count)
{
    int64_t rank_count = 0;
    AUTO_FREE bool *is_present = allocate(count + 1, sizeof *is_present);
    for (const struct sample *process = processes; process < processes + count; process++) {
        if (process->rank < 0)
            continue;
        rank_count = max_i64(rank_count, process->world_size);
        rank_count = max_i64(rank_count, min_i64(process->rank, (int64_t)count) + 1);
        if (process->rank < (int64_t)count)
            is_present[process->rank] = true;
    }
    int64_t rank = 0;
    while (is_present[rank])
        rank++;
    return rank < rank_count ? rank : ABSENT;
}

/* A launcher or a helper that did no GPU work says nothing about the run. */
static bool is_usable(struct study *study, const struct sample *processes, size_t count)
{
    const char *subject = count > 1 ? "the run of " : "";
    for (const struct sample *process = processes; process < processes + count; process++) {
        if (!process->problem ||
            (process > processes && process->is_idle && process->rank == ABSENT))
            continue;
        notes_add(&study->notes, "Left out %s%s: %s.", subject, process->path, process->problem);
        return false;
    }
    int64_t missing = first_missing_rank(processes, count);
    if (processes->is_idle)
        notes_add(&study->notes, "Left out %s%s: it has no GPU work.", subject, processes->path);
    else if (missing != ABSENT)
        notes_add(&study->notes, "Left out %s%s: its job's rank %" PRId64 " is missing.", subject,
                  processes->path, missing);
    return !processes->is_idle && missing == ABSENT;
}

static struct sample sample_of(struct sample *processes, size_t count)
{
    struct sample sample = *processes;
    sample.usage = (usage_list){0};
    sample.processes = processes;
    for (; sample.process_count < count && !processes[sample.process_count].is_idle;
         sample.process_count++) {
        const struct sample *process = &processes[sample.process_count];
        sample.run_upload_bytes += (double)process->totals.upload_bytes;
        sample.wall_ns = fmax(sample.wall_ns, process->wall_ns);
        sample.peak_host_bytes = fmax(sample.peak_host_bytes, process->peak_host_bytes);
        sample.fullest_device_bytes = fmax(sample.fullest_device_bytes, process->peak_device_bytes);
    }
    return sample;
}

void gather_runs(struct study *study)
{
    FOR_EACH (grouping, study->groupings)
        grouping_settle(grouping, UNDATED_ARE_REPEATS);
    FOR_EACH (process, study->processes) {
        const struct sample *first = study->processes.items;
        while (first < process && !work_together(study, first, process))
            first++;
        process->first_of_run = first < process ? first->first_of_run : process->number;
    }
    SORT(study->processes, in_order_of_runs);
    struct sample *end = study->processes.items + study->processes.count;
    for (struct sample *first = study->processes.items, *next = first; first < end; first = next) {
        while (next < end && next->first_of_run == first->first_of_run)
            next++;
        if (is_usable(study, first, (size_t)(next - first)))
            APPEND(study->samples) = sample_of(first, (size_t)(next - first));
    }
}

/* Of those that end last, the one that waits least for the others. */
static uint32_t slowest_process(const struct sample *sample)
{
    uint32_t slowest = NONE;
    for (uint32_t i = 0; i < sample->process_count; i++) {
        const struct sample *process = &sample->processes[i];
        if (process->wall_ns >= (1 - SAME_PACE_SHARE) * sample->wall_ns &&
            (slowest == NONE || process->own_ns > sample->processes[slowest].own_ns))
            slowest = i;
    }
    return slowest;
}

static bool have_same_ranks(const struct study *study)
{
    const struct sample *first = study->samples.items;
    FOR_EACH (sample, study->samples) {
        if (sample->process_count != first->process_count)
            return false;
        for (size_t i = 0; i < sample->process_count; i++) {
            if (sample->processes[i].rank == ABSENT ||
                sample->processes[i].rank != first->processes[i].rank)
                return false;
        }
    }
    return first->process_count > 1;
}

static void follow(struct sample *sample, uint32_t index)
{
    struct sample run = *sample;
    *sample = run.processes[index];
    run.processes[index].usage = (usage_list){0};
    sample->size = run.size;
    sample->processes = run.processes;
    sample->process_count = run.process_count;
    sample->run_upload_bytes = run.run_upload_bytes;
    sample->peak_host_bytes = run.peak_host_bytes;
    sample->fullest_device_bytes = run.fullest_device_bytes;
}

void follow_processes(struct study *study, uint32_t wanted)
{
    const struct sample *largest = &LAST(study->samples);
    study->followed = !have_same_ranks(study)           ? NONE
                      : wanted < largest->process_count ? wanted
                                                        : slowest_process(largest);
    FOR_EACH (sample, study->samples) {
        follow(sample, study->followed == NONE ? slowest_process(sample) : study->followed);
        if (sample->process_count > 1)
            notes_add(&study->notes, "The processes of a job are one run. Its times are those of "
                                     "the slowest, and its memory is that of the fullest.");
    }
}
