#include "analyzer/commands/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/base/numbers.h"
#include "analyzer/base/redacted.h"
#include "analyzer/base/text.h"

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* Between asking an overdue program to end, and ending it. */
#define GRACE_NS INT64_C(2000000000)

static int spawn(char *const *command, const struct child_options *options, const sigset_t *mask,
                 struct child_result *result)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK |
                                              (options->limit_ns ? POSIX_SPAWN_SETPGROUP : 0));
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawn_file_actions_init(&actions);
    if (options->log >= 0) {
        posix_spawn_file_actions_adddup2(&actions, options->log, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, options->log, STDERR_FILENO);
    }
    if (options->log >= 0 && !options->keeps_input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    result->spawn_ns = clock_ns(CLOCK_MONOTONIC);
    int error = posix_spawnp(&result->pid, command[0], &actions, &attributes, command,
                             options->environment ? options->environment : environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns as sigwaitinfo does. */
static int await_signal(const sigset_t *awaited, int64_t limit_ns, struct child_result *result,
                        siginfo_t *origin)
{
    if (!limit_ns)
        return sigwaitinfo(awaited, origin);
    int64_t left_ns = result->spawn_ns + limit_ns + (result->is_overdue ? GRACE_NS : 0) -
                      clock_ns(CLOCK_MONOTONIC);
    if (left_ns <= 0) {
        kill(-result->pid, result->is_overdue ? SIGKILL : SIGTERM);
        result->is_overdue = true;
        left_ns = GRACE_NS;
    }
    return sigtimedwait(awaited, origin,
                        &(struct timespec){left_ns / 1000000000, left_ns % 1000000000});
}

static void wait_and_forward(const sigset_t *awaited, int64_t limit_ns, struct child_result *result)
{
    int status = 0;
    struct rusage usage = {0};
    while (wait4(result->pid, &status, WNOHANG, &usage) == 0) {
        siginfo_t origin;
        int signal = await_signal(awaited, limit_ns, result, &origin);
        if (signal < 0 || signal == SIGCHLD)
            continue;
        if (signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM)
            result->interrupt = signal;
        /* Ctrl-C comes from the kernel to our whole group, so a program in it already has it. */
        bool from_keyboard = origin.si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
        if ((limit_ns || !from_keyboard) && origin.si_pid != result->pid)
            kill(limit_ns ? -result->pid : result->pid, signal);
    }
    if (result->is_overdue)
        kill(-result->pid, SIGKILL); /* what a script left behind */
    result->exit_ns = clock_ns(CLOCK_MONOTONIC);
    result->peak_host_bytes = usage.ru_maxrss * INT64_C(1024);
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->exit_status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
}

bool child_run(char *const *command, int log, struct child_result *result)
{
    return child_run_with(command, &(struct child_options){.log = log}, result);
}

bool child_run_with(char *const *command, const struct child_options *options,
                    struct child_result *result)
{
    *result = (struct child_result){0};
    sigset_t awaited, previous;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(forwarded); i++)
        sigaddset(&awaited, forwarded[i]);
    signal(SIGCHLD, SIG_DFL); /* if it came to us ignored, there would be no status to collect */
    sigprocmask(SIG_BLOCK, &awaited, &previous);
    int error = spawn(command, options, &previous, result);
    if (!error)
        wait_and_forward(&awaited, options->limit_ns, result);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    if (!error)
        return true;
    result->exit_status = error == ENOENT ? 127 : 126;
    /* It may be an assignment that was meant for a shell. */
    AUTO_FREE char *name = redacted_word(&(struct redaction){0}, command[0]);
    return complain("cannot run %s: %s", name, strerror(error));
}
