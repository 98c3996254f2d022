#include "analyzer/base/redacted.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/base/text.h"

static char *checked(char *redacted)
{
    if (!redacted)
        out_of_memory();
    return redacted;
}

char *redacted_word(struct redaction *redaction, const char *word)
{
    return checked(secrets_redact(redaction, word));
}

char *redacted_params(const char *params)
{
    return checked(secrets_redact_params(params));
}

char *redacted_command(char *const *words)
{
    AUTO(strings_destroy) string_list redacted = {0};
    for (struct redaction redaction = {0}; *words; words++)
        APPEND(redacted) = redacted_word(&redaction, *words);
    APPEND(redacted) = NULL;
    return shell_command(redacted.items);
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '-';
}

/* By the last name before it, which may be quoted itself, as a dictionary's key is. */
static bool is_announced(const char *line, const char *value)
{
    const char *end = value;
    while (end > line && !is_in_name(end[-1]))
        end--;
    const char *start = end;
    while (start > line && is_in_name(start[-1]))
        start--;
    return start < end && secrecy_of_name(start, (size_t)(end - start)) != NOT_SECRET;
}

char *redacted_source_line(const char *line)
{
    char *text = NULL;
    const char *rest = line;
    for (const char *quote; (quote = strpbrk(rest, "\"'"));) {
        const char *end = strchrnul(quote + 1, *quote);
        AUTO_FREE char *value = format_string("%.*s", (int)(end - quote - 1), quote + 1);
        AUTO_FREE char *cleaned = redacted_word(&(struct redaction){0}, value);
        append_text(&text, "%.*s%s%.1s", (int)(quote + 1 - rest), rest,
                    *value && is_announced(line, quote) ? REDACTED : cleaned, end);
        rest = end + !!*end;
    }
    append_text(&text, "%s", rest);
    return text;
}
