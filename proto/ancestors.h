/* What /proc tells of this process and those that started it. One that cannot be read answers 0 or
 * false. */
#ifndef GPUPROF_ANCESTORS_H
#define GPUPROF_ANCESTORS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Numbered as in proc(5). */
enum status_field {
    STATUS_PARENT = 4,
    STATUS_START_TICKS = 22,
    STATUS_IGNORED_SIGNALS = 33,
};

int64_t process_status(pid_t pid, enum status_field field);

/* The effective user. NO_OWNER also for a process that has ended, and is yet to be waited for. */
#define NO_OWNER ((uid_t)-1)
uid_t process_owner(pid_t pid);

bool process_had_variable(pid_t pid, const char *variable, const char *value);

/* Whether the process began with the value that the variable has here. */
bool process_started_with(pid_t pid, const char *variable);

/* Whether an interactive shell started it, as a command that was typed there. */
bool process_was_typed(pid_t pid, pid_t parent);

/* The variable's value, or NULL if it is unset or empty. */
const char *setting(const char *variable);

const char *process_host(void);

#endif
