#include "analyzer/findings/readiness.h"

#include <string.h>

#include "analyzer/base/text.h"

void readiness_note(struct readiness *readiness, enum aspect aspect, enum health health,
                    const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = format_arguments(format, arguments);
    va_end(arguments);
    free(readiness->aspects[aspect].detail);
    readiness->aspects[aspect] =
        (struct aspect_state){health, printable(text, strlen(text)), remedy};
}

bool readiness_passed(const struct readiness *readiness, enum aspect aspect)
{
    enum health health = readiness->aspects[aspect].health;
    return health == HEALTH_OK || health == HEALTH_WARNING;
}

/* A trial has settings and an output path of its own, and no other tool beside it. */
static bool records(const struct readiness *readiness, enum aspect trial)
{
    return readiness->aspects[trial].health == HEALTH_OK &&
           readiness_passed(readiness, ASPECT_OUTPUT);
}

bool readiness_records_cuda(const struct readiness *readiness)
{
    return records(readiness, ASPECT_CUDA_TRIAL) && readiness_passed(readiness, ASPECT_OTHER_TOOLS);
}

bool readiness_records_opencl(const struct readiness *readiness)
{
    return records(readiness, ASPECT_OPENCL_TRIAL);
}

bool readiness_is_healthy(const struct readiness *readiness)
{
    for (size_t i = 0; i < ASPECT_COUNT; i++) {
        if (readiness->aspects[i].health == HEALTH_FAILED)
            return false;
    }
    return readiness_records_cuda(readiness) || readiness_records_opencl(readiness);
}

void readiness_destroy(struct readiness *readiness)
{
    for (size_t i = 0; i < ASPECT_COUNT; i++)
        free(readiness->aspects[i].detail);
}
