/* What `offload` says. Text and JSON only render it. */
#ifndef GPUANALYZE_OFFLOAD_H
#define GPUANALYZE_OFFLOAD_H

#include "analyzer/findings/offload/contest.h"

/* break_even.c: the sizes at which a form of the GPU program beats the CPU. */

/* Each holds as far as the curve goes. */
enum outcome {
    OUTCOME_NEVER,
    OUTCOME_FROM,  /* `size`; and only up to `until`, if that is finite */
    OUTCOME_BELOW, /* `until` */
    OUTCOME_ALWAYS
};

struct break_even {
    enum outcome outcome;

    /* Along the first axis. 0 is below the curve and infinity above it, so even "never" has a
     * finite low end if the ranges leave room for a win. */
    struct estimate size;
    double until;
};

/* Where the GPU wins in several stretches, the one nearest the size `measured` counts. */
struct break_even break_even_of(const contest_curve *curve, enum form form, enum start_up start_up,
                                double measured);

extern const char *const outcome_keys[]; /* "never" */

/* difficulty.c: how hard a problem is to speed up on a GPU, by the seven attributes of Tristram and
 * Bradshaw (South African Computer Journal 53, 2014). The measures and thresholds are ours: see
 * docs/offload.md. */

enum attribute {
    ATTRIBUTE_INHERENT_PARALLELISM,
    ATTRIBUTE_REQUIRED_PARALLELISM,
    ATTRIBUTE_PROBLEM_SIZE,
    ATTRIBUTE_TRANSFER_OVERHEAD,
    ATTRIBUTE_THREAD_COOPERATION,
    ATTRIBUTE_BRANCH_DIVERGENCE,
    ATTRIBUTE_ACCESS_REGULARITY,
    ATTRIBUTE_INSTRUCTION_MIX, /* only with counters */
    ATTRIBUTE_COUNT
};

enum grade { GRADE_NOT_MEASURED, GRADE_EASY, GRADE_MODERATE, GRADE_HARD };

/* What only the user can tell. Starts zeroed. */
struct supplied_grades {
    enum grade divergence, access;
};

struct difficulty {
    struct rating {
        enum grade grade;
        char *evidence;
    } ratings[ATTRIBUTE_COUNT];
    enum grade overall;           /* of those that are measured */
    size_t count, measured_count; /* of the ratings */
};

/* `break_even` is that of the recorded form, with start-up. */
struct difficulty difficulty_at(const struct contest *contest, const struct contest_times *at,
                                const struct break_even *break_even,
                                struct supplied_grades supplied);
void difficulty_destroy(struct difficulty *difficulty);

extern const struct attribute_terms {
    const char *name, *key;
    const char *words[GRADE_HARD + 1]; /* the user's, for divergence and access */
} attributes[ATTRIBUTE_COUNT];
extern const char *const grade_names[]; /* "not measured" */

/* ladder.c: what to try next, from basic to advanced. A rung comes from a finding, which prices it,
 * or from an attribute of the difficulty rating that is not easy. */

/* The text is constant, or the diagnosis's. */
struct rung {
    enum tier tier;
    const char *id, *advice;
    const char *where; /* NULL if it is about the whole program */
    double saving_ns;  /* 0 if nothing prices it */
    double most_ns;    /* otherwise, the time that it is aimed at */
};

/* By tier, and then the largest saving first. free(ladder.items) releases it. */
typedef ARRAY(struct rung) ladder;

ladder ladder_at(const struct contest *contest, const struct contest_times *at,
                 const struct difficulty *difficulty);

extern const char *const tier_names[];

/* offload.c */

/* A curve takes some hundreds of replays, and needs no more steps than this for its accuracy. */
#define MOST_CURVE_STEPS 10000.0

typedef ARRAY(struct size) size_list;

struct offload {
    const struct contest *contest;
    contest_curve curve; /* smallest first; for drawing time against size */
    bool fills_device;   /* the curve ends where the device's memory does */
    struct break_even break_evens[FORM_COUNT][START_UP_COUNT];
    contest_curve answers;        /* at the sizes asked for, or else at the largest recorded one */
    struct difficulty difficulty; /* these two are at the first of those */
    ladder ladder;
    note_list notes;
};

/* The contest must outlive the result. */
struct offload offload_create(const struct contest *contest, const size_list *asked,
                              struct supplied_grades supplied);
void offload_destroy(struct offload *offload);

/* How the costliest kernel's time grows: what the CPU's is expected to do too. */
struct term expected_cpu_growth(const struct predictor *predictor);

#endif
