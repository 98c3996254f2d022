#include "analyzer/commands/doctor/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/commands/commands.h"
#include "analyzer/commands/counter_access.h"
#include "analyzer/commands/recording.h"

/* A driver that is not kept loaded takes several seconds to start each GPU. */
enum { PATIENCE_SECONDS = 60 };

static char *scratch_folder;

const char *probes_start(void)
{
    if (!(scratch_folder = scratch_folder_create()))
        return NULL;
    /* The drivers' caches would otherwise appear in the home folder. */
    setenv("CUDA_CACHE_PATH", scratch_folder, true);
    setenv("POCL_CACHE_DIR", scratch_folder, true);
    setenv("XDG_CACHE_HOME", scratch_folder, true);
    return scratch_folder;
}

void probes_finish(void)
{
    scratch_folder_remove(scratch_folder);
}

static void add_line(struct probe *probe, const char *line)
{
    static const char *const prefixes[] = {"gpuanalyze: ", "gpuprof: ", "not recording: "};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        line += starts_with(line, prefixes[i]) ? strlen(prefixes[i]) : 0;
    size_t used = strlen(probe->text);
    if (!starts_with(line, "recording to "))
        snprintf(probe->text + used, sizeof probe->text - used, "%s%s", used ? "; " : "", line);
}

struct probe probe_run(const char *name)
{
    struct probe probe = {.outcome = PROBE_FAILED};
    char *command[] = {"/proc/self/exe", "doctor", PROBE_OPTION, (char *)name, NULL};
    char output[sizeof probe.text] = "";
    struct child_result child = {0};
    int log = memfd_create("probe", MFD_CLOEXEC);
    if (log < 0 || !child_run(command, log, &child) || pread(log, output, sizeof output - 1, 0) < 0)
        add_line(&probe, "the check could not be run");
    else if (child.exit_status == PROBE_PASSED || child.exit_status == PROBE_ABSENT)
        probe.outcome = (enum probe_outcome)child.exit_status;
    probe.exit_status = child.exit_status;
    close(log);
    if (child.interrupt) {
        probes_finish();
        _exit(128 + child.interrupt);
    }
    for (char *line = strtok(output, "\n"); line; line = strtok(NULL, "\n"))
        add_line(&probe, line);
    if (child.signal)
        add_line(&probe,
                 child.signal == SIGALRM ? "no answer in a minute" : strsignal(child.signal));
    return probe;
}

static enum probe_outcome probe_recorder(void)
{
    const char *path = recording_prepare(), *chosen = getenv("GPUPROF_SHIM");
    if (path)
        return puts(path) >= 0 ? PROBE_PASSED : PROBE_FAILED;
    AUTO_FREE char *installed = installed_library(RECORDER_NAME);
    return access(chosen ? chosen : installed, F_OK) == 0 ? PROBE_FAILED : PROBE_ABSENT;
}

static enum probe_outcome probe_bare_name(void)
{
    struct link_map *module = NULL;
    void *library = dlopen(RECORDER_NAME, RTLD_NOW | RTLD_LOCAL);
    AUTO_FREE char *path = library && dlinfo(library, RTLD_DI_LINKMAP, &module) == 0
                               ? realpath(module->l_name, NULL)
                               : NULL;
    return path && puts(path) >= 0 ? PROBE_PASSED : PROBE_ABSENT;
}

static enum probe_outcome ask_recorder(const char *question)
{
    const char *path = recording_prepare();
    shim_check *check = path ? recording_load_check(path) : NULL;
    if (path && !check)
        complain("%s is from another version of gpuprof", path);
    return check && check(question) ? PROBE_PASSED : PROBE_FAILED;
}

static enum probe_outcome probe_cupti(void)
{
    return cuda_load_driver() ? ask_recorder("cupti") : PROBE_FAILED;
}

static enum counter_access probe_counters(void)
{
    AUTO_FREE char *path = counters_library();
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL), *context = NULL;
    enum counter_access (*check)(void *) =
        library ? dlsym(library, "gpuprof_check_counters") : NULL;
    if (!check)
        complain("%s. It is built with CUDA 12.6 or later", dlerror());
    return check && cuda_make_context(&context) ? check(context) : COUNTERS_BROKEN;
}

static enum probe_outcome record_probe(const char *name)
{
    if (recording_prepare()) {
        execl("/proc/self/exe", "gpuanalyze", "doctor", PROBE_OPTION, name, NULL);
        complain("cannot run the trial: %s", strerror(errno));
    }
    return PROBE_FAILED;
}

int probe_main(const char *name)
{
    static const struct {
        const char *name;
        enum probe_outcome (*run)(void);
    } probes[] = {
        {"recorder", probe_recorder},
        {"bare-name", probe_bare_name},
        {"driver", probe_cuda_driver},
        {"opencl", probe_opencl_platforms},
        {"cupti", probe_cupti},
        {"cuda-upload", probe_cuda_upload},
        {"opencl-upload", probe_opencl_upload},
    };
    alarm(PATIENCE_SECONDS);
    if (strcmp(name, COUNTERS_PROBE) == 0)
        return (int)probe_counters();
    if (starts_with(name, "record:"))
        return record_probe(strchr(name, ':') + 1);
    if (starts_with(name, "python:"))
        return cuda_load_as_python() ? probe_main(strchr(name, ':') + 1) : PROBE_FAILED;
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        if (strcmp(name, probes[i].name) == 0)
            return probes[i].run();
    }
    return ask_recorder(name);
}
