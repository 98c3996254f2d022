/* What each group is expected to spend at some size, and the fitted laws that say so. */
#ifndef GPUANALYZE_FORECAST_H
#define GPUANALYZE_FORECAST_H

#include "analyzer/predict/copy_law.h"
#include "analyzer/predict/host_law.h"
#include "analyzer/predict/kernel_law.h"

struct group_forecast {
    struct estimate amounts[QUANTITY_LIMIT];
    struct term device_growth;
    double fill; /* of a kernel: see kernel_law.h */
    bool leaves_l2;
};

/* The blocks of a kernel's mean launch. */
static inline double forecast_grid(const struct group_forecast *group)
{
    return ratio_or(group->amounts[QUANTITY_BLOCKS].value, group->amounts[QUANTITY_COUNT].value, 0);
}

/* Indexed by group. free(groups) releases it. */
struct forecast {
    struct group_forecast *groups;
    size_t count;
    double peak_host_bytes, peak_device_bytes;
};

struct group_laws {
    bool is_used;                          /* at the largest size */
    struct rivals amounts[QUANTITY_LIMIT]; /* but for the device's time, which is one of these: */
    struct kernel_law kernel;
    struct copy_law copy;
    function_laws functions[QUANTITY_LIMIT]; /* of host code; its law above is then the rest's */
};

struct estimate group_amount_at(const struct group_laws *laws, enum quantity quantity,
                                struct size size);

struct growth_laws {
    const struct study *study;
    size_t level_count; /* the smallest so many of the study's levels: a back-test leaves one out */
    term_list candidates;
    struct term data;    /* how the program's data grows with its size */
    struct term kernels; /* and how the work of its longest kernel does */
    struct rivals peak_host_bytes;
    struct rivals peak_device_bytes; /* of the process that the study follows */
    ARRAY(struct rivals) fullest;    /* of each rank; or if they vary, of each run's fullest */
    struct group_laws *groups;
    size_t group_count;
};

/* The study must outlive the laws. */
struct growth_laws growth_laws_fit(const struct study *study, size_t level_count);
void growth_laws_destroy(struct growth_laws *laws);

/* `peak` is one of the laws' own. */
struct estimate peak_bytes_at(const struct growth_laws *laws, const struct rivals *peak,
                              struct size size);

struct host_code host_code_of(const struct growth_laws *laws, const struct sample *run,
                              uint32_t group);

struct forecast forecast_at(const struct growth_laws *laws, struct size size);

/* The one of a job's processes that ends last at that size: the one that the study follows, unless
 * another has clearly overtaken it. */
uint32_t slowest_process_at(const struct growth_laws *laws, struct size size);

#endif
