#include "analyzer/findings/recorded_hardware.h"

static void take_known(double *figure, int64_t recorded)
{
    *figure = recorded > 0 ? (double)recorded : *figure;
}

struct hardware hardware_of_run(const struct run *run, const struct costs *costs,
                                const struct card *other)
{
    const struct device *device = run_main_device(run);
    struct hardware hardware = costs->profile ? costs->profile->hardware : (struct hardware){0};
    struct card *card = &hardware.card;
    if (card->rates[BOUND_FP32] == 0 && device->name)
        *card = bundled_card(device->name, other->is_measured);
    card_set_name(card, device->name ? device->name : "an unknown GPU");
    /* The trace may be of a part of the card. */
    double part = device->multiprocessors
                      ? ratio_or((double)device->multiprocessors, card->multiprocessors, 1)
                      : 1;
    for (enum bound bound = BOUND_INT32; bound < BOUND_COUNT; bound++)
        card->rates[bound] *= part;
    take_known(&card->multiprocessors, device->multiprocessors);
    take_known(&card->l2_bytes, device->l2_bytes);
    take_known(&card->rated_memory_rate, device->memory_bytes_per_second);

    bool is_loaded = device->link_generation_loaded && device->link_width_loaded;
    take_known(&hardware.link.generation,
               is_loaded ? device->link_generation_loaded : device->link_generation_max);
    take_known(&hardware.link.width,
               is_loaded ? device->link_width_loaded : device->link_width_max);
    link_take_rates(&hardware.link, costs->curves);
    /* A profile's copies ran alone, so its rates are the peak. */
    hardware.link.peak_rate = hardware.link.is_measured
                                  ? fmin(hardware.link.upload_rate, hardware.link.download_rate)
                                  : likely_link_rate(device);
    return hardware;
}
