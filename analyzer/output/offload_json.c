#include "analyzer/output/json.h"

static const char *const start_up_keys[START_UP_COUNT] = {"with_start_up", "without_start_up"};

/* An object with a value for each `form` and `start_up`. */
#define BY_FORM(value)                                                                             \
    JSON_BY_INDEX(form, FORM_COUNT, form_key(form),                                                \
                  JSON_BY_INDEX(start_up, START_UP_COUNT, start_up_keys[start_up], value))

/* null beyond the curve, on either side. */
static json_t *json_size(double size)
{
    if (size <= 0 || !isfinite(size))
        return json_null();
    return size >= 100 ? json_rounded(size) : json_real(size);
}

static json_t *json_factor(struct estimate factor)
{
    return json_pack("{sf sf sf}", "value", clamp(factor.value, 0, 1e300), "low",
                     clamp(factor.low, 0, 1e300), "high", clamp(factor.high, 0, 1e300));
}

static json_t *json_break_even(const struct break_even *found)
{
    return json_pack("{ss so so so so}", "outcome", outcome_keys[found->outcome], "value",
                     json_size(found->size.value), "low", json_size(found->size.low), "high",
                     json_size(found->size.high), "until", json_size(found->until));
}

static json_t *json_contest_times(const struct predictor *predictor, const struct contest_times *at)
{
    json_t *forms =
        BY_FORM(json_pack("{so so}", "wall_ns", json_estimate(at->gpu_ns[form][start_up]),
                          "speed_up", json_factor(speed_up(at, form, start_up))));
    json_t *gains =
        JSON_BY_INDEX(i, START_UP_COUNT, start_up_keys[i], json_factor(resident_gain(at, i)));
    return json_pack("{so so so so so sb}", "params", json_study_size(predictor->study, at->size),
                     "cpu_ns", json_estimate(at->cpu_ns), "forms", forms, "resident_gain", gains,
                     "peak_device_bytes", json_if_positive(at->peak_device_bytes), "fits_device",
                     predictor_fits(predictor, at->peak_device_bytes));
}

/* In columns, which is what a plot takes. */
static json_t *json_curves(const struct offload *offload)
{
    return json_pack(
        "{so so so sb}", "sizes", JSON_FOR_EACH(at, offload->curve, json_size(at->size.axes[0])),
        "cpu_ns", JSON_FOR_EACH(at, offload->curve, json_estimate(at->cpu_ns)), "wall_ns",
        BY_FORM(JSON_FOR_EACH(at, offload->curve, json_estimate(at->gpu_ns[form][start_up]))),
        "ends_at_device_memory", offload->fills_device);
}

static json_t *json_timing(const struct contest *contest, struct size size, double wall_ns)
{
    return json_pack("{so so}", "params", json_study_size(contest->gpu.predictor->study, size),
                     "wall_ns", json_rounded(wall_ns));
}

static json_t *json_traced(const struct contest *contest, const struct predictor *predictor)
{
    return !predictor
               ? json_array()
               : JSON_FOR_EACH(level, predictor->study->levels,
                               json_timing(contest, level->size, level_typical(level)->wall_ns));
}

static json_t *json_measured(const struct contest *contest)
{
    return json_pack(
        "{so so so}", "cpu",
        JSON_FOR_EACH(point, contest->cpu->points, json_timing(contest, point->size, point->value)),
        "gpu", json_traced(contest, contest->gpu.predictor), "full",
        json_traced(contest, contest->full.predictor));
}

static json_t *json_difficulty(const struct difficulty *difficulty)
{
    json_t *rated = json_array();
    for (enum attribute i = 0; i < difficulty->count; i++)
        json_array_append_new(rated, json_pack("{ss ss ss}", "id", attributes[i].key, "rating",
                                               grade_names[difficulty->ratings[i].grade],
                                               "evidence", difficulty->ratings[i].evidence));
    return json_pack("{ss so}", "rating", grade_names[difficulty->overall], "attributes", rated);
}

static json_t *json_rung(const struct rung *rung)
{
    return json_pack("{ss ss ss ss? so so}", "tier", tier_names[rung->tier], "id", rung->id,
                     "advice", rung->advice, "site", rung->where, "saving_ns",
                     json_if_positive(rung->saving_ns), "at_most_ns",
                     rung->saving_ns > 0 ? json_null() : json_rounded(rung->most_ns));
}

json_t *json_offload(const struct offload *offload)
{
    const struct contest *contest = offload->contest;
    const struct params *axes = &contest->gpu.predictor->study->axes;
    struct term growth = cpu_law_growth(contest->cpu);
    AUTO_FREE char *growth_text = term_text(&growth, axes);
    return json_pack(
        "{si ss so so ss ss so so so so so sb}", "schema", JSON_SCHEMA, "parameter",
        axes->items[0].name, "break_even",
        BY_FORM(json_break_even(&offload->break_evens[form][start_up])), "comparisons",
        JSON_FOR_EACH(at, offload->answers, json_contest_times(contest->gpu.predictor, at)),
        "resident_source", contest->full.predictor ? "traces" : "model", "cpu_growth", growth_text,
        "difficulty", json_difficulty(&offload->difficulty), "ladder",
        JSON_FOR_EACH(rung, offload->ladder, json_rung(rung)), "measured", json_measured(contest),
        "curves", json_curves(offload), "notes", json_notes(&offload->notes), "device_is_cpu",
        contest->gpu.predictor->study->device.is_cpu);
}
