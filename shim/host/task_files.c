#include "shim/host/task_files.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/rows.h"
#include "shim/base/worker.h"

/* Before Linux 5.9 the table can only be copied, which some containers forbid. A copy that stayed
 * open would keep the program's pipes from ending. */
static bool close_copied_descriptors(void)
{
    DIR *listing = opendir("/proc/thread-self/fd");
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && descriptor != dirfd(listing))
            close(descriptor);
    }
    closedir(listing);
    return true;
}

bool isolate_descriptors(void)
{
    return syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0 ||
           (access("/proc/thread-self/fd", R_OK) == 0 && unshare(CLONE_FILES) == 0 &&
            (close(STDIN_FILENO), close_copied_descriptors()));
}

pid_t next_task(DIR *tasks)
{
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t thread_id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread_id && !is_worker_thread(thread_id))
            return thread_id;
    }
    return 0;
}

void read_task_file(DIR *tasks, pid_t thread_id, const char *name, char *text, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof path, "%d/%s", thread_id, name);
    int file = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = '\0';
}

/* The file holds the time on a core, the time waited for one, and the number of turns. A kernel
 * that keeps no such times has no file, or writes zeros. */
int64_t task_queued_ns(DIR *tasks, pid_t thread_id)
{
    char text[80], *end;
    read_task_file(tasks, thread_id, "schedstat", text, sizeof text);
    (void)strtoll(text, &end, 10);
    int64_t queued_ns = strtoll(end, &end, 10);
    return strtoll(end, NULL, 10) > 0 ? queued_ns : ABSENT;
}
