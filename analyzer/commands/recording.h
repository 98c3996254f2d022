/* Runs a program under the shim and finishes its traces, for `record` and `sweep`. */
#ifndef GPUANALYZE_RECORDING_H
#define GPUANALYZE_RECORDING_H

#include <stdio.h>

#include "analyzer/base/params.h"
#include "analyzer/base/text.h"
#include "analyzer/commands/child.h"

/* Its place in ../lib from this program's folder. The caller frees the result. */
char *installed_library(const char *name);

/* Into every program started from now on. */
void preload(const char *path);

/* Adds this process's environment to `variables`, but for the names that are there, and without
 * what was preloaded and handed over for recording. Then ends them with NULL. */
void environment_add_unrecorded(string_list *variables);

/* Finds the shim, checks that it loads, and preloads it into every program started from now on.
 * Returns its path, in static storage; or NULL after a message. */
const char *recording_prepare(void);

/* The shim answers with the code that it records with: shim/check.c. */
typedef bool shim_check(const char *question);

/* Loads the shim into this process. NULL if it is from a version with no such function. */
shim_check *recording_load_check(const char *shim);

/* Whether the shim would take this value for one of its settings. */
bool recording_accepts(const char *shim, const char *variable, const char *value);

struct recording_request {
    char *const *command;
    const char *output;          /* GPUPROF_OUTPUT, or NULL to leave that as it is */
    const struct params *params; /* likewise GPUPROF_PARAMS */
    int log;                     /* as for child_run */
    bool makes_shares;
    string_list *traces; /* gets the path of each finished one; may be NULL */
};

struct recording {
    struct child_result child;
    size_t trace_count; /* one for each process that used the GPU */
    bool has_failed;    /* a recorder refused, or lost records; it or we have said why */
};

/* Creates a file for other processes to append to, and opens it for reading. NULL after a message.
 * The caller frees `path` either way. */
FILE *scratch_file(char **path);

/* A new folder for temporary files, or NULL after a message. Removing it frees the path. */
char *scratch_folder_create(void);
void scratch_folder_remove(char *path);

/* False, with a message, if the program was not started. */
bool recording_make(const struct recording_request *request, struct recording *recording);

/* Stores source lines in a trace that the caller has locked. False, with a message, if that fails
 * or the recorder lost records. */
bool recording_finish_capture(const char *path);

#endif
