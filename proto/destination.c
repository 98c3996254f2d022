#include "proto/destination.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/ancestors.h"

enum { NAME_MAX_BYTES = 256 };

struct expansion {
    const struct destination *destination;
    const char *rank;
    struct trace_path *path;
};

__attribute__((format(printf, 2, 3))) static bool fail(struct trace_path *path, const char *format,
                                                       ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path->problem, sizeof path->problem, format, arguments);
    va_end(arguments);
    return false;
}

static bool insert(struct trace_path *path, size_t at, const char *text, size_t length)
{
    size_t used = strlen(path->text);
    if (used + length >= PATH_MAX)
        return fail(path, "GPUPROF_OUTPUT gives a path longer than %d bytes", PATH_MAX - 1);
    memmove(path->text + at + length, path->text + at, used - at + 1);
    memcpy(path->text + at, text, length);
    return true;
}

static bool append(struct trace_path *path, const char *text)
{
    return insert(path, strlen(path->text), text, strlen(text));
}

/* The value of "{NAME}" at *pattern, which moves past it. */
static bool append_variable(const struct expansion *expansion, const char **pattern)
{
    const char *close = strchr(*pattern, '}');
    if (**pattern != '{' || !close)
        return fail(expansion->path,
                    "GPUPROF_OUTPUT: %%q needs a variable's name in braces, as in %%q{USER}");
    char name[NAME_MAX_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)(close - *pattern - 1), *pattern + 1);
    *pattern = close + 1;
    const char *rank_variable = expansion->destination->rank_variable;
    if (rank_variable && strcmp(name, rank_variable) == 0)
        return append(expansion->path, expansion->rank);
    const char *value = getenv(name);
    if (!value && !expansion->destination->precedes_launcher)
        return fail(expansion->path, "GPUPROF_OUTPUT names the variable %s, which is not set",
                    name);
    return append(expansion->path, value ? value : expansion->rank);
}

/* The text for the placeholder whose letter is at *pattern, which moves past it. */
static bool append_placeholder(const struct expansion *expansion, const char **pattern)
{
    char letter = *(*pattern)++, number[24];
    switch (letter) {
    case 'p':
        snprintf(number, sizeof number, "%d", getpid());
        return append(expansion->path,
                      expansion->destination->pid ? expansion->destination->pid : number);
    case 'r':
        return append(expansion->path, expansion->rank);
    case 'h':
        return append(expansion->path, process_host());
    case 'q':
        return append_variable(expansion, pattern);
    case '%':
        return append(expansion->path, "%");
    default:
        return fail(expansion->path,
                    "GPUPROF_OUTPUT: %%%.1s is none of %%p, %%h, %%r, %%q{VAR} and %%%%", &letter);
    }
}

static bool append_pattern(const struct expansion *expansion, const char *pattern)
{
    bool ok = true;
    while (ok && *pattern) {
        char letter[] = {*pattern++, '\0'};
        ok = *letter == '%' ? append_placeholder(expansion, &pattern)
                            : append(expansion->path, letter);
    }
    return ok;
}

bool destination_is_folder(const struct destination *destination)
{
    const char *pattern = destination->pattern;
    return pattern && pattern[strlen(pattern) - 1] == '/';
}

bool destination_path(const struct destination *destination, const char *rank,
                      struct trace_path *path)
{
    const char *pattern = destination->pattern, *folder = destination->folder;
    struct expansion expansion = {destination, rank, path};
    path->text[0] = '\0';
    /* Filled in first, since a variable may make it absolute, as in %q{SCRATCH}/run.pb. */
    if (pattern && !append_pattern(&expansion, pattern))
        return false;
    if (*path->text != '/' && *folder &&
        !(insert(path, 0, "/", folder[1] != '\0') && insert(path, 0, folder, strlen(folder))))
        return false;
    return (pattern && !destination_is_folder(destination)) ||
           append_pattern(&expansion, destination->has_peers ? "trace.rank%r.pb" : "trace.pb");
}
