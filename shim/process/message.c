#include "shim/process/message.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "proto/announcements.h"

enum { LINE_MAX_BYTES = 4096 };

static struct stat first_stderr;
static char success_mark[PATH_MAX];

void message_prepare(void)
{
    fstat(STDERR_FILENO, &first_stderr);
    const char *list_path = setting(ANNOUNCE_VARIABLE);
    if (list_path)
        snprintf(success_mark, sizeof success_mark, "%s" SUCCESS_MARK_SUFFIX, list_path);
}

void note_failure(void)
{
    int saved_errno = errno;
    if (*success_mark)
        rmdir(success_mark);
    errno = saved_errno;
}

static bool stderr_is_unchanged(void)
{
    struct stat now;
    return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

static int write_all(int descriptor, const char *text, size_t length)
{
    for (ssize_t written; length; text += written, length -= (size_t)written) {
        if ((written = write(descriptor, text, length)) <= 0)
            return written ? errno : EIO;
    }
    return 0;
}

int write_without_signal(int descriptor, const char *text, size_t length)
{
    sigset_t fatal, previous, pending;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    sigpending(&pending);
    int error = write_all(descriptor, text, length);
    int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    /* One that was pending before is the program's. */
    if (raised && !sigismember(&pending, raised)) {
        sigdelset(&fatal, raised == SIGPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&fatal, NULL, &(struct timespec){0, 0});
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

__attribute__((format(printf, 2, 0))) static void say_line(const char *prefix, const char *format,
                                                           va_list arguments)
{
    int saved_errno = errno;
    char line[LINE_MAX_BYTES];
    size_t length = (size_t)(stpcpy(line, prefix) - line);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    }
    line[length] = '\n';
    if (stderr_is_unchanged())
        write_without_signal(STDERR_FILENO, line, length + 1);
    errno = saved_errno;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_line("gpuprof: ", format, arguments);
    va_end(arguments);
}

bool refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_line("gpuprof: not recording: ", format, arguments);
    va_end(arguments);
    note_failure();
    return false;
}
