#include "analyzer/commands/counter_access.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/commands/recording.h"

char *counters_library(void)
{
    const char *chosen = getenv("GPUPROF_SHIM");
    AUTO_FREE char *shim = chosen ? realpath(chosen, NULL) : NULL;
    return shim
               ? format_string("%.*s" COUNTERS_LIBRARY_NAME, (int)(file_name_of(shim) - shim), shim)
               : installed_library(COUNTERS_LIBRARY_NAME);
}

static void keep_last_line(struct counter_check *check, char *output)
{
    static const char *const prefixes[] = {"gpuanalyze: ", "gpuprof: ", "not recording: "};
    for (char *line = strtok(output, "\n"); line; line = strtok(NULL, "\n")) {
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            line += starts_with(line, prefixes[i]) ? strlen(prefixes[i]) : 0;
        snprintf(check->text, sizeof check->text, "%s", line);
    }
}

static bool read_number(const char *path, const char *key, unsigned long long *number)
{
    FILE *file = fopen(path, "re");
    bool is_found = false;
    for (char line[256]; file && !is_found && fgets(line, sizeof line, file);) {
        if ((is_found = starts_with(line, key)))
            *number = strtoull(line + strlen(key), NULL, 16);
    }
    if (file)
        fclose(file);
    return is_found;
}

bool counters_seem_allowed(void)
{
    unsigned long long is_restricted = 0, capabilities = 0;
    return read_number("/proc/driver/nvidia/params", "RmProfilingAdminOnly:", &is_restricted) &&
           (!is_restricted || (read_number("/proc/self/status", "CapEff:", &capabilities) &&
                               capabilities >> CAP_SYS_ADMIN & 1));
}

const struct counter_check *counters_check(int *interrupt)
{
    static struct counter_check check;
    if (*check.text)
        return &check;
    check = (struct counter_check){COUNTERS_BROKEN, "the check for counters gave no answer"};
    char *command[] = {"/proc/self/exe", "doctor", "--probe", COUNTERS_PROBE, NULL};
    char output[4096] = "";
    AUTO(strings_destroy) string_list environment = {0};
    environment_add_unrecorded(&environment);
    struct child_options options = {memfd_create("probe", MFD_CLOEXEC),
                                    .environment = environment.items};
    struct child_result child = {0};
    if (options.log >= 0 && child_run_with(command, &options, &child) && !child.signal &&
        child.exit_status <= COUNTERS_UNKNOWN &&
        pread(options.log, output, sizeof output - 1, 0) > 0) {
        check.access = (enum counter_access)child.exit_status;
        keep_last_line(&check, output);
    }
    close(options.log);
    *interrupt = child.interrupt;
    return &check;
}
