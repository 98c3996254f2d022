/* What the host code before a group's calls was: the functions that samples saw in it, and how much
 * of it is imports and compilation, which no amount of data makes longer. */
#ifndef GPUANALYZE_HOST_USAGE_H
#define GPUANALYZE_HOST_USAGE_H

#include "analyzer/base/span_list.h"
#include "analyzer/replay/step.h"

struct function_time {
    uint32_t function; /* into the group table's; in a tally, NONE for looks with no stack */
    double ns, looks;
    double visits; /* runs of looks. Each makes `ns` uncertain by about one look */
};

/* Of all the gaps before a group's calls, or of the first. */
struct host_usage {
    ARRAY(struct function_time) functions;
    double sampled_ns;
    double fixed_ns;   /* imports and compilation, by their names */
    double assumed_ns; /* a script's one-off time, where nothing shows that it handled data */
};

/* Names are interned in `texts`, so that a function is the same in every run. Starts zeroed. */
struct function_table {
    ARRAY(struct host_function) items;
    struct interner keys;
};

/* "parse (app.c)". The caller frees it. */
char *function_text(const struct host_function *function);

struct host_tally *host_tally_create(const struct run *run, struct function_table *table,
                                     struct interner *texts);
void host_tally_destroy(struct host_tally *tally);

/* Give it every step, in order. `first` is NULL unless the step is its group's first. Returns
 * whether the gap comes once in a script, outside its loop's steady turns. */
bool host_tally_add(struct host_tally *tally, const struct step *step, struct host_usage *all,
                    struct host_usage *first);

/* The gaps' length is exact, and the looks only share it out. `usual_ns` of the one-off time is
 * what as many gaps take in the loop. */
void host_usage_settle(struct host_usage *usage, const struct function_table *table,
                       double usual_ns);

/* NULL if no look saw it. */
const struct function_time *host_usage_of(const struct host_usage *usage, uint32_t function);

void host_usage_add(struct host_usage *usage, struct function_time added);

#endif
