/* Answers `gpuanalyze doctor` with the code that recording uses, so that the two cannot disagree.
 * Each question comes in a process of its own. The answer is a line on stderr; no file is made. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "shim/cuda/check.h"
#include "shim/process/message.h"
#include "shim/process/modules.h"
#include "shim/process/settings.h"
#include "shim/stacks/unwinder.h"

__attribute__((visibility("default"))) bool gpuprof_check(const char *question);

static bool check_settings(void)
{
    if (!settings_read())
        return false;
    say("all are valid");
    return true;
}

static bool check_output(void)
{
    if (!settings_read())
        return false;
    const char *path = settings.output;
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return refuse("cannot write %s: it is not a regular file", path);
    if (exists ? access(path, R_OK | W_OK) != 0 : errno != ENOENT)
        return refuse("cannot write %s: %s", path, strerror(errno));

    char copy[PATH_MAX];
    char *folder = dirname(memcpy(copy, path, sizeof copy));
    if (destination_is_folder(&settings.destination) && access(folder, F_OK) != 0)
        folder = dirname(folder); /* in which recording would create it */
    struct statvfs disk;
    if (access(folder, W_OK | X_OK) != 0 || statvfs(folder, &disk) != 0)
        return refuse("cannot write %s: %s", path, strerror(errno));
    /* Some file systems count no blocks at all. */
    if (disk.f_blocks && !(geteuid() ? disk.f_bavail : disk.f_bfree))
        return refuse("cannot write %s: %s", path, strerror(ENOSPC));
    say("%s", path);
    return true;
}

static bool check_stacks(void)
{
    char name[PATH_MAX];
    if (!unwinder_load() || !module_name_containing("/libunwind.so", name))
        return false;
    say("%s", name);
    return true;
}

static bool check_cupti(void)
{
    return cuda_check ? cuda_check() : refuse("this recorder was built without CUDA's headers");
}

bool gpuprof_check(const char *question)
{
    static const struct {
        const char *question;
        bool (*answer)(void);
    } checks[] = {{"settings", check_settings},
                  {"output", check_output},
                  {"stacks", check_stacks},
                  {"cupti", check_cupti}};
    /* Loading this library armed it, and a question must not start a recording. */
    unsetenv("CUDA_INJECTION64_PATH");
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        if (strcmp(question, checks[i].question) == 0)
            return checks[i].answer();
    }
    return refuse("this recorder has no check named %s", question);
}
