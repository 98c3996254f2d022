#include "proto/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "proto/rows.h"

enum { SECOND_NS = 1000000000 };

enum variable { RANK, WORLD_SIZE, LOCAL_SIZE, JOB_ID, STEP_ID, VARIABLE_COUNT };
enum launcher { TORCHRUN, OPEN_MPI, MPICH, SLURM, LAUNCHER_COUNT };

/* Innermost launcher first: torchrun may run under mpirun, and either under Slurm. */
static const char *const variables[LAUNCHER_COUNT][VARIABLE_COUNT] = {
    [TORCHRUN] = {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID", ""},
    [OPEN_MPI] = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                  "PMIX_NAMESPACE", ""},
    [MPICH] = {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "PMI_JOBID", ""},
    [SLURM] = {"SLURM_PROCID", "SLURM_NTASKS", "", "SLURM_JOB_ID", "SLURM_STEP_ID"},
};

/* This process and those above it that began with its rank: scripts may lie between it and the
 * launcher. */
struct lineage {
    pid_t launcher;    /* the nearest ancestor that did not; 0 if it is out of sight */
    bool has_shell;    /* one of them is an interactive shell */
    bool has_task;     /* one is the process that Slurm started */
    bool began_run_id; /* one made the run's id, so the other ranks have ids of their own */
};

static int64_t time_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void name_process(char name[RUN_ID_MAX_BYTES], pid_t pid)
{
    snprintf(name, RUN_ID_MAX_BYTES, "%s-%d-", process_host(), pid);
}

static void name_run(char run_id[RUN_ID_MAX_BYTES], pid_t first, int64_t start)
{
    name_process(run_id, first);
    size_t length = strlen(run_id);
    snprintf(run_id + length, RUN_ID_MAX_BYTES - length, "%" PRIx64, start);
}

void launch_new_run_id(char run_id[RUN_ID_MAX_BYTES])
{
    name_run(run_id, getpid(), time_ns(CLOCK_REALTIME));
}

bool run_began_with(const char *run_id, pid_t pid)
{
    char name[RUN_ID_MAX_BYTES];
    name_process(name, pid);
    return strncmp(run_id, name, strlen(name)) == 0;
}

/* Slurm numbers the steps that it makes itself, salloc's shell among them, from 0xfffffff0. So
 * they are no count. */
static int64_t count_in(const char *variable)
{
    const char *text = setting(variable);
    if (!text)
        return ABSENT;
    char *end;
    long long count = strtoll(text, &end, 10);
    return *end || count < 0 || count > INT32_MAX ? ABSENT : count;
}

static bool began_in_our_place(pid_t pid, enum launcher launcher)
{
    for (enum variable i = 0; i < VARIABLE_COUNT; i++) {
        const char *variable = variables[launcher][i];
        if (setting(variable) && !process_started_with(pid, variable))
            return false;
    }
    return true;
}

static struct lineage trace_lineage(enum launcher launcher, const char *run_id)
{
    int64_t task = count_in("SLURM_TASK_PID");
    pid_t child = getpid(), parent = getppid();
    struct lineage lineage = {.has_task = child == task,
                              .began_run_id = run_began_with(run_id, child) &&
                                              began_in_our_place(child, launcher)};
    while (parent && began_in_our_place(parent, launcher)) {
        lineage.has_shell |= process_was_typed(child, parent);
        lineage.has_task |= parent == task;
        lineage.began_run_id |= run_began_with(run_id, parent);
        child = parent;
        parent = (pid_t)process_status(child, STATUS_PARENT);
    }
    lineage.launcher = parent;
    return lineage;
}

/* sbatch's script, salloc's shell and the terminal of srun --pty are all called task 0, of as many
 * as srun may start from there later. The first two are in no step that srun made. The third's
 * variable is handed on to real steps, whose task is then among our ancestors. */
static bool is_slurm_leftover(const struct lineage *lineage)
{
    return count_in("SLURM_PROCID") == 0 && (count_in("SLURM_STEP_ID") == ABSENT ||
                                             (setting("SLURM_PTY_PORT") && !lineage->has_task));
}

static bool gives_rank(enum launcher launcher, const struct lineage *lineage)
{
    /* Scripts use RANK for other things, and people do type commands into a pod that has it. */
    if (launcher == TORCHRUN)
        return count_in("RANK") < count_in("WORLD_SIZE");
    return !lineage->has_shell && !(launcher == SLURM && is_slurm_leftover(lineage));
}

static void read_job(struct launch *launch, enum launcher launcher)
{
    const char *const *names = variables[launcher];
    launch->rank_variable = names[RANK];
    launch->rank = count_in(names[RANK]);
    /* With srun --preserve-env, SLURM_NTASKS stays the allocation's. */
    bool has_step_size = launcher == SLURM && setting("SLURM_STEP_NUM_TASKS");
    launch->world_size = count_in(has_step_size ? "SLURM_STEP_NUM_TASKS" : names[WORLD_SIZE]);
    const char *id = setting(names[JOB_ID]), *step = setting(names[STEP_ID]);
    if (id && strcmp(id, "none") != 0) /* torchrun's default */
        snprintf(launch->job_id, sizeof launch->job_id, "%s%s%s", id, step ? "." : "",
                 step ? step : "");
}

static void describe_launcher(struct launch *launch, int64_t local_size,
                              const struct lineage *lineage)
{
    pid_t pid = lineage->launcher;
    int64_t ticks = process_status(pid, STATUS_START_TICKS);
    if (ticks)
        launch->start_unix_ns = time_ns(CLOCK_REALTIME) - time_ns(CLOCK_BOOTTIME) +
                                ticks * (SECOND_NS / sysconf(_SC_CLK_TCK));
    /* MPICH and a plain torchrun name no job. On one machine, their own process does. */
    if (!launch->job_id[0] && pid && launch->world_size != ABSENT &&
        local_size == launch->world_size)
        snprintf(launch->job_id, sizeof launch->job_id, "%s-%d", process_host(), pid);
    if (!lineage->began_run_id || !launch_has_peers(launch))
        return;
    /* A launcher lasts for one run. A shell in which ranks were started by hand does not. */
    launch->run_id[0] = '\0';
    if (ticks && (launch->job_id[0] || local_size != ABSENT))
        name_run(launch->run_id, pid, ticks);
}

struct launch launch_read(const char *run_id)
{
    struct launch launch = {.rank = ABSENT, .world_size = ABSENT};
    snprintf(launch.run_id, sizeof launch.run_id, "%s", run_id);
    for (enum launcher launcher = 0; launcher < LAUNCHER_COUNT; launcher++) {
        if (count_in(variables[launcher][RANK]) == ABSENT)
            continue;
        struct lineage lineage = trace_lineage(launcher, run_id);
        if (gives_rank(launcher, &lineage)) {
            read_job(&launch, launcher);
            describe_launcher(&launch, count_in(variables[launcher][LOCAL_SIZE]), &lineage);
            break;
        }
    }
    return launch;
}
