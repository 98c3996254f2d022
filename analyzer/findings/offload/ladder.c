#include "analyzer/findings/offload/offload.h"

#include <string.h>

#include "analyzer/findings/fault.h"
#include "analyzer/findings/projected_savings.h"

/* Of the wall time. A smaller saving is lost in the prediction's own error. */
#define MATERIAL_SHARE 0.03

static const struct {
    enum attribute attribute;
    enum tier tier;
    const char *advice;
} remedies[] = {
    {ATTRIBUTE_REQUIRED_PARALLELISM, TIER_INTERMEDIATE,
     "Give each launch more threads: batch inputs, or split each item's work"},
    {ATTRIBUTE_TRANSFER_OVERHEAD, TIER_INTERMEDIATE,
     "Move fewer bytes: pack inputs, and reduce results on the device"},
    {ATTRIBUTE_ACCESS_REGULARITY, TIER_INTERMEDIATE,
     "Lay data out so that neighbouring threads read neighbouring addresses"},
    {ATTRIBUTE_INHERENT_PARALLELISM, TIER_ADVANCED, "Port or parallelise the remaining host code"},
    {ATTRIBUTE_THREAD_COOPERATION, TIER_ADVANCED,
     "Cooperate within warps where possible, and fuse dependent launches"},
    {ATTRIBUTE_BRANCH_DIVERGENCE, TIER_ADVANCED,
     "Group items that take the same branch into the same warps"},
    {ATTRIBUTE_INSTRUCTION_MIX, TIER_ADVANCED,
     "Use 32-bit indexes, and fp32 where its precision is enough, which changes results"}};

static struct rung rung_of(const struct projected_saving *item)
{
    const struct finding *finding = item->finding;
    const struct fault *fault = finding->search->fault;
    const char *advice = finding->cases & (WAIT_STAYS | OTHER_SOURCES) ? fault->at_any_size.guarded
                                                                       : fault->at_any_size.plain;
    return (struct rung){fault->tier, item->id,        advice ? advice : finding->fix,
                         item->where, item->saving_ns, 0};
}

/* Returns what those that keep data on the device save. */
static double add_findings(ladder *rungs, const struct contest *contest, struct size size)
{
    AUTO_FREE projected_savings list =
        findings_at_size(contest->forms->diagnosis, contest->gpu.predictor, size, 0, NULL);
    double resident_ns = 0;
    FOR_EACH (item, list) {
        resident_ns += item->finding->self & contest->forms->resident_fixes ? item->saving_ns : 0;
        APPEND(*rungs) = rung_of(item);
    }
    return resident_ns;
}

static void add_rung(ladder *rungs, enum tier tier, const char *id, double ns, const char *advice)
{
    APPEND(*rungs) = (struct rung){tier, id, advice, .saving_ns = ns};
}

static void add_forms(ladder *rungs, const struct contest *contest, const struct contest_times *at,
                      double resident_findings_ns)
{
    double wall_ns = at->gpu_ns[FORM_RECORDED][WITH_START_UP].value;
    double least_ns = MATERIAL_SHARE * wall_ns;
    double start_up_ns = wall_ns - at->gpu_ns[FORM_RECORDED][WITHOUT_START_UP].value;
    double resident_ns = wall_ns - at->gpu_ns[FORM_RESIDENT][WITH_START_UP].value;
    double pinned_ns = at->gpu_ns[FORM_PINNED][WITH_START_UP].value;
    double mapped_ns = at->gpu_ns[FORM_MAPPED][WITH_START_UP].value;
    if (start_up_ns > wall_ns / 4)
        add_rung(rungs, TIER_BASIC, "start-up", start_up_ns,
                 "Handle several inputs in one process, so that each further one skips start-up");
    /* A better fix of the same copies leaves pinning out of the findings, but it may be the only
     * one whose precondition holds. */
    bool offers_pinning = false;
    FOR_EACH (rung, *rungs)
        offers_pinning |= strcmp(rung->id, pageable_transfer_fault.id) == 0;
    if (!offers_pinning && wall_ns - pinned_ns > least_ns)
        add_rung(rungs, TIER_BASIC, "pinned-memory", wall_ns - pinned_ns,
                 pageable_transfer_fault.at_any_size.plain);
    if (fmin(wall_ns, pinned_ns) - mapped_ns > least_ns)
        add_rung(rungs, TIER_INTERMEDIATE, "mapped-memory", wall_ns - mapped_ns,
                 "Map the results, and the inputs that no kernel writes, instead of "
                 "copying them; wait for the kernels before the host touches either");
    bool ports = contest->forms->traffic.exchanges > 0;
    if (resident_ns - resident_findings_ns > least_ns) {
        add_rung(rungs, ports || contest->full.predictor ? TIER_ADVANCED : TIER_INTERMEDIATE,
                 "keep-on-device", resident_ns,
                 ports ? "Port the host code between kernels, and then copy only what the "
                         "host still reads or changes"
                       : "Keep the buffers and a copy of the data on the device, and "
                         "upload only what the host changes");
        LAST(*rungs).where = contest->forms->traffic.exchange_where;
    }
}

static void add_remedies(ladder *rungs, const struct contest_times *at,
                         const struct difficulty *difficulty)
{
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        enum attribute attribute = remedies[i].attribute;
        double most_ns = attribute == ATTRIBUTE_TRANSFER_OVERHEAD ? at->copy_ns
                         : attribute == ATTRIBUTE_INHERENT_PARALLELISM
                             ? at->gpu_ns[FORM_HOST_ONLY][WITHOUT_START_UP].value
                             : at->kernel_ns;
        if (difficulty->ratings[attribute].grade > GRADE_EASY &&
            most_ns > MATERIAL_SHARE * at->gpu_ns[FORM_RECORDED][WITHOUT_START_UP].value)
            APPEND(*rungs) = (struct rung){
                remedies[i].tier, attributes[attribute].key, remedies[i].advice, NULL, 0, most_ns};
    }
}

static int in_order_of_climbing(const void *left_rung, const void *right_rung)
{
    const struct rung *left = left_rung, *right = right_rung;
    int order = COMPARE(left->tier, right->tier);
    order = order ? order : COMPARE(right->saving_ns, left->saving_ns);
    order = order ? order : COMPARE(right->most_ns, left->most_ns);
    return order ? order : strcmp(left->id, right->id);
}

ladder ladder_at(const struct contest *contest, const struct contest_times *at,
                 const struct difficulty *difficulty)
{
    ladder rungs = {0};
    add_forms(&rungs, contest, at, add_findings(&rungs, contest, at->size));
    add_remedies(&rungs, at, difficulty);
    SORT(rungs, in_order_of_climbing);
    return rungs;
}

const char *const tier_names[] = {"basic", "intermediate", "advanced"};
