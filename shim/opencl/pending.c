#include "shim/opencl/pending.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "shim/base/clock.h"
#include "shim/base/map.h"
#include "shim/opencl/call_rows.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"

enum {
    MAX_PENDING = 1 << 16,
    /* The poller alone would let a fast program pile up tens of thousands of events. */
    MIN_COLLECTION = 256,
    BUSY_COMMANDS = 16,
    MAX_DRIFT_ONE_IN = 2000, /* the fastest that NTP slews the host's clock */
    MIN_COMPILATION_NS = NS_PER_MS,
    LOCK_PATIENCE_MS = 500,
    MIN_SPAN_NS = 20000, /* shorter work gets no RECORDER phase */
};

static struct pending *_Atomic newest;
static atomic_int count, collect_at = MIN_COLLECTION;

/* The lock is held while the driver is called, and the driver may call the program back with locks
 * of its own. So nobody waits for it without a deadline. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pending *oldest, **list_end = &oldest;

static bool take_lock(void)
{
    struct timespec deadline = lock_deadline(LOCK_PATIENCE_MS);
    return is_recording && pthread_mutex_timedlock(&lock, &deadline) == 0;
}

static void append_newest(void)
{
    struct pending *last = atomic_exchange(&newest, NULL);
    for (struct pending *at = last, *next; at; at = next) {
        next = at->next;
        at->next = *list_end;
        *list_end = at;
    }
    if (last)
        list_end = &last->next;
}

/* True if the command is done. One that failed or has no times keeps `ended` at 0. */
static bool read_times(struct pending *command)
{
    cl_event event = command->event;
    cl_int status = CL_COMPLETE;
    if (ASK(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, &status) &&
        status > CL_COMPLETE)
        return false;
    command->status = status;
    cl_ulong queued = 0;
    if (!ASK(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_QUEUED, &queued) ||
        !ASK(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, &command->started) ||
        !ASK(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, &command->ended) ||
        !queued || !command->started || command->ended < command->started)
        command->ended = 0;
    command->clock_offset_ns =
        command->call_start_ns - (int64_t)(queued < command->started ? queued : command->started);
    return true;
}

/* Of all commands, or of one context's. It gives up after `patience` that are not done. */
static struct pending *take_done(cl_context only, int patience)
{
    struct pending *done = NULL, **done_end = &done;
    append_newest();
    for (struct pending **link = &oldest; *link && patience > 0;) {
        struct pending *command = *link;
        bool is_wanted = !only || command->context == only;
        if (!is_wanted || !read_times(command)) {
            link = &command->next;
            patience -= is_wanted;
            continue;
        }
        if (!(*link = command->next))
            list_end = link;
        command->next = NULL;
        *done_end = command;
        done_end = &command->next;
    }
    return done;
}

/* A device's clock has an origin and a rate of its own. But no command was queued before its call
 * began, which gives a least offset between the clocks. That holds for the commands around it too,
 * less what the clocks can drift in between. Each command takes the greatest such bound. */
static void share_clock_bound(struct pending *command)
{
    struct device *device = command->device;
    if (!command->ended)
        return;
    int64_t drift_ns = llabs(command->call_start_ns - device->clock_read_ns) / MAX_DRIFT_ONE_IN;
    if (device->clock_read_ns && device->clock_offset_ns - drift_ns > command->clock_offset_ns)
        command->clock_offset_ns = device->clock_offset_ns - drift_ns;
    device->clock_offset_ns = command->clock_offset_ns;
    device->clock_read_ns = command->call_start_ns;
}

static struct pending *share_bounds_and_reverse(struct pending *list)
{
    struct pending *reversed = NULL;
    for (struct pending *command = list, *next; command; command = next) {
        share_clock_bound(command);
        next = command->next;
        command->next = reversed;
        reversed = command;
    }
    return reversed;
}

/* Whatever the driver says, the command had ended when the host saw that it had. */
static void set_work_times(struct pending *command, int64_t seen_ns)
{
    int64_t latest_ns = command->ended_in_call ? command->call_end_ns : seen_ns;
    int64_t end_ns = (int64_t)command->ended + command->clock_offset_ns;
    command->work.duration_ns = (int64_t)(command->ended - command->started);
    command->work.start_ns = (end_ns < latest_ns ? end_ns : latest_ns) - command->work.duration_ns;
}

/* Without times it would count as a lost record, but nothing ran that could have been timed. */
static void set_cancelled(struct pending *command)
{
    command->work.start_ns = command->call_end_ns;
    command->work.duration_ns = 0;
    if (command->work.bytes != ABSENT)
        command->work.bytes = 0;
}

