/* The lines around a place in the user's code, for a page that may be passed on. A trace can name
 * any file, so only this is read: a regular file with a source file's ending, in or beneath the
 * current folder but in no hidden one, that has the name of the place's function. Links count as
 * what they lead to. */
#ifndef GPUANALYZE_SOURCE_LINES_H
#define GPUANALYZE_SOURCE_LINES_H

#include "analyzer/run/run.h"

struct source_lines {
    char *text;    /* numbered, with the place's line marked; NULL if it is not at hand */
    bool is_newer; /* the file was written after the run began */
};

/* The caller frees the text. */
struct source_lines source_lines_at(const struct run *run, const struct position *position);

#endif
