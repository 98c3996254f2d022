#include "analyzer/predict/probe.h"

static double amount_of(const struct usage *usage, struct reading probe)
{
    double ns = 0;
    for (size_t i = 0; i < probe.function_count; i++) {
        const struct function_time *time =
            host_usage_of(usage_host(usage, probe.quantity), probe.functions[i]);
        ns += time ? time->ns : 0;
    }
    return probe.figure == FIGURE_IN_FUNCTIONS ? ns : fmax(usage->amounts[probe.quantity] - ns, 0);
}

static double figure_of(const struct sample *sample, struct reading probe)
{
    if (probe.figure <= FIGURE_OUTSIDE_FUNCTIONS)
        return amount_of(usage_at(&sample->usage, probe.index), probe);
    const struct sample *process = probe.index == NONE ? sample : &sample->processes[probe.index];
    const double figures[] = {[FIGURE_WALL_NS] = process->wall_ns,
                              [FIGURE_KERNEL_NS] = (double)sample->totals.kernel_ns,
                              [FIGURE_COPY_NS] = (double)sample->totals.copy_ns,
                              [FIGURE_COPY_BYTES] = (double)sample->totals.copy_bytes,
                              [FIGURE_HOST_BYTES] = sample->peak_host_bytes,
                              [FIGURE_OWN_DEVICE_BYTES] = sample->peak_device_bytes,
                              [FIGURE_DEVICE_BYTES] = process == sample
                                                          ? sample->fullest_device_bytes
                                                          : process->peak_device_bytes};
    return figures[probe.figure];
}

struct observation level_point(const struct level *level, struct reading probe)
{
    double *values = allocate(level->count, sizeof *values);
    for (size_t i = 0; i < level->count; i++)
        values[i] = figure_of(&level->samples[i], probe);
    struct observation point = {level->size, median(values, level->count), 0};
    for (size_t i = 0; i < level->count; i++)
        point.noise += fabs(values[i] - point.value) / (double)level->count;
    free(values);
    return point;
}

/* Three repeats say little about the noise of one size, so none is taken to be quieter than the
 * typical one. With single runs, the noise is that of process times on a quiet machine. */
point_list points_of(struct sizes sizes, struct reading probe)
{
    point_list points = {0};
    double *noises = allocate(sizes.count, sizeof *noises);
    for (size_t i = 0; i < sizes.count; i++) {
        const struct level *level = &sizes.study->levels.items[i];
        struct observation point = level_point(level, probe);
        noises[i] = point.noise = level->count > 1 ? point.noise : 0.04 * point.value;
        APPEND(points) = point;
    }
    double typical = median(noises, sizes.count);
    FOR_EACH (point, points)
        point->noise = fmax(point->noise, typical);
    free(noises);
    return points;
}

struct rivals pooled_law(struct sizes sizes, struct reading probe)
{
    const struct level *largest = &sizes.study->levels.items[sizes.count - 1];
    const struct sample *samples = sizes.study->samples.items;
    struct level all = {.size = largest->size,
                        .samples = samples,
                        .count = (size_t)(largest->samples - samples) + largest->count};
    struct observation pooled = level_point(&all, probe);
    struct rivals rivals = {0};
    APPEND(rivals.points) = pooled;
    rivals_add(&rivals,
               &(struct law){1, .coefficients = {pooled.value}, .errors = {{pooled.noise}}}, 0);
    rivals_settle(&rivals);
    return rivals;
}
