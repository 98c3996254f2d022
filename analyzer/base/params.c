#include "analyzer/base/params.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/base/memory.h"
#include "analyzer/base/units.h"

bool size_parse(const char *text, double *value)
{
    static const char prefixes[] = "KMGTP";
    char *end = NULL;
    if (!isdigit((unsigned char)*text) || strpbrk(text, "xX"))
        return false;
    *value = strtod(text, &end);
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix) {
        bool binary = *++end == 'i';
        end += binary;
        *value = round(*value * pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1)));
    }
    end += *end == 'B';
    return !*end && *value > 0 && *value <= MAX_SIZE;
}

bool number_in_word(const char *word, double *value)
{
    const char *equals = strchr(word, '=');
    bool is_short_option = word[0] == '-' && isalpha((unsigned char)word[1]);
    return size_parse(equals ? equals + 1 : is_short_option ? word + 2 : word, value);
}

static const char not_a_size[] =
    "a size is a number above 0 and up to 9e15, such as 4096, 1e6, 64K or 2Gi";

const char *size_or_file(const char *text, struct param *param)
{
    if (size_parse(text, &param->value))
        return NULL;
    struct stat status;
    if (stat(text, &status) != 0)
        return "it is neither a size (a number above 0 and up to 9e15, such as 4096, 1e6, 64K or "
               "2Gi) nor a file that exists";
    param->value = (double)status.st_size;
    param->in_bytes = true;
    return !S_ISREG(status.st_mode) ? "it is not a regular file, so it has no size"
           : !status.st_size        ? "the file is empty"
                                    : NULL;
}

const char *param_name_parse(const char *text, struct param *param)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    if (!length || length >= sizeof param->name || isdigit((unsigned char)*text) ||
        text[length] != '=')
        return NULL;
    *param = (struct param){0};
    memcpy(param->name, text, length);
    return text + length + 1;
}

static const char *add_param(const char *text, bool allow_files, struct params *params)
{
    if (params->count == MAX_PARAMS)
        return "there are more than 8 parameters";
    struct param *param = &params->items[params->count];
    const char *value = param_name_parse(text + strspn(text, " "), param);
    if (!value)
        return "expected NAME=SIZE, such as n=4096, with no thousands separators";
    if (params_find(params, param->name))
        return "a name is given twice";
    params->count++;
    return allow_files                        ? size_or_file(value, param)
           : size_parse(value, &param->value) ? NULL
                                              : not_a_size;
}

const char *params_parse(const char *text, bool allow_files, struct params *params)
{
    *params = (struct params){0};
    AUTO_FREE char *copy = format_string("%s", text);
    const char *problem = NULL;
    for (char *rest = copy; rest && !problem;)
        problem = add_param(strsep(&rest, ","), allow_files, params);
    return problem;
}

const struct param *params_find(const struct params *params, const char *name)
{
    for (size_t i = 0; i < params->count; i++) {
        if (strcmp(params->items[i].name, name) == 0)
            return &params->items[i];
    }
    return NULL;
}

static char *join_params(const struct params *params, bool exact)
{
    char *text = allocate(params->count + 1, PARAM_NAME_BYTES + sizeof(struct label) + 2),
         *end = text;
    for (size_t i = 0; i < params->count; i++) {
        const struct param *param = &params->items[i];
        struct label value = param->in_bytes ? bytes_text(param->value) : count_text(param->value);
        if (exact || param->value != round(param->value))
            snprintf(value.text, sizeof value.text, exact ? "%.16g" : "%.4g", param->value);
        end += sprintf(end, "%s%s=%s", !i ? "" : exact ? "," : " ", param->name, value.text);
    }
    return text;
}

char *params_exact_text(const struct params *params)
{
    return join_params(params, true);
}

char *params_text(const struct params *params)
{
    return join_params(params, false);
}
