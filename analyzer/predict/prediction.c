#include "analyzer/predict/prediction.h"

/* Half-widths, as logarithms. A run never repeats more closely than the first, and each doubling of
 * the data beyond what was measured adds the second. They are set so that the ranges hold on the
 * validation set's development workloads (docs/model.md). */
struct doubt {
    double floor, per_doubling;
};

static const struct doubt kernel_doubt = {0.01, 0.02}, copy_doubt = {0.10, 0.04},
                          device_doubt = {0.03, 0.025}, wall_doubt = {0.07, 0.02};

enum { ENOUGH_SIZES = 4 };
#define LARGE_MISS 0.2
#define NOTABLE_KERNEL_SHARE 0.1
/* Grids that are sized to the device come a few blocks short of it. */
#define NEARLY_FULL 0.9

/* Another host with the same card has moved process time by 13% and copies by 30%. */
#define TIME_LIMIT_MARGIN 1.5
#define MINUTE_NS 60e9

double time_limit_ns(const struct times *times)
{
    return MINUTE_NS * ceil(TIME_LIMIT_MARGIN * times->wall_ns.high / MINUTE_NS);
}

static double measured(const struct level *level, enum figure figure)
{
    return level_point(level, probe_of(figure, NONE)).value;
}

struct back_test back_test_run(const struct predictor *smaller)
{
    const struct study *study = smaller->study;
    const struct level *level = &LAST(study->levels);
    struct forecast forecast = predictor_forecast(smaller, level->size);
    struct times times = predictor_times(smaller, &forecast);
    free(forecast.groups);
    double kernel_ns = measured(level, FIGURE_KERNEL_NS), copy_ns = measured(level, FIGURE_COPY_NS);
    return (struct back_test){true,
                              study_params(study, level->size),
                              predictor_reach(smaller, level->size),
                              ratio_or(times.wall_ns.value, measured(level, FIGURE_WALL_NS), 1) - 1,
                              ratio_or(times.kernel_ns.value, kernel_ns, 1) - 1,
                              ratio_or(times.copy_ns.value, copy_ns, 1) - 1,
                              ratio_or(times.device_ns.value, kernel_ns + copy_ns, 1) - 1,
                              ratio_or(predictor_device_bytes(smaller, level->size).value,
                                       measured(level, FIGURE_DEVICE_BYTES), NAN) -
                                  1};
}

static void widen(struct estimate *estimate, struct doubt doubt, double doublings, double tested,
                  double added)
{
    if (estimate->value <= 0)
        return;
    double width = hypot(hypot(doubt.floor, doubt.per_doubling * doublings), hypot(tested, added));
    estimate->low =
        estimate->value *
        exp(-hypot(log(estimate->value / fmax(estimate->low, estimate->value / 100)), width));
    estimate->high =
        estimate->value * exp(hypot(log(fmax(estimate->high / estimate->value, 1)), width));
}

struct kernel_doubts {
    double unfilled, changing; /* shares of the predicted kernel time */
    size_t worst_unfilled, worst_changing;
};

static struct kernel_doubts kernel_doubts_of(const struct study *study,
                                             const struct forecast *forecast, double kernel_ns)
{
    struct kernel_doubts doubts = {0};
    double most_unfilled = 0, most_changing = 0;
    for (size_t i = 0; i < forecast->count; i++) {
        const struct group_forecast *group = &forecast->groups[i];
        double share = study->table.groups.items[i].key.operation == OP_LAUNCH
                           ? ratio_or(group->amounts[QUANTITY_DEVICE_NS].value, kernel_ns, 0)
                           : 0;
        double unfilled = group->fill < NEARLY_FULL ? share : 0;
        double changing = study->table.groups.items[i].changes_kernel ? share : 0;
        doubts.worst_unfilled = unfilled > most_unfilled ? i : doubts.worst_unfilled;
        doubts.worst_changing = changing > most_changing ? i : doubts.worst_changing;
        most_unfilled = fmax(most_unfilled, unfilled);
        most_changing = fmax(most_changing, changing);
        doubts.unfilled += unfilled;
        doubts.changing += changing;
    }
    return doubts;
}

struct times widened_times(const struct predictor *predictor, const struct back_test *test,
                           const struct forecast *forecast, double reach)
{
    struct times times = predictor_times(predictor, forecast);
    const struct study *study = predictor->study;
    double smallest_reach = predictor_reach(predictor, study->levels.items[0].size);
    double doublings = fmax(log2(fmax(reach, smallest_reach / reach)), 0);
    /* The back-test's miss is part noise and part drift, so it grows more slowly than the distance.
     */
    double distance = test->is_done ? sqrt(doublings / fmax(log2(test->reach), 0.5)) : 0;
    double missing_sizes =
        predictor->assumes ? 0 : fmax(ENOUGH_SIZES - (double)study->levels.count, 0);
    double common = 0.05 * missing_sizes * doublings + 0.05 * fmax(log2(reach / FAR_REACH), 0);
    struct kernel_doubts doubts = kernel_doubts_of(study, forecast, times.kernel_ns.value);
    double kernels = doublings * fmax(0.03 * doubts.unfilled, 0.05 * doubts.changing);

    widen(&times.kernel_ns, kernel_doubt, doublings, distance * log1p(fabs(test->kernel_error)) / 2,
          hypot(common, kernels));
    widen(&times.copy_ns, copy_doubt, doublings, distance * log1p(fabs(test->copy_error)), common);
    widen(&times.device_ns, device_doubt, doublings, distance * log1p(fabs(test->device_error)),
          hypot(common, kernels * ratio_or(times.kernel_ns.value, times.device_ns.value, 0)));
    widen(&times.wall_ns, wall_doubt, doublings, distance * log1p(fabs(test->wall_error)),
          hypot(common,
                kernels * ratio_or(times.classes[CLASS_COMPUTATION], times.wall_ns.value, 0)));
    return times;
}

