#include "analyzer/findings/size_room.h"

#include "analyzer/findings/room.h"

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
