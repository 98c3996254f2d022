#include "analyzer/predict/thresholds.h"

/* A place on the line is its data in doublings from the largest measured size. */
#define DOUBLINGS_PAST_TARGET 4.0
#define MOST_DOUBLINGS 40.0
enum { SCAN_STEPS = 8, CLASS_HALVINGS = 6, MEMORY_HALVINGS = 30 };

struct line {
    const struct predictor *predictor;
    double slopes[MAX_AXES];
};

static struct size size_on(const struct line *line, double doublings)
{
    struct size size = line->predictor->level->size;
    for (size_t i = 0; i < MAX_AXES; i++)
        size.axes[i] *= exp2(line->slopes[i] * doublings);
    return size;
}

static struct line line_through(const struct predictor *predictor, struct size target)
{
    if (predictor_reach(predictor, target) < 1.01)
        target = predictor_scaled_size(predictor, 2);
    struct line line = {predictor, {0}};
    for (size_t i = 0; i < MAX_AXES; i++)
        line.slopes[i] = log2(target.axes[i] / predictor->level->size.axes[i]) /
                         log2(predictor_reach(predictor, target));
    return line;
}

/* A threshold is known to a few per cent at best, so it gets two digits. */
static struct params rounded_params(const struct line *line, double doublings)
{
    struct size size = size_on(line, doublings);
    for (size_t i = 0; i < MAX_AXES; i++) {
        double unit = pow(10, floor(log10(size.axes[i])) - 1);
        size.axes[i] = line->slopes[i] == 0 ? size.axes[i] : unit * round(size.axes[i] / unit);
    }
    return study_params(line->predictor->study, size);
}

static enum cost_class largest_class(const struct line *line, double doublings)
{
    struct forecast forecast = predictor_forecast(line->predictor, size_on(line, doublings));
    struct replay_result result =
        stretch_replay(&line->predictor->pattern, &forecast, (struct scenario){0});
    free(forecast.groups);
    enum cost_class largest = 0;
    for (enum cost_class class = 1; class < CLASS_COUNT; class ++)
        largest = result.classes[class] > result.classes[largest] ? class : largest;
    return largest;
}

static void add_changes(struct thresholds *found, const struct line *line, double first,
                        double last)
{
    enum cost_class current = largest_class(line, first);
    double stride = (last - first) / SCAN_STEPS;
    for (int step = 1; step <= SCAN_STEPS; step++) {
        double high = first + step * stride, low = high - stride;
        enum cost_class next = largest_class(line, high);
        if (next == current)
            continue;
        for (int i = 0; i < CLASS_HALVINGS; i++)
            *(largest_class(line, (low + high) / 2) == current ? &low : &high) = (low + high) / 2;
        APPEND(found->changes) =
            (struct bottleneck_change){rounded_params(line, high), current, next};
        current = next;
    }
}

static struct estimate device_bytes_on(const struct line *line, double doublings)
{
    return predictor_device_bytes(line->predictor, size_on(line, doublings));
}

static bool fits_device(const struct line *line, double doublings)
{
    return predictor_fits(line->predictor, device_bytes_on(line, doublings).value);
}

struct thresholds thresholds_of(const struct predictor *predictor, struct size target)
{
    const struct study *study = predictor->study;
    struct line line = line_through(predictor, target);
    struct thresholds found = {0};
    double doublings = log2(predictor_reach(predictor, target));
    double last = fmax(doublings, 0) + DOUBLINGS_PAST_TARGET;
    /* Another card may be too small even for the measured sizes. */
    double least = predictor->move && !fits_device(&line, 0) ? -MOST_DOUBLINGS : 0;
    found.runs_out =
        !fits_device(&line, MOST_DOUBLINGS) && (least == 0 || fits_device(&line, least));
    struct estimate furthest = device_bytes_on(&line, MOST_DOUBLINGS);
    found.never_runs_out =
        predictor->memory_bytes && furthest.value > 0 && predictor_fits(predictor, furthest.high);
    if (found.runs_out) {
        double low = least, high = MOST_DOUBLINGS;
        for (int i = 0; i < MEMORY_HALVINGS; i++)
            *(fits_device(&line, (low + high) / 2) ? &low : &high) = (low + high) / 2;
        found.runs_out_at = rounded_params(&line, low);
        last = fmin(last, fmax(low, doublings));
    }
    double first =
        study->axes.count > 1
            ? 0
            : log2(study->levels.items[0].size.axes[0] / predictor->level->size.axes[0]) /
                  line.slopes[0];
    add_changes(&found, &line, first, predictor->move ? fmax(last, first) : last);
    return found;
}
