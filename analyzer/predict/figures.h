/* What the model needs to know of the machine that was measured, beyond what its traces say. */
#ifndef GPUANALYZE_FIGURES_H
#define GPUANALYZE_FIGURES_H

#include "analyzer/input/machine_profile.h"
#include "analyzer/run/run.h"

struct machine_figures {
    double least_work_ns; /* the device's time for an empty kernel, or the smallest copy */
    double copy_call_ns;  /* the host's time for the smallest pageable copy */
    double clocks_per_ns, memory_bytes_per_ns;
};

/* Each is from `profile` if that is not NULL and has it, or else from the bundled profiles of the
 * device, or else from the trace, or else from a bundled profile of another that was measured. */
struct machine_figures machine_figures_of(const struct device *device,
                                          const struct machine_profile *profile);

#endif
