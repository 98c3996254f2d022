/* A process's NCCL kernels, as far as waiting.h needs them to tell who waited for whom. However
 * long the run, it keeps the first few hundred and a sample of the rest. */
#ifndef GPUANALYZE_COLLECTIVES_H
#define GPUANALYZE_COLLECTIVES_H

#include "analyzer/run/run.h"

enum { FIRST_ARRIVALS = 512, SAMPLED_ARRIVALS = 512 };

/* A line of the program, and time that is put down to it. */
struct culprit {
    const char *where; /* NULL if none is known */
    bool is_host;      /* the host code before its call, not the call and its work */
    int64_t ns;
};

/* One rank's kernel for one collective. */
struct arrival {
    int64_t number; /* in its series, from 0 */
    int64_t end_ns; /* on the calendar, if the trace is dated */
    int64_t duration_ns;
    double stands_for;       /* how many like it: 1, unless it was sampled */
    struct culprit surprise; /* what most outlasted its own mean since the collective before */
};

/* The launches of one kernel in one stream. A trace does not name communicators, but programs tend
 * to give each a stream. */
struct series {
    const char *kernel;
    int64_t count;
    ARRAY(struct arrival) arrivals; /* by number; never empty */
};

struct collectives {
    ARRAY(struct series) series;
    int64_t total_ns; /* of all the kernels, kept or not */
};

/* NULL if the run has no collectives. Otherwise it must listen to a cursor (cursor.h). */
struct collective_survey *collectives_begin(const struct run *run);
void collectives_listen(void *survey, const struct segment *segment);
void collective_survey_destroy(struct collective_survey *survey);

/* The survey may be NULL. The text is put in `texts`. */
struct collectives collectives_of(struct collective_survey *survey, struct interner *texts);
void collectives_destroy(struct collectives *collectives);

#endif
