/* The laws proposed for the host's time. The code before a group's calls gets one for each function
 * that enough samples saw there, and one for the rest. Functions that share a stretch of host code
 * may grow in different ways, and their sum then fits none of those. */
#ifndef GPUANALYZE_HOST_LAW_H
#define GPUANALYZE_HOST_LAW_H

#include "analyzer/predict/probe.h"

/* Takes the points, which are smallest first. */
struct rivals time_law_fit(point_list points, const struct time_prior *prior);

struct function_law {
    uint32_t function;
    struct rivals law;
};

typedef ARRAY(struct function_law) function_laws;

/* `probe` is of host code. Returns the functions' laws, and sets `rest` to that of all else. */
function_laws function_laws_fit(struct sizes sizes, struct reading probe,
                                const struct time_prior *prior, struct rivals *rest);
void function_laws_destroy(function_laws *laws);

/* A function's time that grows in one way. */
struct function_growth {
    uint32_t function;
    uint32_t group; /* where most of it is */
    struct growth growth;
    double ns, group_ns;
};

/* Starts zeroed; free(growths.items) releases it. */
typedef ARRAY(struct function_growth) function_growths;

/* A group's host code in a run of one size, and its laws. */
struct host_code {
    uint32_t group;
    const struct usage *usage;
    struct size size;
    const function_laws *laws;
    const struct rivals *rest;
};

/* Shares out `ns` of it at another size, or the same. A function with no law of its own grows as
 * the rest does. Returns the time that no function gets. */
double function_growths_add(function_growths *growths, struct host_code code, struct size size,
                            double ns);

#endif
