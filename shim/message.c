#include "shim/message.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINE_MAX_BYTES = 4096 };

static struct stat first_stderr;

void message_remember_stderr(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

static bool stderr_is_unchanged(void)
{
    struct stat now;
    return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

bool write_without_signal(int descriptor, const char *text, size_t length)
{
    sigset_t fatal, previous;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    int error = write(descriptor, text, length) < 0 ? errno : 0;
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = error;
    return !error;
}

__attribute__((format(printf, 2, 0))) static void say_line(const char *prefix, const char *format,
                                                           va_list arguments)
{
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
    return false;
}
