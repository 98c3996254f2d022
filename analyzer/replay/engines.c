#include "analyzer/replay/engines.h"

#include "analyzer/summary/occupancy.h"

/* How many rows of other engines are searched for a neighbour on the same one. */
enum { NEIGHBOURHOOD = 16, QUEUE_NEIGHBOURHOOD = HARDWARE_QUEUES * NEIGHBOURHOOD };

static bool leaves_room(const struct run *run, const struct shape *shape)
{
    const struct device *device = &run->devices.items[shape->device];
    return shape->kernel && shape->blocks < device->multiprocessors &&
           launch_waves(device, shape) < 0.5;
}

struct engine_use *engine_uses_of(const struct run *run)
{
    struct engine_use *uses = allocate(run->shapes.count, sizeof *uses);
    double feeders = fmax((double)run->streams.count, (double)run->thread_count);
    for (size_t i = 0; i < run->shapes.count; i++) {
        const struct shape *shape = &run->shapes.items[i];
        bool is_inline = travels_inline(engine_of(shape), shape->memory == MEMORY_PAGEABLE,
                                        (double)shape->bytes);
        enum engine engine = is_inline ? ENGINE_NONE : engine_of(shape);
        uses[i] = (struct engine_use){
            (uint32_t)shape->device * ENGINE_COUNT + engine, leaves_room(run, shape),
            shape->kernel &&
                feeders * launch_waves(&run->devices.items[shape->device], shape) <= 1};
    }
    return uses;
}

/* Work that leaves room on its engine takes turns in its stream's hardware queue instead. */
enum resource { OF_ENGINE, OF_QUEUE };

static inline bool share(const struct engine_use *uses, const struct work *one,
                         const struct work *other, enum resource resource)
{
    return uses[one->shape].engine == uses[other->shape].engine &&
           (resource == OF_ENGINE ||
            one->stream % HARDWARE_QUEUES == other->stream % HARDWARE_QUEUES);
}

static inline int64_t hold_ns(const struct segment *segment, const struct engine_use *uses,
                              const struct work *work, enum resource resource)
{
    if (uses[work->shape].leaves_room != (resource == OF_QUEUE))
        return 0;
    const struct work *end = segment->work.items + segment->work.count;
    ptrdiff_t reach = resource == OF_QUEUE ? QUEUE_NEIGHBOURHOOD : NEIGHBOURHOOD;
    for (const struct work *next = work + 1;
         next < end && next - work <= reach && next->start_ns < work_end_ns(work); next++) {
        if (share(uses, work, next, resource))
            return next->start_ns - work->start_ns;
    }
    return work->duration_ns;
}

static inline int64_t free_ns(const struct segment *segment, const struct engine_use *uses,
                              const struct work *work, enum resource resource)
{
    ptrdiff_t reach = resource == OF_QUEUE ? QUEUE_NEIGHBOURHOOD : NEIGHBOURHOOD;
    for (ptrdiff_t back = 1; back <= reach && back <= work - segment->work.items; back++) {
        const struct work *previous = work - back;
        if (work_is_timed(previous) && share(uses, work, previous, resource))
            return resource == OF_ENGINE && uses[previous->shape].leaves_room
                       ? 0
                       : min_i64(work_end_ns(previous), work->start_ns);
    }
    return 0;
}

int64_t engine_hold_ns(const struct segment *segment, const struct engine_use *uses,
                       const struct work *work)
{
    return hold_ns(segment, uses, work, OF_ENGINE);
}

int64_t engine_free_ns(const struct segment *segment, const struct engine_use *uses,
                       const struct work *work)
{
    return free_ns(segment, uses, work, OF_ENGINE);
}

int64_t queue_hold_ns(const struct segment *segment, const struct engine_use *uses,
                      const struct work *work)
{
    return hold_ns(segment, uses, work, OF_QUEUE);
}

int64_t queue_free_ns(const struct segment *segment, const struct engine_use *uses,
                      const struct work *work)
{
    return free_ns(segment, uses, work, OF_QUEUE);
}

bool ran_alone(const struct segment *segment, const struct work *work)
{
    int64_t middle_ns = work->start_ns + work->duration_ns / 2;
    const struct work *first = segment->work.items, *last = first + segment->work.count - 1;
    return (work == first || !work_is_timed(work - 1) || work_end_ns(work - 1) < middle_ns) &&
           (work == last || work[1].start_ns > middle_ns);
}
