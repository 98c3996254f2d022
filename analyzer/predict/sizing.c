#include "analyzer/predict/sizing.h"

#include <stdio.h>
#include <string.h>

#define SAME_SIZE_SHARE 0.02

static char *check_same_names(const struct study *study, const struct sample *named)
{
    FOR_EACH (sample, study->samples) {
        const struct sample *pair[] = {named, sample};
        for (size_t side = 0; side < COUNT_OF(pair); side++) {
            for (size_t i = 0; i < pair[side]->params.count; i++) {
                const char *name = pair[side]->params.items[i].name;
                if (!params_find(&pair[!side]->params, name))
                    return format_string(
                        "%s has a size %s, but %s has none; give it as TRACE:%s=SIZE",
                        pair[side]->path, name, pair[!side]->path, name);
            }
        }
    }
    return NULL;
}

static char *size_from_params(struct study *study, const struct sample *named)
{
    char *problem = check_same_names(study, named);
    if (problem)
        return problem;
    study->source = named->source;
    for (size_t i = 0; i < named->params.count; i++) {
        const struct param *param = &named->params.items[i];
        bool varies = false;
        FOR_EACH (sample, study->samples)
            varies |= params_find(&sample->params, param->name)->value != param->value;
        struct params *list = varies ? &study->axes : &study->fixed;
        list->items[list->count++] = *param;
    }
    if (study->axes.count > MAX_AXES)
        return format_string("%zu parameters differ between these runs; at most two may",
                             study->axes.count);
    if (!study->axes.count) { /* one size, which can still be scaled along its first parameter */
        study->axes = (struct params){{study->fixed.items[0]}, 1};
        study->fixed.count--;
        memmove(study->fixed.items, study->fixed.items + 1,
                study->fixed.count * sizeof(struct param));
    }
    FOR_EACH (sample, study->samples) {
        for (size_t i = 0; i < study->axes.count; i++)
            sample->size.axes[i] = params_find(&sample->params, study->axes.items[i].name)->value;
    }
    return NULL;
}

static bool is_varying_number(const struct study *study, size_t position)
{
    double first = 0;
    bool varies = false;
    FOR_EACH (sample, study->samples) {
        double value = 0;
        if (sample->command.count != study->samples.items[0].command.count ||
            !number_in_word(sample->command.items[position], &value))
            return false;
        first = first > 0 ? first : value;
        varies |= value != first;
    }
    return varies;
}

static bool always_equal(const struct study *study, size_t left, size_t right)
{
    FOR_EACH (sample, study->samples) {
        double left_value = 0, right_value = 0;
        number_in_word(sample->command.items[left], &left_value);
        number_in_word(sample->command.items[right], &right_value);
        if (left_value != right_value)
            return false;
    }
    return true;
}

static bool size_from_commands(struct study *study)
{
    size_t found = 0;
    for (size_t position = 1; position < study->samples.items[0].command.count; position++) {
        if (!is_varying_number(study, position))
            continue;
        if (found && !always_equal(study, found, position)) {
            notes_add(&study->notes,
                      "Several numbers differ between the command lines, so none is taken "
                      "as the size. To choose, give each trace as TRACE:n=SIZE.");
            return false;
        }
        found = position;
    }
    if (!found)
        return false;
    FOR_EACH (sample, study->samples)
        number_in_word(sample->command.items[found], &sample->size.axes[0]);
    study->source = SIZE_FROM_COMMAND;
    study->axes = (struct params){{{.name = "n"}}, 1};
    return true;
}

static char *size_from_uploads(struct study *study)
{
    if (study->samples.count == 1 && study->samples.items[0].run_upload_bytes == 0) {
        study->source = SIZE_UNKNOWN;
        study->axes = (struct params){{{.name = "scale"}}, 1};
        return NULL;
    }
    FOR_EACH (sample, study->samples) {
        if (sample->run_upload_bytes == 0)
            return format_string("%s has no size and uploads nothing; give it as TRACE:n=SIZE",
                                 sample->path);
        sample->size.axes[0] = sample->run_upload_bytes;
    }
    /* Repeats of one input may upload a little more or less. */
    FOR_EACH (sample, study->samples) {
        for (const struct sample *other = study->samples.items; other < sample; other++) {
            if (fabs(sample->size.axes[0] / other->size.axes[0] - 1) < SAME_SIZE_SHARE)
                sample->size = other->size;
        }
    }
    study->source = SIZE_FROM_UPLOADS;
    study->axes = (struct params){{{.name = "bytes", .in_bytes = true}}, 1};
    return NULL;
}

