#include "shim/sampling/tick_clock.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "shim/base/clock.h"

enum {
    WANTED_INTERVAL_NS = 4 * NS_PER_MS,
    SHORTEST_TICK_NS = NS_PER_MS / 2, /* a finer clock is not moved by a tick; gVisor claims 1 ns */
};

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

/* On cores without a regular tick, user time is added up at each system call. A kernel that cannot
 * have any has the folder, but no such file. */
static bool may_have_tickless_cores(void)
{
    int file = open("/sys/devices/system/cpu/nohz_full", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno != ENOENT || access("/sys/devices/system/cpu/online", F_OK) != 0;
    char first = '0';
    bool is_listed = read(file, &first, 1) != 0 && isdigit((unsigned char)first);
    close(file);
    return is_listed;
}

void tick_clock_choose(void)
{
    struct timespec tick;
    if (!runs_on_c_library() || !is_linux() || may_have_tickless_cores() ||
        clock_getres(thread_clock(0, CLOCK_USER_TICKS), &tick) != 0 ||
        tick.tv_nsec < SHORTEST_TICK_NS)
        return;
    int64_t ticks = WANTED_INTERVAL_NS / tick.tv_nsec;
    tick_clock.period_ns = tick.tv_nsec;
    tick_clock.interval_ns = tick.tv_nsec * (ticks ? ticks : 1);
    tick_clock.is_safe = true;
}
