#include "shim/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/packet.h"
#include "proto/version.h"
#include "shim/clock.h"
#include "shim/message.h"
#include "shim/modules.h"
#include "shim/output.h"
#include "shim/process.h"
#include "shim/python/python.h"
#include "shim/samples.h"
#include "shim/settings.h"
#include "shim/threads.h"
#include "shim/window.h"
#include "shim/worker.h"
#include "shim/writer.h"

enum {
    MAX_BACKENDS = 2, /* CUDA and OpenCL */
    /* For each of our three threads. Whoever calls _exit may be in a hurry. */
    EXIT_DEADLINE_MS = 2000,
    SUDDEN_DEADLINE_MS = 160,
};

atomic_bool is_recording, is_paused;

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static const struct backend *backends[MAX_BACKENDS];
static _Atomic int backend_count;
static struct worker poller, timer;
static struct ending ending;
static _Atomic pid_t recorded_pid;
static atomic_bool is_open;

static void run_poller(void)
{
    while (worker_wait(&poller, WRITE_PERIOD_MS)) {
        for (int i = 0; i < backend_count; i++)
            backends[i]->poll();
        writer_wake();
    }
    for (int i = 0; i < backend_count; i++)
        (ending.is_sudden ? backends[i]->poll : backends[i]->finish)();
}

static void run_timer(void)
{
    do
        window_check_time();
    while (worker_wait(&timer, SAMPLE_PERIOD_MS));
    window_finish(ending.start_ns);
}

static int64_t own_cpu_ns(void)
{
    return writer_cpu_ns() + worker_cpu_ns(&poller) + worker_cpu_ns(&timer);
}

static void follow_pause(void)
{
    for (int i = 0; i < backend_count; i++) {
        if (backends[i]->follow_pause)
            backends[i]->follow_pause();
    }
}

static void report_losses(int write_error, bool flush_timed_out)
{
    long long rows = losses.calls + losses.device_work + losses.unwritten;
    if (write_error == OUTPUT_AT_CAP)
        say("%s reached GPUPROF_MAX_SIZE, and lacks %lld records", output_path(), rows);
    else if (write_error == ETIMEDOUT)
        say("%s is incomplete: the disk does not answer", output_path());
    else if (write_error)
        say("%s is incomplete: %s", output_path(), strerror(write_error));
    else if (flush_timed_out)
        say("%s is incomplete: the GPU's last records did not come in time", output_path());
    else if (rows)
        say("%s lacks %lld records, for which the recorder had no room", output_path(), rows);
    else if (!window_was_ever_on())
        say("%s holds no calls: the program ended before %s", output_path(),
            !settings.follows_profiler_calls ? "GPUPROF_DELAY was over"
            : settings.delay_ns              ? "it had called cudaProfilerStart after GPUPROF_DELAY"
                                             : "it called cudaProfilerStart");
}

/* exit may be called from a signal handler, on a thread that holds any lock at all. So this
 * thread only waits, with deadlines, for others to do the work. */
static void finish(int status, bool is_sudden)
{
    static atomic_bool has_begun;
    if (!is_recording || getpid() != recorded_pid || atomic_exchange(&has_begun, true))
        return;
    if (!is_open) {
        is_recording = false;
        if (!is_sudden)
            say("no trace of process %d: it started CUDA, but used no GPU", recorded_pid);
        return;
    }
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int deadline_ms = is_sudden ? SUDDEN_DEADLINE_MS : EXIT_DEADLINE_MS;
    ending = (struct ending){now_ns(), gettid(), status & 0xff, is_sudden, false};
    bool has_timer_stopped = worker_stop(&timer, deadline_ms);
    ending.flush_timed_out = !worker_stop(&poller, deadline_ms) || !has_timer_stopped;
    is_recording = false;
    int write_error = writer_finish(&ending, deadline_ms);
    if (!is_sudden)
        report_losses(write_error, ending.flush_timed_out);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void finish_at_exit(int status, void *unused)
{
    (void)unused;
    finish(status, false);
}

void recorder_save(void)
{
    finish(0, true);
}

/* The child has none of our threads, and may have been given a lock that one of them held. */
static void stop_in_child(void)
{
    is_recording = false;
}

static Gpuprof__Header *make_header(void)
{
    static Gpuprof__Header header = GPUPROF__HEADER__INIT;
    header.magic = TRACE_MAGIC;
    header.recorder_version = GPUPROF_VERSION;
    SET_FIELD(&header, format_version, TRACE_FORMAT_VERSION);
    for (int i = 0; i < backend_count; i++) {
        if (!backends[i]->tracer_version)
            continue;
        SET_FIELD(&header, driver_version, backends[i]->driver_version);
        SET_FIELD(&header, cupti_version, backends[i]->tracer_version);
    }
    SET_FIELD(&header, hashing, settings.hashing);
    if (settings.params[0])
        SET_FIELD(&header, params, text_bytes(settings.params));
    const char *interpreter = python_unknown_version();
    if (interpreter)
        SET_FIELD(&header, unknown_interpreter, text_bytes(interpreter));
    process_describe(&header);
    return &header;
}

/* From here on rows wait in their queues. */
static void prepare(const struct backend *backend)
{
    if (!settings_read() || !output_check(settings.output)) {
        output_clear();
        return;
    }
    modules_watch_forks();
    stacks_start(backend->tracer_function);
    samples_start(own_cpu_ns);
    window_start(follow_pause);
    pthread_atfork(NULL, NULL, stop_in_child);
    on_exit(finish_at_exit, NULL);
    is_recording = true;
}

static bool open_trace(void)
{
    if (!output_open(settings.output))
        return false;
    int error = writer_start(make_header());
    if (!error)
        error = worker_start(&timer, "gpuprof-time", run_timer);
    if (!error)
        error = worker_start(&poller, "gpuprof-poll", run_poller);
    return !error || refuse("cannot start a thread: %s", strerror(error));
}

void recorder_open(void)
{
    pthread_mutex_lock(&start_lock);
    if (is_recording && !is_open) {
        int64_t start_ns = now_ns();
        is_open = open_trace();
        if (!is_open)
            is_recording = false;
        else if (!is_paused)
            record_span(PHASE_RECORDER, start_ns, now_ns());
    }
    pthread_mutex_unlock(&start_lock);
}

bool recorder_start(const struct backend *backend)
{
    /* In a forked child, the lock may be held by a thread that is not there. */
    if (recorded_pid && recorded_pid != getpid())
        return false;
    pthread_mutex_lock(&start_lock);
    if (!atomic_exchange(&recorded_pid, getpid()))
        prepare(backend);
    else if (is_recording && backend->tracer_function)
        stacks_start(backend->tracer_function);
    bool is_added = is_recording && backend_count < MAX_BACKENDS;
    if (is_added) {
        backends[backend_count] = backend;
        backend_count++;
    }
    pthread_mutex_unlock(&start_lock);
    if (is_added && !backend->opens_later)
        recorder_open();
    return is_added && is_recording;
}
