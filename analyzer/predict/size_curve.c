#include "analyzer/predict/size_curve.h"

#include <string.h>

enum { PREDICTED_POINTS = 25 };

/* Each point takes several replays, and a picture needs no more steps than this in them. */
#define MOST_DRAWN_STEPS 10000.0

static const struct process_summary *process_of(const struct job *job, const struct sample *sample)
{
    AUTO_FREE char *trace = printable(sample->path, strlen(sample->path));
    const struct process_summary *slowest = NULL;
    FOR_EACH (process, job->all) {
        if (strcmp(process->trace, trace) == 0 &&
            (!slowest || process->summary.wall_ns > slowest->summary.wall_ns))
            slowest = process;
    }
    return slowest;
}

static void add_level(struct size_curve *curve, const struct level *level, const struct job *job)
{
    const struct process_summary *typical = process_of(job, level_typical(level));
    if (!typical)
        return;
    double typical_ns = (double)typical->summary.wall_ns;
    struct size_point point = {level->size.axes[0], .wall_ns = exactly(typical_ns)};
    for (size_t i = 0; i < CLASS_COUNT; i++)
        point.classes[i] = (double)typical->summary.classes[i];
    for (size_t i = 0; i < level->count; i++) {
        const struct process_summary *repeat = process_of(job, &level->samples[i]);
        double ns = repeat ? (double)repeat->summary.wall_ns : typical_ns;
        point.wall_ns.low = fmin(point.wall_ns.low, ns);
        point.wall_ns.high = fmax(point.wall_ns.high, ns);
    }
    APPEND(curve->measured) = (struct measured_size){level->size, point.wall_ns, level->count};
    if (size_curve_passes(curve, level->size.axes[1]))
        APPEND(curve->points) = point;
}

struct size_curve size_curve_measured(const struct study *study, const struct job *job)
{
    struct size largest = LAST(study->levels).size;
    struct size_curve curve = {.axes = study_params(study, largest)};
    FOR_EACH (level, study->levels)
        add_level(&curve, level, job);
    return curve;
}

static struct size_point point_at(const struct predictor *predictor, const struct back_test *test,
                                  struct size size)
{
    struct forecast forecast = predictor_forecast(predictor, size);
    struct times times =
        widened_times(predictor, test, &forecast, predictor_reach(predictor, size));
    free(forecast.groups);
    struct size_point point = {size.axes[0], .wall_ns = times.wall_ns};
    memcpy(point.classes, times.classes, sizeof point.classes);
    return point;
}

struct size_curve size_curve_predicted(const struct predictor *predictor,
                                       const struct back_test *test, double least, struct size most)
{
    struct size_curve curve = {.axes = study_params(predictor->study, most)};
    FOR_EACH (level, predictor->study->levels) {
        APPEND(curve.measured) =
            (struct measured_size){level->size,
                                   {level_typical(level)->wall_ns, level->samples[0].wall_ns,
                                    level->samples[level->count - 1].wall_ns},
                                   level->count};
        least = fmin(least, level->size.axes[0]);
        most.axes[0] = fmax(most.axes[0], level->size.axes[0]);
    }
    struct predictor coarse = *predictor;
    coarse.pattern.most_steps = fmin(coarse.pattern.most_steps, MOST_DRAWN_STEPS);
    int count = most.axes[0] > least ? PREDICTED_POINTS : 0;
    for (int i = 0; i < count; i++) {
        struct size size = most;
        size.axes[0] = least * pow(most.axes[0] / least, (double)i / (count - 1));
        APPEND(curve.points) = point_at(&coarse, test, size);
    }
    return curve;
}

void size_curve_destroy(struct size_curve *curve)
{
    free(curve->points.items);
    free(curve->measured.items);
}
