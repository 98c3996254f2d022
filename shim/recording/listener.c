#include "shim/recording/listener.h"

#include <errno.h>
#include <limits.h>
#include <linux/close_range.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/capture_channel.h"
#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/process/message.h"
#include "shim/recording/captures.h"

enum {
    BACKLOG = 16,
    REQUEST_PATIENCE_MS = 10000, /* the caller creates its file meanwhile */
    RETRY_US = 100000,
};

static struct worker worker;
static int listening;
static sem_t has_tried;
static const char *failed_step;
static int start_error;

static void answer(int channel, enum capture_word word, int value)
{
    capture_send(channel, (struct capture_message){word, value}, -1);
}

/* Returns -1 unless the caller is the process's owner. */
static int accept_owner(void)
{
    int channel = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
    if (channel < 0) {
        usleep(RETRY_US); /* a lack of memory or descriptors may last */
    } else if (capture_peer(channel).uid != geteuid()) {
        answer(channel, CAPTURE_DENIED, 0);
        close(channel);
        return -1;
    }
    return channel;
}

/* Turns other callers away meanwhile. False if the caller has neither spoken nor gone in time. */
static bool await_caller(int channel, int64_t patience_ns)
{
    int64_t start_ns = now_ns();
    for (int64_t left_ns = patience_ns; left_ns > 0;
         left_ns = patience_ns - (now_ns() - start_ns)) {
        struct pollfd events[] = {{channel, POLLIN, 0}, {listening, POLLIN, 0}};
        struct timespec left = {left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND};
        if (ppoll(events, 2, &left, NULL) < 0 && errno != EINTR)
            return false;
        if (events[0].revents)
            return true;
        int other = events[1].revents ? accept_owner() : -1;
        if (other >= 0) {
            answer(other, CAPTURE_BUSY, 0);
            close(other);
        }
    }
    return false;
}

static void serve(int channel)
{
    answer(channel, CAPTURE_READY, 0);
    if (!await_caller(channel, (int64_t)REQUEST_PATIENCE_MS * NS_PER_MS))
        return;
    int file;
    struct capture_message request = capture_receive(channel, &file);
    if (request.word != CAPTURE_REQUEST || request.value < 0 || file < 0) {
        if (file >= 0)
            close(file);
        answer(channel, CAPTURE_FAILED, EPROTO);
        return;
    }
    captures_take_turn();
    int error = captures_begin(file);
    answer(channel, error ? CAPTURE_FAILED : CAPTURE_STARTED, error);
    captures_give_turn();
    if (error)
        return;
    await_caller(channel, request.value ? request.value : INT64_MAX);
    captures_take_turn();
    answer(channel, CAPTURE_DONE, captures_end());
    captures_give_turn();
}

/* Returns NULL, or the step that failed. */
static const char *start_listening(void)
{
    if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0)
        return "close_range, which needs Linux 5.9";
    struct capture_address address = capture_address_of(getpid());
    listening = capture_socket();
    bool is_listening = listening >= 0 &&
                        bind(listening, (struct sockaddr *)&address.name, address.length) == 0 &&
                        listen(listening, BACKLOG) == 0;
    return is_listening ? NULL : "a Unix socket";
}

static void run_listener(void)
{
    const char *failure = failed_step = start_listening();
    start_error = errno;
    sem_post(&has_tried);
    while (!failure) {
        int channel = accept_owner();
        if (channel >= 0) {
            serve(channel);
            close(channel);
        }
    }
}

bool listener_start(void)
{
    sem_init(&has_tried, 0, 0);
    int error = worker_start(&worker, "gpuprof-listen", run_listener);
    if (error)
        return refuse("cannot start a thread: %s", strerror(error));
    while (sem_wait(&has_tried) != 0)
        continue;
    if (failed_step)
        return refuse("cannot wait for captures without %s: %s", failed_step,
                      strerror(start_error));
    say("armed; to record, run: gpuanalyze capture %d --duration 5s", getpid());
    return true;
}
