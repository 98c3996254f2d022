#include "analyzer/output/screen.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdio.h>
#include <string.h>

bool is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void put_bytes(struct screen *screen, int start, const char *text, size_t size)
{
    if (!size)
        return;
    if (screen->wants_blank_line && screen->has_lines)
        putchar('\n');
    screen->wants_blank_line = false;
    for (; screen->column < start; screen->column++)
        putchar(' ');
    bool is_whole = is_utf8();
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)text[at];
        if (is_whole || (byte & 0xc0) != 0x80)
            putchar(is_whole || byte < 0x80 ? byte : '?');
    }
    screen->column += bytes_width(text, size);
}

void put(struct screen *screen, int start, const char *text)
{
    put_bytes(screen, start, text, strlen(text));
}

void end_line(struct screen *screen)
{
    putchar('\n');
    screen->column = 0;
    screen->has_lines = true;
}

/* A figure and its unit are one word. */
static size_t word_bytes(const char *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s",  "min", "h",
                                        "B",  "kB", "MB", "GB", "TB"};
    size_t length = strcspn(text, " ");
    if (!length || !text[length] || !isdigit((unsigned char)text[length - 1]))
        return length;
    const char *next = text + length + 1;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (starts_with(next, units[i]) && strchr(" /.,;:)", next[strlen(units[i])]))
            return length + 1 + strcspn(next, " ");
    }
    return length;
}

int widest_word(const char *text)
{
    int widest = 0;
    for (; *text; text += strspn(text, " ")) {
        size_t length = word_bytes(text);
        widest = (int)max_i64(widest, bytes_width(text, length));
        text += length;
    }
    return widest;
}

void put_wrapped(struct screen *screen, int start, const char *text)
{
    while (*text) {
        size_t gap = strspn(text, " "), length = gap + word_bytes(text + gap);
        if (screen->column &&
            max_i64(screen->column, start) + bytes_width(text, length) > screen->width) {
            end_line(screen);
            text += gap;
            length -= gap;
        }
        int64_t latest_start = max_i64(screen->width - bytes_width(text, length), 0);
        put_bytes(screen, (int)min_i64(start, latest_start), text, length);
        text += length;
    }
}
