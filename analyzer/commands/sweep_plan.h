/* What a sweep is to run: the cross product of its parameters' values, put into a command. */
#ifndef GPUANALYZE_SWEEP_PLAN_H
#define GPUANALYZE_SWEEP_PLAN_H

#include "analyzer/base/params.h"
#include "analyzer/base/text.h"

enum { SWEEP_MAX_PARAMS = 2, SWEEP_MAX_VALUES = 1000 };

struct sweep_value {
    struct param param;
    char *word; /* what replaces {name}: the number in full, or the file's path */
};

/* Starts zeroed. */
struct sweep_plan {
    ARRAY(struct sweep_value) axes[SWEEP_MAX_PARAMS];
    size_t axis_count;
    char *const *command;
};

struct sweep_point {
    struct params params;
    string_list command; /* ends with NULL */
    char *name;          /* "n-4096", for its files */
};

/* Adds "n=A,B,C". False, with a message, if it is wrong or the command has no place for it. */
bool sweep_plan_add(struct sweep_plan *plan, const char *argument);

/* Of the first parameter, which has a number already. */
void sweep_plan_extend(struct sweep_plan *plan, double size);
void sweep_plan_drop_last(struct sweep_plan *plan);

void sweep_plan_destroy(struct sweep_plan *plan);

size_t sweep_point_count(const struct sweep_plan *plan);
struct sweep_point sweep_point(const struct sweep_plan *plan, size_t index);
void sweep_point_destroy(struct sweep_point *point);

#endif
