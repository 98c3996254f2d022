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
    ARRAY(char *) redacted = {0};
    for (struct redaction redaction = {0}; *words; words++) {
        char *word = redacted_word(&redaction, *words);
        APPEND(redacted) = word;
    }
    APPEND(redacted) = NULL;
    char *text = shell_command(redacted.items);
    FOR_EACH (word, redacted)
        free(*word);
    free(redacted.items);
    return text;
}
