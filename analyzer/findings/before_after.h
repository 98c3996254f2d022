/* The part of a run that shows a finding's fix best, replayed without the fix and with it. */
#ifndef GPUANALYZE_BEFORE_AFTER_H
#define GPUANALYZE_BEFORE_AFTER_H

#include "analyzer/findings/diagnosis.h"

/* What is needed to draw a step. */
struct played_step {
    struct step_times times;
    double bytes;
    uint32_t call_origin; /* NONE if it is no call of its own: a seam, or more of a graph */
    uint32_t work_origin, thread, stream;
    enum engine engine;
    bool is_pageable, is_added, is_changed; /* added by any fix, changed by this one */
};

/* Steps are those that reach into the stretch, with times that count from its start. */
struct played_stretch {
    ARRAY(struct played_step) steps;
    double ns;
};

struct before_after {
    /* A turn of the loop, if the fix gains most there. Otherwise the calls from the first that the
     * fix changes to the last, or only the first of them. */
    enum { SHOWS_TURN, SHOWS_RARE_TURN, SHOWS_ALL_CALLS, SHOWS_FIRST_CALLS } shows;
    struct played_stretch before, after;
};

struct before_after before_after_of(const struct diagnosis *diagnosis,
                                    const struct finding *finding, int64_t most_calls);
void before_after_destroy(struct before_after *pair);

#endif
