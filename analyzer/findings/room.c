#include "analyzer/findings/room.h"

#include "analyzer/findings/fault.h"
#include "analyzer/run/footprint.h"

/* Others that hold memory on the card may be running the same program, and take the same fix. So
 * each gets as much of what is free as it has of what is in use, and all of them together fit. Only
 * its ranks follow a job's advice, but the small ones as well as the large. */
static double own_share(const struct report *report, const struct device *device, double devices)
{
    const struct run *run = report->run;
    double own_bytes = (double)report->footprint.peak_device_bytes / devices + CONTEXT_BYTES;
    double used_bytes = (double)(device->memory_bytes - device->least_free_bytes);
    double ranks = (double)max_i64(run->world_size, 1);
    if (used_bytes <= own_bytes)
        return 1;
    /* What was allocated during a pause cannot be told from the others' memory. */
    if (run->narrowing.paused_ns > 0)
        return 1 / ranks;
    return ranks > 1 ? clamp(own_bytes / used_bytes, 1 / ranks, 0.5) : own_bytes / used_bytes;
}

double room_bytes(const struct report *report)
{
    const struct run *run = report->run;
    double free_bytes = INFINITY, devices = 0;
    FOR_EACH (device, run->devices)
        devices += device->least_free_bytes != ABSENT;
    FOR_EACH (device, run->devices) {
        if (device->least_free_bytes != ABSENT)
            free_bytes = fmin(free_bytes, (double)device->least_free_bytes *
                                              own_share(report, device, devices));
    }
    /* Free memory is sampled, and misses a brief peak. The allocations show that, unless some were
     * made during a pause, or they are those of several devices together. */
    bool has_gaps = run->narrowing.paused_ns > 0;
    double memory_bytes = (double)run_main_device(run)->memory_bytes;
    if (devices == 0 && has_gaps)
        return 0;
    if (devices > 1 || memory_bytes == 0)
        return free_bytes;
    double unused_bytes = memory_bytes - (double)report->footprint.peak_device_bytes;
    return clamp(unused_bytes - CONTEXT_BYTES, 0, free_bytes);
}

/* Pinned memory cannot be paged out, so half is left for all else. Ranks may share the host. */
double pinnable_bytes(const struct report *report)
{
    enum { MOST_RANKS_ON_A_HOST = 8 };
    const struct run *run = report->run;
    if (!run->host_memory_bytes)
        return INFINITY;
    double ranks = (double)clamp_i64(run->world_size, 1, MOST_RANKS_ON_A_HOST);
    return (double)run->host_memory_bytes / 2 / ranks - (double)report->footprint.peak_pinned_bytes;
}

struct chosen {
    const struct diagnosis *diagnosis;
    finding_set fixes;
};

static bool is_left_alone(const void *context, uint32_t allocator, int64_t bytes)
{
    (void)bytes;
    const struct chosen *chosen = context;
    uint32_t site = run_site_of(chosen->diagnosis->report->run, allocator);
    FOR_EACH (finding, chosen->diagnosis->candidates) {
        if (!((*finding)->self & chosen->fixes) || (*finding)->block_bytes == 0 || site == NONE)
            continue;
        const struct finding *own = (*finding)->search->site_findings[site];
        if (own && own->whole == *finding)
            return false;
    }
    return true;
}

/* How much lower the peak is without the blocks that the fixes keep, as far as that is known. */
static double peak_share_bytes(const struct diagnosis *diagnosis, finding_set fixes)
{
    const struct run *run = diagnosis->report->run;
    if (run->census.has_more_holdings)
        return 0;
    return (double)(run_peak_bytes(run, NULL, NULL) -
                    run_peak_bytes(run, is_left_alone, &(struct chosen){diagnosis, fixes}));
}

double fixes_device_bytes(const struct diagnosis *diagnosis, finding_set fixes)
{
    double bytes = 0, block_bytes = 0;
    FOR_EACH (finding, diagnosis->candidates) {
        if ((*finding)->self & fixes) {
            block_bytes += (*finding)->block_bytes;
            bytes += (*finding)->block_bytes > 0 ? 0 : (*finding)->device_bytes;
        }
    }
    return bytes +
           (block_bytes > 0 ? fmax(block_bytes - peak_share_bytes(diagnosis, fixes), 0) : 0);
}

struct size_room size_room_at(const struct diagnosis *diagnosis, const struct predictor *predictor,
                              const struct forecast *forecast, struct size size)
{
    double grown_bytes = predictor_device_bytes(predictor, size).value -
                         (double)diagnosis->report->footprint.peak_device_bytes;
    return (struct size_room){diagnosis, predictor, forecast, predictor_reach(predictor, size),
                              .free_bytes = fmax(room_bytes(diagnosis->report) - grown_bytes, 0)};
}

/* The power of their count by which a line's uploads bring new contents: 0 where more turns send
 * the same tables, and 1 where there are more batches. One size shows neither. */
static double novelty_of(const struct predictor *predictor, uint32_t group)
{
    const struct usage *least =
        usage_at(&level_typical(predictor->study->levels.items)->usage, group);
    const struct usage *most = usage_at(predictor->pattern.usage, group);
    double calls = ratio_or(most->amounts[QUANTITY_COUNT], least->amounts[QUANTITY_COUNT], 1);
    if (calls <= 1 || least->contents == 0)
        return 1;
    return clamp(log(most->contents / least->contents) / log(calls), 0, 1);
}

double size_room_growth(const struct size_room *room, uint32_t group, bool keeps_several)
{
    const struct estimate *wanted = room->forecast->groups[group].amounts;
    const double *had = usage_at(room->predictor->pattern.usage, group)->amounts;
    double calls = ratio_or(wanted[QUANTITY_COUNT].value, had[QUANTITY_COUNT], 1);
    double each =
        ratio_or(ratio_or(wanted[QUANTITY_BYTES].value, had[QUANTITY_BYTES], 1), calls, 0);
    return each * (keeps_several ? pow(calls, novelty_of(room->predictor, group)) : 1);
}

double size_room_needed_bytes(const struct size_room *room, const struct finding *finding)
{
    double bytes = fixes_device_bytes(room->diagnosis, room->taken | finding->self) -
                   fixes_device_bytes(room->diagnosis, room->taken);
    if (bytes <= 0)
        return 0;
    bool keeps_several = finding->block_bytes == 0 && bytes >= 2 * finding->bytes / finding->calls;
    const uint32_t *groups = room->predictor->pattern.groups;
    double growth = size_room_growth(room, groups[finding->origin], keeps_several);
    FOR_EACH (part, finding->parts)
        growth = fmax(growth, size_room_growth(room, groups[part->origin], keeps_several));
    /* A kept block adds to the peak what other phases hold meanwhile, which may grow too. */
    if (finding->block_bytes > 0)
        return fmin(finding->block_bytes * growth, bytes * fmax(growth, room->reach));
    return bytes * growth;
}

bool size_room_take(struct size_room *room, const struct finding *finding)
{
    double bytes = size_room_needed_bytes(room, finding);
    if (bytes > room->free_bytes)
        return false;
    room->free_bytes -= bytes;
    room->taken |= finding->self;
    return true;
}
