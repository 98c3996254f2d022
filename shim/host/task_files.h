/* Linux's files about this process's threads. For the recorder's own threads, each with its own
 * folder. */
#ifndef GPUPROF_TASK_FILES_H
#define GPUPROF_TASK_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* An open folder of /proc. */
struct listing {
    int descriptor;
    long at, bytes;
    _Alignas(uint64_t) char entries[1024];
};

bool listing_open(struct listing *listing, const char *path);
void listing_rewind(struct listing *listing);
void listing_close(struct listing *listing);

/* Gives the calling thread an empty table of descriptors. In the program's, one of ours could be
 * closed or replaced while it is read, or take a number that the program counts on. */
bool isolate_descriptors(void);

/* The next of the program's threads in an open /proc/PID/task, or 0. */
pid_t next_task(struct listing *tasks);

/* The text is empty if the file cannot be read. */
void read_task_file(struct listing *tasks, pid_t thread_id, const char *name, char *text,
                    size_t capacity);

/* Its page faults so far that needed no disk, or 0. */
int64_t task_fault_count(struct listing *tasks, pid_t thread_id);

/* For how long the thread has waited for a core so far. ABSENT if the kernel does not keep that. */
int64_t task_queued_ns(struct listing *tasks, pid_t thread_id);

#endif
