/* Moves finished traces out of a new run's way, so that none is ever overwritten, or taken for the
 * new run's. Only the holder of a trace's lock may move it. */
#ifndef GPUPROF_EARLIER_TRACES_H
#define GPUPROF_EARLIER_TRACES_H

#include "proto/destination.h"
#include "proto/launch.h"

/* The process that makes room. */
struct newcomer {
    struct launch launch;
    struct destination destination;
    void (*tell)(const char *from, const char *to, int error); /* of each move, made or failed */
};

/* "run/trace.pb" and "3" give "run/trace.3.pb". False if that is too long. */
bool name_with_tag(char name[PATH_MAX], const char *path, const char *tag);

/* Moves the trace, which is open and locked as `descriptor`, to the next free number. But if the
 * newcomer is a rank and the trace is an earlier job's, it goes to a folder for that job, so that
 * its own folder holds one job only. Returns 0 or an errno value. */
int move_out_of_the_way(const struct newcomer *newcomer, const char *path, int descriptor);

/* Moves a file into the folder earlier/ next to it. Returns 0 or an errno value. */
int move_to_earlier(const struct newcomer *newcomer, const char *path);

/* For a run that did not get to write its traces: moves what earlier runs left under the names that
 * any of its processes could have taken. */
void move_earlier_runs(const struct newcomer *newcomer, int64_t start_unix_ns);

/* A job of one rank and a job of several have different names for their traces, so neither finds
 * the other in its way. Rank 0 calls this to move an earlier job of the other kind. */
void move_job_of_other_kind(const struct newcomer *newcomer, int64_t start_unix_ns);

/* Passes on the traces that other processes of the same command have under this name with a tag,
 * such as trace.1.pb. A job's ranks are not among them. */
void find_siblings(const char *path, void (*take)(const char *sibling, void *context),
                   void *context);

#endif
