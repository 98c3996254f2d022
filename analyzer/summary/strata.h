/* Scales the samples in gaps of the GPU's to the gaps' exact length (docs/host.md).
 *
 * A stratum is a set of gaps that are alike, as those that end at one line are. A loop does the
 * same things in the same order in each, so each gap is cut into equal parts, and a part's time
 * goes to the samples that fell in that part of any gap. It then matters little that chance, or a
 * loop that keeps in step with the ticks, has given some parts more samples than others. */
#ifndef GPUANALYZE_STRATA_H
#define GPUANALYZE_STRATA_H

#include "analyzer/base/interner.h"

/* The parts of long gaps come first, then those of short ones, and then all gaps that are not cut.
 */
enum { LONG_GAP_PARTS = 32, SHORT_GAP_PARTS = 4, UNCUT_GAPS = LONG_GAP_PARTS + SHORT_GAP_PARTS };

/* Starts zeroed. */
struct strata {
    ARRAY(struct stratum) strata;
    struct interner known;
    ARRAY(struct tally) tallies;
};

/* The time that samples cover in one part of a gap. */
void strata_add_time(struct strata *strata, uint32_t stratum, uint32_t part, int64_t ns);

/* `owner` is a number of the caller's. */
void strata_add_looks(struct strata *strata, uint32_t stratum, uint32_t part, uint32_t owner,
                      double ns, double count);

/* Adds each owner's share of the time to `owners_ns`, and frees the rest. */
void strata_settle(struct strata *strata, double *owners_ns);

#endif
