/* What one run spent on each group. A group is an operation at one path through the user's code,
 * and is the same in every run of a program: it is what growth is fitted to. */
#ifndef GPUANALYZE_USAGE_H
#define GPUANALYZE_USAGE_H

#include "analyzer/predict/counted.h"
#include "analyzer/predict/host_usage.h"
#include "analyzer/replay/schedule.h"

enum quantity {
    QUANTITY_COUNT, /* exact */
    QUANTITY_BYTES,
    QUANTITY_BLOCKS,
    QUANTITY_DEVICE_NS, /* measured, without the recorder's cost */
    QUANTITY_CALL_NS,   /* the host's time in its calls, less waiting */
    QUANTITY_HOST_NS,   /* host code before its calls */
    QUANTITY_FIRST_HOST_NS,
    QUANTITY_SET_UP_NS,
    QUANTITY_LIMIT
};

/* A blocking copy of pageable memory is staged before the device starts on it. Behind other work,
 * that time is its step's delay and not its cost, but it grows as the call does. */
static inline bool is_staged_in_delay(const struct step *step)
{
    return step->pageable && step->wait == WAIT_OWN_WORK && step->busy_delay_ns > step->cost_ns;
}

/* Launches with about the same grid. */
struct launch_bin {
    int key;
    double count, blocks, duration_ns; /* sums */
};

struct usage {
    double amounts[QUANTITY_LIMIT];
    struct host_usage host[2]; /* see usage_host */
    ARRAY(struct launch_bin) bins;
    double resident_blocks, block_threads,
        shared_bytes; /* of its largest launch; the first may be 0 */
    double largest_grid;
    struct counted counted;
    double contents; /* how many of its hashed uploads differ from each other */
    bool uploads_pageable, downloads_pageable;
    double one_off_gaps;               /* host_tally_add */
    double steady_gaps, steady_gap_ns; /* in the loop's turns after warm-up */
};

/* `quantity` is QUANTITY_HOST_NS or QUANTITY_FIRST_HOST_NS. */
static inline const struct host_usage *usage_host(const struct usage *usage, enum quantity quantity)
{
    return &usage->host[quantity - QUANTITY_HOST_NS];
}

struct group_key {
    uint64_t path, kernel;
    int64_t operation, direction;
};

struct group {
    struct group_key key;
    const char *where, *action, *kernel; /* the last is NULL unless it has one kernel */
    uint32_t merged_into;                /* itself, unless its kernel runs at only some sizes */
    bool changes_kernel;                 /* others were merged into it */
};

/* Starts zeroed. Group 0 is the exit: the host code after the last call, and tear-down. */
struct group_table {
    ARRAY(struct group) groups;
    struct function_table functions;
    struct interner keys, texts;
    bool ignores_lines; /* to match runs of different builds; set before first use */
};

enum { EXIT_GROUP = 0 };

typedef ARRAY(struct usage) usage_list;

/* The group of each of the run's origins, made if it is new. The caller frees the array. */
uint32_t *groups_of_origins(struct group_table *table, const struct run *run);

/* The group that stands for all kernels launched from the same path as `group`. */
uint32_t group_family(struct group_table *table, uint32_t group);

void group_table_destroy(struct group_table *table);

/* Indexed by group. It may be shorter than the table: see usage_at. */
/* With `is_rough`, only the excerpts of a long run count, which is enough to scale it by a factor.
 */
usage_list usage_measure(struct group_table *table, const struct run *run,
                         const struct schedule *schedule, bool is_rough);

/* Never NULL: a group that the run did not have is all zero. */
const struct usage *usage_at(const usage_list *list, uint32_t group);

void usage_merge(usage_list *list, uint32_t from, uint32_t into);
void usage_destroy(usage_list *list);

#endif
