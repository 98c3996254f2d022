/* What holds up most of a run's time. */
#ifndef GPUANALYZE_VERDICT_H
#define GPUANALYZE_VERDICT_H

enum verdict {
    VERDICT_NO_GPU_WORK,
    VERDICT_COMPUTE,
    VERDICT_TRANSFER,
    VERDICT_HOST,
    VERDICT_START_UP,
    VERDICT_CALLS,
    VERDICT_MEMORY,
    VERDICT_COMMUNICATION,
    VERDICT_IDLE,
    VERDICT_UNFINISHED,
    VERDICT_FAILED, /* none: a fault killed the context */
    VERDICT_COUNT
};

const char *verdict_key(enum verdict verdict); /* "transfer-bound" */

#endif
