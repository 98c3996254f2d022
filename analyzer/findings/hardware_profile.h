/* The two machines of a prediction for other hardware. */
#ifndef GPUANALYZE_HARDWARE_PROFILE_H
#define GPUANALYZE_HARDWARE_PROFILE_H

#include "analyzer/findings/costs.h"
#include "analyzer/predict/target/hardware.h"

/* `name` is a file or a bundled profile. Replaces the card and the link, as far as it has them.
 * False, with a message, if it has neither or cannot be read. */
bool hardware_read(const char *name, struct hardware *hardware);

/* What a run was recorded on. Its rates come from `machine_path` (may be NULL), or else from the
 * bundled profile of the same GPU, best of the kind that `other` is. False, with a message, if the
 * file cannot be read. */
bool hardware_of_run(const struct run *run, const struct costs *costs, const char *machine_path,
                     const struct card *other, struct hardware *hardware);

#endif