char *size_samples(struct study *study)
{
    const struct sample *named = NULL;
    study->axes = study->fixed = (struct params){0};
    FOR_EACH (sample, study->samples) {
        sample->size = (struct size){{1, 1}};
        named = !named && sample->params.count ? sample : named;
    }
    if (named)
        return size_from_params(study, named);
    return size_from_commands(study) ? NULL : size_from_uploads(study);
}

double fixed_size_of(const struct study *study)
{
    if (study->source != SIZE_FROM_UPLOADS || study->levels.count < 2)
        return 0;
    const struct sample *least = level_typical(study->levels.items),
                        *most = level_typical(&LAST(study->levels));
    double fixed_bytes = 0;
    for (uint32_t group = 0; group < study->table.groups.count; group++) {
        double bytes = usage_at(&most->usage, group)->amounts[QUANTITY_BYTES];
        if (study->table.groups.items[group].key.direction == DIRECTION_UPLOAD &&
            bytes == usage_at(&least->usage, group)->amounts[QUANTITY_BYTES])
            fixed_bytes += bytes;
    }
    double size = most->size.axes[0] * ratio_or(fixed_bytes, (double)most->totals.upload_bytes, 0);
    return size < least->size.axes[0] ? size : 0;
}

static bool check_known(const struct study *study, const char *text, const struct param *param)
{
    const struct param *axis = params_find(&study->axes, param->name);
    const struct param *fixed = params_find(&study->fixed, param->name);
    if (axis && param->in_bytes && (!axis->in_bytes || study->source == SIZE_FROM_UPLOADS))
        return complain("--at %s names a file, but the runs' size is %s, not a file's size", text,
                        size_source_text(study->source));
    if (fixed && fixed->value != param->value)
        return complain("--at %s: %s is %.16g in every run, so its effect is unknown; sweep it too",
                        text, fixed->name, fixed->value);
    return axis || fixed ||
           complain("--at %s: the runs have no size called %s; theirs is %s%s%s", text, param->name,
                    study->axes.items[0].name, study->axes.count > 1 ? " and " : "",
                    study->axes.count > 1 ? study->axes.items[1].name : "");
}

bool size_of_target(struct study *study, const char *text, struct size *size)
{
    struct params wanted;
    const char *problem = params_parse(text, true, &wanted);
    if (problem)
        return complain("--at %s: %s", text, problem);
    if (study->source == SIZE_UNKNOWN)
        return complain("--at %s: the run has no size and uploads nothing; give it as "
                        "TRACE:n=SIZE, or use --scale",
                        text);
    if (study->source >= SIZE_FROM_COMMAND && wanted.count == 1)
        memcpy(study->axes.items[0].name, wanted.items[0].name, PARAM_NAME_BYTES);
    for (size_t i = 0; i < wanted.count; i++) {
        if (!check_known(study, text, &wanted.items[i]))
            return false;
    }
    *size = (struct size){{1, 1}};
    for (size_t i = 0; i < study->axes.count; i++) {
        const struct param *given = params_find(&wanted, study->axes.items[i].name);
        if (!given)
            return complain("--at %s: give %s too, as NAME=SIZE,NAME=SIZE", text,
                            study->axes.items[i].name);
        size->axes[i] = given->value;
    }
    return true;
}

/* How far a size lies off the line from the smallest to the largest, in logarithms. */
static double distance_off_line(const struct study *study, struct size size)
{
    const double *from = study->levels.items[0].size.axes;
    const double *to = LAST(study->levels).size.axes;
    double along[] = {log(to[0] / from[0]), log(to[1] / from[1])};
    return fabs(along[0] * log(size.axes[1] / from[1]) - along[1] * log(size.axes[0] / from[0])) /
           hypot(along[0], along[1]);
}

bool size_is_answerable(const struct study *study, struct size size)
{
    const double on_line = 0.1;
    if (study->axes.count < 2 || distance_off_line(study, size) < on_line)
        return true;
    FOR_EACH (level, study->levels) {
        if (distance_off_line(study, level->size) >= on_line)
            return true;
    }
    struct size wanted = LAST(study->levels).size;
    wanted.axes[1] = study->levels.items[0].size.axes[1];
    struct params params = study_params(study, wanted);
    AUTO_FREE char *text = params_exact_text(&params);
    return complain(
        "%s and %s grew together in every run, so their effects cannot be told apart. Add a "
        "run at %s, or ask about a size at which they keep in step",
        params.items[0].name, params.items[1].name, text);
}
