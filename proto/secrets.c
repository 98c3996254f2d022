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
    const char *start, *at;
    const char *lead_end; /* of the names at the word's start, as in --env=PASSWORD= */
    const char *quote;    /* the one that is open, or NULL */
    char *out;
    bool lists_sizes; /* so token=512 is one */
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

/* So the option before it was a switch. But -word may be a password too. */
static bool is_option(const char *text, enum secrecy awaited)
{
    text += quote_length(text);
    if (*text != '-')
        return false;
    size_t length = strspn(text, LOWER "-_");
    return text[1] == '-' || ends_value(text[1 + is_in(text[1], LETTERS)]) ||
           (awaited != SECRET && ends_value(text[length])) ||
           (text[length] == '=' && is_number(text + length + 1));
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

/* Takes `name=`, `name = `, `"name": ` and `Name: `. Returns the value, or NULL; and in `ends`,
 * what it may end at. */
static const char *value_after_sign(const char *name_end, const char **ends)
{
    const char *after = name_end + quote_length(name_end);
    after += *after == ']';
    const char *sign = after + strspn(after, " ");
    if (*sign == '=')
        return sign == after ? sign + 1 : skip_blanks(sign + 1);
    if (*sign != ':' || is_in(sign[1], ":/"))
        return NULL;
    *ends = after == name_end ? "\n" : WORD_ENDS;
    return skip_blanks(sign + 1);
}

/* The word after `end`, in a script or in a list such as `'--name', 'value'`; or NULL. */
static const char *next_word(const char *end, bool may_be_listed, enum secrecy secrecy)
{
    const char *after = end + (may_be_listed ? quote_length(end) : 0);
    const char *word = skip_blanks(after + (after > end && *after == ','));
    return word > after && !ends_value(*word) && !is_option(word, secrecy) ? word : NULL;
}

static enum secrecy secrecy_of_word(const char *name, size_t length)
{
    return *name == '-' ? secrecy_of_name(name, length) : secrecy_of_bare_name(name, length);
}

/* False if there is no value, or it is no secret. */
static bool hide_if_secret(struct scan *scan, const char *name, const char *value,
                           enum secrecy secrecy, const char *ends)
{
    const char *secret = value ? secret_in(value, secrecy) : NULL;
    if (!secret)
        return false;
    copy_to(scan, secret);
    /* What is one word to a shell may have blanks in its value. */
    if (secret <= scan->lead_end)
        hide_to(scan, secret + strlen(secret));
    else
        hide_value(scan, scan->quote && scan->quote + 1 >= name ? "" : ends);
    return true;
}

static void hide_next_words(struct scan *scan, const char *name, size_t length)
{
    enum secrecy secrecy = secrecy_of_word(name, length);
    bool is_bare = *name != '-';
    const char *value =
        is_bare && *scan->at == '\n' ? NULL : next_word(scan->at, !is_bare, secrecy);
    while (hide_if_secret(scan, name, value, secrecy, WORD_ENDS) && names_a_list(name, length))
        value = *scan->at == '\n' ? NULL : next_word(scan->at, false, secrecy);
}

static void scan_name(struct scan *scan)
{
    const char *name = scan->at, *ends = WORD_ENDS;
    size_t length = strspn(name, NAME);
    if (is_issued_token(name, length)) {
        hide_to(scan, name + length);
        return;
    }
    copy_to(scan, name + length);
    enum secrecy secrecy = secrecy_of_name(name, length);
    if (!secrecy)
        return;
    if (scan->lists_sizes && secrecy_of_bare_name(name, length) != SECRET)
        secrecy = SECRET_UNLESS_NUMBER;
    const char *value = value_after_sign(name + length, &ends);
    if (value)
        hide_if_secret(scan, name, value, secrecy, ends);
    else if (name == scan->start || name[-1] != '/') /* ./check_password is a program */
        hide_next_words(scan, name, length);
}

/* The last @ of a URL that has no other URL within, or NULL. */
static const char *last_at_sign(const char *text)
{
    const char *found = NULL;
    for (; *text && !is_in(*text, BLANKS) && strncmp(text, "://", 3) != 0; text++)
        found = *text == '@' ? text : found;
    return found;
}

/* At "://". People do not escape their passwords, so one may hold a slash or an @, and look
 * like a port and a path. */
static void scan_url(struct scan *scan, bool is_web)
{
    copy_to(scan, scan->at + strlen("://"));
    const char *user = scan->at, *user_end = user + strcspn(user, BLANKS ":/?#[");
    const char *at_sign = last_at_sign(user);
    if (!at_sign)
        return;
    bool has_password = *user_end == ':' && user_end < at_sign;
    if (has_password && user_end + 1 < at_sign && user_end - user <= USER_MAX_BYTES)
        copy_to(scan, user_end + 1);
    if (!has_password)
        at_sign = is_web ? memrchr(user, '@', (size_t)(user_end - user)) : NULL;
    if (at_sign)
        hide_to(scan, at_sign);
}

/* Proxies and databases also take NAME:PASSWORD@HOST with no scheme. */
static void scan_colon(struct scan *scan)
{
    copy_to(scan, scan->at + 1);
    const char *at_sign = strchr(scan->at, '@') ? last_at_sign(scan->at) : NULL;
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
    while (*scan->at) {
        if (is_in(*scan->at, NAME))
            scan_name(scan);
        else if (strncmp(scan->at, "://", 3) == 0)
            scan_url(scan, follows_web_scheme(scan->start, scan->at));
        else if (*scan->at == ':')
            scan_colon(scan);
        else
            copy_to(scan, scan->at + (quote_length(scan->at) == 2 ? 2 : 1));
    }
}

/* sh -c, bash -lc, python -c. */
static bool announces_script(const char *word)
{
    return *word == '-' && !word[1 + strspn(word + 1, LOWER)] && word[strlen(word) - 1] == 'c';
}

/* A name may end a word, as in --extra=--token, and have its value in the next. */
static struct redaction redaction_after(const char *word)
{
    const char *equals = strrchr(word, '='), *name = equals && equals[1] == '-' ? equals + 1 : word;
    size_t length = strspn(name, NAME);
    return (struct redaction){name[length] ? NOT_SECRET : secrecy_of_word(name, length),
                              names_a_list(name, length), announces_script(word)};
}

/* All from `secret` on is hidden, unless that is NULL. */
static char *redact(struct scan scan, const char *secret)
{
    size_t length = strlen(scan.start);
    char *redacted = malloc(length * strlen(REDACTED) + 1);
    if (!redacted)
        return NULL;
    scan.at = scan.start;
    scan.out = redacted;
    if (secret) {
        copy_to(&scan, secret);
        hide_to(&scan, scan.start + length);
    }
    scan_text(&scan);
    *scan.out = '\0';
    return redacted;
}

char *secrets_redact(struct redaction *redaction, const char *word)
{
    size_t lead = redaction->awaits_script ? 0 : strspn(word, NAME "=:");
    enum secrecy awaited = redaction->awaited;
    const char *secret = is_option(word, awaited) ? NULL : secret_in(word, awaited);
    /* A value that is hidden names nothing, unless it may have been an option after all. */
    struct redaction next = secret && *word != '-' ? (struct redaction){0} : redaction_after(word);
    if (!secret || !redaction->awaits_list || next.awaited)
        *redaction = next;
    return redact((struct scan){.start = word, .lead_end = word + lead}, secret);
}

char *secrets_redact_params(const char *params)
{
    return redact((struct scan){.start = params, .lead_end = params, .lists_sizes = true}, NULL);
}
