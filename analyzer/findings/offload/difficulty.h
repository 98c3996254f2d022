/* How hard a problem is to speed up on a GPU, by the seven attributes of Tristram and Bradshaw
 * (South African Computer Journal 53, 2014). The measures and thresholds are ours: see
 * docs/offload.md. */
#ifndef GPUANALYZE_DIFFICULTY_H
#define GPUANALYZE_DIFFICULTY_H

#include "analyzer/findings/offload/break_even.h"

enum attribute {
    ATTRIBUTE_INHERENT_PARALLELISM,
    ATTRIBUTE_REQUIRED_PARALLELISM,
    ATTRIBUTE_PROBLEM_SIZE,
    ATTRIBUTE_TRANSFER_OVERHEAD,
    ATTRIBUTE_THREAD_COOPERATION,
    ATTRIBUTE_BRANCH_DIVERGENCE,
    ATTRIBUTE_ACCESS_REGULARITY,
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
    enum grade overall; /* of those that are measured */
    size_t measured_count;
};

/* `break_even` is that of the recorded form, with start-up. */
struct difficulty difficulty_at(const struct contest *contest, const struct contest_times *at,
                                const struct break_even *break_even,
                                struct supplied_grades supplied);
void difficulty_destroy(struct difficulty *difficulty);

/* The user's word for a grade of one of the last two attributes: "low", or "irregular". */
const char *supplied_word(enum attribute attribute, enum grade grade);

const char *attribute_name(enum attribute attribute); /* "problem size" */
const char *attribute_key(enum attribute attribute);  /* "problem-size" */
const char *grade_name(enum grade grade);             /* "not measured" */

#endif
