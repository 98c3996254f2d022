/* From GPUPROF_OUTPUT to the path of a trace (docs/recording.md). */
#ifndef GPUPROF_DESTINATION_H
#define GPUPROF_DESTINATION_H

#include <limits.h>
#include <stdbool.h>

struct destination {
    const char *pattern;       /* NULL for the default */
    const char *folder;        /* where a relative path starts; may be empty */
    bool has_peers;            /* so the default name holds the rank */
    const char *rank_variable; /* in %q{...} it stands for %r; may be NULL */
    const char *pid;           /* what %p becomes; NULL for this process's */
    /* Seen from in front of the launcher, a variable that is not set is taken to hold the rank. */
    bool precedes_launcher;
};

struct trace_path {
    char text[PATH_MAX];
    char problem[384]; /* a sentence, if there is no path */
};

/* `rank` is what %r becomes. False if the pattern is wrong. */
bool destination_path(const struct destination *destination, const char *rank,
                      struct trace_path *path);

/* Whether the pattern gives only a folder, for the default names. */
bool destination_is_folder(const struct destination *destination);

#endif
