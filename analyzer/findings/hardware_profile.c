#include "analyzer/findings/hardware_profile.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "analyzer/findings/machine.h"
#include "analyzer/input/bundled_profiles.h"

#define LARGE_COPY_BYTES 268435456.0
#define LARGEST_FIGURE 1e18

static bool read_figures(const char *name, const json_t *profile, struct hardware *hardware)
{
    struct card *card = &hardware->card;
    const struct {
        const char *object, *key;
        double *figure;
    } figures[] = {
        {"device", "compute_major", &card->compute_major},
        {"device", "compute_minor", &card->compute_minor},
        {"device", "multiprocessors", &card->multiprocessors},
        {"device", "clock_khz", &card->clock_khz},
        {"device", "shared_bytes_per_multiprocessor", &card->shared_bytes_per_multiprocessor},
        {"device", "l2_bytes", &card->l2_bytes},
        {"device", "memory_bytes", &card->memory_bytes},
        {"device", "memory_bytes_per_second", &card->rated_memory_rate},
        {"throughput", "l2_bytes_per_second", &card->l2_rate},
        {"throughput", "memory_bytes_per_second", &card->rates[BOUND_MEMORY]},
        {"throughput", "int32_ops_per_second", &card->rates[BOUND_INT32]},
        {"throughput", "int64_ops_per_second", &card->rates[BOUND_INT64]},
        {"throughput", "fp16_ops_per_second", &card->rates[BOUND_FP16]},
        {"throughput", "fp32_ops_per_second", &card->rates[BOUND_FP32]},
        {"throughput", "fp64_ops_per_second", &card->rates[BOUND_FP64]},
        {"link", "generation_max", &hardware->link.generation},
        {"link", "width_max", &hardware->link.width},
        {"link", "generation_loaded", &hardware->link.generation},
        {"link", "width_loaded", &hardware->link.width}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *value =
            json_object_get(json_object_get(profile, figures[i].object), figures[i].key);
        double figure = json_number_value(value);
        if (value &&
            (!json_is_number(value) || (figure != 0 && figure < 1) || figure > LARGEST_FIGURE))
            return complain("%s: %s.%s must be a number from 1 to 1e18, or 0 if it is unknown",
                            name, figures[i].object, figures[i].key);
        *figures[i].figure = figure > 0 ? figure : *figures[i].figure;
    }
    return true;
}

static void take_rates(const struct costs *costs, struct link *link)
{
    link->upload_rate = LARGE_COPY_BYTES / cost_ns(costs, PRICE_PINNED_UPLOAD, LARGE_COPY_BYTES);
    link->download_rate =
        LARGE_COPY_BYTES / cost_ns(costs, PRICE_PINNED_DOWNLOAD, LARGE_COPY_BYTES);
}

static bool read_link(const char *name, const json_t *profile, struct link *link)
{
    struct costs costs = {.page_bytes = 1};
    if (json_object_get(profile, "copies") && !machine_read_prices(name, profile, &costs))
        return false;
    free(costs.profiled_device);
    link->is_measured =
        costs.curves[PRICE_PINNED_UPLOAD].count && costs.curves[PRICE_PINNED_DOWNLOAD].count;
    link->upload_rate = link->download_rate =
        link_rate(round_i64(link->generation), round_i64(link->width));
    if (link->is_measured)
        take_rates(&costs, link);
    return true;
}

static void name_card(struct card *card, const char *name)
{
    /* A byte that is escaped takes four. */
    char *text = printable(name, strnlen(name, sizeof card->name / 4 - 1));
    snprintf(card->name, sizeof card->name, "%s", text);
    free(text);
}

