#include "analyzer/commands/sweep_plan.h"

#include <stdio.h>
#include <string.h>

/* The length of "{name}" if `text` starts with that, or 0. */
static size_t placeholder_length(const char *text, const char *name)
{
    size_t length = strlen(name);
    return *text == '{' && starts_with(text + 1, name) && text[length + 1] == '}' ? length + 2 : 0;
}

static bool has_placeholder(char *const *command, const char *name)
{
    AUTO_FREE char *placeholder = format_string("{%s}", name);
    while (*command && !strstr(*command, placeholder))
        command++;
    return *command;
}

static bool add_value(struct sweep_plan *plan, struct param param, const char *text)
{
    if (*text == '0' && strlen(text) == 3 && strspn(text, "0123456789") == 3)
        return complain("%s: commas separate sizes; write 1000000 or 1M, not 1,000,000",
                        param.name);
    const char *problem = size_or_file(text, &param);
    if (problem)
        return complain("%s=%s: %s", param.name, text, problem);
    size_t axis = plan->axis_count - 1;
    if (plan->axes[axis].count == SWEEP_MAX_VALUES)
        return complain("%s has more than %d values", param.name, SWEEP_MAX_VALUES);
    FOR_EACH (earlier, plan->axes[axis]) {
        if (earlier->param.in_bytes != param.in_bytes)
            return complain("%s mixes files and numbers: %s and %s", param.name, earlier->word,
                            text);
        if (earlier->param.value == param.value)
            return complain("%s: %s and %s are the same size", param.name, earlier->word, text);
    }
    char *word = param.in_bytes ? format_string("%s", text) : format_string("%.16g", param.value);
    APPEND(plan->axes[axis]) = (struct sweep_value){param, word};
    return true;
}

bool sweep_plan_add(struct sweep_plan *plan, const char *argument)
{
    struct param param;
    const char *values = param_name_parse(argument, &param);
    if (!values)
        return complain("expected NAME=A,B,C before --, not '%s'", argument);
    if (plan->axis_count == SWEEP_MAX_PARAMS)
        return complain("a sweep takes one or two parameters");
    if (plan->axis_count && strcmp(plan->axes[0].items[0].param.name, param.name) == 0)
        return complain("%s is given twice; list its values once, as %s=A,B,C", param.name,
                        param.name);
    if (!has_placeholder(plan->command, param.name))
        return complain("the command has no {%s}, so every run would be the same", param.name);
    plan->axis_count++;
    AUTO_FREE char *copy = format_string("%s", values);
    bool ok = true;
    for (char *rest = copy; rest && ok;)
        ok = add_value(plan, param, strsep(&rest, ","));
    return ok;
}

void sweep_plan_extend(struct sweep_plan *plan, double size)
{
    struct param param = plan->axes[0].items[0].param;
    param.value = size;
    APPEND(plan->axes[0]) = (struct sweep_value){param, format_string("%.16g", size)};
}

void sweep_plan_drop_last(struct sweep_plan *plan)
{
    free(plan->axes[0].items[--plan->axes[0].count].word);
}

void sweep_plan_destroy(struct sweep_plan *plan)
{
    for (size_t i = 0; i < plan->axis_count; i++) {
        FOR_EACH (value, plan->axes[i])
            free(value->word);
        free(plan->axes[i].items);
    }
}

size_t sweep_point_count(const struct sweep_plan *plan)
{
    size_t count = 1;
    for (size_t i = 0; i < plan->axis_count; i++)
        count *= plan->axes[i].count;
    return count;
}

/* One pass, so that braces in a file's name stay as they are. */
static char *filled_word(const char *word, const struct sweep_value *const *values, size_t count)
{
    ARRAY(char) text = {0};
    while (*word) {
        size_t length = 0;
        for (size_t i = 0; i < count && !length; i++) {
            length = placeholder_length(word, values[i]->param.name);
            for (const char *at = values[i]->word; length && *at; at++)
                APPEND(text) = *at;
        }
        if (!length)
            APPEND(text) = *word;
        word += length ? length : 1;
    }
    APPEND(text) = '\0';
    return text.items;
}

struct sweep_point sweep_point(const struct sweep_plan *plan, size_t index)
{
    struct sweep_point point = {.params.count = plan->axis_count};
    const struct sweep_value *values[SWEEP_MAX_PARAMS];
    for (size_t i = plan->axis_count; i-- > 0; index /= plan->axes[i].count) {
        values[i] = &plan->axes[i].items[index % plan->axes[i].count];
        point.params.items[i] = values[i]->param;
    }
    for (char *const *word = plan->command; *word; word++)
        APPEND(point.command) = filled_word(*word, values, plan->axis_count);
    APPEND(point.command) = NULL;
    point.name = params_exact_text(&point.params);
    for (char *at = point.name; (at = strpbrk(at, "=,"));)
        *at = *at == '=' ? '-' : '_';
    return point;
}

void sweep_point_destroy(struct sweep_point *point)
{
    strings_destroy(&point->command);
    free(point->name);
}
