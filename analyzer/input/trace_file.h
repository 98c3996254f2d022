/* Reads a gpuprof trace into a Run, stepping over damage, and adds to a finished trace. */
#ifndef GPUANALYZE_TRACE_FILE_H
#define GPUANALYZE_TRACE_FILE_H

#include "analyzer/input/file_bytes.h"
#include "analyzer/run/run.h"

/* False, with a message, if the bytes are not a trace that this release can read. The run
 * may take the file, and leave `*file` empty. */
bool trace_read(struct run *run, struct file_bytes *file);

/* Stores the symbols that the run resolved, and `process` (may be NULL), in the run's file, through
 * a temporary file and a rename. False, with a message and the file as it was, on failure. */
bool trace_store(const struct run *run, const Gpuprof__Process *process);

/* Writes the bytes of a finished trace to its path again, with the counters added, in the same way.
 * If its folder has gone meanwhile, it goes into the current one. */
bool trace_store_counters(const char *path, const struct file_bytes *trace,
                          const Gpuprof__Counters *counters);

/* Whether the file's command line holds secrets, which trace_store takes out. */
bool trace_has_secrets(const char *path);

/* Keeps new recorders from moving the file and taking its name, until trace_let_go. Hold it from
 * loading to storing, or the rename may replace their trace. False if a recorder has it already. */
bool trace_hold(const char *path, int *descriptor);
void trace_let_go(int descriptor);

#endif
