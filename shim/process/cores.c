#include "shim/process/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/rows.h"

enum { MAX_CORES = 8192 }; /* as in the kernel */

/* 0 for a file that is missing, and for a word such as "max". */
static void read_numbers(const char *folder, const char *name, int64_t *first, int64_t *second)
{
    char path[2 * PATH_MAX], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(text, sizeof text, file))
        *text = '\0';
    if (file)
        fclose(file);
    *first = strtoll(text, &rest, 10);
    if (second)
        *second = strtoll(rest, NULL, 10);
}

static int64_t cores_of_group(const char *folder)
{
    int64_t quota_us, period_us;
    read_numbers(folder, "cpu.max", &quota_us, &period_us);
    if (quota_us <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", &quota_us, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period_us, NULL);
    }
    return quota_us > 0 && period_us > 0 ? (quota_us - 1) / period_us + 1 : INT64_MAX;
}

static int64_t memory_of_group(const char *folder)
{
    int64_t bytes;
    read_numbers(folder, "memory.max", &bytes, NULL);
    if (bytes <= 0)
        read_numbers(folder, "memory.limit_in_bytes", &bytes, NULL);
    return bytes > 0 ? bytes : INT64_MAX;
}

struct resource {
    const char *controller;
    int64_t (*limit_of_group)(const char *folder);
};

/* A line reads "0::/path" or, in version 1, "4:cpu,cpuacct:/path". A container may have its own
 * group mounted at the root, which going upwards finds too. */
static int64_t limit_of_line(char *line, const char *root, struct resource resource)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group || (*controllers && !strstr(controllers, resource.controller)))
        return INT64_MAX;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s%s/", root, controllers, group);
    int64_t least = INT64_MAX;
    for (char *end; (end = strrchr(folder, '/')) && (size_t)(end - folder) >= strlen(root);) {
        *end = '\0';
        int64_t limit = resource.limit_of_group(folder);
        least = limit < least ? limit : least;
    }
    return least;
}

static int64_t least_limit(const char *listing, const char *root, struct resource resource)
{
    FILE *file = fopen(listing, "re");
    int64_t least = INT64_MAX;
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        int64_t limit = limit_of_line(line, root, resource);
        least = limit < least ? limit : least;
    }
    if (file)
        fclose(file);
    return least;
}

int64_t quota_cores(const char *listing, const char *root)
{
    return least_limit(listing, root, (struct resource){"cpu", cores_of_group});
}

int64_t quota_memory_bytes(const char *listing, const char *root)
{
    return least_limit(listing, root, (struct resource){"memory", memory_of_group});
}

int64_t usable_memory_bytes(void)
{
    int64_t quota = quota_memory_bytes("/proc/self/cgroup", "/sys/fs/cgroup");
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return quota < installed ? quota : installed;
}

int64_t usable_cores(void)
{
    cpu_set_t allowed[MAX_CORES / CPU_SETSIZE];
    int64_t cores = quota_cores("/proc/self/cgroup", "/sys/fs/cgroup");
    if (sched_getaffinity(getpid(), sizeof allowed, allowed) == 0 &&
        CPU_COUNT_S(sizeof allowed, allowed) < cores)
        cores = CPU_COUNT_S(sizeof allowed, allowed);
    return cores == INT64_MAX ? ABSENT : cores;
}
