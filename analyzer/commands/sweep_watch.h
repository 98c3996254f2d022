/* Learns which files a run uses, and writes them down for input/run_inputs.h. */
#ifndef GPUANALYZE_SWEEP_WATCH_H
#define GPUANALYZE_SWEEP_WATCH_H

#include <stdio.h>

#include "analyzer/run/run.h"

/* Preloads the library that watches into every program started from now on. */
void watch_prepare(void);

struct used_file {
    int64_t kinds, first_read_ns;
};

struct watch {
    char *list_path;
    FILE *list;
    int64_t start_ns;
    struct interner paths;
    ARRAY(struct used_file) files; /* in the order of `paths` */
    struct interner entries;       /* of the working folder, before the run */
    const char *unseen;            /* why they may not be all, or NULL */
};

/* Around the run. The first is false after a message; watch_destroy is due either way. */
bool watch_start(struct watch *watch);
void watch_stop(struct watch *watch, char *const *command);

/* Checks that a process which left a trace was watched too. */
void watch_expect(struct watch *watch, const struct run *run);

/* `result_count` is the number of the run's traces, or 1 for a time. False after a message. */
bool watch_save(const struct watch *watch, const char *path, size_t result_count);
void watch_destroy(struct watch *watch);

#endif
