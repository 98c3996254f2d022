/* How recorded work shared a device's engines (step.h). */
#ifndef GPUANALYZE_ENGINES_H
#define GPUANALYZE_ENGINES_H

#include "analyzer/replay/step.h"

static inline enum engine engine_of(const struct shape *shape)
{
    if (shape->operation == OP_LAUNCH)
        return ENGINE_KERNELS;
    return shape->direction == DIRECTION_UPLOAD     ? ENGINE_UPLOADS
           : shape->direction == DIRECTION_DOWNLOAD ? ENGINE_DOWNLOADS
                                                    : ENGINE_OTHER;
}

struct engine_use {
    uint32_t engine; /* numbered across devices */
    bool leaves_room;
    bool fits_with_all; /* the device has room for one such from each stream or thread */
};

/* One for each of the run's shapes. The caller frees them. */
struct engine_use *engine_uses_of(const struct run *run);

/* How long timed work kept its engine to itself. 0 for a kernel that left most of the device free.
 */
int64_t engine_hold_ns(const struct segment *segment, const struct engine_use *uses,
                       const struct work *work);

/* Likewise how long such a kernel kept its hardware queue; 0 for other work. */
int64_t queue_hold_ns(const struct segment *segment, const struct engine_use *uses,
                      const struct work *work);

bool ran_alone(const struct segment *segment, const struct work *work);

/* When the work before it on the same engine let go; 0 if there was none nearby. */
int64_t engine_free_ns(const struct segment *segment, const struct engine_use *uses,
                       const struct work *work);

/* Likewise on the same hardware queue. */
int64_t queue_free_ns(const struct segment *segment, const struct engine_use *uses,
                      const struct work *work);

#endif
