#include "analyzer/predict/study_settling.h"

#include "analyzer/predict/law.h"
#include "analyzer/predict/sizing.h"
#include "analyzer/run/kernel_kinds.h"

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
    int order = size_order(left->size, right->size);
    return order ? order : COMPARE(left->wall_ns, right->wall_ns);
}

static void form_levels(struct study *study)
{
    SORT(study->samples, smaller_first);
    FOR_EACH (sample, study->samples) {
        if (study->levels.count && !size_order(LAST(study->levels).size, sample->size))
            LAST(study->levels).count++;
        else
            APPEND(study->levels) = (struct level){sample->size, sample, 1};
    }
}

static struct value_range launches_over_sizes(const struct study *study, uint32_t group)
{
    struct value_range range = {INFINITY, 0};
    FOR_EACH (level, study->levels) {
        double count = usage_at(&level_typical(level)->usage, group)->amounts[QUANTITY_COUNT];
        range = (struct value_range){fmin(range.least, count), fmax(range.most, count)};
    }
    return range;
}

static unsigned kind_bit(const struct study *study, uint32_t group)
{
    return 1u << kernel_family(study->table.groups.items[group].kernel);
}

/* Libraries choose their kernels by size. Those are followed as one, by the place that launches
 * them, together with the kernels of their kind there that take over their launches. */
static void merge_changing_kernels(struct study *study)
{
    size_t count = study->table.groups.count;
    AUTO_FREE uint32_t *families = allocate(count, sizeof *families);
    AUTO_FREE uint32_t *members = allocate(2 * count, sizeof *members);
    AUTO_FREE unsigned *changing_kinds = allocate(2 * count, sizeof *changing_kinds);
    for (uint32_t group = 0; group < count; group++) {
        struct value_range launches = launches_over_sizes(study, group);
        if (!study->table.groups.items[group].kernel || launches.least == launches.most)
            continue;
        families[group] = group_family(&study->table, group);
        changing_kinds[families[group]] |= launches.least == 0 ? kind_bit(study, group) : 0;
    }
    for (uint32_t group = 0; group < count; group++) {
        if (families[group] && changing_kinds[families[group]] & kind_bit(study, group))
            members[families[group]]++;
        else
            families[group] = 0;
    }
    for (uint32_t group = 0; group < count; group++) {
        if (members[families[group]] < 2)
            continue;
        study->table.groups.items[group].merged_into = families[group];
        FOR_EACH (sample, study->samples)
            usage_merge(&sample->usage, group, families[group]);
    }
}

/* The number that differs between command lines may be a seed. */
static void doubt_size(struct study *study)
{
    const struct totals *first = &study->samples.items[0].totals;
    const struct totals *last = &LAST(study->samples).totals;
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
    struct size largest = LAST(study->samples).size;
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
        has_largest |= !size_order(sample->size, largest);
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

char *study_settle(struct study *study, uint32_t process)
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
    study->device = level_typical(&LAST(study->levels))->device;
    study->figures = machine_figures_of(&study->device, study->profile);
    study->fixed_size = fixed_size_of(study);
    merge_changing_kernels(study);
    doubt_size(study);
    return NULL;
}
