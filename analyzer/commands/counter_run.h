/* Runs a command once more to read hardware counters, and stores them in the traces that it has
 * just written: docs/counters.md. Whatever goes wrong, those traces stay whole. */
#ifndef GPUANALYZE_COUNTER_RUN_H
#define GPUANALYZE_COUNTER_RUN_H

#include "analyzer/base/text.h"

struct counter_request {
    char *const *command;
    const string_list *traces; /* paths */
    int64_t plain_ns;          /* how long the command took */
    int64_t input_offset;      /* where standard input stood then; -1 for an empty input */
};

struct counter_outcome {
    size_t read_count, planned_count; /* of launches */
    int64_t run_ns;                   /* 0 if the command was not run */
    int interrupt;                    /* as in struct child_result */
    bool is_hopeless;                 /* another try on this machine would fail too */
    char *problem; /* in one line, with any remedy; or NULL. The caller frees it */
};

struct counter_outcome counter_run(const struct counter_request *request);

#endif
