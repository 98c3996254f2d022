/* The union of some of a run's phases, for asking how much of a stretch of time they cover. */
#ifndef GPUANALYZE_SPANS_H
#define GPUANALYZE_SPANS_H

#include "analyzer/base/span_list.h"
#include "analyzer/run/run.h"

enum {
    SPANS_START_UP = 1 << PHASE_DRIVER_START | 1 << PHASE_CONTEXT_START | 1 << PHASE_MODULE_LOAD,
    SPANS_RECORDER = 1 << PHASE_RECORDER,
    SPANS_QUEUE_FULL = 1 << PHASE_QUEUE_FULL,
};

/* SPANS_START_UP includes the loading of the program, where a parent saw it start. */
span_list spans_of(const struct run *run, unsigned kinds);

#endif
