#include "shim/counters/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "proto/packet.h"
#include "shim/process/process.h"

static char readings_path[PATH_MAX];
static Gpuprof__Counters *plan; /* by priority */

/* An entry's ordinal counts down, and it is due at 0. */
static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t *launches_to_go;
static size_t pending_count;

static int64_t spent_ns;
/* Beyond the kernel's own time: 28 ms or more. The least so far, since the first is the slowest. */
static int64_t pass_ns;

static Gpuprof__Counters *read_plan(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" COUNTER_PLAN_NAME, folder);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    struct stat status;
    uint8_t *bytes = fstat(fileno(file), &status) == 0 ? malloc((size_t)status.st_size + 1) : NULL;
    Gpuprof__Counters *read =
        bytes
            ? gpuprof__counters__unpack(NULL, fread(bytes, 1, (size_t)status.st_size, file), bytes)
            : NULL;
    free(bytes);
    fclose(file);
    return read;
}

/* Each process leaves a mark, as it left a trace in the first run. */
static int64_t count_earlier_processes(const char *folder, int64_t rank)
{
    for (int64_t count = 0;; count++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/process.%lld.%lld", folder, (long long)rank,
                 (long long)count);
        if (mkdir(path, 0700) == 0 || errno != EEXIST)
            return count;
    }
}

bool plan_load(void)
{
    const char *folder = setting(COUNTER_FOLDER_VARIABLE);
    if (!folder || !(plan = read_plan(folder)) ||
        !(launches_to_go = calloc(plan->n_readings + 1, sizeof *launches_to_go)))
        return false;
    snprintf(readings_path, sizeof readings_path, "%s/" COUNTER_READINGS_NAME, folder);
    int64_t rank = launch_read(process.run_id).rank,
            earlier = count_earlier_processes(folder, rank);
    for (size_t i = 0; i < plan->n_readings; i++) {
        bool is_ours =
            plan->readings[i]->rank == rank && plan->readings[i]->earlier_processes == earlier;
        launches_to_go[i] = is_ours ? plan->readings[i]->ordinal : -1;
        pending_count += is_ours;
    }
    return pending_count > 0;
}

Gpuprof__Reading *plan_count_launch(const char *kernel, int64_t blocks, int64_t block_threads,
                                    bool *is_last)
{
    Gpuprof__Reading *due = NULL;
    pthread_mutex_lock(&count_lock);
    for (size_t i = 0; i < plan->n_readings; i++) {
        Gpuprof__Reading *entry = plan->readings[i];
        if (launches_to_go[i] < 0 || entry->blocks != blocks ||
            entry->block_threads != block_threads || strlen(kernel) != entry->kernel.len ||
            memcmp(kernel, entry->kernel.data, entry->kernel.len) != 0)
            continue;
        if (launches_to_go[i]-- == 0) {
            due = due ? due : entry;
            pending_count--;
        }
    }
    *is_last = pending_count == 0;
    pthread_mutex_unlock(&count_lock);
    return due;
}

/* Takes the cost of the deepest reading that `left_ns` can pay for. Changing to the brief set and
 * back costs about the overhead of two full readings, so it serves only long kernels. The first
 * entry is read at any cost, or the run could be for nothing. */
static enum depth pay_for(const Gpuprof__Reading *entry, const size_t passes[DEPTH_COUNT],
                          int64_t *left_ns)
{
    for (enum depth depth = 0; depth < DEPTH_COUNT; depth++) {
        int64_t cost_ns = (depth == DEPTH_FULL ? 1 : 2) * (int64_t)passes[DEPTH_FULL] * pass_ns +
                          ((int64_t)passes[depth] - 1) * entry->traced_ns;
        if (cost_ns <= *left_ns) {
            *left_ns -= cost_ns;
            return depth;
        }
    }
    return entry->priority == 0 ? DEPTH_BRIEF : DEPTH_COUNT;
}

enum depth plan_choose_depth(const Gpuprof__Reading *entry, const size_t passes[DEPTH_COUNT])
{
    int64_t left_ns = plan->budget_ns - spent_ns;
    pthread_mutex_lock(&count_lock);
    for (size_t i = 0; plan->readings[i] != entry; i++) {
        if (launches_to_go[i] >= 0)
            pay_for(plan->readings[i], passes, &left_ns);
    }
    pthread_mutex_unlock(&count_lock);
    return pay_for(entry, passes, &left_ns);
}

void plan_charge(int64_t ns)
{
    spent_ns += ns;
}

void plan_charge_reading(const Gpuprof__Reading *entry, size_t passes, int64_t ns)
{
    int64_t beyond_ns = ns / (int64_t)passes - entry->traced_ns;
    if (beyond_ns > 0 && (!pass_ns || beyond_ns < pass_ns))
        pass_ns = beyond_ns;
    spent_ns += ns > entry->traced_ns ? ns - entry->traced_ns : 0;
}

/* Messages that follow each other read as one, so processes need only append whole ones. */
void plan_report(Gpuprof__Reading *entry)
{
    Gpuprof__Counters report = GPUPROF__COUNTERS__INIT;
    report.readings = &entry;
    report.n_readings = entry != NULL;
    if (*problem.text) {
        SET_FIELD(&report, problem, text_bytes(problem.text));
        SET_FIELD(&report, forbidden, problem.is_forbidden);
    }
    uint8_t *bytes = malloc(gpuprof__counters__get_packed_size(&report) + 1);
    int file = open(readings_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (!bytes || file < 0 || write(file, bytes, gpuprof__counters__pack(&report, bytes)) < 0)
        perror("gpuprof: cannot hand over a reading");
    if (file >= 0)
        close(file);
    free(bytes);
}
