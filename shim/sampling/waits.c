#include "shim/sampling/waits.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/base/clock.h"
#include "shim/base/kernel.h"

enum { ARGUMENT_COUNT = 6, NO_CALL = -1, CONTENDED_MUTEX = 2 };
/* Newer than some of the headers that this is built with. */
enum { CALL_URING_ENTER = 426, CALL_CLONE3 = 435, CALL_OPENAT2 = 437, CALL_EPOLL_PWAIT2 = 441 };

static enum thread_activity by_descriptor(struct listing *tasks, pid_t thread_id,
                                          uintptr_t descriptor)
{
    char path[64], target[sizeof "/dev/"] = "";
    snprintf(path, sizeof path, "%d/fd/%d", thread_id, (int)descriptor);
    /* Not stat, which would wait for a file system that hangs. */
    if (readlinkat(tasks->descriptor, path, target, sizeof target - 1) <= 0)
        return THREAD_WAITS_OTHERWISE;
    return *target == '/' ? THREAD_WAITS_FOR_FILE : THREAD_WAITS_FOR_SOCKET;
}

/* One case a line would hide the table. */
// clang-format off
static enum thread_activity by_call(struct listing *tasks, pid_t thread_id, long call, const uintptr_t *arguments)
{
    switch (call) {
    case SYS_read: case SYS_write: case SYS_readv: case SYS_writev: case SYS_preadv2:
    case SYS_pwritev2: case SYS_sendfile: case SYS_splice:
        return by_descriptor(tasks, thread_id, arguments[0]);
    case NO_CALL: /* a page fault */
    case SYS_pread64: case SYS_pwrite64: case SYS_preadv: case SYS_pwritev: case SYS_open:
    case SYS_openat: case CALL_OPENAT2: case SYS_creat: case SYS_close: case SYS_stat: case SYS_lstat:
    case SYS_fstat: case SYS_newfstatat: case SYS_statx: case SYS_access: case SYS_getdents64:
    case SYS_readlink: case SYS_fsync: case SYS_fdatasync: case SYS_sync: case SYS_syncfs:
    case SYS_sync_file_range: case SYS_msync: case SYS_rename: case SYS_renameat: case SYS_renameat2:
    case SYS_unlink: case SYS_unlinkat: case SYS_mkdir: case SYS_ftruncate: case SYS_fallocate:
    case SYS_copy_file_range: case SYS_readahead: case SYS_io_getevents: case CALL_URING_ENTER:
        return THREAD_WAITS_FOR_FILE;
    case SYS_poll: case SYS_ppoll:
        return arguments[1] ? THREAD_WAITS_FOR_SOCKET : THREAD_SLEEPS;
    case SYS_select: case SYS_pselect6:
        return (int)arguments[0] ? THREAD_WAITS_FOR_SOCKET : THREAD_SLEEPS;
    case SYS_epoll_wait: case SYS_epoll_pwait: case CALL_EPOLL_PWAIT2: case SYS_accept:
    case SYS_accept4: case SYS_connect: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg: case SYS_msgrcv: case SYS_mq_timedreceive:
        return THREAD_WAITS_FOR_SOCKET;
    case SYS_futex: case SYS_flock: case SYS_fcntl: case SYS_semop: case SYS_semtimedop:
        return THREAD_WAITS_FOR_LOCK;
    case SYS_wait4: case SYS_waitid: case SYS_vfork: case SYS_clone: case CALL_CLONE3:
        return THREAD_WAITS_FOR_CHILD;
    case SYS_nanosleep: case SYS_clock_nanosleep: case SYS_pause: case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return THREAD_SLEEPS;
    default:
        return THREAD_WAITS_OTHERWISE;
    }
}
// clang-format on

/* A join waits, in a futex that is not private, while that holds the other thread's id. A mutex
 * names its owner. */
static pid_t find_suspect(uintptr_t futex, unsigned operation, unsigned expected)
{
    if (!(operation & FUTEX_PRIVATE_FLAG) && expected > CONTENDED_MUTEX)
        return (pid_t)(expected & FUTEX_TID_MASK);
    struct __pthread_mutex_s mutex;
    bool is_mutex = expected == CONTENDED_MUTEX &&
                    copy_memory(&mutex, futex, sizeof mutex) == sizeof mutex && mutex.__nusers == 1;
    return is_mutex ? mutex.__owner : 0;
}

/* The C library gives every timeout as a time of day, or of the trace's clock. */
static int64_t find_deadline_ns(unsigned operation, uintptr_t timeout)
{
    struct timespec until;
    if ((operation & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET || !timeout ||
        copy_memory(&until, timeout, sizeof until) != sizeof until ||
        (uint64_t)until.tv_sec > UINT32_MAX || (uint64_t)until.tv_nsec >= NS_PER_SECOND)
        return 0;
    int64_t offset_ns = operation & FUTEX_CLOCK_REALTIME ? clock_ns(CLOCK_REALTIME) - now_ns() : 0;
    return until.tv_sec * NS_PER_SECOND + until.tv_nsec - offset_ns;
}

/* gVisor has only this file, and so has a process that may not be dumped. */
static bool read_state(struct listing *tasks, pid_t thread_id, struct wait *wait)
{
    char text[64];
    read_task_file(tasks, thread_id, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    char state = name_end && name_end[1] ? name_end[2] : 'Z';
    wait->activity = state == 'R' ? THREAD_RUNNING : THREAD_WAITS_OTHERWISE;
    return state != 'Z' && state != 'X';
}

/* The file reads "running", or has the call's number, its arguments if there is one, sp and pc. */
bool wait_read(struct listing *tasks, pid_t thread_id, struct wait *wait)
{
    char text[200], *at;
    *wait = (struct wait){.activity = THREAD_RUNNING};
    read_task_file(tasks, thread_id, "syscall", text, sizeof text);
    if (!*text || *text == 'r')
        return *text || read_state(tasks, thread_id, wait);
    long call = strtol(text, &at, 10);
    uintptr_t arguments[ARGUMENT_COUNT] = {0};
    for (int i = 0; call != NO_CALL && i < ARGUMENT_COUNT; i++)
        arguments[i] = strtoull(at, &at, 16);
    wait->sp = strtoull(at, &at, 16);
    wait->pc = strtoull(at, &at, 16);
    wait->activity = by_call(tasks, thread_id, call, arguments);
    /* The kernel gives the address after a system call, which may be another function's or line's.
     */
    wait->pc -= call != NO_CALL && wait->pc;
    if (call == SYS_futex) {
        wait->futex = arguments[0];
        wait->suspect = find_suspect(arguments[0], (unsigned)arguments[1], (unsigned)arguments[2]);
        wait->deadline_ns = find_deadline_ns((unsigned)arguments[1], arguments[3]);
    }
    return wait->sp;
}
