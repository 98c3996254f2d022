/* Matches NCCL kernels across processes. The kernels of one collective end together, whenever each
 * began. So two series are of one communicator if the nth of one keeps ending with the nth of the
 * other, or with the (n + k)th where a trace began in mid-run. That needs no common clock: the
 * series that fits best tells how a host's differs. */
#ifndef GPUANALYZE_MEETINGS_H
#define GPUANALYZE_MEETINGS_H

#include "analyzer/summary/process.h"

struct attendee {
    const struct process_summary *process;
    const struct arrival *arrival;
};

/* Gets the two or more that met in one collective, and may reorder them. */
typedef void meeting_taker(struct attendee *attendees, size_t count, void *context);

void meetings_find(const process_list *processes, meeting_taker *take, void *context);

#endif
