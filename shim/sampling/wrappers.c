/* The three functions of the C library that the timers must hear of. Each does what it always does.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/base/worker.h"
#include "shim/python/interpreter.h"
#include "shim/sampling/timers.h"

/* Every sanitizer's runtime has this function. They keep signals, their stacks and the start of
 * threads to themselves, so such a program gets no timers. They also call these wrappers before
 * they are ready for any instrumented code. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*)
__attribute__((weak, visibility("default"))) void __sanitizer_set_report_path(const char *path);
#define HAS_SANITIZER (__sanitizer_set_report_path != NULL)
#define WRAPPER __attribute__((visibility("default"), no_sanitize_thread))

__attribute__((constructor(102))) static void start(void)
{
    if (HAS_SANITIZER)
        return;
    int saved_errno = errno;
    timers_start();
    interpreter_find_linked();
    errno = saved_errno;
}

/* Attributes that name no size give the default. */
static size_t stack_bytes_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t bytes = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &bytes);
    pthread_attr_destroy(&defaults);
    return bytes;
}

/* Other libraries' constructors may come first, and start threads. */
WRAPPER int pthread_create(pthread_t *restrict handle, const pthread_attr_t *restrict attributes,
                           void *(*run)(void *), void *restrict argument)
{
    static __typeof__(pthread_create) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "pthread_create");
    struct timed_thread *place = NULL;
    if (!HAS_SANITIZER && run != worker_main) {
        int saved_errno = errno;
        timers_start();
        place = timers_reserve(run, argument, stack_bytes_of(attributes));
        errno = saved_errno;
    }
    if (!place)
        return next(handle, attributes, run, argument);
    int error = next(handle, attributes, timers_run_thread, place);
    if (error)
        timers_cancel(place);
    return error;
}

/* The next two are bare system calls in the C library too, and may be made in a signal handler. */
WRAPPER int sigaltstack(const stack_t *restrict stack, stack_t *restrict old_stack)
{
    if (stack && !HAS_SANITIZER)
        timers_suspend_thread();
    int result = (int)syscall(SYS_sigaltstack, stack, old_stack);
    if (stack && !HAS_SANITIZER)
        timers_resume_thread();
    return result;
}

/* A seccomp filter may kill the process for any system call of the handler's. Whoever installs one
 * without privileges, or through libseccomp, gives up new privileges first. */
WRAPPER int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long arguments[4];
    for (int i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    if ((option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS) && !HAS_SANITIZER)
        timers_stop_for_good();
    return (int)syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
