/* Any word may be a script, a URL, JSON or a header, so all are scanned alike: for a name that
 * announces a secret, and then for the end of its value. In doubt, more is hidden. */
#include "proto/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME LETTERS DIGITS "_-."
#define QUOTES "\"'"
#define BLANKS " \t\r\n"
#define WORD_ENDS BLANKS ";&|"
#define VALUE_ENDS WORD_ENDS ",)]}"

enum {
    UNIT_MAX_BYTES = 3,  /* GiB */
    USER_MAX_BYTES = 19, /* anything longer in front of a URL's password may be the token itself */
};

struct scan {
    const char *at;
    const char *lead_end; /* of the names at the word's start, as in --env=PASSWORD= */
    const char *quote;    /* the one that is open, or NULL */
    char *out;
};

static bool is_in(char letter, const char *set)
{
    return letter && strchr(set, letter);
}

static bool ends_value(char letter)
{
    return !letter || is_in(letter, VALUE_ENDS);
}

/* 1 for a quote, 2 for one behind a backslash, or else 0. */
static size_t quote_length(const char *text)
{
    return is_in(text[0], QUOTES) ? 1 : text[0] == '\\' && is_in(text[1], QUOTES) ? 2 : 0;
}

static void copy_to(struct scan *scan, const char *end)
{
    for (; scan->at < end; scan->at++) {
        if (*scan->at == '\\' && scan->at + 1 < end)
            *scan->out++ = *scan->at++;
        else if (scan->quote ? *scan->at == *scan->quote : is_in(*scan->at, QUOTES))
            scan->quote = scan->quote ? NULL : scan->at;
        *scan->out++ = *scan->at;
    }
}

static void hide_to(struct scan *scan, const char *end)
{
    if (end > scan->at)
        scan->out = stpcpy(scan->out, REDACTED);
    scan->at = end;
}

/* Such as 512, 1e6, 64Ki or 128,256; or a sweep's {n}. */
static bool is_number(const char *text)
{
    text += quote_length(text);
    text += *text == '-' || *text == '[';
    if (*text == '{')
        return text[1 + strspn(text + 1, NAME)] == '}';
    if (!is_in(*text, DIGITS))
        return false;
    while (is_in(*text, DIGITS) || (is_in(*text, ".,_xeE+-") && is_in(text[1], DIGITS "+-")))
        text++;
    size_t unit = strspn(text, LETTERS);
    return unit <= UNIT_MAX_BYTES && (ends_value(text[unit]) || quote_length(text + unit));
}

/* So the option before it was a switch. A password may begin with a dash too. */
static bool is_option(const char *text)
{
    text += quote_length(text);
    if (*text != '-')
        return false;
    size_t length = is_in(text[1], LETTERS) && ends_value(text[2]) ? 2 : strspn(text, LOWER "-_");
    return text[1] == '-' || ends_value(text[length]) || text[length] == '=';
}

/* The closing quote of the string that opens at `text`, or the end of the text. */
static const char *closing_quote(const char *text)
{
    size_t length = quote_length(text);
    const char *at = text + length;
    while (*at && strncmp(at, text, length) != 0)
        at += *at == '\\' && at[1] && *text != '\'' ? 2 : 1;
    return at;
}

static const char *after_string(const char *text)
{
    const char *closing = closing_quote(text);
    return closing + quote_length(closing);
}

/* As a shell reads a word, but up to one of `ends`, or to the quote that closes around it. */
static const char *value_end(const struct scan *scan, const char *ends)
{
    const char *at = scan->at;
    while (*at && !is_in(*at, ends)) {
        if (scan->quote && *at == *scan->quote && ends_value(at[1]))
            break;
        at = quote_length(at) ? after_string(at) : at + (*at == '\\' && at[1] ? 2 : 1);
    }
    return at;
}

static void hide_value(struct scan *scan, const char *ends)
{
    const char *value = scan->at;
    if (!quote_length(value) || !ends_value(*after_string(value))) {
        hide_to(scan, value_end(scan, ends));
        return;
    }
    const char *outer = scan->quote;
    copy_to(scan, value + quote_length(value));
    hide_to(scan, closing_quote(value));
    copy_to(scan, after_string(value));
    scan->quote = outer;
}

/* Where the secret part of a value starts, or NULL if it has none. */
static const char *secret_in(const char *value, enum secrecy secrecy)
{
    if (secrecy == SECRET_AFTER_COLON) {
        const char *colon = value + strcspn(value, WORD_ENDS ":=");
        return *colon == ':' && strncmp(colon, "://", 3) != 0 ? colon + 1 : NULL;
    }
    return secrecy == SECRET || (secrecy && !is_number(value)) ? value : NULL;
}

static const char *skip_blanks(const char *text)
{
    while (is_in(*text, BLANKS) || (text[0] == '\\' && text[1] == '\n'))
        text++;
    return text;
}

