#include "analyzer/input/source_lines.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/redacted.h"
#include "analyzer/run/names.h"

enum { LINES_AROUND = 2, MOST_LINE_BYTES = 160, MOST_FILE_BYTES = 4 << 20 };

static bool may_be_shown(const char *path, struct stat *status)
{
    static const char *const sources[] = {"*.c",  "*.h",      "*.cc", "*.cpp", "*.cxx",
                                          "*.hh", "*.hpp",    "*.cu", "*.cuh", "*.py",
                                          "*.rs", "*.[fF]90", NULL};
    AUTO_FREE char *here = realpath(".", NULL);
    return path && here && starts_with(path, here) && path[strlen(here)] == '/' &&
           !strstr(path + strlen(here), "/.") && matches_any(path, sources) &&
           stat(path, status) == 0 && S_ISREG(status->st_mode) &&
           status->st_size <= MOST_FILE_BYTES;
}

/* Python's "<module>" and "<lambda>" stand nowhere in the file. */
static bool has_function(const char *path, const char *source, const char *function)
{
    if (matches_any(function, (const char *[]){"<*>", "*.<*>", NULL}))
        return matches_any(path, (const char *[]){"*.py", NULL});
    struct short_name name = bare_name(function);
    const char *dot = strrchr(name.text, '.'), *word = dot ? dot + 1 : name.text;
    return *word && strstr(source, word);
}

/* A trace from elsewhere may name a file of the reader's by chance or by design, unless it knows
 * the whole path. */
static bool means_this_file(const struct run *run, const char *named, const char *real)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return strcmp(named, real) == 0 || (run->host && strcmp(run->host, host) == 0);
}

/* NULL if the source is too short to have that line. */
static char *numbered(char *source, int64_t wanted)
{
    char *text = NULL;
    int64_t number = 0;
    while (source && *source && number - LINES_AROUND < wanted) {
        char *whole = strsep(&source, "\n");
        if (++number + LINES_AROUND < wanted)
            continue;
        whole[strcspn(whole, "\r")] = 0;
        AUTO_FREE char *line = redacted_source_line(whole);
        append_text(&text, "%s%c%5lld  ", text ? "\n" : "", number == wanted ? '>' : ' ',
                    (long long)number);
        for (size_t i = 0; line[i] && (i < MOST_LINE_BYTES || (line[i] & 0xc0) == 0x80); i++)
            append_text(&text, "%.*s", line[i] == '\t' ? 4 : 1,
                        line[i] == '\t' ? "    " : line + i);
    }
    if (number >= wanted)
        return text;
    free(text);
    return NULL;
}

struct source_lines source_lines_at(const struct run *run, const struct position *position)
{
    struct stat status;
    AUTO_FREE char *path = position->file ? realpath(position->file, NULL) : NULL;
    FILE *file = position->function && position->line > 0 && may_be_shown(path, &status) &&
                         means_this_file(run, position->file, path)
                     ? fopen(path, "re")
                     : NULL;
    if (!file)
        return (struct source_lines){0};
    AUTO_FREE char *source = allocate((size_t)status.st_size + 1, 1);
    source[fread(source, 1, (size_t)status.st_size, file)] = 0;
    fclose(file);
    if (!has_function(path, source, position->function))
        return (struct source_lines){0};
    return (struct source_lines){numbered(source, position->line),
                                 run->start_unix_ns != ABSENT &&
                                     timespec_ns(status.st_mtim) > run->start_unix_ns};
}
