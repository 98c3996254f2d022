/* Whether this user may read hardware counters on this machine, as the counter library finds it. */
#ifndef GPUANALYZE_COUNTER_ACCESS_H
#define GPUANALYZE_COUNTER_ACCESS_H

#include <stdbool.h>

#include "proto/counters.h"

#define COUNTERS_REMEDY                                                                            \
    "To allow them, run as root (in a container, with --cap-add SYS_ADMIN), or put \"options "     \
    "nvidia NVreg_RestrictProfilingToAdminUsers=0\" in /etc/modprobe.d/gpuprof.conf and reboot."

#define COUNTERS_PROBE "counters"

struct counter_check {
    enum counter_access access;
    char text[512]; /* one line; not printable */
};

/* It lies beside the recorder. The caller frees the path. */
char *counters_library(void);

/* By the driver's setting and our privileges. This takes no time, and the check takes a second. */
bool counters_seem_allowed(void);

/* Asks once, in a probe (doctor/probe.h). Sets `interrupt` if that was asked to stop. */
const struct counter_check *counters_check(int *interrupt);

#endif
