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

/* Changing to other metrics and back takes about as long as so many passes. */
enum { CHANGE_IN_PASSES = 6 };

static char readings_path[PATH_MAX];
static Gpuprof__Counters *plan; /* by priority */

static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries; /* this process's, in the same order */
static size_t entry_count;

static int64_t spent_ns;
/* Beyond the kernel's own time. The least so far, since the first is the slowest. */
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
        !(entries = calloc(plan->n_readings + 1, sizeof *entries)))
        return false;
    snprintf(readings_path, sizeof readings_path, "%s/" COUNTER_READINGS_NAME, folder);
    int64_t rank = launch_read(process.run_id).rank,
            earlier = count_earlier_processes(folder, rank);
    for (size_t i = 0; i < plan->n_readings; i++) {
        if (plan->readings[i]->rank == rank && plan->readings[i]->earlier_processes == earlier)
            entries[entry_count++] = (struct entry){plan->readings[i], .is_pending = true};
    }
    return entry_count > 0;
}

static bool is_due(const struct entry *entry, int64_t ordinal)
{
    const Gpuprof__Reading *reading = entry->reading;
    size_t turn = entry->offered_count;
    return turn <= reading->n_like_ordinals &&
           ordinal == (turn ? reading->like_ordinals[turn - 1] : reading->ordinal);
}

struct entry *plan_count_launch(const char *kernel, int64_t blocks, int64_t block_threads)
{
    struct entry *due = NULL;
    pthread_mutex_lock(&count_lock);
    for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
        const Gpuprof__Reading *reading = entry->reading;
        if (entry->is_pending && reading->blocks == blocks &&
            reading->block_threads == block_threads && strlen(kernel) == reading->kernel.len &&
            memcmp(kernel, reading->kernel.data, reading->kernel.len) == 0 &&
            is_due(entry, entry->seen_count++)) {
            entry->offered_count++;
            due = entry;
        }
    }
    pthread_mutex_unlock(&count_lock);
    return due;
}

bool plan_settle(struct entry *entry, bool wants_more)
{
    bool is_any_pending = false;
    pthread_mutex_lock(&count_lock);
    entry->is_pending &= wants_more && entry->tally.passes <= entry->reading->n_like_ordinals;
    for (size_t i = 0; i < entry_count; i++)
        is_any_pending |= entries[i].is_pending;
    pthread_mutex_unlock(&count_lock);
    return is_any_pending;
}

/* The first entry is read at any cost, or the run could be for nothing. */
bool plan_can_afford(const struct entry *entry)
{
    int64_t passes = entry->tally.passes ? CHANGE_IN_PASSES : 1;
    pthread_mutex_lock(&count_lock);
    for (const struct entry *other = entries; other < entries + entry_count; other++)
        passes +=
            other->is_pending && !other->tally.passes && (other < entry || entry->tally.passes);
    pthread_mutex_unlock(&count_lock);
    return entry == entries || spent_ns + passes * pass_ns <= plan->budget_ns;
}

void plan_charge(int64_t ns)
{
    spent_ns += ns;
}

void plan_charge_pass(const struct entry *entry, int64_t ns)
{
    int64_t beyond_ns = ns - entry->reading->traced_ns;
    if (beyond_ns <= 0)
        return;
    pass_ns = pass_ns && pass_ns < beyond_ns ? pass_ns : beyond_ns;
    spent_ns += beyond_ns;
}

/* Messages that follow each other read as one, so processes need only append whole ones. */
void plan_report(Gpuprof__Reading *reading)
{
    Gpuprof__Counters report = GPUPROF__COUNTERS__INIT;
    report.readings = &reading;
    report.n_readings = reading != NULL;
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
