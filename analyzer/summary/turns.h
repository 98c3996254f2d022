/* Where the time of the loop's turns (run/loop.h) went. It drives the accounting of the whole run,
 * and stops that at the end of each turn. The wall time is
 *
 *     before_ns + warm_up_ns + steady_ns + opening_ns + after_ns
 */
#ifndef GPUANALYZE_TURNS_H
#define GPUANALYZE_TURNS_H

#include "analyzer/run/turn_walk.h"
#include "analyzer/summary/accounting.h"

/* Only 64-bit words, so that it can be copied and stored. Zeroed, it says that there is no loop. */
struct turn_figures {
    int64_t count; /* warm-up + steady + opening */
    int64_t warm_up_count, steady_count, opening_count;
    int64_t before_ns, warm_up_ns, steady_ns, opening_ns, after_ns;
    int64_t median_ns, p99_ns;    /* of the steady ones */
    int64_t verdict, verdict_ns;  /* enum verdict, and the part of steady_ns behind it */
    int64_t classes[CLASS_COUNT]; /* of steady_ns */
    int64_t kernels, blocks, copies, upload_bytes; /* in all the steady ones */
};

/* What does not come again with more turns. */
static inline int64_t turns_once_ns(const struct turn_figures *figures)
{
    return figures->before_ns + figures->warm_up_ns + figures->after_ns;
}

static inline double turns_mean_ns(const struct turn_figures *figures)
{
    return ratio_or((double)figures->steady_ns, (double)figures->steady_count, 0);
}

/* Turns that follow each other. They are of one kind, unless the loop has so many rounds that
 * neighbours had to be merged. */
struct turn_stretch {
    int64_t turns, steady_turns, steady_ns;
    int64_t start_ns, end_ns, first_call, end_call;
};

/* A turn stands out from this many times the median. */
#define SLOW_TURN_FACTOR 1.5

/* Measures of how much a turn has to do. */
enum load { LOAD_KERNELS, LOAD_UPLOAD_BYTES, LOAD_BLOCKS, LOAD_COUNT };

struct slow_turn {
    int64_t number; /* from 1, warm-up included */
    int64_t start_ns, end_ns, duration_ns;
    int64_t parts[PART_COUNT], loads[LOAD_COUNT];
    uint32_t thread;      /* that kept the others waiting longest */
    uint32_t rare_origin; /* the costliest of those that few turns have, or NONE */
};

enum { MOST_STRETCHES = 2048, SLOW_TURNS = 8 };

enum once { ONCE_BEFORE, ONCE_WARM_UP, ONCE_AFTER, ONCE_COUNT };

struct turns {
    struct turn_figures figures; /* the verdict is the report's to set */
    /* Of the steady turns together. It has no totals, and its sites have only `exposed_ns`,
     * `call_exposed_ns` and `host_before_ns`, with those of opening turns. */
    struct accounting steady;
    int64_t once_parts[ONCE_COUNT][PART_COUNT];
    ARRAY(struct turn_stretch) stretches; /* from the loop's start to its end, with no gap */
    ARRAY(struct slow_turn) slowest;      /* of the steady ones, the slowest first */
    double slow_count, slow_excess_ns;    /* all that stand out, and their time over the median */
    /* What the slowest did beyond a usual turn, if that came again after the last one; or 0. */
    int64_t trailing_ns;
    uint32_t opening_origin; /* a rare one of the latest opening turn, or NONE */
};

/* Both results are whole at the end. In between, the tally must listen to a cursor (cursor.h). */
struct turn_tally *turns_begin(const struct run *run, struct accounting *whole,
                               struct turns *result);
void turns_listen(void *tally, const struct segment *segment);
void turns_end(struct turn_tally *tally);

void turns_destroy(struct turns *turns);

#endif
