/* What the recorder knows about the process that it is in. */
#ifndef GPUPROF_PROCESS_H
#define GPUPROF_PROCESS_H

#include <limits.h>
#include <stdint.h>

#include "proto/launch.h"
#include "trace.pb-c.h"

/* Written by the library's constructor and in a forked child, and read-only otherwise. */
extern struct process {
    int64_t start_ns, start_unix_ns, start_cpu_ns;
    char start_folder[PATH_MAX]; /* empty if it has no name */
    char shim_path[PATH_MAX];    /* absolute */
    char run_id[RUN_ID_MAX_BYTES];
} process;

const char *process_executable(void);

ProtobufCBinaryData text_bytes(const char *text);

#endif
