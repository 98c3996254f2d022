/* A PCIe link below its best while copies ran, or a process on the NUMA node far from its GPU. The
 * fix runs each of that GPU's transfers at the link's best rate, as far as the host keeps up. */
#include "analyzer/findings/repair.h"

enum { SLOWED = 1 };

/* What crossing to the other socket can cost a copy, when its rate says no more. */
#define FAR_NODE_SLOWDOWN 1.3

/* A finding's `remedy` is the index of its GPU. */
static const struct device *device_of(const struct finding *finding)
{
    return &finding->search->run->devices.items[finding->remedy];
}

static double best_rate(const struct device *device)
{
    return link_rate(device->link_generation_max, device->link_width_max);
}

static double loaded_rate(const struct device *device)
{
    return link_rate(device->link_generation_loaded, device->link_width_loaded);
}

static bool is_degraded(const struct device *device)
{
    return loaded_rate(device) > 0 && loaded_rate(device) < best_rate(device);
}

static bool is_far(const struct device *device)
{
    return device->numa_node != ABSENT && device->process_numa_node != ABSENT &&
           device->numa_node != device->process_numa_node;
}

static void observe(struct search *search, const struct step *step)
{
    if (!is_plain_transfer(search->run, step))
        return;
    const struct device *device = &search->run->devices.items[step->device];
    if (!is_far(device) && !is_degraded(device))
        return;
    struct finding *finding = NULL;
    FOR_EACH (known, search->findings)
        finding = device_of(*known) == device ? *known : finding;
    finding = finding ? finding : add_finding(search, step->origin);
    finding->remedy = (int)step->device;
    mark_call(search, finding, step->call->number, SLOWED);
    charge_call(search, finding, step, step->duration_ns);
}

/* A staged copy is no faster than the host's memcpy, however good the link. */
static double shortest_ns(struct repair *repair, const struct device *device,
                          const struct step *step)
{
    double link_ns = ratio_or(step->bytes, best_rate(device), 0);
    return step->pageable ? fmax(link_ns, pay_ns(repair, PRICE_HOST_COPY, step->bytes)) : link_ns;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct device *device = device_of(repair->finding);
    if (is_plain_transfer(repair->run, step)) {
        double ns = step->duration_ns;
        if (is_degraded(device))
            ns -= step->bytes / loaded_rate(device) - step->bytes / best_rate(device);
        if (is_far(device))
            ns /= pow(FAR_NODE_SLOWDOWN, 1 + optimism_of(repair));
        step->duration_ns = fmin(fmax(ns, shortest_ns(repair, device, step)), step->duration_ns);
        step->hold_ns = fmin(step->hold_ns, step->duration_ns);
    }
    emit(repair, step);
}

static void describe_far_node(const struct device *device, struct finding *finding)
{
    long long node = device->numa_node;
    notes_add(&finding->arithmetic,
              "The process runs on NUMA node %lld and the GPU is on node %lld. That is assumed to "
              "slow copies by up to 70%%, and never below the link's own time.",
              (long long)device->process_numa_node, node);
    finding->advised_number = (int)node;
    if (finding->evidence)
        return;
    finding->evidence = format_string("Copies come from NUMA node %lld; the GPU is on %lld",
                                      (long long)device->process_numa_node, node);
    finding->fix = format_string("Run under numactl --cpunodebind=%lld --membind=%lld", node, node);
    finding->precondition = "that node has cores and memory to spare";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct device *device = device_of(finding);
    if (is_degraded(device)) {
        finding->evidence = format_string(
            "The link ran at PCIe %lld x%lld, not %lld x%lld",
            (long long)device->link_generation_loaded, (long long)device->link_width_loaded,
            (long long)device->link_generation_max, (long long)device->link_width_max);
        finding->fix = format_string("Check the card's slot, riser and firmware settings");
        finding->precondition = "the machine is yours to change";
        notes_add(&finding->arithmetic, "The link carries %s of %s; these copies move %s.",
                  rate_text(loaded_rate(device)).text, rate_text(best_rate(device)).text,
                  bytes_text(finding->bytes).text);
    }
    if (is_far(device))
        describe_far_node(device, finding);
    return is_degraded(device) ? "check-slot" : "bind";
}

const struct fault slow_link_fault = {.id = "slow-link",
                                      .tier = TIER_BASIC,
                                      .skips_launches = true,
                                      .variation = COPY_VARIATION,
                                      .observe = observe,
                                      .repair = repair,
                                      .describe = describe};
