#include "proto/secret_names.h"

#include <string.h>
#include <strings.h>

/* Not ctype.h, which would follow the recorded program's locale. */
#define IS_UPPER(c) ((c) >= 'A' && (c) <= 'Z')
#define IS_LOWER(c) ((c) >= 'a' && (c) <= 'z')
#define IS_DIGIT(c) ((c) >= '0' && (c) <= '9')

/* An AWS key id, the shortest of the issued tokens, has this many characters after its prefix. */
enum { RANDOM_RUN_BYTES = 16 };

/* These count only as a whole part of a name, since "compat" ends in one. */
static const char *const secret_words[] = {"pat", "sig", "jwt", "psk", NULL};
/* These count at the end of a part too, as in PGPASSWORD and --dbpwd. */
static const char *const secret_endings[] = {
    "password",      "passwd", "pwd",    "pw",        "passphrase", "passcode", "secret",
    "authorization", "bearer", "cookie", "signature", "credential", "creds",    NULL};
/* So do these, but they are also things that programs count, and --no-auth is a switch. */
static const char *const countable_endings[] = {"token", "key", "pass", "auth", NULL};
static const char *const harmless_words[] = {
    "monkey",  "donkey",     "turkey",   "hockey",  "jockey",     "whiskey",
    "hotkey",  "bypass",     "compass",  "surpass", "overpass",   "underpass",
    "lowpass", "highpass",   "bandpass", "allpass", "multipass",  "onepass",
    "twopass", "singlepass", "prepass",  "subpass", "renderpass", NULL};
/* After one of these, a key or a token is one that opens something. */
static const char *const access_words[] = {"api", "access", "private", "license", "db", NULL};
/* With one of these in front, a number is a size or a switch. */
static const char *const counting_words[] = {
    "max",   "min",    "num", "n",   "nb",  "per", "total", "count",  "batch", "new",
    "input", "output", "top", "avg", "pad", "bos", "eos",   "prompt", "no",    NULL};
/* And so it is with one of these behind. */
static const char *const measuring_words[] = {
    "size",    "length",   "len",  "bit",   "byte",      "width", "dim",   "count",
    "num",     "max",      "min",  "per",   "value",     "pair",  "limit", "budget",
    "range",   "space",    "head", "frame", "point",     "block", "chunk", "window",
    "batch",   "interval", "step", "round", "iteration", "rate",  "ratio", "dropout",
    "timeout", "ttl",      "id",   "index", NULL};
/* A name that ends in one of these tells where a secret is, or of what kind. */
static const char *const describing_words[] = {"file",   "path",   "dir",  "folder", "stdin",
                                               "type",   "dtype",  "name", "mode",   "format",
                                               "column", "method", "py",   "sh",     NULL};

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

static struct part without_last(struct part part, size_t length)
{
    return (struct part){part.text, part.length - length};
}

/* The length of the first of `endings` that the part has, or 0. */
static size_t ending_length(struct part part, const char *const *endings)
{
    while (*endings && !ends_with(part, *endings))
        endings++;
    return *endings ? strlen(*endings) : 0;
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

/* What the parts of a name have said so far. */
struct reading {
    enum secrecy secrecy;
    bool is_counted, gives_access;
    bool is_bare; /* with no dash and no sign, it may as well be a subcommand: sort_by_key 1000 */
};

static void note_qualifier(struct reading *reading, struct part part)
{
    reading->is_counted |= is_among(part, counting_words);
    reading->gives_access |= is_among(part, access_words);
}

static enum secrecy secrecy_of_part(struct reading reading, struct part part, bool is_plural)
{
    if (ending_length(part, secret_endings) || is_among(part, secret_words))
        return is_plural && reading.is_counted ? SECRET_UNLESS_NUMBER : SECRET;
    size_t ending = ending_length(part, countable_endings);
    if (!ending || is_among(part, harmless_words))
        return NOT_SECRET;
    note_qualifier(&reading, without_last(part, ending));
    bool may_be_size = reading.is_counted || ((is_plural || reading.is_bare) &&
                                              !reading.gives_access && reading.secrecy != SECRET);
    return may_be_size ? SECRET_UNLESS_NUMBER : SECRET;
}

static void read_part(struct reading *reading, struct part part)
{
    struct part singular = without_last(part, ends_with(part, "s"));
    enum secrecy own = secrecy_of_part(*reading, part, false);
    own = own ? own : secrecy_of_part(*reading, singular, true);
    note_qualifier(reading, part);
    if (own)
        reading->secrecy = own;
    else if (is_among(part, describing_words) || (reading->is_bare && reading->secrecy != SECRET))
        reading->secrecy = NOT_SECRET;
    else if (reading->secrecy && is_among(singular, measuring_words))
        reading->secrecy = SECRET_UNLESS_NUMBER; /* API_KEY_PROD is a key, but --key-bits a size */
}

static enum secrecy read_name(struct reading reading, const char *name, const char *end)
{
    for (struct part part = next_part(name, end); part.length;
         part = next_part(part.text + part.length, end))
        read_part(&reading, part);
    return reading.secrecy;
}

enum secrecy secrecy_of_name(const char *name, size_t length)
{
    static const char *const user_options[] = {"-u", "--user", "--proxy-user", NULL};
    return is_among((struct part){name, length}, user_options)
               ? SECRET_AFTER_COLON
               : read_name((struct reading){0}, name, name + length);
}

enum secrecy secrecy_of_bare_name(const char *name, size_t length)
{
    return read_name((struct reading){.is_bare = true}, name, name + length);
}

bool names_a_list(const char *name, size_t length)
{
    struct part whole = {name, length};
    return (ends_with(whole, "s") && !ends_with(whole, "ss")) || ends_with(whole, "list");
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
