/* Makes segments out of batches: puts calls in time order, and ties device work to them. */
#ifndef GPUANALYZE_JOIN_H
#define GPUANALYZE_JOIN_H

#include "analyzer/run/translate.h"

struct join;

struct join *join_create(struct ids *ids);
void join_destroy(struct join *join);

/* An empty batch, or one that was used up. */
struct batch *join_spare_batch(struct join *join);

/* Takes the batch. */
void join_add(struct join *join, struct batch *batch);

/* The rows that were added and are in no segment yet. */
size_t join_waiting_rows(const struct join *join);

/* Raises `last` to each series' highest correlation among the calls that start before `until_ns`.
 */
void join_last_correlations(const struct join *join, int64_t until_ns, int64_t last[MOST_SERIES]);

/* Fills the segment with those calls. All of them, and all their work, must have been added. With
 * INT64_MAX, it takes all that is left. It only reads the catalogue. */
void join_segment(struct join *join, int64_t until_ns, struct segment *segment);

/* Follows that, and gives the work its origins. False if the catalogue lacks one that may not be
 * added; it can then be tried again. */
bool join_origins(struct join *join, struct segment *segment, bool may_add);

#endif