/* Takes `name=`, `name = `, `"name": `, `Name: `, `--name `, `'--name', ` and `Bearer `. Returns
 * the value, or NULL; and in `ends`, what it may end at. */
static const char *find_value(const char *name, const char *name_end, const char **ends)
{
    const char *after = name_end + quote_length(name_end);
    after += *after == ']';
    const char *sign = after + strspn(after, " ");
    *ends = WORD_ENDS;
    if (*sign == '=')
        return sign == after ? sign + 1 : skip_blanks(sign + 1);
    if (*sign == ':') {
        *ends = after == name_end ? "\n" : WORD_ENDS;
        return is_in(sign[1], ":/") ? NULL : skip_blanks(sign + 1);
    }
    const char *value = skip_blanks(after + (after > name_end && *after == ','));
    bool takes_next = *name == '-' || strncasecmp(name, "Bearer ", strlen("Bearer ")) == 0;
    return takes_next && value > after && !is_option(value) ? value : NULL;
}

static void scan_name(struct scan *scan)
{
    const char *name = scan->at, *ends;
    size_t length = strspn(name, NAME);
    if (is_issued_token(name, length)) {
        hide_to(scan, name + length);
        return;
    }
    copy_to(scan, name + length);
    enum secrecy secrecy = secrecy_of_name(name, length);
    const char *value = secrecy ? find_value(name, name + length, &ends) : NULL;
    const char *secret = value ? secret_in(value, secrecy) : NULL;
    if (!secret)
        return;
    copy_to(scan, secret);
    /* What is one word to a shell may have blanks in its value. */
    if (secret <= scan->lead_end)
        hide_to(scan, secret + strlen(secret));
    else
        hide_value(scan, scan->quote && scan->quote + 1 >= name ? "" : ends);
}

/* The last @ of a URL that has no other URL within, or NULL. */
static const char *last_at_sign(const char *text)
{
    const char *found = NULL;
    for (; *text && !is_in(*text, BLANKS) && strncmp(text, "://", 3) != 0; text++)
        found = *text == '@' ? text : found;
    return found;
}

/* At "://". People do not escape their passwords, so one may hold a slash or an @. */
static void scan_url(struct scan *scan, bool is_web)
{
    copy_to(scan, scan->at + strlen("://"));
    const char *user = scan->at, *user_end = user + strcspn(user, BLANKS ":/?#[");
    const char *at_sign = last_at_sign(user);
    if (!at_sign)
        return;
    bool has_password = *user_end == ':' && user_end < at_sign;
    if (has_password && is_in(user_end[1], DIGITS) &&
        user_end[1 + strspn(user_end + 1, DIGITS)] == '/')
        return; /* a port, and an @ in the path */
    if (has_password && user_end + 1 < at_sign && user_end - user <= USER_MAX_BYTES)
        copy_to(scan, user_end + 1);
    if (!has_password)
        at_sign = is_web ? memrchr(user, '@', (size_t)(user_end - user)) : NULL;
    if (at_sign)
        hide_to(scan, at_sign);
}

static bool follows_web_scheme(const char *word, const char *at)
{
    at -= at > word && (at[-1] == 's' || at[-1] == 'S');
    return at - word >= 4 && strncasecmp(at - 4, "http", 4) == 0;
}

static void scan_text(struct scan *scan)
{
    for (const char *word = scan->at; *scan->at;) {
        if (is_in(*scan->at, NAME))
            scan_name(scan);
        else if (strncmp(scan->at, "://", 3) == 0)
            scan_url(scan, follows_web_scheme(word, scan->at));
        else
            copy_to(scan, scan->at + (quote_length(scan->at) == 2 ? 2 : 1));
    }
}

/* An option may end a word, as in --extra=--token, and have its value in the next. */
static enum secrecy secrecy_after(const char *word)
{
    const char *equals = strrchr(word, '='), *name = equals ? equals + 1 : word;
    size_t length = strspn(name, NAME);
    return *name == '-' && !name[length] ? secrecy_of_name(name, length) : NOT_SECRET;
}

/* sh -c, bash -lc, python -c. */
static bool announces_script(const char *word)
{
    return *word == '-' && !word[1 + strspn(word + 1, LOWER)] && word[strlen(word) - 1] == 'c';
}

char *secrets_redact(struct redaction *redaction, const char *word)
{
    size_t length = strlen(word);
    char *redacted = malloc(length * strlen(REDACTED) + 1);
    if (!redacted)
        return NULL;
    size_t lead = redaction->awaits_script ? 0 : strspn(word, NAME "=:");
    struct scan scan = {.at = word, .lead_end = word + lead, .out = redacted};
    const char *secret = is_option(word) ? NULL : secret_in(word, redaction->awaited);
    if (secret) {
        copy_to(&scan, secret);
        hide_to(&scan, word + length);
    }
    scan_text(&scan);
    *scan.out = '\0';
    *redaction = (struct redaction){secrecy_after(word), announces_script(word)};
    return redacted;
}
