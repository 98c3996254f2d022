#include "proto/secret_names.h"

#include <string.h>
#include <strings.h>

/* Not ctype.h, which would follow the recorded program's locale. */
#define IS_UPPER(c) ((c) >= 'A' && (c) <= 'Z')
#define IS_LOWER(c) ((c) >= 'a' && (c) <= 'z')
#define IS_DIGIT(c) ((c) >= '0' && (c) <= '9')

/* An AWS key id, the shortest of the issued tokens, has this many characters after its prefix. */
enum { RANDOM_RUN_BYTES = 16 };

/* These count only as a whole part of a name, since "monkey" and "bypass" end in them. */
static const char *const secret_words[] = {"key", "pass", "pwd", "pw",  "auth",  "oauth",
                                           "pat", "sig",  "jwt", "psk", "creds", NULL};
/* These count at the end of a part too, as in PGPASSWORD. */
static const char *const secret_endings[] = {
    "token",     "password",  "passwd",     "passphrase", "passcode",      "secret", "apikey",
    "accesskey", "secretkey", "privatekey", "authkey",    "authorization", "bearer", "cookie",
    "signature", "sshpass",   "credential", "storepass",  "keypass",       NULL};
/* With one of these in the name, a number is a size or a switch. */
static const char *const counting_words[] = {
    "max",   "min",    "num", "n",   "nb",  "per", "total", "count",  "batch", "new",
    "input", "output", "top", "avg", "pad", "bos", "eos",   "prompt", "no",    NULL};
/* A name that ends in one of these tells where a secret is, or of what kind. */
static const char *const describing_words[] = {"file",   "path",   "dir",  "folder", "stdin",
                                               "type",   "dtype",  "name", "mode",   "format",
                                               "column", "method", NULL};

struct part {
    const char *text;
    size_t length;
};

static bool ends_with(struct part part, const char *word)
{
    size_t length = strlen(word);
    return part.length >= length &&
           strncasecmp(part.text + part.length - length, word, length) == 0;
}

static bool is_word(struct part part, const char *word)
{
    return part.length == strlen(word) && ends_with(part, word);
}

static bool is_among(struct part part, const char *const *words)
{
    while (*words && !is_word(part, *words))
        words++;
    return *words;
}

static bool is_secret_part(struct part part)
{
    const char *const *ending = secret_endings;
    while (*ending && !ends_with(part, *ending))
        ending++;
    return *ending || is_among(part, secret_words);
}

/* Parts are runs of letters, split where the case changes as in "hfAPIKey". Empty at the end. */
static struct part next_part(const char *at, const char *end)
{
    while (at < end && !IS_UPPER(*at) && !IS_LOWER(*at))
        at++;
    const char *stop = at;
    while (stop < end && IS_UPPER(*stop))
        stop++;
    if (stop - at > 1 && stop < end && IS_LOWER(*stop))
        return (struct part){at, (size_t)(stop - 1 - at)};
    while (stop < end && IS_LOWER(*stop))
        stop++;
    return (struct part){at, (size_t)(stop - at)};
}

/* Keys, tokens and passes are also things that programs count, and --no-auth is a switch. Nobody
 * counts passwords. */
static bool is_countable(struct part part)
{
    return ends_with(part, "token") || is_word(part, "key") || is_word(part, "pass") ||
           is_word(part, "auth");
}

static enum secrecy secrecy_of_part(struct part part, bool is_counted)
{
    if (is_secret_part(part))
        return is_counted && is_countable(part) ? SECRET_UNLESS_NUMBER : SECRET;
    bool is_plural =
        ends_with(part, "s") && is_secret_part((struct part){part.text, part.length - 1});
    return is_plural ? SECRET_UNLESS_NUMBER : NOT_SECRET;
}

enum secrecy secrecy_of_name(const char *name, size_t length)
{
    static const char *const user_options[] = {"-u", "--user", "--proxy-user", NULL};
    if (is_among((struct part){name, length}, user_options))
        return SECRET_AFTER_COLON;
    enum secrecy secrecy = NOT_SECRET;
    bool is_counted = false;
    const char *end = name + length;
    for (struct part part = next_part(name, end); part.length;
         part = next_part(part.text + part.length, end)) {
        enum secrecy own = secrecy_of_part(part, is_counted);
        is_counted |= is_among(part, counting_words);
        if (own)
            secrecy = own;
        else if (secrecy) /* API_KEY_PROD is a key, but --key-bits a size */
            secrecy = is_among(part, describing_words) ? NOT_SECRET : SECRET_UNLESS_NUMBER;
    }
    return secrecy;
}

/* Unlike a word that a person chose, it is long and unbroken, and not all lower case. */
static bool has_random_run(const char *word, size_t length)
{
    size_t run = 0;
    bool is_mixed = false;
    for (size_t i = 0; i < length && !(run >= RANDOM_RUN_BYTES && is_mixed); i++) {
        bool stands_out = IS_UPPER(word[i]) || IS_DIGIT(word[i]);
        run = stands_out || IS_LOWER(word[i]) ? run + 1 : 0;
        is_mixed = run && (is_mixed || stands_out);
    }
    return run >= RANDOM_RUN_BYTES && is_mixed;
}

bool is_issued_token(const char *word, size_t length)
{
    /* Hugging Face, GitHub, GitLab, OpenAI and others, NVIDIA, Slack, AWS, Google; and any JWT. */
    static const char *const prefixes[] = {"hf_",    "ghp_", "gho_",   "ghs_",  "github_pat_",
                                           "glpat-", "sk-",  "nvapi-", "xoxb-", "xoxp-",
                                           "AKIA",   "ASIA", "AIza",   "eyJ",   NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++) {
        size_t skipped = strlen(*prefix);
        if (length > skipped && strncmp(word, *prefix, skipped) == 0)
            return has_random_run(word + skipped, length - skipped);
    }
    return false;
}
