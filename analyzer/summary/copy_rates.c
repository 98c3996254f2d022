#include "analyzer/summary/copy_rates.h"

#include "analyzer/run/cursor.h"

enum { BINS_PER_DOUBLING = 3, SIZE_BINS = 44 * BINS_PER_DOUBLING };

/* In bytes per nanosecond, after line coding: 0.985 for a lane of PCIe 3, and twice that in each
 * later generation. A GPU with a coherent link to the host, as on Grace, shows one token lane. */
static double most_link_rate(const struct device *device)
{
    int64_t generation = min_i64(device->link_generation_max, 8), lanes = device->link_width_max;
    if (!generation || lanes <= 1)
        return INFINITY;
    return (double)lanes *
           (generation <= 2 ? 0.25 * (double)generation : 0.985 * (double)(1 << (generation - 3)));
}

bool copy_has_rate(const struct run *run, const struct work *work)
{
    const struct shape *shape = run_shape(run, work);
    if (shape->operation != OP_COPY || shape->bytes <= 0 || work->duration_ns <= 0)
        return false;
    return !is_transfer(shape->direction) ||
           (double)shape->bytes <=
               (double)work->duration_ns * most_link_rate(&run->devices.items[shape->device]);
}

static void add_copy(struct copy_group *groups, const struct shape *shape, double ns)
{
    enum host_memory memory = shape->memory == MEMORY_PAGEABLE ? HOST_PAGEABLE
                              : shape->memory == MEMORY_PINNED ? HOST_PINNED
                                                               : HOST_OTHER;
    double bytes = (double)shape->bytes, copies = (double)max_i64(shape->copy_count, 1);
    size_t bin = (size_t)clamp(log2(bytes / copies) * BINS_PER_DOUBLING, 0, SIZE_BINS - 1);
    struct copy_group *group = &groups[memory * SIZE_BINS + bin];
    group->memory = memory;
    group->least_rate = group->copies > 0 ? fmin(group->least_rate, bytes / ns) : bytes / ns;
    group->most_rate = fmax(group->most_rate, bytes / ns);
    group->copies += copies;
    group->bytes += bytes;
    group->ns += ns;
}

copy_group_list copy_rates_of(const struct run *run, enum direction direction)
{
    struct copy_group groups[HOST_MEMORY_COUNT * SIZE_BINS] = {0};
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (work, segment->work) {
            const struct shape *shape = run_shape(run, work);
            if (shape->direction == direction && copy_has_rate(run, work))
                add_copy(groups, shape, (double)work->duration_ns);
        }
    }
    copy_group_list used = {0};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (groups[i].copies > 0)
            APPEND(used) = groups[i];
    }
    return used;
}
