#include "analyzer/output/json.h"

static const char *const start_up_keys[START_UP_COUNT] = {"with_start_up", "without_start_up"};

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

static json_t *json_params_at(const struct offload *offload, struct size size)
{
    struct params params = study_params(offload->contest->gpu.predictor->study, size);
    return json_params(&params);
}

static json_t *json_break_evens(const struct offload *offload)
{
    json_t *forms = json_object();
    for (enum form form = 0; form < FORM_COUNT; form++) {
        json_t *both = json_object();
        for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++) {
            const struct break_even *found = &offload->break_evens[form][start_up];
            json_object_set_new(
                both, start_up_keys[start_up],
                json_pack("{ss so so so so}", "outcome", outcome_key(found->outcome), "value",
                          json_size(found->size.value), "low", json_size(found->size.low), "high",
                          json_size(found->size.high), "until", json_size(found->until)));
        }
        json_object_set_new(forms, form_key(form), both);
    }
    return forms;
}

static json_t *json_contest_times(const struct offload *offload, const struct contest_times *at)
{
    json_t *forms = json_object(), *gains = json_object();
    for (enum form form = 0; form < FORM_COUNT; form++) {
        json_t *both = json_object();
        for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++)
            json_object_set_new(both, start_up_keys[start_up],
                                json_pack("{so so}", "wall_ns",
                                          json_estimate(at->gpu_ns[form][start_up]), "speed_up",
                                          json_factor(speed_up(at, form, start_up))));
        json_object_set_new(forms, form_key(form), both);
    }
    for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++)
        json_object_set_new(gains, start_up_keys[start_up],
                            json_factor(resident_gain(at, start_up)));
    return json_pack(
        "{so so so so so sb}", "params", json_params_at(offload, at->size), "cpu_ns",
        json_estimate(at->cpu_ns), "forms", forms, "resident_gain", gains, "peak_device_bytes",
        at->peak_device_bytes > 0 ? json_rounded(at->peak_device_bytes) : json_null(),
        "fits_device", predictor_fits(offload->contest->gpu.predictor, at->peak_device_bytes));
}

static json_t *json_answers(const struct offload *offload)
{
    json_t *answers = json_array();
    FOR_EACH (at, offload->answers)
        json_array_append_new(answers, json_contest_times(offload, at));
    return answers;
}

/* In columns, which is what a plot takes. */
static json_t *json_curves(const struct offload *offload)
{
    json_t *sizes = json_array(), *cpu = json_array(), *forms = json_object();
    FOR_EACH (at, offload->curve) {
        json_array_append_new(sizes, json_size(at->size.axes[0]));
        json_array_append_new(cpu, json_estimate(at->cpu_ns));
    }
    for (enum form form = 0; form < FORM_COUNT; form++) {
        json_t *both = json_object();
        for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++) {
            json_t *times = json_array();
            FOR_EACH (at, offload->curve)
                json_array_append_new(times, json_estimate(at->gpu_ns[form][start_up]));
            json_object_set_new(both, start_up_keys[start_up], times);
        }
        json_object_set_new(forms, form_key(form), both);
    }
    return json_pack("{so so so sb}", "sizes", sizes, "cpu_ns", cpu, "wall_ns", forms,
                     "ends_at_device_memory", offload->fills_device);
}

/* Empty without a predictor. */
static json_t *json_traced(const struct offload *offload, const struct predictor *predictor)
{
    json_t *array = json_array();
    if (!predictor)
        return array;
    FOR_EACH (level, predictor->study->levels)
        json_array_append_new(array,
                              json_pack("{so so}", "params", json_params_at(offload, level->size),
                                        "wall_ns", json_rounded(level_typical(level)->wall_ns)));
    return array;
}

static json_t *json_measured(const struct offload *offload)
{
    json_t *cpu = json_array();
    FOR_EACH (point, offload->contest->cpu->points)
        json_array_append_new(cpu,
                              json_pack("{so so}", "params", json_params_at(offload, point->size),
                                        "wall_ns", json_rounded(point->value)));
    return json_pack("{so so so}", "cpu", cpu, "gpu",
                     json_traced(offload, offload->contest->gpu.predictor), "full",
                     json_traced(offload, offload->contest->full.predictor));
}

static json_t *json_difficulty(const struct difficulty *difficulty)
{
    json_t *attributes = json_array();
    for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++)
        json_array_append_new(attributes, json_pack("{ss ss ss}", "id", attribute_key(i), "rating",
                                                    grade_name(difficulty->ratings[i].grade),
                                                    "evidence", difficulty->ratings[i].evidence));
    return json_pack("{ss so}", "rating", grade_name(difficulty->overall), "attributes",
                     attributes);
}

static json_t *json_ladder(const ladder *rungs)
{
    json_t *array = json_array();
    FOR_EACH (rung, *rungs) {
        bool is_priced = rung->saving_ns > 0;
        json_array_append_new(
            array, json_pack("{ss ss ss ss? so so}", "tier", tier_name(rung->tier), "id", rung->id,
                             "advice", rung->advice, "site", rung->where, "saving_ns",
                             is_priced ? json_rounded(rung->saving_ns) : json_null(), "at_most_ns",
                             is_priced ? json_null() : json_rounded(rung->most_ns)));
    }
    return array;
}

json_t *json_offload(const struct offload *offload)
{
    const struct contest *contest = offload->contest;
    const struct params *axes = &contest->gpu.predictor->study->axes;
    struct term growth = cpu_law_growth(contest->cpu);
    char *growth_text = term_text(&growth, axes);
    json_t *document = json_pack(
        "{si ss so so ss ss so so so so so sb}", "schema", JSON_SCHEMA, "parameter",
        axes->items[0].name, "break_even", json_break_evens(offload), "comparisons",
        json_answers(offload), "resident_source", contest->full.predictor ? "traces" : "model",
        "cpu_growth", growth_text, "difficulty", json_difficulty(&offload->difficulty), "ladder",
        json_ladder(&offload->ladder), "measured", json_measured(offload), "curves",
        json_curves(offload), "notes", json_notes(&offload->notes), "device_is_cpu",
        contest->gpu.predictor->study->device.is_cpu);
    free(growth_text);
    return document;
}
