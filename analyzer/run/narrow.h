/* Gives a run a filter (filter.h) for a range or a stretch of time, which also takes out the time
 * in which recording was off or had been stopped. Its cursors then give what is left, with the
 * pieces moved together, so no model needs to know.
 *
 * Left of a range are its calls (scope.h), their device work whenever it ran, and the time in which
 * it was open. Time in which the GPU ran only other work belongs to that work, as it does in the
 * whole run's accounting, so ranges that follow each other add up to the time that they share.
 *
 * Left of a stretch of time is what overlaps it. Kernels and calls are clipped to it; a copy is
 * kept whole, since its rate would be false otherwise. */
#ifndef GPUANALYZE_NARROW_H
#define GPUANALYZE_NARROW_H

#include "analyzer/run/run.h"

/* Zeroed, it selects the whole run. With both, the instances count that open in the stretch. */
struct selection {
    const char *range;
    bool by_time;
    int64_t from_ns, to_ns; /* since the run's start; to_ns is 0 for its end */
    bool exact;             /* sets the run's `replays_whole` */
};

/* The run must have its sites and ranges. If it lacks what is selected, it is left empty, with
 * narrowing.problem set. */
void narrow_run(struct run *run, const struct selection *selection);

/* Adds a sentence for each kind of thing that was left out. */
void narrowing_describe(const struct narrowing *narrowing, note_list *notes);

/* "Narrowed to ...", or NULL if nothing was selected. The caller frees it. */
char *narrowing_text(const struct narrowing *narrowing);

#endif
