/* What `doctor` found out about this machine, and what follows from it. */
#ifndef GPUANALYZE_READINESS_H
#define GPUANALYZE_READINESS_H

#include <stdbool.h>

/* In the order that they are shown. */
enum aspect {
    ASPECT_RECORDER,
    ASPECT_PRELOAD,
    ASPECT_SETTINGS,
    ASPECT_OUTPUT,
    ASPECT_STACKS,
    ASPECT_OTHER_TOOLS,
    ASPECT_DRIVER,
    ASPECT_CUPTI,
    ASPECT_CUDA_TRIAL,
    ASPECT_COUNTERS,
    ASPECT_OPENCL,
    ASPECT_OPENCL_TRIAL,
    ASPECT_COUNT
};

enum health {
    HEALTH_SKIPPED, /* something that it needs is not there */
    HEALTH_OK,
    HEALTH_WARNING, /* recording works, but with less */
    HEALTH_ABSENT,  /* the machine has no CUDA, or no OpenCL, which need not be a fault */
    HEALTH_FAILED,
};

/* Starts zeroed. */
struct readiness {
    struct aspect_state {
        enum health health;
        char *detail;       /* printable; NULL if skipped */
        const char *remedy; /* static; may be NULL */
    } aspects[ASPECT_COUNT];
};

void readiness_note(struct readiness *readiness, enum aspect aspect, enum health health,
                    const char *remedy, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Whether what depends on the aspect can work. */
bool readiness_passed(const struct readiness *readiness, enum aspect aspect);

bool readiness_records_cuda(const struct readiness *readiness);
bool readiness_records_opencl(const struct readiness *readiness);

/* It records one of the two, and nothing failed: working OpenCL does not excuse broken CUDA. */
bool readiness_is_healthy(const struct readiness *readiness);

void readiness_destroy(struct readiness *readiness);

#endif
