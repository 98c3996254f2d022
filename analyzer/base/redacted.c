#include "analyzer/base/redacted.h"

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
