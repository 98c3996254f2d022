#include "analyzer/predict/figures.h"

static void fill_in(double *figure, double known)
{
    *figure = *figure > 0 ? *figure : known;
}

static void fill_from(struct machine_figures *figures, const struct machine_profile *profile)
{
    const struct curve *node = &profile->curves[PRICE_GRAPH_NODE];
    const struct curve *copy = &profile->curves[PRICE_PAGEABLE_DOWNLOAD];
    fill_in(&figures->least_work_ns, node->count ? curve_ns(node, 1) : 0);
    fill_in(&figures->copy_call_ns, copy->count ? curve_ns(copy, 0) : 0);
    fill_in(&figures->clocks_per_ns, profile->hardware.card.clock_khz / 1e6);
    fill_in(&figures->memory_bytes_per_ns, profile->hardware.card.rates[BOUND_MEMORY] / 1e9);
}

struct machine_figures machine_figures_of(const struct device *device,
                                          const struct machine_profile *profile)
{
    struct machine_figures figures = {0};
    if (profile)
        fill_from(&figures, profile);
    struct machine_profile bundled = bundled_machine(device->name ? device->name : "", true);
    fill_from(&figures, &bundled);
    fill_in(&figures.memory_bytes_per_ns, (double)device->memory_bytes_per_second / 1e9);
    if (figures.least_work_ns <= 0 || figures.copy_call_ns <= 0) {
        bundled = bundled_machine(NULL, true);
        fill_from(&figures, &bundled);
    }
    return figures;
}
