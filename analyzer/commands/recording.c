#include "analyzer/commands/recording.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/base/redacted.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/share_files.h"
#include "analyzer/input/load.h"
#include "analyzer/input/trace_file.h"
#include "proto/announcements.h"
#include "proto/launch.h"
#include "proto/packet.h"

char *installed_library(const char *name)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    int folder_length = self ? (int)(file_name_of(self) - self) : 0;
    return format_string("%.*s../lib/%s", folder_length, self ? self : "", name);
}

static const char *shim_path(void)
{
    static char found[PATH_MAX];
    const char *chosen = getenv("GPUPROF_SHIM");
    AUTO_FREE char *wanted =
        chosen ? format_string("%s", chosen) : installed_library("libgpuprof.so");
    const char *path = realpath(wanted, found);
    if (!path)
        complain("cannot find the recorder at %s: %s. Build it with the CUDA Toolkit installed, or "
                 "set GPUPROF_SHIM to its path.",
                 wanted, strerror(errno));
    return path;
}

/* The shim's constructor changes the environment, so it is loaded only in a child. Returns that
 * child's wait status, which is 0 if the trial passed; or -1, with errno. */
static int try_in_child(bool (*trial)(const void *), const void *argument)
{
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0)
        _exit(trial(argument) ? EXIT_SUCCESS : EXIT_BAD_INPUT);
    int status = 0;
    return pid < 0 || waitpid(pid, &status, 0) < 0 ? -1 : status;
}

static bool try_loading(const void *path)
{
    void *shim = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return (shim && dlsym(shim, "InitializeInjection")) ||
           complain("the recorder does not load: %s", dlerror());
}

/* A shim that cannot load would be ignored by the loader at best, and stop the program at worst. */
static bool shim_loads(const char *path)
{
    if (strpbrk(path, " :"))
        return complain(
            "the recorder's path, %s, has a space or a colon, which LD_PRELOAD cannot hold", path);
    int status = try_in_child(try_loading, path);
    if (status < 0)
        return complain("cannot check the recorder: %s", strerror(errno));
    return WIFEXITED(status) ? WEXITSTATUS(status) == EXIT_SUCCESS
                             : complain("the recorder at %s crashes as it loads", path);
}

void preload(const char *path)
{
    /* Last, because a sanitizer's runtime must stay first. */
    const char *others = getenv("LD_PRELOAD");
    AUTO_FREE char *libraries =
        others && *others ? format_string("%s:%s", others, path) : format_string("%s", path);
    setenv("LD_PRELOAD", libraries, 1);
    /* The shim's own way to tell AddressSanitizer this gives way to a program's default options. */
    const char *given = getenv("ASAN_OPTIONS");
    AUTO_FREE char *options = format_string("verify_asan_link_order=0:%s", given ? given : "");
    setenv("ASAN_OPTIONS", options, 1);
}

/* The caller frees the result. */
static char *without_own_libraries(const char *preloaded)
{
    AUTO_FREE char *list = format_string("%s", preloaded);
    char *others = format_string("LD_PRELOAD="), *rest = NULL;
    const char *shim = shim_path(), *separator = "";
    for (char *name = strtok_r(list, ": ", &rest); name; name = strtok_r(NULL, ": ", &rest)) {
        if (starts_with(file_name_of(name), "libgpuprof") || (shim && strcmp(name, shim) == 0))
            continue;
        append_text(&others, "%s%s", separator, name);
        separator = ":";
    }
    return others;
}

void environment_add_unrecorded(string_list *variables)
{
    size_t given_count = variables->count;
    for (char **entry = environ; *entry; entry++) {
        size_t name_length = strcspn(*entry, "=") + 1;
        bool is_dropped = starts_with(*entry, ANNOUNCE_VARIABLE "=");
        for (size_t i = 0; i < given_count; i++)
            is_dropped |= strncmp(variables->items[i], *entry, name_length) == 0;
        if (!is_dropped)
            APPEND(*variables) = starts_with(*entry, "LD_PRELOAD=")
                                     ? without_own_libraries(*entry + name_length)
                                     : format_string("%s", *entry);
    }
    APPEND(*variables) = NULL;
}

