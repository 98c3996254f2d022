/* Reads from a call's stack which module and operator of a framework made it (docs/host.md). */
#ifndef GPUANALYZE_OPERATOR_NAMES_H
#define GPUANALYZE_OPERATOR_NAMES_H

#include "analyzer/run/names.h"

struct operator_name {
    struct short_name module;    /* "LlamaMLP", "backward", "Adam.step"; "" outside any */
    struct short_name operation; /* "Linear", "AddmmBackward0", "mul", or else the kernel */
    bool is_frameworks;          /* the stack shows a module or an operator at all */
};

/* If not, no stack of the run has either. */
bool run_may_have_operators(const struct run *run);

struct operator_name operator_name_of(const struct run *run, const struct origin *origin);

#endif
