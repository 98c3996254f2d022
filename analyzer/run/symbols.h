/* Gives native frames their functions and source lines, from binaries whose build id matches the
 * recorded one. Frames whose positions the trace holds are left alone. Library code gets only its
 * functions' names, where a report would show them. */
#ifndef GPUANALYZE_SYMBOLS_H
#define GPUANALYZE_SYMBOLS_H

#include "analyzer/run/run.h"

/* A binary is looked for at its recorded path, in `binaries_folder` (may be NULL), and beside the
 * trace. What cannot be resolved gets a sentence in the run's symbol_notes. */
void symbols_resolve(struct run *run, const char *binaries_folder);

/* The places where it looks, in that order. The caller frees the path. */
enum { BINARY_PLACES = 3 };
char *binary_path(const char *recorded, int place, const char *trace, const char *binaries_folder);

#endif
