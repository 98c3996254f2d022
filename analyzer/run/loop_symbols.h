/* The alphabet in which the search for the loop reads the tape (tape.h). A *symbol* is one
 * operation in the program's text: origins that differ only in how they were compiled are one, and
 * so is the same code when it is called from elsewhere at another time, as a warm-up is. */
#ifndef GPUANALYZE_LOOP_SYMBOLS_H
#define GPUANALYZE_LOOP_SYMBOLS_H

#include "analyzer/run/run.h"

enum trait {
    TRAIT_KERNEL,
    TRAIT_UPLOAD,
    TRAIT_DOWNLOAD,
    TRAIT_WAIT,
    TRAIT_OPTIMISER,
    TRAIT_GRAPH,
    TRAIT_MODEL_KERNEL, /* within a call of a framework's module */
    TRAIT_COUNT
};

/* Places on the tape, in order: every `period`th of an array. */
struct places {
    const uint32_t *all;
    size_t count, period;
};

static inline uint32_t place_at(struct places places, size_t index)
{
    return places.all[(index + 1) * places.period - 1];
}

struct symbol {
    struct recurrence all; /* of its origins together */
    struct places places;
    uint32_t origin;  /* the one with most beats */
    int64_t kinds;    /* of kernel: 0 or 1, but a graph has many */
    unsigned traits;  /* a bit for each */
    bool has_threads; /* more than one */
    bool recurs;      /* one line made it more than once */
    /* Stands for the call of a model or of native code that it is part of; 0 if there is none. */
    uint64_t enclosure;
    bool is_in_model, is_python, has_users_line;
    bool is_tuning; /* an autotuner's trial, which has no traits and makes no loop */
};

struct alphabet {
    ARRAY(struct symbol) symbols;
    uint32_t *of_origin; /* NONE for those that never beat */
    uint32_t *text;      /* of each beat on the tape */
    uint32_t *places;    /* those of all symbols */
};

struct alphabet alphabet_of(const struct run *run);
void alphabet_destroy(struct alphabet *alphabet);

static inline bool has_trait(const struct symbol *symbol, enum trait trait)
{
    return symbol->traits >> trait & 1;
}

#endif
