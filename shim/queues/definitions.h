/* Gives ids to strings, modules and stack frames, and keeps each until the writer has written it.
 * Any thread may call. One lock covers it all, so callers on a hot path remember the ids. */
#ifndef GPUPROF_DEFINITIONS_H
#define GPUPROF_DEFINITIONS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "proto/rows.h"

enum { STRING_MAX_BYTES = 64 << 10 }; /* the rest is cut off */

/* All return ABSENT if memory ran out. `caller_id` is the frame outside the new ones, or ABSENT. */
int64_t define_string(const char *text);
int64_t define_interpreted_frame(int64_t caller_id, const char *file, const char *function,
                                 int line);

/* A program may give each range a new name, so these are remembered only for a while, after which
 * one that comes again gets a second id. ABSENT also while too many are waiting to be written. */
int64_t define_range_name(const char *text);

/* `addresses` are up to STACK_MAX_DEPTH return addresses, innermost first. Under a caller, which is
 * an interpreted frame, each run of frames in one of the large GPU libraries is cut to its
 * outermost few, since it would be repeated for every line of the program. Of the rest, the
 * innermost stay. */
enum { MAX_CALLED_DEPTH = 48 };
int64_t define_stack(int64_t caller_id, void *const *addresses, size_t depth);

/* Returns the id in *remembered, which starts as 0, or defines the text if this trace lacks it. */
int64_t define_string_once(_Atomic int64_t *remembered, const char *text);

/* For a new trace: all that was defined is forgotten. Ids count on, so that a row which still holds
 * an old one cannot get a wrong name. Whoever remembers ids drops them when the epoch changes. */
void definitions_restart(void);
extern atomic_uint definitions_epoch;

struct definition_list {
    void *items;
    size_t count, capacity;
};

/* Lists of Gpuprof__Text *, Gpuprof__Module * and struct frame_row. Starts zeroed. */
struct definitions {
    struct definition_list strings, modules, frames;
};

/* For the writer: moves what was defined since the last call into `taken`, which must be empty. */
void definitions_take(struct definitions *taken);

/* Frees the lists and what they point to, and leaves them empty. */
void definitions_clear(struct definitions *taken);

#endif
