/* Which calls belong to a range that the program named.
 *
 * A call belongs if it starts while its own thread has the range open. So does that of a helper,
 * such as autograd's thread, while any thread has it open. A thread is no helper if it opens the
 * same range itself, or has ranges that cross this one's start or end: then it has its own work. */
#ifndef GPUANALYZE_SCOPE_H
#define GPUANALYZE_SCOPE_H

#include "analyzer/base/span_list.h"
#include "analyzer/run/run.h"

struct scope {
    span_list open;
    int64_t instances;

    ARRAY(struct phase) phases;
    bool *is_independent; /* by thread, of those that the run had then; later ones have no ranges */
    size_t thread_count;
};

/* One pass through a scope. */
struct scope_walk {
    const struct scope *scope;
    size_t next_phase;
    int64_t *open_until_ns; /* by thread; free() releases it */
    int64_t any_until_ns, all_until_ns;
};

/* Of the instances of `name`, which is the run's own text, that open from `from_ns` to `to_ns`. */
struct scope scope_create(const struct run *run, const char *name, int64_t from_ns, int64_t to_ns);
void scope_destroy(struct scope *scope);

struct scope_walk scope_walk(const struct scope *scope);

/* Ask about calls in order of their start. */
bool scope_holds(struct scope_walk *walk, const struct call *call);

/* The time in which recording was off. The caller frees its items. */
span_list paused_spans(const struct run *run);

/* Give it each segment in turn. It fills run->ranges. */
struct range_watch *ranges_begin(struct run *run);
void ranges_add_segment(struct range_watch *watch, const struct segment *segment);
void ranges_end(struct range_watch *watch);

#endif
