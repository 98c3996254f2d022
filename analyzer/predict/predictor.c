#include "analyzer/predict/predictor.h"

struct predictor predictor_create(struct study *study, size_t level_count,
                                  const struct report *report, struct scaling assumed)
{
    const struct level *level = &study->levels.items[level_count - 1];
    struct predictor predictor = {study,
                                  level,
                                  {report, &level_typical(level)->usage,
                                   groups_of_origins(&study->table, report->run), MOST_STEPS},
                                  level_count == 1,
                                  assumed,
                                  {.data.powers = {1}},
                                  .memory_bytes = study->device.memory_bytes};

    if (!predictor.assumes)
        predictor.laws = growth_laws_fit(study, level_count);
    return predictor;
}

void predictor_destroy(struct predictor *predictor)
{
    free(predictor->pattern.groups);
    growth_laws_destroy(&predictor->laws);
}

/* What has run on this card fits it. */
double predictor_room_beside(const struct predictor *predictor, double context_bytes)
{
    double memory_bytes = (double)predictor->memory_bytes;
    bool has_run = predictor->memory_bytes == predictor->study->device.memory_bytes;
    double proven_bytes = has_run ? level_typical(predictor->level)->fullest_device_bytes : 0;
    return predictor->memory_bytes
               ? fmax(memory_bytes - context_bytes, fmin(proven_bytes, memory_bytes))
               : INFINITY;
}

double predictor_reach(const struct predictor *predictor, struct size size)
{
    double reach = 1;
    for (size_t i = 0; i < MAX_AXES; i++) {
        double power = predictor->laws.data.powers[i];
        double fixed = i ? 0 : predictor->study->fixed_size;
        reach *= pow(fmax(size.axes[i] - fixed, fixed ? 1 : 0) /
                         (predictor->level->size.axes[i] - fixed),
                     power > 0 ? power : 1);
    }
    return reach;
}

struct size predictor_scaled_size(const struct predictor *predictor, double factor)
{
    struct size size = predictor->level->size;
    double power = predictor->laws.data.powers[0];
    double fixed = predictor->study->fixed_size;
    size.axes[0] = fixed + (size.axes[0] - fixed) * pow(factor, power > 0 ? 1 / power : 1);
    size.axes[0] = size.axes[0] > 100 ? round(size.axes[0]) : size.axes[0];
    return size;
}

struct forecast predictor_forecast(const struct predictor *predictor, struct size size)
{
    struct scaling scaling = predictor->assumed;
    scaling.factor = predictor_reach(predictor, size);
    struct forecast forecast =
        predictor->assumes
            ? forecast_scaled(predictor->study, level_typical(predictor->level), scaling)
            : forecast_at(&predictor->laws, size);
    if (predictor->move)
        predictor->move(predictor->move_context, &forecast, scaling.factor);
    return forecast;
}

struct estimate predictor_device_bytes(const struct predictor *predictor, struct size size)
{
    const struct sample *run = level_typical(predictor->level);
    size_t count = predictor->assumes ? run->process_count : predictor->laws.fullest.count;
    struct estimate most = {0};
    for (size_t i = 0; i < count; i++) {
        struct estimate bytes =
            predictor->assumes
                ? device_bytes_scaled(&run->processes[i], predictor_reach(predictor, size))
                : peak_bytes_at(&predictor->laws, &predictor->laws.fullest.items[i], size);
        most = (struct estimate){fmax(most.value, bytes.value), fmax(most.low, bytes.low),
                                 fmax(most.high, bytes.high)};
    }
    return most;
}

static struct estimate device_total(const struct study *study, const struct forecast *forecast,
                                    int64_t operation)
{
    struct estimate total = {0};
    for (size_t group = 0; group < forecast->count; group++) {
        if (study->table.groups.items[group].key.operation == operation)
            estimate_add(&total, forecast->groups[group].amounts[QUANTITY_DEVICE_NS], 1);
    }
    return total;
}

struct times predictor_times(const struct predictor *predictor, const struct forecast *forecast)
{
    struct replay_result central =
        stretch_replay(&predictor->pattern, forecast, (struct scenario){0});
    /* The kinds of cost err independently, so their effects add in squares. */
    double margins[2] = {0};
    for (enum lean lean = LEAN_KERNELS; lean < LEAN_COUNT; lean++) {
        for (int high = 0; high < 2; high++) {
            double wall_ns =
                stretch_replay(&predictor->pattern, forecast, (struct scenario){lean, high})
                    .wall_ns;
            margins[high] = hypot(margins[high], wall_ns - central.wall_ns);
        }
    }
    struct estimate kernels = device_total(predictor->study, forecast, OP_LAUNCH);
    struct estimate copies = device_total(predictor->study, forecast, OP_COPY);
    double device_ns = kernels.value + copies.value;
    struct times times = {
        {central.wall_ns, fmax(central.wall_ns - margins[0], 0), central.wall_ns + margins[1]},
        kernels,
        copies,
        {device_ns, device_ns - hypot(kernels.value - kernels.low, copies.value - copies.low),
         device_ns + hypot(kernels.high - kernels.value, copies.high - copies.value)},
        {0}};
    for (enum cost_class class = 0; class < CLASS_COUNT; class ++)
        times.classes[class] = central.classes[class];
    return times;
}

double first_guess_ns(const struct report *report, double factor)
{
    if (!replay_holds(report))
        return 0;
    struct study study = {.device = *run_main_device(report->run)};
    study.figures = machine_figures_of(&study.device, NULL);
    struct sample sample = {.usage =
                                usage_measure(&study.table, report->run, report->schedule, true),
                            .totals = report->accounting.totals,
                            .peak_device_bytes = (double)report->footprint.peak_device_bytes};
    struct pattern pattern = {report, &sample.usage, groups_of_origins(&study.table, report->run),
                              MOST_STEPS};
    struct forecast forecast = forecast_scaled(&study, &sample, (struct scaling){factor, 1, 1});
    double wall_ns = stretch_replay(&pattern, &forecast, (struct scenario){0}).wall_ns;
    free(forecast.groups);
    free(pattern.groups);
    usage_destroy(&sample.usage);
    study_destroy(&study);
    return wall_ns;
}
