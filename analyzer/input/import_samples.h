/* Turns what another profiler's file says of the host into host samples. Its scopes hold
 * throughout. Where it has samples of running threads too, those take the place of all scopes but
 * waits. */
#ifndef GPUANALYZE_IMPORT_SAMPLES_H
#define GPUANALYZE_IMPORT_SAMPLES_H

#include "analyzer/input/import_stacks.h"

/* What a function of the C library, or one that is built into Python, waits for. THREAD_RUNNING if
 * it is not known to wait. */
enum thread_activity import_activity(const char *function);

/* After import_stacks_sort. `main_thread_id` may be ABSENT. */
void import_emit_samples(struct import_stacks *stacks, int64_t main_thread_id);

#endif