/* Takes the profile, which may be NULL. */
static bool read_profile(const char *name, json_t *profile, struct hardware *hardware)
{
    *hardware = (struct hardware){0};
    const char *source = json_string_value(json_object_get(profile, "source"));
    const char *device =
        json_string_value(json_object_get(json_object_get(profile, "device"), "name"));
    hardware->card.is_measured = !source || strcmp(source, "measured") == 0;
    name_card(&hardware->card, device                               ? device
                               : json_object_get(profile, "device") ? "an unnamed GPU"
                                                                    : "");
    bool ok = profile && read_figures(name, profile, hardware) &&
              read_link(name, profile, &hardware->link);
    json_decref(profile);
    return ok;
}

static bool read_bundled(const struct bundled_profile *bundled, struct hardware *hardware)
{
    return read_profile(bundled->name,
                        machine_parse(bundled->name, bundled->json, strlen(bundled->json)),
                        hardware);
}

static bool complain_of_name(const char *name)
{
    complain("--target %s: there is no such file or bundled profile. These are bundled:", name);
    for (const struct bundled_profile *bundled = bundled_profiles; bundled->name; bundled++) {
        struct hardware hardware;
        bool is_card = read_bundled(bundled, &hardware) && hardware.card.multiprocessors > 0;
        complain("  %-16s %s (%s)", bundled->name, is_card ? hardware.card.name : "a link alone",
                 hardware.card.is_measured ? "measured" : "data sheet");
    }
    return false;
}

bool hardware_read(const char *name, struct hardware *hardware)
{
    const struct bundled_profile *bundled = bundled_profiles;
    while (bundled->name && strcasecmp(bundled->name, name) != 0)
        bundled++;
    if (!bundled->name && access(name, F_OK) != 0)
        return complain_of_name(name);
    struct hardware read;
    if (!(bundled->name ? read_bundled(bundled, &read)
                        : read_profile(name, machine_load(name), &read)))
        return false;
    if (read.card.multiprocessors > 0)
        hardware->card = read.card;
    else if (*read.card.name && read.link.upload_rate > 0)
        complain("%s does not describe its GPU (device.multiprocessors), so only its link is used",
                 name);
    if (read.link.upload_rate > 0)
        hardware->link = read.link;
    return read.card.multiprocessors > 0 || read.link.upload_rate > 0 ||
           complain("%s describes neither a GPU (device.multiprocessors) nor a link; "
                    "gpuprof-calibrate writes a profile that does",
                    name);
}

static void find_bundled(const char *device, bool best_measured, struct card *card)
{
    for (const struct bundled_profile *bundled = bundled_profiles; bundled->name; bundled++) {
        struct hardware read;
        if (read_bundled(bundled, &read) && strcmp(read.card.name, device) == 0 &&
            (card->multiprocessors == 0 || read.card.is_measured == best_measured))
            *card = read.card;
    }
}

static void take_known(double *figure, int64_t recorded)
{
    *figure = recorded > 0 ? (double)recorded : *figure;
}

bool hardware_of_run(const struct run *run, const struct costs *costs, const char *machine_path,
                     const struct card *other, struct hardware *hardware)
{
    const struct device *device = run_main_device(run);
    *hardware = (struct hardware){0};
    if (machine_path && !read_profile(machine_path, machine_load(machine_path), hardware))
        return false;
    struct card *card = &hardware->card;
    if (card->rates[BOUND_FP32] == 0 && device->name) {
        *card = (struct card){0};
        find_bundled(device->name, other->is_measured, card);
    }
    name_card(card, device->name ? device->name : "an unknown GPU");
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
    take_known(&hardware->link.generation,
               is_loaded ? device->link_generation_loaded : device->link_generation_max);
    take_known(&hardware->link.width,
               is_loaded ? device->link_width_loaded : device->link_width_max);
    take_rates(costs, &hardware->link);
    /* A profile's copies ran alone, so its rates are the peak. */
    hardware->link.peak_rate = hardware->link.is_measured
                                   ? fmin(hardware->link.upload_rate, hardware->link.download_rate)
                                   : likely_link_rate(device);
    return true;
}
