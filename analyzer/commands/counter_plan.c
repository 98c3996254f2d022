#include "analyzer/commands/counter_plan.h"

#include <string.h>

#include "analyzer/run/cursor.h"
#include "analyzer/run/names.h"
#include "analyzer/run/readings.h"
#include "analyzer/summary/occupancy.h"

/* A kernel matters from this share of all kernels' time on, so there are at most 100. */
#define LEAST_SHARE 0.01
/* Launches of one shape are taken to do the same work if their times are within this factor. */
#define LIKE_FACTOR 1.2

enum { MOST_SHAPES = 4, MOST_LAUNCHES = 3, MOST_RUNNING = 256 };

/* The launches that the counter run cannot tell apart: one kernel, with one grid and block. */
struct group {
    struct group_key {
        const char *kernel;
        int64_t blocks, block_threads;
    } key;
    int64_t ns, direct_count, safe_ns;
    bool is_chosen;
    int64_t weight_ns; /* the time that it stands for, if it is chosen */
    /* The second pass. */
    int64_t seen_count, seen_safe_ns, pick_count;
    struct pick {
        int64_t ordinal, traced_ns;
        struct like_launches like;
    } picks[MOST_LAUNCHES];
};

/* Calls by their numbers, both included. */
struct stretch {
    int64_t first, last;
};

struct planner {
    struct run *run;
    ARRAY(struct group) groups;
    uint32_t *shape_groups; /* NONE for a copy */
    ARRAY(struct stretch) hazards;
};

static void group_shapes(struct planner *planner)
{
    AUTO(interner_destroy) struct interner keys = {0};
    RESERVE(planner->groups, 1);
    planner->shape_groups = allocate(planner->run->shapes.count, sizeof *planner->shape_groups);
    for (size_t i = 0; i < planner->run->shapes.count; i++) {
        const struct shape *shape = &planner->run->shapes.items[i];
        struct group_key key = {shape->kernel, shape->blocks, shape->block_threads};
        planner->shape_groups[i] = shape->kernel ? intern(&keys, &key, sizeof key) : NONE;
        if (planner->shape_groups[i] == planner->groups.count)
            APPEND(planner->groups) = (struct group){.key = key};
    }
}

/* A kernel that leaves room for another, and is still running. */
struct runner {
    int64_t call, end_ns;
    uint32_t stream;
};

static void add_hazard(struct planner *planner, int64_t first, int64_t last)
{
    while (planner->hazards.count && LAST(planner->hazards).last + 1 >= first) {
        first = min_i64(first, LAST(planner->hazards).first);
        last = max_i64(last, LAST(planner->hazards).last);
        planner->hazards.count--;
    }
    APPEND(planner->hazards) = (struct stretch){first, last};
}

/* A reading waits until all earlier work has ended, and keeps all later work back. That never ends
 * if an earlier kernel waits for a later one. It can do so only if it leaves room on the GPU, and
 * the later one started before it ended. Such a pair rules out itself and all launches between. */
static void find_hazards(struct planner *planner)
{
    const struct run *run = planner->run;
    AUTO_FREE ARRAY(struct runner) runners = {0};
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (work, segment->work) {
            const struct shape *shape = run_shape(run, work);
            if (!shape->kernel || !work->call || !work_is_timed(work))
                continue;
            size_t kept = 0;
            FOR_EACH (runner, runners) {
                if (runner->end_ns <= work->start_ns)
                    continue;
                if (runner->stream != work->stream && runner->call < work->call->number)
                    add_hazard(planner, runner->call, work->call->number);
                runners.items[kept++] = *runner;
            }
            runners.count = kept;
            if (kept < MOST_RUNNING && launch_waves(&run->devices.items[shape->device], shape) < 1)
                APPEND(runners) =
                    (struct runner){work->call->number, work_end_ns(work), work->stream};
        }
    }
}

static bool is_safe(const struct planner *planner, const struct call *call)
{
    size_t before = COUNT_UP_TO(planner->hazards, first, call->number);
    return !before || planner->hazards.items[before - 1].last < call->number;
}

static void weigh_groups(struct planner *planner)
{
    FOR_EACH_CALL (call, planner->run) {
        for (uint32_t i = 0; i < call->work_count; i++) {
            uint32_t index = planner->shape_groups[call->work[i]->shape];
            if (index == NONE)
                continue;
            struct group *group = &planner->groups.items[index];
            int64_t ns = max_i64(call->work[i]->duration_ns, 0);
            bool is_direct = call->operation == OP_LAUNCH;
            group->ns += ns;
            group->direct_count += is_direct;
            group->safe_ns += is_direct && is_safe(planner, call) ? ns : 0;
        }
    }
}

static int by_kernel_and_size(const void *left_group, const void *right_group)
{
    const struct group *left = *(struct group *const *)left_group,
                       *right = *(struct group *const *)right_group;
    int order = COMPARE((uintptr_t)left->key.kernel, (uintptr_t)right->key.kernel);
    order = order ? order : COMPARE(left->key.blocks, right->key.blocks);
    return order ? order : COMPARE(left->key.block_threads, right->key.block_threads);
}

/* Cuts one kernel's groups, in order of size, into parts of equal time, and takes the group in the
 * middle of each. That spreads over many small groups. One that matters alone is taken too. */
static void choose_shapes(struct group **groups, size_t count, int64_t kernel_ns, double least_ns)
{
    int64_t passed_ns = 0, part = 0;
    for (size_t i = 0; i < count; i++) {
        passed_ns += groups[i]->ns;
        for (; part < MOST_SHAPES &&
               (double)passed_ns >= ((double)part + 0.5) / MOST_SHAPES * (double)kernel_ns;
             part++)
            groups[i]->is_chosen = true;
        groups[i]->is_chosen |= (double)groups[i]->ns >= least_ns;
    }
}

