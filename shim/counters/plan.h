/* The launches that `gpuanalyze` wants read, the time that this may take, and the way back for the
 * readings: proto/counters.h. */
#ifndef GPUPROF_COUNTERS_PLAN_H
#define GPUPROF_COUNTERS_PLAN_H

#include "shim/counters/metrics.h"

/* Takes this process's part. False if that is empty. */
bool plan_load(void);

/* Counts a launch, and gives its entry if it is wanted. That entry is never given again, and
 * `is_last` says whether any other will be. Any thread may call; for the rest, callers take turns.
 */
Gpuprof__Reading *plan_count_launch(const char *kernel, int64_t blocks, int64_t block_threads,
                                    bool *is_last);

/* What the budget allows, once the entries that matter more have had their share. DEPTH_COUNT if
 * nothing. */
enum depth plan_choose_depth(const Gpuprof__Reading *entry, const size_t passes[DEPTH_COUNT]);

/* Time that was lost on something other than a reading. */
void plan_charge(int64_t ns);

/* `ns` is the whole time of the reading, with all its passes. */
void plan_charge_reading(const Gpuprof__Reading *entry, size_t passes, int64_t ns);

/* Appends the entry, which may be NULL, and the problem, if there is one. */
void plan_report(Gpuprof__Reading *entry);

#endif
