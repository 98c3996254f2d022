/* What `offload` says. Text and JSON only render it. */
#ifndef GPUANALYZE_OFFLOAD_H
#define GPUANALYZE_OFFLOAD_H

#include "analyzer/findings/offload/ladder.h"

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
