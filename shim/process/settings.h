/* The GPUPROF_ variables (docs/recording.md), read once, when the program first uses the GPU. */
#ifndef GPUPROF_SETTINGS_H
#define GPUPROF_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/ancestors.h"
#include "proto/destination.h"
#include "proto/launch.h"
#include "trace.pb-c.h"

extern struct settings {
    char output[PATH_MAX]; /* absolute, with its placeholders filled in */
    struct destination destination;
    struct launch launch; /* read this late because a program may set its rank itself */
    char params[1024];
    Gpuprof__Hashing hashing;
    bool is_sampling;
    int64_t max_bytes, delay_ns, duration_ns; /* each 0 if it is not set */
    enum window_mode { WINDOW_ALL, WINDOW_PROFILER, WINDOW_MANUAL } window;
} settings;

/* Any thread may call. False if a setting is wrong, which the first call says in one line. */
bool settings_read(void);

#endif
