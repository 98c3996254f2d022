/* Chooses the parts of a long run that stand for all of it in a replay. A report replays a run some
 * twenty times, which would take several times as long as reading it.
 *
 * The calls are cut into blocks. Those that take long, and those in which a stack first appears,
 * count once. The others are drawn in proportion to their time, evenly over their kinds, and count
 * for as many as they were drawn from. The block before each is replayed too, to fill the queues,
 * and counts for nothing. */
#ifndef GPUANALYZE_EXCERPTS_H
#define GPUANALYZE_EXCERPTS_H

#include "analyzer/replay/step.h"

/* Calls, with each further operation of a graph as one more. */
enum { LONGEST_WHOLE_REPLAY = 500000 };

typedef ARRAY(struct excerpt) excerpt_list;

/* In order; free(excerpts.items) releases them. None if the run is to be replayed whole. */
excerpt_list excerpts_of(const struct run *run);

#endif
