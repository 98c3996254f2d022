/* Where a run's events are, for the files that fill it and the cursor that reads it. */
#ifndef GPUANALYZE_STORE_H
#define GPUANALYZE_STORE_H

#include "analyzer/run/feeder.h"
#include "analyzer/run/filter.h"

struct store {
    bool is_held;
    struct segment held;

    /* If it is not held: to read it again. */
    struct ids ids;
    struct source source;
    size_t segment_rows;
    int64_t lost_calls;

    span_list lacking;     /* the numbers of the calls that are CALL_LACKS_WORK */
    struct filter *filter; /* NULL for the whole run */
};

#endif
