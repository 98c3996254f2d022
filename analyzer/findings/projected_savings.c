#include "analyzer/findings/projected_savings.h"

#include "analyzer/findings/forms.h"
#include "analyzer/findings/pricing.h"
#include "analyzer/findings/room.h"

/* Of the predicted wall time. A smaller saving is lost in the prediction's own error. */
#define MATERIAL_SHARE 0.03

static double fixed_wall_ns(const struct diagnosis *diagnosis, const struct predictor *predictor,
                            const struct forecast *forecast, finding_set fixes)
{
    struct stretcher *stretcher =
        stretcher_create(&predictor->pattern, forecast, (struct scenario){0});
    diagnosis_send_steps(diagnosis, fixes, stretcher_add, stretcher);
    return stretcher_finish(stretcher).wall_ns;
}

static double saving_at_ns(const struct size_room *room, const struct finding *finding,
                           finding_set needs, double wall_ns)
{
    const struct diagnosis *diagnosis = room->diagnosis;
    if (prepares_buffers(finding))
        return wall_ns - wall_with_prepared_buffers_ns(room->predictor, finding, room->forecast);
    double before_ns =
        needs ? fixed_wall_ns(diagnosis, room->predictor, room->forecast, needs) : wall_ns;
    return before_ns -
           fixed_wall_ns(diagnosis, room->predictor, room->forecast, needs | finding->self);
}

/* The report prices some fixes after others. One that is priced alone here is so at both sizes. */
static bool is_repriced(const struct finding *finding)
{
    return finding->needs && prepares_buffers(finding);
}

const char *projected_saving_basis_text(const struct projected_saving *saving)
{
    return is_repriced(saving->finding)
               ? " That is for this fix alone; the report prices it after other fixes."
               : "";
}

static double recorded_saving_ns(const struct diagnosis *diagnosis, const struct finding *finding)
{
    if (!is_repriced(finding))
        return finding->saving_ns.value;
    struct replay *replay = replay_create(diagnosis->report->run);
    diagnosis_send_steps(diagnosis, finding->self, replay_sink, replay);
    return diagnosis->report->unrecorded_ns - replay_finish(replay).wall_ns;
}

/* Gives memory to the best fixes first. Returns those that get none. */
static finding_set share_room(struct size_room *room, projected_savings *list, note_list *notes)
{
    finding_set left_out = 0;
    FOR_EACH (item, *list) {
        item->device_bytes = size_room_needed_bytes(room, item->finding);
        if (size_room_take(room, item->finding))
            continue;
        left_out |= item->finding->self;
        if (notes)
            notes_add(notes,
                      "Not advised at this size: the fix for %s at %s takes %s of device "
                      "memory, and %s is left for it.",
                      item->id, item->where, bytes_text(item->device_bytes).text,
                      bytes_text(room->free_bytes).text);
    }
    return left_out;
}

projected_savings findings_at_size(const struct diagnosis *diagnosis,
                                   const struct predictor *predictor, struct size size,
                                   double least_ns, note_list *notes)
{
    projected_savings list = {0};
    struct forecast forecast = predictor_forecast(predictor, size);
    struct size_room room = size_room_at(diagnosis, predictor, &forecast, size);
    double wall_ns = fixed_wall_ns(diagnosis, predictor, &forecast, 0);
    least_ns = fmax(MATERIAL_SHARE * wall_ns, least_ns);
    FOR_EACH (entry, diagnosis->findings) {
        const struct finding *finding = *entry;
        if (finding->is_of_this_size)
            continue;
        double saving_ns = saving_at_ns(&room, finding, finding->needs, wall_ns);
        if (saving_ns >= least_ns)
            APPEND(list) = (struct projected_saving){finding->id, finding->where, saving_ns,
                                                     recorded_saving_ns(diagnosis, finding),
                                                     .finding = finding};
    }
    SORT_BY(list, saving_ns, FALLING);
    finding_set left_out = share_room(&room, &list, notes);
    size_t count = 0;
    FOR_EACH (item, list) {
        const struct finding *finding = item->finding;
        if (finding->needs & left_out)
            item->saving_ns = saving_at_ns(&room, finding, finding->needs & ~left_out, wall_ns);
        if (!(finding->self & left_out) && item->saving_ns >= least_ns)
            list.items[count++] = *item;
    }
    list.count = count;
    free(forecast.groups);
    SORT_BY(list, saving_ns, FALLING);
    return list;
}
