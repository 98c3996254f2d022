/* Whether a trace proves that data on the device has stayed as a copy left it. What a kernel writes
 * is not recorded, so no proof reaches across one. */
#ifndef GPUANALYZE_INTACT_H
#define GPUANALYZE_INTACT_H

#include "analyzer/replay/step.h"

enum { REMEMBERED_WRITES = 256 };

/* Starts zeroed; free(writes.reaches) releases it. */
struct device_writes {
    struct device_range {
        int64_t start, end;
    } latest[REMEMBERED_WRITES];
    int64_t count;
    int64_t unseen_until;    /* the count after the last write that could have gone anywhere */
    int64_t unseen_until_ns; /* when all of those had ended */
    enum reach { REACH_UNKNOWN, REACH_ONE_RANGE, REACH_ANY } * reaches; /* by origin */
};

/* Notes what any step writes or frees. */
void writes_follow(struct device_writes *writes, const struct run *run, const struct step *step);
void writes_interrupt(struct device_writes *writes, const struct seam *seam);

/* What to give is_intact later, about the data of this copy. */
int64_t writes_moment(const struct device_writes *writes, const struct step *copy);

bool is_intact(const struct device_writes *writes, int64_t moment, int64_t address, int64_t bytes);

#endif
