/* Takes a trace from a running process that `record --window manual` has armed. The file is opened
 * here and handed over, so it goes where this shell, not the service, may write. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/units.h"
#include "analyzer/commands/armed_process.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/recording.h"
#include "proto/capture_channel.h"
#include "proto/earlier_traces.h"

static int create_new(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int create_numbered(const char *folder, pid_t pid, char **path)
{
    const char *slash = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";
    for (int number = 1;; number++) {
        *path = format_string("%s%scapture-%d-%d.pb", folder, slash, pid, number);
        int file = create_new(*path);
        if (file >= 0 || errno != EEXIST)
            return file;
        free(*path);
    }
}

static void tell_of_move(const char *from, const char *to, int error)
{
    if (!error)
        complain("moved the earlier %s to %s", from, to);
}

/* An empty file is taken as it is. Any other moves away, as it does for `record`. */
static int create_named(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666), error;
    struct stat status;
    if (file < 0)
        return -1;
    if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error = EBUSY;
    else if (fstat(file, &status) != 0)
        error = errno;
    else if (!status.st_size)
        return file;
    else
        error = move_out_of_the_way(&(struct newcomer){.tell = tell_of_move}, path, file);
    close(file);
    errno = error;
    return error ? -1 : create_new(path);
}

/* The file is locked, as a trace that is being written is, until its source lines are stored. -1
 * after a message. The caller frees the path either way. */
static int create_trace(const char *output, pid_t pid, char **path)
{
    struct stat existing;
    if (*output && output[strlen(output) - 1] == '/')
        mkdir(output, 0777); /* if this fails, so does the file */
    bool exists = stat(output, &existing) == 0;
    bool is_folder = !*output || (exists && S_ISDIR(existing.st_mode));
    bool is_special = exists && !is_folder && !S_ISREG(existing.st_mode);
    *path = is_folder ? NULL : format_string("%s", output);
    int file = is_folder    ? create_numbered(output, pid, path)
               : is_special ? -1
                            : create_named(output);
    if (file >= 0)
        flock(file, LOCK_EX | LOCK_NB);
    else
        complain("cannot write %s: %s", *path,
                 is_special       ? "it is not a regular file"
                 : errno == EBUSY ? "another recording is writing it"
                                  : strerror(errno));
    return file;
}

/* A first request to stop ends the window, and a second this command. The trace is whole either
 * way, since the recorder ends it when we hang up. */
static struct capture_message await_message(int channel)
{
    static bool was_interrupted;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    struct pollfd events[] = {{channel, POLLIN, 0}, {signalfd(-1, &stops, SFD_CLOEXEC), POLLIN, 0}};
    while (poll(events, 2, -1) < 0 || !events[0].revents) {
        if (!events[1].revents)
            continue;
        if (was_interrupted)
            _exit(128 + sigwaitinfo(&stops, NULL));
        sigwaitinfo(&stops, NULL);
        was_interrupted = true;
        shutdown(channel, SHUT_WR);
    }
    close(events[1].fd);
    struct capture_message message = capture_receive(channel, NULL);
    /* Until the window is over, one that comes between two messages must wait for the next call. */
    if (message.word != CAPTURE_STARTED)
        sigprocmask(SIG_UNBLOCK, &stops, NULL);
    return message;
}

static bool begin(const struct armed_process *process, int file, int64_t duration_ns)
{
    capture_send(process->channel, (struct capture_message){CAPTURE_REQUEST, duration_ns}, file);
    struct capture_message reply = await_message(process->channel);
    if (reply.word == CAPTURE_FAILED)
        return complain("process %d cannot start a capture: %s", process->pid,
                        strerror((int)reply.value));
    if (reply.word != CAPTURE_STARTED)
        return complain("process %d ended before the capture began", process->pid);
    complain("capturing process %d %s%s", process->pid, duration_ns ? "for " : "until Ctrl-C",
             duration_ns ? duration_text((double)duration_ns).text : "");
    return true;
}

static bool finish(const struct armed_process *process, const char *path)
{
    struct capture_message reply = await_message(process->channel);
    bool is_good = recording_finish_capture(path);
    if (reply.word != CAPTURE_DONE)
        return complain("process %d ended during the capture; %s holds what came before",
                        process->pid, path);
    return reply.value ? complain("%s is incomplete: %s", path, strerror((int)reply.value))
                       : is_good;
}

static bool capture(const struct armed_process *process, const char *output, int64_t duration_ns)
{
    AUTO_FREE char *path = NULL;
    int file = create_trace(output, process->pid, &path);
    if (file < 0)
        return false;
    bool ok = begin(process, file, duration_ns) && finish(process, path);
    if (lseek(file, 0, SEEK_END) > 0)
        puts(path);
    else
        unlink(path);
    close(file);
    return ok;
}

static bool read_pid(const word_list *operands, pid_t *pid)
{
    if (operands->count != 1)
        return complain("name one process: gpuanalyze capture PID --duration 5s");
    const char *text = operands->items[0];
    long number = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    *pid = (pid_t)number;
    return (number > 0 && number <= INT_MAX) || complain("'%s' is not a process id", text);
}

/* A bare number is in seconds, as for `record`. */
static bool read_duration(const char *text, int64_t *ns)
{
    if (!text)
        return true;
    AUTO_FREE char *in_seconds = format_string("%ss", text);
    bool is_bare = !text[strspn(text, "0123456789.")];
    bool ok = duration_parse(is_bare ? in_seconds : text, ns) && *ns > 0;
    return ok || complain("--duration takes a time above 0, such as 2.5s, 500ms or 10min, not '%s'",
                          text);
}

int capture_main(const struct arguments *arguments)
{
    pid_t pid = 0;
    int64_t duration_ns = 0;
    struct armed_process process;
    if (!read_pid(&arguments->operands, &pid) ||
        !read_duration(arguments->duration, &duration_ns) || !armed_process_open(pid, &process))
        return EXIT_BAD_INPUT;
    bool ok = capture(&process, arguments->output ? arguments->output : "", duration_ns);
    close(process.channel);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
