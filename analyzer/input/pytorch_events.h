/* What the events of a PyTorch trace mean. pytorch.c finds them in the JSON. */
#ifndef GPUANALYZE_PYTORCH_EVENTS_H
#define GPUANALYZE_PYTORCH_EVENTS_H

#include "analyzer/input/import.h"

enum category {
    CATEGORY_OTHER,
    CATEGORY_OPERATOR,
    CATEGORY_ANNOTATION,
    CATEGORY_PYTHON,
    CATEGORY_OVERHEAD,
    CATEGORY_CALL, /* from here on, events have arguments that matter */
    CATEGORY_KERNEL,
    CATEGORY_COPY,
    CATEGORY_MEMSET,
    CATEGORY_SYNCHRONIZATION,
};

/* An event's numbers, each ABSENT if it has none. */
struct pytorch_event {
    int64_t pid, thread_id, start_ns, duration_ns;
    struct work_row row;                               /* its arguments */
    int64_t awaited_stream_id, awaited_correlation_id; /* of the call that recorded the event */
};

/* For an event with a duration ("ph": "X"). */
void pytorch_import_event(struct import *import, enum category category, const char *name,
                          const struct pytorch_event *event);

#endif
