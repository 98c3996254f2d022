/* Which calls block, and on what: CUDA's "API synchronization behavior" and OpenCL's blocking
 * flag. The schedule checks each answer against what the trace shows. */
#ifndef GPUANALYZE_WAITS_H
#define GPUANALYZE_WAITS_H

#include "analyzer/replay/queues.h"
#include "analyzer/run/streams.h"

/* The step has its call, device, stream and event. `polling` is whether the thread's last call was
 * a query that found the work not done. */
enum wait documented_wait(const struct run *run, const struct step *step, bool polling);

enum signal documented_signal(const struct call *call);

/* Whether the call returns only once its work is done, or has been staged. The work's stream was
 * free at `ready_ns`. */
bool blocks_on_work(const struct run *run, const struct call *call, const struct work *work,
                    int64_t ready_ns);

/* The device that a device-wide wait was for, where the trace does not name it: `likely`, unless
 * another explains the wait better. `queues` are on recorded times. */
uint32_t device_waited_for(const struct queues *queues, int64_t start_ns, int64_t end_ns,
                           uint32_t likely);

#endif
