#include "analyzer/output/json.h"

json_t *json_join(json_t *const *parts_until_null)
{
    json_t *whole = *parts_until_null;
    for (json_t *const *part = parts_until_null + 1; !json_is_null(*part); part++) {
        (json_is_array(whole) ? json_array_extend : json_object_update)(whole, *part);
        json_decref(*part);
    }
    return whole;
}

json_t *json_rounded(double value)
{
    return json_integer(round_i64(value));
}

json_t *json_unless_absent(int64_t value)
{
    return value == ABSENT ? json_null() : json_integer(value);
}

json_t *json_unless_unknown(double value)
{
    return isnan(value) ? json_null() : json_rounded(value);
}

json_t *json_if_positive(double value)
{
    return value > 0 ? json_rounded(value) : json_null();
}

json_t *json_estimate(struct estimate estimate)
{
    return json_pack("{so so so}", "value", json_rounded(estimate.value), "low",
                     json_rounded(estimate.low), "high", json_rounded(estimate.high));
}

json_t *json_classes(const int64_t classes[CLASS_COUNT])
{
    return JSON_BY_INDEX(i, CLASS_COUNT, class_key(i), json_integer(classes[i]));
}

json_t *json_notes(const note_list *notes)
{
    return JSON_FOR_EACH(note, *notes, json_string(*note));
}

json_t *json_params(const struct params *params)
{
    const struct param *items = params->items;
    return JSON_BY_INDEX(
        i, params->count, items[i].name,
        (items[i].value == round(items[i].value) ? json_rounded : json_real)(items[i].value));
}

json_t *json_study_size(const struct study *study, struct size size)
{
    struct params params = study_params(study, size);
    return json_params(&params);
}

json_t *json_position(const struct site *site)
{
    const struct position *position = &site->position;
    return json_pack("{ss ss? so ss?}", "site", site->where, "file", position->file, "line",
                     json_unless_absent(position->file ? position->line : ABSENT), "function",
                     position->function);
}

void json_print(json_t *document)
{
    if (!document)
        out_of_memory();
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(document);
}