/* A CPU's driver compiles a kernel for each work-group size when it is first due to run. That lies
 * in no call, and would be blamed on whichever waits for the kernel. */
static void record_compilation(const struct pending *command)
{
    static struct map launched;
    const struct work_row *work = &command->work;
    if (work->operation != OP_LAUNCH || !command->device->is_cpu)
        return;
    uint64_t key = map_mix(
        map_mix(map_mix(map_mix(0, work->name_id), work->block_x), work->block_y), work->block_z);
    cl_ulong submitted;
    if (map_find(&launched, key) ||
        !ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_SUBMIT, &submitted))
        return;
    map_remember(&launched, key, true);
    int64_t start_ns = work->start_ns - (int64_t)(command->started - submitted);
    if (start_ns < command->device->busy_until_ns)
        start_ns = command->device->busy_until_ns;
    if (submitted && work->start_ns - start_ns >= MIN_COMPILATION_NS)
        record_phase(&(struct phase_row){PHASE_MODULE_LOAD, start_ns, work->start_ns - start_ns,
                                         ABSENT, ABSENT, ABSENT});
}

static void record_work(const struct work_row *work)
{
    if (!try_record_work(work))
        losses.device_work++;
}

/* Releasing an event can destroy its context, and so run the program's callback. The program's own
 * threads therefore collect only for the context that they are using, which cannot go. */
static void collect(cl_context only, int patience)
{
    struct pending *done =
        share_bounds_and_reverse(share_bounds_and_reverse(take_done(only, patience)));
    int64_t seen_ns = now_ns();
    for (struct pending *command = done, *next; command; command = next) {
        share_clock_bound(command);
        if (command->ended) {
            set_work_times(command, seen_ns);
            record_compilation(command);
            command->device->busy_until_ns = command->work.start_ns + command->work.duration_ns;
        } else if (command->status < CL_COMPLETE) {
            set_cancelled(command);
        }
        if (command->status < CL_COMPLETE)
            call_rows_record_late_failure(command->stack_id, command->status);
        record_work(&command->work);
        driver()->clReleaseEvent(command->event);
        next = command->next;
        free(command);
        count--;
    }
    collect_at = 2 * count + MIN_COLLECTION;
}

void pending_add(const struct pending *command)
{
    struct pending *added = count < MAX_PENDING && command->device ? malloc(sizeof *added) : NULL;
    if (!added) {
        record_work(&command->work);
        driver()->clReleaseEvent(command->event);
        return;
    }
    *added = *command;
    added->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &added->next, added))
        continue;
    if (++count < collect_at || pthread_mutex_trylock(&lock) != 0)
        return;
    int64_t start_ns = now_ns();
    collect(command->context, INT_MAX);
    pthread_mutex_unlock(&lock);
    int64_t end_ns = now_ns();
    if (end_ns - start_ns >= MIN_SPAN_NS)
        record_span(PHASE_RECORDER, start_ns, end_ns);
}

static void lock_and_collect(cl_context only, int patience)
{
    int saved_errno = errno;
    if (count && take_lock()) {
        collect(only, patience);
        pthread_mutex_unlock(&lock);
    }
    errno = saved_errno;
}

void pending_poll(void)
{
    lock_and_collect(NULL, INT_MAX);
}

bool pending_drain(void)
{
    pending_poll();
    return !count;
}

void pending_collect(cl_context context)
{
    if (context)
        lock_and_collect(context, INT_MAX);
}

void pending_collect_if_idle(cl_context context)
{
    if (context)
        lock_and_collect(context, BUSY_COMMANDS);
}

void pending_finish(void)
{
    if (!take_lock()) {
        losses.device_work += count;
        return;
    }
    append_newest();
    for (const struct pending *command = oldest; command; command = command->next)
        record_work(&command->work);
    oldest = NULL;
    list_end = &oldest;
    pthread_mutex_unlock(&lock);
}

cl_int pending_count_references(cl_event event, size_t capacity, void *answer, size_t *answer_bytes)
{
    int saved_errno = errno;
    bool is_locked = take_lock();
    cl_context context;
    if (is_locked && ASK(clGetEventInfo, event, CL_EVENT_CONTEXT, &context))
        collect(context, BUSY_COMMANDS);
    errno = saved_errno;
    cl_int status =
        driver()->clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, capacity, answer, answer_bytes);
    if (!is_locked)
        return status;
    for (const struct pending *command = oldest; command; command = command->next) {
        if (command->event == event && answer && status == CL_SUCCESS)
            --*(cl_uint *)answer;
    }
    pthread_mutex_unlock(&lock);
    return status;
}
