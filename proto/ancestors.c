#include "proto/ancestors.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

const char *process_host(void)
{
    static struct utsname system;
    uname(&system);
    return system.nodename;
}

static FILE *open_process_file(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

uid_t process_owner(pid_t pid)
{
    FILE *file = open_process_file(pid, "status");
    if (!file)
        return NO_OWNER;
    uid_t owner = NO_OWNER;
    char line[256], *effective;
    while (fgets(line, sizeof line, file) && strncmp(line, "State:\tZ", 8) != 0) {
        if (strncmp(line, "Uid:\t", 5) == 0 && (effective = strchr(line + 5, '\t')))
            owner = (uid_t)strtoul(effective, NULL, 10);
    }
    fclose(file);
    return owner;
}

bool process_had_variable(pid_t pid, const char *variable, const char *value)
{
    FILE *file = open_process_file(pid, "environ");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0, length = strlen(variable);
    bool is_found = false;
    while (!is_found && getdelim(&entry, &capacity, '\0', file) > 0)
        is_found = strncmp(entry, variable, length) == 0 && entry[length] == '=' &&
                   strcmp(entry + length + 1, value) == 0;
    free(entry);
    fclose(file);
    return is_found;
}

bool process_started_with(pid_t pid, const char *variable)
{
    const char *value = setting(variable);
    return value && process_had_variable(pid, variable, value);
}

int64_t process_status(pid_t pid, enum status_field field)
{
    FILE *file = open_process_file(pid, "stat");
    if (!file)
        return 0;
    char line[1024] = "";
    /* Field 2 is the program's name, which may hold anything. */
    const char *at = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    for (unsigned number = 2; at && number < field; number++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

/* Job control gives each command a process group in the shell's session. Some launchers do that
 * too, but only a shell is also deaf to Ctrl-Z. */
bool process_was_typed(pid_t pid, pid_t parent)
{
    return getpgid(pid) != getpgid(parent) && getsid(pid) == getsid(parent) &&
           process_status(parent, STATUS_IGNORED_SIGNALS) & (1 << (SIGTSTP - 1));
}