const char *recording_prepare(void)
{
    const char *path = shim_path();
    if (!path || !shim_loads(path))
        return NULL;
    preload(path);
    return path;
}

shim_check *recording_load_check(const char *shim)
{
    void *library = dlopen(shim, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, "gpuprof_check") : NULL;
}

struct setting {
    const char *shim, *variable, *value;
};

static bool try_setting(const void *argument)
{
    const struct setting *setting = argument;
    /* Alone, since a launcher may yet set what the other settings need. */
    clearenv();
    setenv(setting->variable, setting->value, 1);
    close(STDERR_FILENO);
    shim_check *check = recording_load_check(setting->shim);
    return !check || check("settings");
}

bool recording_accepts(const char *shim, const char *variable, const char *value)
{
    int status = try_in_child(try_setting, &(struct setting){shim, variable, value});
    return status <= 0; /* a trial that could not run refuses nothing */
}

/* False if the command went on to exec the run's program. A script's #! line puts at most two
 * words in front, and gives the script its whole path. */
static bool is_run_of(const struct run *run, char *const *command)
{
    size_t count = 0;
    while (command[count])
        count++;
    bool is_same = run->command.count >= count && run->command.count <= count + 2;
    struct redaction redaction = {0};
    for (size_t i = 0; is_same && i < count; i++) {
        AUTO_FREE char *redacted = redacted_word(&redaction, command[i]);
        AUTO_FREE char *given = printable(redacted, strlen(redacted));
        const char *seen = run->command.items[run->command.count - count + i];
        is_same = strcmp(i ? given : file_name_of(given), i ? seen : file_name_of(seen)) == 0;
    }
    return is_same;
}

static void describe_process(const struct child_result *child, Gpuprof__Process *process)
{
    SET_FIELD(process, exit_ns, child->exit_ns);
    SET_FIELD(process, peak_host_bytes, child->peak_host_bytes);
    if (child->signal)
        SET_FIELD(process, signal, child->signal);
    else
        SET_FIELD(process, exit_status, child->exit_status);
}

/* Not what the program did to its trace by ending early, or the user by limiting its size. */
static bool has_recorders_losses(const struct gaps *gaps)
{
    return gaps->no_header || gaps->damaged_places || gaps->flush_timeout ||
           gaps->tracing_stopped_by ||
           (!gaps->size_limit && (gaps->lost_calls || gaps->lost_work || gaps->unwritten_rows));
}

/* Stores symbols and what we saw of the process. Returns whether the recorder did its work. */
static bool add_to_trace(const char *path, const struct recording_request *request,
                         struct recording *recording)
{
    struct child_result *child = &recording->child;
    const struct params *params = request->params;
    AUTO(run_release) struct run *run = run_load(path, NULL);
    if (!run)
        return false;
    ProtobufCBinaryData file_params[MAX_PARAMS];
    Gpuprof__Process process = GPUPROF__PROCESS__INIT;
    process.file_params = file_params;
    for (size_t i = 0; params && i < params->count; i++) {
        const char *name = params->items[i].name;
        if (params->items[i].in_bytes)
            file_params[process.n_file_params++] =
                (ProtobufCBinaryData){strlen(name), (uint8_t *)name};
    }
    /* Behind a script or a launcher, our times are those of another process. */
    if (run->pid == child->pid) {
        describe_process(child, &process);
        if (is_run_of(run, request->command))
            SET_FIELD(&process, spawn_ns, child->spawn_ns);
        child->pid = 0; /* any earlier trace with this pid ended at an exec */
    } else if (child->exit_status) {
        SET_FIELD(&process, command_status, child->exit_status);
    }
    if (recording->has_failed)
        SET_FIELD(&process, recording_failed, true);
    return trace_store(run, &process) && !has_recorders_losses(&run->gaps);
}

