/* What the host does with a scalar or a small array that it reads back in a loop, as far as the
 * calls around the read show it. Reads with no launch between them are a group, and are counted for
 * its first. */
#ifndef GPUANALYZE_READ_USES_H
#define GPUANALYZE_READ_USES_H

#include "analyzer/replay/step.h"

/* Sums over the groups of one origin or more. */
struct read_pattern {
    double groups;
    double loops;       /* that ended at one of them; so 0 if it is in the middle of a turn */
    double even_loops;  /* those of them that were one of several with the same number of turns */
    double restarts;    /* after which came a memset or device copy that most turns lack */
    double resizings;   /* after which the next kernel's grid was not that of the time before */
    double new_inputs;  /* after which the loop went on with an upload */
    double appended;    /* that landed just after the read before */
    double new_values;  /* known to differ from the read before */
    double turn_gpu_ns; /* of the kernels from a group to the next, while the loop went on */
};

struct read_watch *read_watch_create(const struct run *run);
void read_watch_destroy(struct read_watch *watch);

/* Give it every such read, upload and launch, and every memset and copy within the device. */
void read_watch_read(struct read_watch *watch, const struct step *step);
void read_watch_upload(struct read_watch *watch, const struct step *step);
void read_watch_reset(struct read_watch *watch, const struct step *step);
void read_watch_launch(struct read_watch *watch, const struct step *step);

/* After the last step: adds the groups that the origin began. */
void read_watch_add(const struct read_watch *watch, uint32_t origin, struct read_pattern *pattern);

#endif
