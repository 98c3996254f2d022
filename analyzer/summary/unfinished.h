/* Launches and copies whose device times never came, because the program ended while they ran or
 * stood in the queue, or because the device's records stopped coming. */
#ifndef GPUANALYZE_UNFINISHED_H
#define GPUANALYZE_UNFINISHED_H

#include "analyzer/run/run.h"

struct unfinished_site {
    uint32_t site;
    int64_t calls, first_start_ns;
};

struct unfinished {
    ARRAY(struct unfinished_site) sites; /* the earliest first; free(sites.items) releases it */
    int64_t calls;
    int64_t blind_from_ns; /* from here to the run's end, the device's state is unknown */
};

struct unfinished unfinished_of(const struct run *run);

#endif