bool recording_finish_capture(const char *path)
{
    AUTO(run_release) struct run *run = run_load(path, NULL);
    return run && trace_store(run, NULL) &&
           (!has_recorders_losses(&run->gaps) ||
            complain("%s is incomplete; its report says what is missing", path));
}

static bool finish_trace(const char *path, const struct recording_request *request,
                         struct recording *recording)
{
    int hold;
    if (!trace_hold(path, &hold)) {
        complain("%s is still being written; run gpuanalyze symbolize on it later", path);
        return true;
    }
    bool is_good = add_to_trace(path, request, recording);
    /* The report can do without the share, and whoever stops a job does not want to wait for it. */
    if (is_good && request->makes_shares && !recording->child.signal)
        share_make(path, NULL, &(struct selection){0});
    trace_let_go(hold);
    if (is_good && request->traces)
        APPEND(*request->traces) = format_string("%s", path);
    return is_good;
}

/* A path comes again when a later process has taken it, just after the earlier trace's new one. */
static void finish_traces(FILE *announcements, const struct recording_request *request,
                          struct recording *recording)
{
    AUTO_FREE ARRAY(const char *) paths = {0};
    AUTO(interner_destroy) struct interner texts = {0}, finished = {0};
    AUTO_FREE char *path = NULL;
    size_t capacity = 0;
    /* An entry without its NUL was cut short, and the recorder has said so. */
    while (getdelim(&path, &capacity, '\0', announcements) > 0 && !feof(announcements))
        APPEND(paths) = intern_string(&texts, path);
    struct recording seen = *recording; /* before any trace was read */
    for (size_t i = paths.count; i-- > 0;) {
        if (intern(&finished, paths.items[i], strlen(paths.items[i])) < recording->trace_count)
            continue;
        recording->has_failed |= !finish_trace(paths.items[i], request, &seen);
        recording->trace_count++;
    }
}

static void hand_over(const struct recording_request *request, const char *announcements)
{
    char run_id[RUN_ID_MAX_BYTES];
    launch_new_run_id(run_id);
    setenv(RUN_ID_VARIABLE, run_id, 1);
    setenv(ANNOUNCE_VARIABLE, announcements, 1);
    if (request->output)
        setenv("GPUPROF_OUTPUT", request->output, 1);
    if (request->params) {
        AUTO_FREE char *text = params_exact_text(request->params);
        setenv("GPUPROF_PARAMS", text, 1);
    }
}

static char *scratch_pattern(void)
{
    const char *folder = getenv("TMPDIR");
    return format_string("%s/gpuprof-XXXXXX", folder && *folder == '/' ? folder : P_tmpdir);
}

char *scratch_folder_create(void)
{
    char *path = scratch_pattern();
    if (mkdtemp(path))
        return path;
    complain("cannot create %s: %s", path, strerror(errno));
    free(path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

void scratch_folder_remove(char *path)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(path);
}

FILE *scratch_file(char **path)
{
    *path = scratch_pattern();
    int descriptor = mkostemp(*path, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!file)
        complain("cannot create %s: %s", *path, strerror(errno));
    return file;
}

bool recording_make(const struct recording_request *request, struct recording *recording)
{
    *recording = (struct recording){.child.exit_status = EXIT_BAD_INPUT};
    AUTO_FREE char *name = NULL;
    FILE *announcements = scratch_file(&name);
    if (!announcements)
        return false;
    AUTO_FREE char *mark = format_string("%s" SUCCESS_MARK_SUFFIX, name);
    bool started =
        mkdir(mark, 0700) == 0 || complain("cannot create %s: %s", mark, strerror(errno));
    if (started) {
        hand_over(request, name);
        started = child_run(request->command, request->log, &recording->child);
        /* A program that empties the temporary folder takes the list too: no failure. */
        recording->has_failed = rmdir(mark) != 0 && access(name, F_OK) == 0;
    }
    unlink(name);
    finish_traces(announcements, request, recording);
    fclose(announcements);
    return started;
}
