/* A machine profile, from gpuprof-calibrate or a data sheet (docs/machines.md): what the machine
 * is, and what operations take on it. Each `name` is that of a file or of a bundled profile. */
#ifndef GPUANALYZE_MACHINE_PROFILE_H
#define GPUANALYZE_MACHINE_PROFILE_H

#include "analyzer/input/hardware.h"

struct machine_profile {
    struct hardware hardware;
    struct curve curves[PRICE_COUNT]; /* without points where it has no timings */
    bool has_schema, has_prices, has_rates, names_card, is_data_sheet;
    uint64_t text_hash;
};

/* Of the machine that ran a program. False, with a message, if it has no figures or cannot be read.
 */
bool machine_profile_read(const char *name, struct machine_profile *profile);

/* Of a machine to predict for. Replaces the card and the link, as far as it has them. False, with a
 * message, if it has neither or cannot be read. */
bool hardware_read(const char *name, struct hardware *hardware);

/* Of the bundled profiles of that GPU, or with NULL of any, best a measured one or best not. Zeroed
 * if there is none. */
struct machine_profile bundled_machine(const char *device, bool best_measured);

static inline struct card bundled_card(const char *device, bool best_measured)
{
    return bundled_machine(device, best_measured).hardware.card;
}

#endif
