/* The list that a sweep keeps beside each run, of what the run depended on. Each line is a kind, a
 * fingerprint and a name, with one space between them. */
#ifndef GPUANALYZE_RUN_INPUTS_H
#define GPUANALYZE_RUN_INPUTS_H

#include <stdio.h>
#include <sys/stat.h>

#include "analyzer/base/interner.h"

#define FILE_READ "read"
#define FILE_MADE "made"
#define FILE_MISSING "missing"

/* Notes the environment as it is now, for all lists. Call before changing it. */
void inputs_note_settings(void);

/* `file` is NULL if it is missing, or changed after the run had read it. */
void inputs_write_file(FILE *list, const char *kind, const char *path, const struct stat *file);

/* People keep all sorts of things in the folder that they work in, and Python lists it. So that
 * one is compared name by name. */
void inputs_list_working_folder(struct interner *entries);
void inputs_write_entries(FILE *list, const struct interner *entries);

/* `unseen` says why the files may not be all, or is NULL. */
void inputs_write_end(FILE *list, const char *unseen, size_t result_count);

/* Adds the fingerprints of the files that the run made to `made`. */
void inputs_collect_made(const char *list_path, struct interner *made);

struct inputs_state {
    char *change;        /* what is no longer as it was, as a clause; or NULL */
    char *unseen;        /* why a change might not show; or NULL */
    size_t result_count; /* 0 if the list is not whole */
};

/* A file counts as unchanged if it is as one of the sweep's own runs left it: `made`. `doubts`
 * gains the names of the variables and new files that are taken for no change, but might be one. */
struct inputs_state inputs_check(const char *list_path, const struct interner *made,
                                 struct interner *doubts);
void inputs_state_destroy(struct inputs_state *state);

#endif
