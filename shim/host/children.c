#include "shim/host/children.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/rows.h"
#include "shim/base/clock.h"
#include "shim/host/task_files.h"

enum { MAX_CHILDREN = 512, SEARCH_PERIOD_NS = 100 * NS_PER_MS };
#define ACTIVE_NS (INT64_C(3) * NS_PER_SECOND)

static struct child {
    pid_t pid;
    clockid_t clock;
    int64_t cpu_ns, ran_ns;
} children[MAX_CHILDREN];
static size_t known_count;
static _Atomic int64_t active_count = ABSENT, total_cpu_ns = ABSENT;

/* The time of one that was there before the first search is not this recording's. */
static void add_child(pid_t pid, bool is_new)
{
    for (size_t i = 0; i < known_count; i++) {
        if (children[i].pid == pid)
            return;
    }
    struct child child = {.pid = pid, .ran_ns = -ACTIVE_NS};
    struct timespec used;
    if (known_count == MAX_CHILDREN || clock_getcpuclockid(pid, &child.clock) != 0 ||
        clock_gettime(child.clock, &used) != 0)
        return;
    child.cpu_ns = is_new ? 0 : used.tv_sec * NS_PER_SECOND + used.tv_nsec;
    children[known_count++] = child;
}

/* Linux lists a child under the thread that started it. */
static void add_children_of(pid_t parent, bool are_new)
{
    static char text[MAX_CHILDREN * sizeof "4194304"];
    snprintf(text, sizeof text, "/proc/%d/task", parent);
    struct listing tasks;
    if (!listing_open(&tasks, text))
        return;
    for (pid_t thread_id, pid; (thread_id = next_task(&tasks));) {
        read_task_file(&tasks, thread_id, "children", text, sizeof text);
        for (char *at = text; (pid = (pid_t)strtol(at, &at, 10)) && *at == ' ';)
            add_child(pid, are_new);
    }
    listing_close(&tasks);
}

/* A fork server's workers are grandchildren. Only a process that has run can have a new child. */
static void search(int64_t time_ns)
{
    static int64_t searched_ns;
    if (time_ns - searched_ns < SEARCH_PERIOD_NS)
        return;
    bool are_new = searched_ns && time_ns - searched_ns < ACTIVE_NS;
    size_t old_count = known_count;
    add_children_of(getpid(), are_new);
    for (size_t i = 0; i < known_count; i++) {
        if (i >= old_count || children[i].ran_ns >= searched_ns)
            add_children_of(children[i].pid, are_new);
    }
    searched_ns = time_ns;
}

void children_read(void)
{
    int64_t time_ns = now_ns(), count = 0, added_ns = 0;
    search(time_ns);
    if (!known_count && total_cpu_ns == ABSENT)
        return;
    for (size_t i = known_count; i--;) {
        struct child *child = &children[i];
        struct timespec used;
        if (clock_gettime(child->clock, &used) != 0) {
            *child = children[--known_count];
            continue;
        }
        int64_t cpu_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
        if (cpu_ns > child->cpu_ns) {
            added_ns += cpu_ns - child->cpu_ns;
            child->ran_ns = time_ns;
        }
        child->cpu_ns = cpu_ns;
        count += time_ns - child->ran_ns < ACTIVE_NS;
    }
    total_cpu_ns = (total_cpu_ns == ABSENT ? 0 : total_cpu_ns) + added_ns;
    active_count = count;
}

int64_t children_count(void)
{
    return active_count;
}

int64_t children_cpu_ns(void)
{
    return total_cpu_ns;
}
