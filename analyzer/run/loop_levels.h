/* The loops that a run may have, at any depth. Symbols (loop_symbols.h) that recur equally often,
 * and take turns, make a *level*. The one of them that ends last cuts the tape into turns, and
 * the level is worth as much as each turn repeats of the one before. */
#ifndef GPUANALYZE_LOOP_LEVELS_H
#define GPUANALYZE_LOOP_LEVELS_H

#include "analyzer/run/loop_symbols.h"

/* How many symbols there are in a set, and how many of them have each trait. A graph counts
 * for its kinds of kernel. */
struct makeup {
    int64_t symbols, with[TRAIT_COUNT];
};

struct level {
    int64_t turns;
    uint32_t closer;      /* a symbol */
    struct places ends;   /* its places that end a turn */
    int64_t first_call;   /* of its own symbols */
    struct makeup own;    /* the symbols with just that count */
    bool steps_optimiser; /* an optimiser's kernel runs a whole number of times in each turn */
    struct makeup body;   /* those that most turns have, with any inner loops' */
    bool *in_body;        /* by symbol */
    double beats, ns;     /* what is repeated, in all its turns */
    bool is_parallel;     /* its turns overlap, on different threads */
};

typedef ARRAY(struct level) level_list;

/* Those with the fewest turns come first. */
level_list levels_of(const struct run *run, const struct alphabet *alphabet);
void levels_destroy(level_list *levels);

#endif
