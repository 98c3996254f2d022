#include "analyzer/output/text_width.h"

#include <string.h>
#include <wchar.h>

#include "analyzer/base/memory.h"

/* The bytes of `text` that fit in `*columns`, which becomes the columns that they take. */
static size_t fitting_bytes(const char *text, size_t size, int *columns)
{
    size_t at = 0;
    int used = 0;
    while (at < size) {
        size_t length = 1;
        while (at + length < size && (text[at + length] & 0xc0) == 0x80)
            length++;
        wchar_t character = L'?';
        mbrtowc(&character, text + at, length, &(mbstate_t){0});
        int width = wcwidth(character) < 0 ? 1 : wcwidth(character);
        if (used + width > *columns)
            break;
        used += width;
        at += length;
    }
    *columns = used;
    return at;
}

int bytes_width(const char *text, size_t size)
{
    int columns = INT32_MAX / 2;
    fitting_bytes(text, size, &columns);
    return columns;
}

int text_width(const char *text)
{
    return bytes_width(text, strlen(text));
}

char *cut_text(const char *text, int width)
{
    const char *tail = text_width(text) > width ? "..." : "";
    width -= (int)strlen(tail);
    return format_string("%.*s%s", (int)fitting_bytes(text, strlen(text), &width), text, tail);
}
