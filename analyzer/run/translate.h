/* Checks rows of calls and work, and puts them in the terms of a run's catalogue. A translator is
 * for one thread; several may work at once if none may add to the catalogue. */
#ifndef GPUANALYZE_TRANSLATE_H
#define GPUANALYZE_TRANSLATE_H

#include "analyzer/run/correlation.h"
#include "analyzer/run/ids.h"

struct loose_call {
    int64_t start_ns, duration_ns, correlation;
    uint32_t origin, thread, detail;
    uint8_t operation, flags;
};

/* Rows that have yet to be joined. The `link` of work is its correlation. Starts zeroed. */
struct batch {
    ARRAY(struct loose_call) calls;
    ARRAY(struct call_detail) details;
    ARRAY(struct work) work;
    size_t next_call;
    int64_t lost_calls;
    int idle_segments; /* for which it has had only untimed work, and none was taken */
};

struct translator;

/* free() releases it. */
struct translator *translator_create(struct ids *ids);

/* Empties the batch, and makes it the one to fill. */
void translator_begin(struct translator *translator, struct batch *batch, struct correlations known,
                      bool may_add);
void translate_calls(struct translator *translator, const struct call_row *rows, size_t count);
void translate_work(struct translator *translator, const struct work_row *rows, size_t count);

/* If so, the batch is of no use: the catalogue lacks something that may not be added, or has passed
 * a limit. */
bool translator_is_stuck(const struct translator *translator);

/* Orders calls by their start. */
static inline int loose_call_order(const void *left_call, const void *right_call)
{
    const struct loose_call *left = left_call, *right = right_call;
    int order = COMPARE(left->start_ns, right->start_ns);
    return order ? order : COMPARE(left->correlation, right->correlation);
}

/* Puts the calls in that order. */
void translator_end(struct translator *translator);

void batch_destroy(struct batch *batch);

#endif
