#include "shim/process/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "shim/base/clock.h"
#include "shim/process/message.h"

struct process process;

/* GCC's AddressSanitizer ends a program in which another library was preloaded, for fear that it
 * replaces malloc. This one does not. A program's own function of this name comes before ours. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

static void note_start_time(void)
{
    process.start_ns = now_ns();
    process.start_unix_ns = clock_ns(CLOCK_REALTIME);
    process.start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* A run begins with the first process that has this library, and anew with each typed command.
 * An exec begins none. */
static void join_run(void)
{
    const char *handed = setting(RUN_ID_VARIABLE);
    if (handed && (!process_was_typed(getpid(), getppid()) || run_began_with(handed, getpid()))) {
        snprintf(process.run_id, sizeof process.run_id, "%s", handed);
        return;
    }
    launch_new_run_id(process.run_id);
    /* bash has a setenv of its own, whose work it undoes as it starts. */
    __typeof__(setenv) *set_variable = dlsym(RTLD_NEXT, "setenv");
    if (set_variable)
        set_variable(RUN_ID_VARIABLE, process.run_id, true);
}

/* Before the backends' constructors. It runs in every process, so it does next to nothing. */
__attribute__((constructor(101))) static void note_start(void)
{
    int saved_errno = errno;
    note_start_time();
    pthread_atfork(NULL, NULL, note_start_time);
    message_prepare();
    join_run();
    if (!getcwd(process.start_folder, sizeof process.start_folder))
        process.start_folder[0] = '\0';
    Dl_info self;
    if (!dladdr(&process, &self) || !realpath(self.dli_fname, process.shim_path))
        process.shim_path[0] = '\0';
    errno = saved_errno;
}

const char *process_executable(void)
{
    static char path[PATH_MAX];
    if (!path[0] && readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return "";
    return path;
}

ProtobufCBinaryData text_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}
