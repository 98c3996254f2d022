#include "analyzer/base/text.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "analyzer/base/progress.h"

static bool is_safe(wchar_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return !control && !reorders && character <= 0x10ffff;
}

char *printable(const void *bytes, size_t size)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);

    const char *input = bytes;
    char *text = allocate(size + 1, sizeof "\\xNN" - 1), *end = text;
    for (size_t at = 0; at < size;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, input + at, size - at, &(mbstate_t){0});
        if (length <= size - at && is_safe(character)) {
            end = mempcpy(end, input + at, length);
            at += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)input[at++]);
        }
    }
    uselocale(previous);
    return text;
}

char *shell_quoted(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)])
        return format_string("%s", word);
    char *quoted = allocate(strlen(word) + 1, sizeof "'\\''"), *end = quoted;
    *end++ = '\'';
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    *end = '\'';
    return quoted;
}

char *shell_command(char *const *words)
{
    char *text = format_string("%s", "");
    for (char *const *word = words; *word; word++) {
        AUTO_FREE char *quoted = shell_quoted(*word);
        append_text(&text, "%s%s", word == words ? "" : " ", quoted);
    }
    return text;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

__attribute__((format(printf, 1, 0))) static char *format_printable(const char *format,
                                                                    va_list arguments)
{
    AUTO_FREE char *raw = format_arguments(format, arguments);
    return printable(raw, strlen(raw));
}

static bool is_muted;

void complaints_mute(bool mute)
{
    is_muted = mute;
}

bool complain(const char *format, ...)
{
    if (is_muted)
        return false;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = format_printable(format, arguments);
    va_end(arguments);
    progress_set_trace(0, 0);
    fprintf(stderr, "gpuanalyze: %s\n", text);
    return false;
}

void notes_add(note_list *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_printable(format, arguments);
    va_end(arguments);
    FOR_EACH (note, *notes) {
        if (strcmp(*note, text) == 0) {
            free(text);
            return;
        }
    }
    APPEND(*notes) = text;
}

void notes_add_all(note_list *notes, const note_list *more)
{
    FOR_EACH (note, *more)
        notes_add(notes, "%s", *note);
}

void strings_destroy(string_list *strings)
{
    FOR_EACH (string, *strings)
        free(*string);
    free(strings->items);
    *strings = (string_list){0};
}
