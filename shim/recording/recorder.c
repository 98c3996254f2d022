#include "shim/recording/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/base/clock.h"
#include "shim/host/core_waits.h"
#include "shim/host/samples.h"
#include "shim/output/output.h"
#include "shim/process/message.h"
#include "shim/process/modules.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"
#include "shim/queues/threads.h"
#include "shim/queues/writer.h"
#include "shim/recording/captures.h"
#include "shim/recording/header.h"
#include "shim/recording/listener.h"
#include "shim/recording/window.h"
#include "shim/sampling/sampler.h"
#include "shim/stacks/stacks.h"

enum {
    /* For each thread that exit waits for. Whoever calls _exit may be in a hurry. */
    EXIT_DEADLINE_MS = 2000,
    SUDDEN_DEADLINE_MS = 150,
    SAMPLER_DEADLINE_PARTS = 4, /* it waits for neither the GPU nor the disk */
};

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t recorded_pid;
static atomic_bool is_open, is_poller_late, is_writer_late;
static _Atomic int64_t run_end_ns;

static int64_t own_cpu_ns(void)
{
    return writer_cpu_ns() + backends_polling_cpu_ns() + window_timer_cpu_ns() +
           core_waits_own_cpu_ns() + sampler_cpu_ns();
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
    else if (losses.tracing_stopped_by)
        say("%s is incomplete: %s", output_path(), losses.tracing_stopped_by);
    else if (rows)
        say("%s lacks %lld records, for which the recorder had no room", output_path(), rows);
    else if (!window_was_ever_on())
        say("%s holds no calls: the program ended before %s", output_path(),
            settings.window != WINDOW_PROFILER ? "GPUPROF_DELAY was over"
            : settings.delay_ns ? "it had called cudaProfilerStart after GPUPROF_DELAY"
                                : "it called cudaProfilerStart");
}

void recorder_note_late_call(void)
{
    int64_t time_ns = now_ns(), known_ns = run_end_ns;
    while (known_ns < time_ns && !atomic_compare_exchange_weak(&run_end_ns, &known_ns, time_ns))
        continue;
}

static bool is_armed(void)
{
    return settings.window == WINDOW_MANUAL;
}

static bool has_trace_to_end(int deadline_ms)
{
    return !is_armed() || captures_halt(deadline_ms);
}

/* Registered when a driver starts, so it runs just before that driver's own exit handlers. The
 * trace is brought up to date, since the destructors that follow may crash or hang.
 *
 * exit may be called from a signal handler, on a thread that holds any lock at all. So this
 * function and the next only wait, with deadlines, for others to do the work. */
static void begin_exit(void)
{
    if (!is_recording || getpid() != recorded_pid || !is_open || backends_have_settled())
        return;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (has_trace_to_end(EXIT_DEADLINE_MS)) {
        recorder_note_late_call();
        is_exiting = true;
        is_poller_late = !backends_settle(run_end_ns, EXIT_DEADLINE_MS);
        is_writer_late = !writer_catch_up(EXIT_DEADLINE_MS);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static int deadline_ms(bool is_short)
{
    return is_short ? SUDDEN_DEADLINE_MS : EXIT_DEADLINE_MS;
}

static void end_trace(int status, bool is_sudden)
{
    int64_t start_ns = now_ns();
    struct ending ending = {.run_end_ns = is_exiting ? run_end_ns : start_ns,
                            .start_ns = start_ns,
                            .thread_id = gettid(),
                            .exit_status = status & 0xff,
                            .is_sudden = is_sudden && !is_exiting};
    core_waits_stop();
    sampler_stop(deadline_ms(is_sudden) / SAMPLER_DEADLINE_PARTS);
    bool has_timer_stopped = window_finish(ending.run_end_ns, deadline_ms(is_sudden));
    ending.flush_timed_out =
        !backends_stop_polling(ending.is_sudden, deadline_ms(is_sudden || is_poller_late)) ||
        !has_timer_stopped;
    is_recording = false;
    int write_error = writer_finish(&ending, deadline_ms(is_sudden || is_writer_late));
    if (!is_sudden && !is_armed())
        report_losses(write_error, ending.flush_timed_out);
}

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
    if (has_trace_to_end(deadline_ms(is_sudden)))
        end_trace(status, is_sudden);
    is_recording = false;
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void finish_at_exit(int status, void *unused)
{
    (void)unused;
    finish(status, false);
}

/* Exit handlers run from the last registered to the first. A preloaded library's constructor comes
 * before the program's own, and before the loader registers the handler that runs the destructors
 * of all libraries. Unlike atexit, on_exit does not tie the handler to this library's. */
__attribute__((constructor)) static void register_last_handler(void)
{
    on_exit(finish_at_exit, NULL);
}

void recorder_save(int status)
{
    finish(status, true);
}

/* The child has none of our threads, and may have been given a lock that one of them held. */
static void stop_in_child(void)
{
    is_recording = false;
}

/* From here on rows wait in their queues. */
static void prepare(const struct backend *backend)
{
    if (!settings_read() || !(is_armed() || output_check(settings.output))) {
        sampler_prepare(false);
        output_clear();
        return;
    }
    if (is_armed())
        captures_prepare();
    modules_watch_forks();
    stacks_start(backend->tracer_function);
    samples_start(own_cpu_ns);
    window_start();
    sampler_prepare(!is_paused);
    pthread_atfork(NULL, NULL, stop_in_child);
    is_recording = true;
}

static bool open_trace(void)
{
    if (!is_armed() && !output_open(settings.output))
        return false;
    int error = is_armed() ? 0 : writer_start(header_make(process.start_ns));
    if (!error)
        error = window_start_timer();
    if (!error)
        error = backends_start_polling();
    if (!error)
        error = core_waits_start();
    if (!error)
        error = sampler_start();
    if (error)
        return refuse("cannot start a thread: %s", strerror(error));
    return !is_armed() || listener_start();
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
    bool is_added = is_recording && backends_add(backend);
    if (is_added)
        atexit(begin_exit);
    pthread_mutex_unlock(&start_lock);
    if (is_added && !backend->opens_later)
        recorder_open();
    return is_added && is_recording;
}
