#include "shim/sampling/tick_clock.h"

#include <ctype.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "shim/base/clock.h"

enum { WANTED_INTERVAL_NS = 4 * NS_PER_MS };

struct tick_clock tick_clock = {.interval_ns = WANTED_INTERVAL_NS};

/* Go without cgo takes the C library's signals for itself, and its linker writes no such table. */
static bool runs_on_c_library(void)
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    for (size_t i = getauxval(AT_PHNUM); i--;) {
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            return true;
    }
    return false;
}

/* gVisor and other imitations of Linux lack this file. They expire timers on a thread of their own,
 * at any moment. */
static bool is_linux(void)
{
    return access("/proc/self/syscall", F_OK) == 0;
}

/* Linux 5.10 on x86 puts off a CPU timer's expiry until the thread returns to user mode. */
static bool expires_outside_calls(void)
{
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    char *rest;
    long major = strtol(system.release, &rest, 10);
    return major > 5 || (major == 5 && strtol(rest + 1, NULL, 10) >= 10);
}

/* On cores without a regular tick, user time is added up at each system call. */
static bool has_tickless_cores(void)
{
    int file = open("/sys/devices/system/cpu/nohz_full", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char first = '0';
    bool is_listed = read(file, &first, 1) != 0 && isdigit((unsigned char)first);
    close(file);
    return is_listed;
}

void tick_clock_choose(void)
{
    if (!runs_on_c_library() || !is_linux())
        return;
    tick_clock.kind = expires_outside_calls() ? CLOCK_ALL_TICKS : CLOCK_USER_TICKS;
    struct timespec tick;
    if ((tick_clock.kind == CLOCK_USER_TICKS && has_tickless_cores()) ||
        clock_getres(thread_clock(0, tick_clock.kind), &tick) != 0 || !tick.tv_nsec)
        return;
    int64_t ticks = WANTED_INTERVAL_NS / tick.tv_nsec;
    tick_clock.interval_ns = tick.tv_nsec * (ticks ? ticks : 1);
    tick_clock.is_safe = true;
}
