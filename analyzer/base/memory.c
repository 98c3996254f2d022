#include "analyzer/base/memory.h"

#include <stdio.h>
#include <string.h>

void out_of_memory(void)
{
    fputs("gpuanalyze: out of memory\n", stderr);
    exit(2);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

void *duplicate(const void *bytes, size_t size)
{
    return memcpy(allocate(1, size), bytes, size);
}

void free_variable(void *variable)
{
    void *memory;
    memcpy(&memory, variable, sizeof memory);
    free(memory);
}

void *enlarge_array(void *items, size_t *capacity, size_t size)
{
    *capacity += *capacity / 2 + 8;
    items = reallocarray(items, *capacity, size);
    if (!items)
        out_of_memory();
    return items;
}

char *format_arguments(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0 || !text)
        out_of_memory();
    return text;
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    return text;
}

void append_text(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *more = format_arguments(format, arguments), *before = *text;
    va_end(arguments);
    *text = format_string("%s%s", before ? before : "", more);
}
