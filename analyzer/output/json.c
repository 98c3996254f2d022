#include "analyzer/output/json.h"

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

json_t *json_estimate(struct estimate estimate)
{
    return json_pack("{so so so}", "value", json_rounded(estimate.value), "low",
                     json_rounded(estimate.low), "high", json_rounded(estimate.high));
}

json_t *json_classes(const int64_t classes[CLASS_COUNT])
{
    json_t *object = json_object();
    for (enum cost_class class = 0; class < CLASS_COUNT; class ++)
        json_object_set_new(object, class_key(class), json_integer(classes[class]));
    return object;
}

json_t *json_notes(const note_list *notes)
{
    json_t *array = json_array();
    FOR_EACH (note, *notes)
        json_array_append_new(array, json_string(*note));
    return array;
}

json_t *json_params(const struct params *params)
{
    json_t *object = json_object();
    for (size_t i = 0; i < params->count; i++) {
        double value = params->items[i].value;
        json_object_set_new(object, params->items[i].name,
                            value == round(value) ? json_rounded(value) : json_real(value));
    }
    return object;
}

void json_print(json_t *document)
{
    if (!document)
        out_of_memory();
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(document);
}
