/* The run that a process belongs to, and its place in a job, from the variables that torchrun, MPI
 * launchers and Slurm set. */
#ifndef GPUPROF_LAUNCH_H
#define GPUPROF_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Hands a run's id down to the processes that it starts. */
#define RUN_ID_VARIABLE "GPUPROF_RUN_ID"

enum { RUN_ID_MAX_BYTES = 128 };

struct launch {
    int64_t rank, world_size;      /* either may be ABSENT */
    const char *rank_variable;     /* that the rank came from; or NULL */
    char job_id[256];              /* the same in all ranks; empty if there is none */
    char run_id[RUN_ID_MAX_BYTES]; /* as in the trace's header; empty if it cannot be known */
    int64_t pid;                   /* only where it was read from a trace */
    int64_t start_unix_ns;         /* of this rank's launcher; 0 if unknown */
};

/* The id of a run that begins with this process. */
void launch_new_run_id(char run_id[RUN_ID_MAX_BYTES]);

bool run_began_with(const char *run_id, pid_t pid);

/* `run_id` is the one that the process made or was handed. */
struct launch launch_read(const char *run_id);

static inline bool launch_has_peers(const struct launch *launch)
{
    return launch->rank > 0 || launch->world_size > 1;
}

#endif
