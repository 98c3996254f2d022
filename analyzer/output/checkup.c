#include "analyzer/output/checkup.h"

#include <stdarg.h>
#include <stdio.h>

#include "analyzer/base/text.h"

void checkup_note(struct checkup *checkup, enum aspect aspect, enum health health,
                  const char *remedy, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    free(checkup->aspects[aspect].detail);
    checkup->aspects[aspect] =
        (struct observation){health, printable(text, (size_t)length), remedy};
    free(text);
}

bool checkup_passed(const struct checkup *checkup, enum aspect aspect)
{
    enum health health = checkup->aspects[aspect].health;
    return health == HEALTH_OK || health == HEALTH_WARNING;
}

/* A trial has settings and an output path of its own, and no other tool beside it. */
static bool records(const struct checkup *checkup, enum aspect trial)
{
    return checkup->aspects[trial].health == HEALTH_OK && checkup_passed(checkup, ASPECT_OUTPUT);
}

bool checkup_records_cuda(const struct checkup *checkup)
{
    return records(checkup, ASPECT_CUDA_TRIAL) && checkup_passed(checkup, ASPECT_OTHER_TOOLS);
}

bool checkup_records_opencl(const struct checkup *checkup)
{
    return records(checkup, ASPECT_OPENCL_TRIAL);
}

bool checkup_is_healthy(const struct checkup *checkup)
{
    for (size_t i = 0; i < ASPECT_COUNT; i++) {
        if (checkup->aspects[i].health == HEALTH_FAILED)
            return false;
    }
    return checkup_records_cuda(checkup) || checkup_records_opencl(checkup);
}

void checkup_destroy(struct checkup *checkup)
{
    for (size_t i = 0; i < ASPECT_COUNT; i++)
        free(checkup->aspects[i].detail);
}
