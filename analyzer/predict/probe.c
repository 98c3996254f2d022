#include "analyzer/predict/probe.h"

static double figure_of(const struct sample *sample, struct probe probe)
{
    if (probe.figure == FIGURE_AMOUNT)
        return usage_at(&sample->usage, probe.index)->amounts[probe.quantity];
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

struct observation level_point(const struct level *level, struct probe probe)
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
