/* What a sampled stack has to do with a program's input and output, by the names of the library
 * code in it. */
#ifndef GPUANALYZE_HOST_ROLES_H
#define GPUANALYZE_HOST_ROLES_H

#include "analyzer/run/run.h"

/* Where a stack has several, the last counts. */
enum host_job {
    JOB_NONE,
    JOB_READS,
    JOB_WRITES,
    JOB_FETCHES,        /* a DataLoader makes a batch in this process */
    JOB_AWAITS_WORKERS, /* or takes one from its workers */
    JOB_COMMUNICATES,   /* with other ranks, who may be sent device memory */
};

/* What the user's innermost level calls. */
enum host_callee_kind { CALLS_NOTHING, CALLS_OTHER_CODE, CALLS_ARRAYS, CALLS_RANDOM };

struct host_role {
    enum host_callee_kind callee;
    bool is_indexed; /* the dataset is asked for items by their index */
    enum host_job job;
    /* The innermost of the user's levels whose function also leads to GPU calls; zeroed if none. */
    struct position caller;
    /* What that calls, if it is the user's too: a function that stays on the host. Or NULL. */
    const char *branch;
};

struct host_roles *host_roles_create(const struct run *run);
void host_roles_destroy(struct host_roles *roles);

/* An import or a compilation has no job, whatever it reads. */
struct host_role host_role_of(struct host_roles *roles, uint32_t frame);

/* The last of JOB_FETCHES and JOB_AWAITS_WORKERS that any stack has; otherwise JOB_NONE. */
enum host_job loaders_job(const struct run *run);

/* Whether a dataset's own code makes GPU calls, which a forked worker could not. */
bool host_roles_fetch_on_gpu(const struct host_roles *roles);

#endif
