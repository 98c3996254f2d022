#include "shim/host/task_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/rows.h"
#include "shim/base/kernel.h"
#include "shim/base/worker.h"

/* Descriptors are opened and closed around the C library: ThreadSanitizer takes equal numbers in
 * two tables for one file, and would report races in the program. */
static int open_at(int folder, const char *path)
{
    return (int)kernel_call(SYS_openat, folder, (long)path, O_RDONLY | O_CLOEXEC, 0, 0);
}

static void close_quietly(int descriptor)
{
    kernel_call(SYS_close, descriptor, 0, 0, 0, 0);
}

bool listing_open(struct listing *listing, const char *path)
{
    listing->descriptor = open_at(AT_FDCWD, path);
    listing->at = listing->bytes = 0;
    return listing->descriptor >= 0;
}

void listing_rewind(struct listing *listing)
{
    kernel_call(SYS_lseek, listing->descriptor, 0, SEEK_SET, 0, 0);
    listing->at = listing->bytes = 0;
}

void listing_close(struct listing *listing)
{
    close_quietly(listing->descriptor);
}

/* The next name that is a number, or -1. */
static int next_number(struct listing *listing)
{
    for (;;) {
        if (listing->at >= listing->bytes) {
            listing->at = 0;
            listing->bytes = kernel_call(SYS_getdents64, listing->descriptor,
                                         (long)listing->entries, sizeof listing->entries, 0, 0);
            if (listing->bytes <= 0)
                return -1;
        }
        const struct dirent64 *entry = (const void *)(listing->entries + listing->at);
        listing->at += entry->d_reclen;
        if (*entry->d_name != '.')
            return (int)strtol(entry->d_name, NULL, 10);
    }
}

/* Before Linux 5.9 the table can only be copied, which some containers forbid. A copy that stayed
 * open would keep the program's pipes from ending. */
static bool close_copied_descriptors(void)
{
    struct listing listing;
    close_quietly(STDIN_FILENO); /* makes room in a table that is full */
    if (!listing_open(&listing, "/proc/thread-self/fd"))
        return false;
    for (int descriptor; (descriptor = next_number(&listing)) >= 0;) {
        if (descriptor != listing.descriptor)
            close_quietly(descriptor);
    }
    listing_close(&listing);
    return true;
}

bool isolate_descriptors(void)
{
    return syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0 ||
           (access("/proc/thread-self/fd", R_OK) == 0 && unshare(CLONE_FILES) == 0 &&
            close_copied_descriptors());
}

pid_t next_task(struct listing *tasks)
{
    for (pid_t thread_id; (thread_id = next_number(tasks)) > 0;) {
        if (!is_worker_thread(thread_id))
            return thread_id;
    }
    return 0;
}

void read_task_file(struct listing *tasks, pid_t thread_id, const char *name, char *text,
                    size_t capacity)
{
    char path[64];
    snprintf(path, sizeof path, "%d/%s", thread_id, name);
    int file = open_at(tasks->descriptor, path);
    long length = file < 0 ? 0 : kernel_call(SYS_read, file, (long)text, (long)capacity - 1, 0, 0);
    if (file >= 0)
        close_quietly(file);
    text[length > 0 ? length : 0] = '\0';
}

int64_t task_fault_count(struct listing *tasks, pid_t thread_id)
{
    enum { WORDS_AFTER_NAME = 8 };
    char text[160];
    read_task_file(tasks, thread_id, "stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int i = 0; at && i < WORDS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

/* The file holds the time on a core, the time waited for one, and the number of turns. A kernel
 * that keeps no such times has no file, or writes zeros. */
int64_t task_queued_ns(struct listing *tasks, pid_t thread_id)
{
    char text[80], *end;
    read_task_file(tasks, thread_id, "schedstat", text, sizeof text);
    (void)strtoll(text, &end, 10);
    int64_t queued_ns = strtoll(end, &end, 10);
    return strtoll(end, NULL, 10) > 0 ? queued_ns : ABSENT;
}
