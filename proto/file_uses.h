/* How libgpuprof-files.so tells `gpuanalyze sweep` which files a run used. */
#ifndef GPUPROF_FILE_USES_H
#define GPUPROF_FILE_USES_H

#include <stdint.h>

/* Names the file to which each process appends its uses. */
#define FILE_USES_VARIABLE "GPUPROF_FILE_USES"

enum {
    USE_READ = 1,
    USE_WRITE = 2,
    USE_LIST = 4,    /* of a folder */
    USE_MISSING = 8, /* it was looked for, and not there */
};

/* An absolute path and a NUL byte follow it. */
struct file_use {
    int64_t unix_ns, kinds;
};

#endif