static double size_distance(const struct group *left, const struct group *right)
{
    return fabs(log(fmax((double)left->key.blocks * (double)left->key.block_threads, 1) /
                    fmax((double)right->key.blocks * (double)right->key.block_threads, 1)));
}

static void share_out_time(struct group **groups, size_t count)
{
    AUTO_FREE ARRAY(struct group *) chosen = {0};
    for (size_t i = 0; i < count; i++) {
        if (groups[i]->is_chosen)
            APPEND(chosen) = groups[i];
    }
    for (size_t i = 0; i < count && chosen.count; i++) {
        struct group *nearest = groups[i]->is_chosen ? groups[i] : chosen.items[0];
        FOR_EACH (other, chosen) {
            if (size_distance(groups[i], *other) < size_distance(groups[i], nearest))
                nearest = *other;
        }
        nearest->weight_ns += groups[i]->ns;
    }
}

static void choose_groups(struct planner *planner)
{
    AUTO_FREE ARRAY(struct group *) sorted = {0};
    double least_ns = 1;
    FOR_EACH (group, planner->groups) {
        APPEND(sorted) = group;
        least_ns += is_communication(group->key.kernel) ? 0 : LEAST_SHARE * (double)group->ns;
    }
    SORT(sorted, by_kernel_and_size);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        int64_t kernel_ns = 0;
        for (;
             end < sorted.count && sorted.items[end]->key.kernel == sorted.items[first]->key.kernel;
             end++)
            kernel_ns += sorted.items[end]->ns;
        if ((double)kernel_ns >= least_ns)
            choose_shapes(sorted.items + first, end - first, kernel_ns, least_ns);
        share_out_time(sorted.items + first, end - first);
    }
}

static struct pick *like_pick(struct group *group, int64_t ns)
{
    for (struct pick *pick = group->picks; pick < group->picks + group->pick_count; pick++) {
        if (fabs(log((double)ns / (double)pick->traced_ns)) <= log(LIKE_FACTOR))
            return pick;
    }
    return NULL;
}

/* Likewise the launch in the middle of each third of a group's time, unless an earlier pick is like
 * it. */
static void pick_launches(struct planner *planner)
{
    FOR_EACH_CALL (call, planner->run) {
        uint32_t index = call->operation == OP_LAUNCH && call->work_count
                             ? planner->shape_groups[call->work[0]->shape]
                             : NONE;
        if (index == NONE)
            continue;
        struct group *group = &planner->groups.items[index];
        int64_t ordinal = group->seen_count++, ns = call->work[0]->duration_ns;
        if (ns <= 0 || !is_safe(planner, call))
            continue;
        double part_ns = (double)group->safe_ns / MOST_LAUNCHES;
        double before = floor((double)group->seen_safe_ns / part_ns + 0.5);
        group->seen_safe_ns += ns;
        struct pick *like = like_pick(group, ns);
        if (like && like->like.count < COUNT_OF(like->like.ordinals))
            like->like.ordinals[like->like.count++] = ordinal;
        if (!like && floor((double)group->seen_safe_ns / part_ns + 0.5) > before &&
            group->pick_count < MOST_LAUNCHES)
            group->picks[group->pick_count++] = (struct pick){ordinal, .traced_ns = ns};
    }
}

static int64_t reason_to_leave_out(const struct group *group)
{
    return is_communication(group->key.kernel) ? LEFT_COLLECTIVE
           : !group->direct_count              ? LEFT_IN_GRAPH
           : !group->pick_count                ? LEFT_MAY_WAIT
                                               : ABSENT;
}

/* Every text that the trace has is among the run's, so a kernel's own name is too. */
static void restore_mangled_names(struct run *run, counter_plan *plan)
{
    for (uint32_t i = 0, count = (uint32_t)run->texts.entries.count; i < count; i++) {
        const char *text = interner_key(&run->texts, i);
        const char *plain = starts_with(text, "_Z") ? demangled(run, text) : text;
        FOR_EACH (launch, *plan) {
            if (plain != text && strcmp(launch->kernel, plain) == 0) {
                free(launch->kernel);
                launch->kernel = format_string("%s", text);
            }
        }
    }
}

/* Each group's earliest launch first, so that no budget goes on a second reading before that. */
static counter_plan list_launches(struct planner *planner)
{
    counter_plan plan = {0};
    SORT_BY(planner->groups, weight_ns, FALLING);
    for (int64_t round = 0; round < MOST_LAUNCHES; round++) {
        FOR_EACH (group, planner->groups) {
            int64_t left_out = reason_to_leave_out(group);
            int64_t count = left_out == ABSENT ? group->pick_count : 1;
            if (!group->weight_ns || round >= count || plan.count == MOST_READINGS)
                continue;
            struct pick pick = group->picks[round];
            APPEND(plan) = (struct planned_launch){format_string("%s", group->key.kernel),
                                                   group->key.blocks,
                                                   group->key.block_threads,
                                                   pick.ordinal,
                                                   pick.traced_ns,
                                                   group->weight_ns,
                                                   left_out,
                                                   pick.like};
        }
    }
    restore_mangled_names(planner->run, &plan);
    return plan;
}

counter_plan counter_plan_make(struct run *run)
{
    struct planner planner = {.run = run};
    group_shapes(&planner);
    find_hazards(&planner);
    weigh_groups(&planner);
    choose_groups(&planner);
    pick_launches(&planner);
    counter_plan plan = list_launches(&planner);
    free(planner.groups.items);
    free(planner.shape_groups);
    free(planner.hazards.items);
    return plan;
}

void counter_plan_destroy(counter_plan *plan)
{
    FOR_EACH (launch, *plan)
        free(launch->kernel);
    free(plan->items);
}
