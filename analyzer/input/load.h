/* From paths on the command line to Runs with their sites. */
#ifndef GPUANALYZE_LOAD_H
#define GPUANALYZE_LOAD_H

#include "analyzer/input/file_bytes.h"
#include "analyzer/run/narrow.h"

/* Takes the run. Returning false, after a message, stops the loading. */
typedef bool run_taker(struct run *run, void *context);

/* Gives `take` each process in the file, one at a time. False, with a message, if the file cannot
 * be used. A process that lacks what is selected comes empty (narrow.h). */
bool runs_load(const char *path, const struct selection *selection, run_taker *take, void *context);

/* The process that runs_load gave at `index`, or NULL after a message. */
struct run *run_load_again(const char *path, const struct selection *selection, size_t index);

/* The whole run of the file's first process, or NULL after a message. `binaries_folder` may be
 * NULL. */
struct run *run_load(const char *path, const char *binaries_folder);

/* The part of loading that follows the symbols, and opens no file. The fuzzer shares it. */
void run_prepare(struct run *run, const struct selection *selection);

/* Whether one of the readers takes the file. It says nothing either way. */
bool reads_as_trace(const char *path, struct file_bytes *file);

struct trace_argument {
    char *path;
    const char *params; /* what followed the colon of TRACE:n=4096, or NULL */
};

typedef ARRAY(struct trace_argument) trace_list;

/* Expands each folder into the *.pb files directly in it or, where there are none, its *.sqlite,
 * *.json and *.json.gz files. Drops files named twice. False, with a message, if there is no trace
 * or a folder has none. */
bool traces_find(char *const *arguments, size_t count, trace_list *traces);
void traces_destroy(trace_list *traces);

#endif
