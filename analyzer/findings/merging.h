/* Makes one finding of a fault that is spread over many lines, each too small to advise. */
#ifndef GPUANALYZE_MERGING_H
#define GPUANALYZE_MERGING_H

#include "analyzer/findings/fault.h"

/* For a search: the two cannot be fixed apart, so they will be merged. */
void join_findings(struct finding *one, struct finding *other);

/* For a search whose calls each drain the queue, so that a fix of one gains little while the others
 * stay: joins the findings that have one remedy, and come about as often in one function. */
void join_within_loops(struct search *search);

/* Merges the findings that are one edit, and those that have the same remedy, and whose
 * saving_ns.value is below `small_ns` or that are one of many. Can be repeated as savings become
 * known. Returns whether it merged any. */
bool merge_small_findings(struct search *search, double small_ns);

/* Whether the fix changes calls of the site. */
bool finding_covers(const struct finding *finding, uint32_t site);

/* Fills in `places` and `other_lines`, with every line whose calls were charged. */
void name_places(struct finding *finding);

#endif
