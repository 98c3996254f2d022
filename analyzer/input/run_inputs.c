#include "analyzer/input/run_inputs.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/base/numbers.h"
#include "analyzer/base/text.h"

#define WORKING_FOLDER "the working folder"

struct fingerprint {
    char text[64];
};

/* With another value of these, the same command may load other files, or use another GPU. */
static struct {
    const char *name;
    struct fingerprint value;
} settings[] = {{.name = WORKING_FOLDER},        {.name = "PATH"},
                {.name = "LD_LIBRARY_PATH"},     {.name = "LD_PRELOAD"},
                {.name = "PYTHONPATH"},          {.name = "PYTHONHOME"},
                {.name = "CUDA_VISIBLE_DEVICES"}};

void inputs_note_settings(void)
{
    char *folder = getcwd(NULL, 0);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *name = settings[i].name;
        const char *value = strcmp(name, WORKING_FOLDER) == 0 ? folder : getenv(name);
        value = value ? value : "";
        snprintf(settings[i].value.text, sizeof settings[i].value.text, "%016" PRIx64,
                 (uint64_t)XXH64(value, strlen(value), 0));
    }
    free(folder);
}

/* The change time also shows a file that was moved into place with its old date. */
static struct fingerprint fingerprint_of(const struct stat *file)
{
    struct fingerprint print = {"-"};
    if (file)
        snprintf(print.text, sizeof print.text, "%jd:%" PRId64 ":%ju", (intmax_t)file->st_size,
                 change_time_ns(file), (uintmax_t)file->st_ino);
    return print;
}

void inputs_write_file(FILE *list, const char *kind, const char *path, const struct stat *file)
{
    fprintf(list, "%s %s %s\n", kind, fingerprint_of(file).text, path);
}

void inputs_write_end(FILE *list, const char *unseen, size_t result_count)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        fprintf(list, "setting %s %s\n", settings[i].value.text, settings[i].name);
    if (unseen)
        fprintf(list, "unseen - %s\n", unseen);
    fprintf(list, "end %zu results\n", result_count);
}

/* Starts zeroed; the owner frees `text`. */
struct line {
    char *text;
    size_t capacity;
    const char *kind, *print, *name;
};

/* False at the end, and at a line that is not whole. */
static bool read_line(FILE *list, struct line *line)
{
    ssize_t length = getline(&line->text, &line->capacity, list);
    if (length <= 0 || line->text[length - 1] != '\n')
        return false;
    line->text[length - 1] = '\0';
    char *rest = line->text;
    line->kind = strsep(&rest, " ");
    line->print = strsep(&rest, " ");
    line->name = rest;
    return rest != NULL;
}

void inputs_collect_made(FILE *list, struct interner *made)
{
    struct line line = {0};
    while (read_line(list, &line)) {
        if (strcmp(line.kind, FILE_MADE) == 0)
            intern_string(made, line.print);
    }
    free(line.text);
}

static bool is_same_file(const struct line *line, const struct interner *made)
{
    struct stat file;
    if (stat(line->name, &file) != 0)
        return false;
    struct fingerprint now = fingerprint_of(&file);
    return strcmp(now.text, line->print) == 0 ||
           interner_find(made, now.text, strlen(now.text)) != NONE;
}

static bool is_same_setting(const struct line *line)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcmp(settings[i].name, line->name) == 0)
            return strcmp(settings[i].value.text, line->print) == 0;
    }
    return false;
}

static bool has_changed(const struct line *line, const struct interner *made)
{
    if (strcmp(line->kind, "setting") == 0)
        return !is_same_setting(line);
    return strcmp(line->kind, FILE_MADE) != 0 && !is_same_file(line, made);
}

struct inputs_state inputs_check(FILE *list, const struct interner *made)
{
    struct inputs_state state = {0};
    struct line line = {0};
    bool is_folder = false;
    while (!state.result_count && read_line(list, &line)) {
        if (strcmp(line.kind, "end") == 0) {
            state.result_count = strtoul(line.print, NULL, 10);
        } else if (strcmp(line.kind, "unseen") == 0) {
            free(state.unseen);
            state.unseen = format_string("%s", line.name);
        } else if ((!state.change || is_folder) && has_changed(&line, made)) {
            /* Saving a file often changes its folder too, and the file says more. */
            struct stat file;
            is_folder = stat(line.name, &file) == 0 && S_ISDIR(file.st_mode);
            free(state.change);
            state.change = format_string("%s has changed", line.name);
        }
    }
    free(line.text);
    return state;
}