/* Adds the caution, and the run that would settle it: one with `factor` times the largest's data.
 */
static void caution(struct prediction *prediction, const struct predictor *predictor, double factor,
                    char *text)
{
    struct size size = predictor_scaled_size(predictor, factor);
    struct params params = study_params(predictor->study, size);
    char *wanted = params_exact_text(&params);
    if (predictor->assumes)
        notes_add(&prediction->cautions, "%s A run with %.3g times the data would settle it.", text,
                  factor);
    else
        notes_add(&prediction->cautions, "%s A run at %s would settle it.", text, wanted);
    free(wanted);
    free(text);
}

static void add_kernel_cautions(struct prediction *prediction, const struct predictor *predictor,
                                const struct forecast *forecast)
{
    const struct study *study = predictor->study;
    const struct group *groups = study->table.groups.items;
    double kernel_ns = prediction->times.kernel_ns.value, reach = prediction->reach;
    struct kernel_doubts doubts = kernel_doubts_of(study, forecast, kernel_ns);
    if (doubts.unfilled > NOTABLE_KERNEL_SHARE) {
        double fill = forecast->groups[doubts.worst_unfilled].fill;
        caution(
            prediction, predictor, fmin(2 / fill, reach),
            format_string(
                "%s never filled the GPU: its largest grid took %s of it, so the range is wider.",
                groups[doubts.worst_unfilled].action, percent_text(fill).text));
    }
    if (doubts.changing > NOTABLE_KERNEL_SHARE)
        caution(
            prediction, predictor, fmin(4, reach),
            format_string("The kernel launched at %s changes with the size, so the range is wider.",
                          groups[doubts.worst_changing].where));
    /* Once the data as a whole has left L2, only a part of unknown size can still do so. */
    double to_leave = 2 * (double)study->device.l2_bytes /
                      (level_typical(predictor->level)->peak_device_bytes -
                       level_typical(study->levels.items)->library_bytes);
    for (size_t i = 0; i < forecast->count; i++) {
        if (forecast->groups[i].leaves_l2 && forecast->groups[i].amounts[QUANTITY_DEVICE_NS].value >
                                                 NOTABLE_KERNEL_SHARE * kernel_ns)
            caution(prediction, predictor, to_leave > 1 ? fmin(to_leave, reach) : reach,
                    format_string("%s the L2 cache beyond the measured sizes, which slows kernels "
                                  "that are bound by memory.",
                                  to_leave > 1 ? "The data leaves"
                                               : "Data that is read again and again may leave"));
    }
}

static void add_cautions(struct prediction *prediction, const struct predictor *predictor,
                         const struct forecast *forecast)
{
    const struct study *study = predictor->study;
    double reach = prediction->reach;
    if (!predictor->assumes && study->levels.count < ENOUGH_SIZES)
        caution(prediction, predictor, 2,
                format_string("%zu sizes are too few to tell one shape of growth from another, so "
                              "the range is wider.",
                              study->levels.count));
    if (reach > FAR_REACH)
        caution(
            prediction, predictor, reach / 10,
            format_string("This is %s times the data of the largest run, so the range is wider.",
                          count_text(reach).text));
    if (reach > 1)
        add_kernel_cautions(prediction, predictor, forecast);
    if (prediction->rank != ABSENT)
        notes_add(&prediction->cautions, "The slowest rank at this size is rank %lld.",
                  (long long)prediction->rank);
    double replay_error = level_typical(predictor->level)->replay_error;
    if (fabs(replay_error) > 0.02)
        notes_add(&prediction->cautions,
                  "Replaying the largest run misses its own wall time by %+.0f%%: it waits for "
                  "something that the trace does not show.",
                  100 * replay_error);
    if (predictor->pattern.report->run->thread_count > 1)
        notes_add(&prediction->cautions,
                  "Joins and locks are invisible: a thread that was silent while another made "
                  "calls is assumed to have waited for it.");
}

static bool is_fit_certain(const struct predictor *predictor, struct estimate bytes)
{
    return bytes.low > (double)predictor->memory_bytes ||
           bytes.high <= predictor_room_beside(predictor, CONTEXT_BYTES);
}

struct prediction prediction_at(const struct predictor *predictor, const struct back_test *test,
                                struct size size)
{
    struct forecast forecast = predictor_forecast(predictor, size);
    struct prediction prediction = {.params = study_params(predictor->study, size),
                                    .reach = predictor_reach(predictor, size),
                                    .rank = level_typical(predictor->level)->rank,
                                    .peak_host_bytes = forecast.peak_host_bytes,
                                    .peak_device_bytes = predictor_device_bytes(predictor, size)};
    prediction.fits_device = predictor_fits(predictor, prediction.peak_device_bytes.value);
    prediction.is_fit_certain = is_fit_certain(predictor, prediction.peak_device_bytes);
    prediction.times = widened_times(predictor, test, &forecast, prediction.reach);
    prediction.contributions = contributions_of(predictor, &forecast, &prediction.times, size);
    prediction.thresholds = thresholds_of(predictor, size);
    add_cautions(&prediction, predictor, &forecast);
    if (fabs(test->wall_error) > LARGE_MISS && prediction.reach > 1)
        caution(&prediction, predictor, 2,
                format_string("The check missed by %s: growth changes at the largest size, so "
                              "the range is wider.",
                              percent_text(fabs(test->wall_error)).text));
    free(forecast.groups);
    return prediction;
}

void prediction_destroy(struct prediction *prediction)
{
    contributions_destroy(&prediction->contributions);
    free(prediction->thresholds.changes.items);
    notes_destroy(&prediction->cautions);
}
