/* Runs a program to its end, passing signals on to it. */
#ifndef GPUANALYZE_CHILD_H
#define GPUANALYZE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct child_result {
    pid_t pid;
    int64_t spawn_ns, exit_ns, peak_host_bytes;
    int exit_status; /* as a shell gives it: 128 + the signal, 127 not found, 126 cannot run */
    int signal;      /* the one that ended it, or 0 */
    int interrupt;   /* the last request to stop that reached us meanwhile, or 0 */
    bool is_overdue; /* we ended it at its limit */
};

struct child_options {
    int log;                  /* as for child_run */
    bool keeps_input;         /* even with a log */
    char *const *environment; /* NULL for our own */
    /* 0 for none. With a limit the program gets a process group of its own, so that all of it can
     * be ended, and must not need the terminal. */
    int64_t limit_ns;
};

bool child_run_with(char *const *command, const struct child_options *options,
                    struct child_result *result);

/* With `log` at 0 or more, output goes to that descriptor and input is empty. False, with a message
 * and the exit status set, if the program could not be started. */
bool child_run(char *const *command, int log, struct child_result *result);

#endif
