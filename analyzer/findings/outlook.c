#include "analyzer/findings/outlook.h"

#include "analyzer/findings/offload/forms.h"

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

static double saving_at_ns(const struct diagnosis *diagnosis, const struct predictor *predictor,
                           const struct finding *finding, const struct forecast *forecast,
                           double wall_ns)
{
    if (prepares_buffers(finding))
        return wall_ns - wall_with_prepared_buffers_ns(predictor, finding, forecast);
    double before_ns =
        finding->needs ? fixed_wall_ns(diagnosis, predictor, forecast, finding->needs) : wall_ns;
    return before_ns -
           fixed_wall_ns(diagnosis, predictor, forecast, finding->needs | finding->self);
}

/* The report prices some fixes after others. One that is priced alone here is so at both sizes. */
static bool is_repriced(const struct finding *finding)
{
    return finding->needs && prepares_buffers(finding);
}

const char *outlook_basis_text(const struct outlook *outlook)
{
    return is_repriced(outlook->finding)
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

static int larger_first(const void *left, const void *right)
{
    return COMPARE(((const struct outlook *)right)->saving_ns,
                   ((const struct outlook *)left)->saving_ns);
}

outlook_list findings_at_size(const struct diagnosis *diagnosis, const struct predictor *predictor,
                              struct size size, double least_ns)
{
    outlook_list list = {0};
    struct forecast forecast = predictor_forecast(predictor, size);
    double wall_ns = fixed_wall_ns(diagnosis, predictor, &forecast, 0);
    FOR_EACH (entry, diagnosis->findings) {
        const struct finding *finding = *entry;
        double saving_ns = saving_at_ns(diagnosis, predictor, finding, &forecast, wall_ns);
        if (saving_ns >= fmax(MATERIAL_SHARE * wall_ns, least_ns))
            APPEND(list) = (struct outlook){finding->id, finding->where, saving_ns,
                                            recorded_saving_ns(diagnosis, finding), finding};
    }
    free(forecast.groups);
    SORT(list, larger_first);
    return list;
}
