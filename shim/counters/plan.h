/* The launches that `gpuanalyze` wants read, the time that this may take, and the way back for the
 * readings: proto/counters.h. */
#ifndef GPUPROF_COUNTERS_PLAN_H
#define GPUPROF_COUNTERS_PLAN_H

#include "shim/counters/metrics.h"

/* One reading of the plan. Its first pass takes the launch that it names, and each further one the
 * next of the like launches. */
struct entry {
    Gpuprof__Reading *reading;
    struct tally tally;
    int64_t seen_count; /* of launches with its kernel and sizes */
    size_t offered_count;
    bool is_pending;
};

/* Takes this process's part. False if that is empty. */
bool plan_load(void);

/* Counts a launch, and gives its entry if it is wanted. Any thread may call this and the next; for
 * the rest, callers take turns. */
struct entry *plan_count_launch(const char *kernel, int64_t blocks, int64_t block_threads);

/* Says that its launch has been dealt with, and whether the entry has use for another. Returns
 * whether any entry has. */
bool plan_settle(struct entry *entry, bool wants_more);

/* Whether the budget allows a pass, once the entries that matter more have had their first. */
bool plan_can_afford(const struct entry *entry);

/* Time that was lost on something other than a pass. */
void plan_charge(int64_t ns);

/* `ns` includes the kernel's own time. */
void plan_charge_pass(const struct entry *entry, int64_t ns);

/* Appends the reading, which may be NULL, and the problem, if there is one. A later report of a
 * reading replaces an earlier one. */
void plan_report(Gpuprof__Reading *reading);

#endif
