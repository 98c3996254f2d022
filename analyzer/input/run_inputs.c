#include "analyzer/input/run_inputs.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/base/folder.h"
#include "analyzer/base/numbers.h"
#include "analyzer/base/redacted.h"
#include "analyzer/base/text.h"

#define WORKING_FOLDER "the working folder"

/* Python takes in the whole environment at once, so there is no telling which variables a program
 * reads. All count, but for these, which only describe a login, a terminal or a shell. */
#define SESSION_VARIABLES                                                                          \
    "@(_|PWD|OLDPWD|SHLVL|PS[0-9]|PROMPT*|HIST*|MAIL|LS_COLORS|COLUMNS|LINES|TERM|TERM_*|"         \
    "COLORTERM|"                                                                                   \
    "TMUX*|STY|WINDOW|WINDOWID|SSH_*|DISPLAY|XAUTHORITY|WAYLAND_*|XDG_SESSION_*|DBUS_*|GPG_TTY|"   \
    "GNOME_*|KONSOLE_*|KITTY_*|VSCODE_*|WSL_*|WT_*|MOTD_SHOWN|KRB5CCNAME|MAKELEVEL|MAKE_TERM*)"
/* Most of a scheduler's differ in every job, so that no sweep could go on in the next. */
#define SCHEDULER_VARIABLES "@(SLURM|SLURMD|SRUN|PBS|LSB|LSF)_*"
/* What a program that lists its folder may load from it without being told to. */
#define LOADABLE_FILES "*.@(py|pyc|so|so.*|sh|conf|cfg|ini|toml|yaml|yml|env)"

struct fingerprint {
    char text[64];
};

struct setting {
    struct fingerprint value;
    bool is_secret;
};

static struct interner setting_names;
static ARRAY(struct setting) settings; /* in the order of their names */

static void note_setting(const char *name, size_t length, const char *value, bool is_secret)
{
    AUTO_FREE char *shown = printable(name, length);
    struct setting setting = {.is_secret = is_secret};
    snprintf(setting.value.text, sizeof setting.value.text, "%016" PRIx64,
             (uint64_t)XXH64(value, strlen(value), 0));
    if (fnmatch(SESSION_VARIABLES, shown, FNM_EXTMATCH) != 0 &&
        intern(&setting_names, shown, strlen(shown)) == settings.count)
        APPEND(settings) = setting;
}

void inputs_note_settings(void)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    note_setting(WORKING_FOLDER, strlen(WORKING_FOLDER), folder ? folder : "", false);
    /* Even a hash would give away a weak password. */
    for (char **variable = environ; *variable; variable++) {
        AUTO_FREE char *redacted = redacted_word(&(struct redaction){0}, *variable);
        note_setting(redacted, strcspn(redacted, "="), redacted, strcmp(redacted, *variable) != 0);
    }
}

void inputs_list_working_folder(struct interner *entries)
{
    DIR *folder = opendir(".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!strchr(entry->d_name, '\n'))
            intern_string(entries, entry->d_name);
    }
    if (folder)
        closedir(folder);
}

void inputs_write_entries(FILE *list, const struct interner *entries)
{
    for (uint32_t i = 0; i < entries->entries.count; i++)
        inputs_write_file(list, "entry", interner_key(entries, i), NULL);
}

/* The change time also shows a file that was moved into place with its old date. */
static struct fingerprint fingerprint_of(const struct stat *file)
{
    struct fingerprint print = {"-"};
    if (file)
        snprintf(print.text, sizeof print.text, "%jd:%" PRId64 ":%ju", (intmax_t)file->st_size,
                 timespec_ns(file->st_ctim), (uintmax_t)file->st_ino);
    return print;
}

void inputs_write_file(FILE *list, const char *kind, const char *path, const struct stat *file)
{
    fprintf(list, "%s %s %s\n", kind, fingerprint_of(file).text, path);
}

void inputs_write_end(FILE *list, const char *unseen, size_t result_count)
{
    for (uint32_t i = 0; i < settings.count; i++)
        fprintf(list, "setting %s %s\n", settings.items[i].value.text,
                (const char *)interner_key(&setting_names, i));
    if (unseen)
        fprintf(list, "unseen - %s\n", unseen);
    fprintf(list, "end %zu results\n", result_count);
}

struct line {
    FILE *list; /* NULL if it cannot be read */
    char *text;
    size_t capacity;
    const char *kind, *print, *name;
};

static void line_close(struct line *line)
{
    if (line->list)
        fclose(line->list);
    free(line->text);
}

/* False at the end, and at a line that is not whole. */
static bool read_line(struct line *line)
{
    ssize_t length = line->list ? getline(&line->text, &line->capacity, line->list) : 0;
    if (length <= 0 || line->text[length - 1] != '\n')
        return false;
    line->text[length - 1] = '\0';
    char *rest = line->text;
    line->kind = strsep(&rest, " ");
    line->print = strsep(&rest, " ");
    line->name = rest;
    return rest != NULL;
}

static bool has(const struct interner *set, const char *text)
{
    return interner_find(set, text, strlen(text)) != NONE;
}

static const char *inode_in(const char *fingerprint)
{
    const char *colon = strrchr(fingerprint, ':');
    return colon ? colon : fingerprint;
}

void inputs_collect_made(const char *list_path, struct interner *made)
{
    AUTO(line_close) struct line line = {.list = fopen(list_path, "re")};
    while (read_line(&line)) {
        if (strcmp(line.kind, FILE_MADE) == 0) {
            intern_string(made, line.print);
            intern_string(made, inode_in(line.print));
        }
    }
}

static bool is_same_file(const struct line *line, const struct interner *made)
{
    struct stat file;
    if (stat(line->name, &file) != 0)
        return false;
    struct fingerprint now = fingerprint_of(&file);
    return strcmp(now.text, line->print) == 0 || has(made, now.text);
}

/* Whether it is there, and not by the sweep's own doing, whatever a folder has gained since. */
static bool has_appeared(const char *path, const struct interner *made)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    struct fingerprint now = fingerprint_of(&file);
    return !has(made, S_ISDIR(file.st_mode) ? inode_in(now.text) : now.text);
}

struct checking {
    struct inputs_state state;
    const struct interner *made;
    struct interner *doubts;
    struct interner settings, entries; /* that the list names */
    bool names_folder;                 /* in state.change */
};

/* Saving a file often changes its folder too, and the file says more. */
static void note_change(struct checking *checking, const char *name, const char *what)
{
    if (checking->state.change && !checking->names_folder)
        return;
    struct stat file;
    checking->names_folder = stat(name, &file) == 0 && S_ISDIR(file.st_mode);
    free(checking->state.change);
    checking->state.change = format_string("%s has %s", name, what);
}

/* `before` is NULL if it was not set then. */
static void check_setting(struct checking *checking, const char *name, const char *before)
{
    uint32_t number = interner_find(&setting_names, name, strlen(name));
    const struct setting *now = number == NONE ? NULL : &settings.items[number];
    bool is_same = now && before && strcmp(now->value.text, before) == 0;
    if (is_same ? now->is_secret : fnmatch(SCHEDULER_VARIABLES, name, FNM_EXTMATCH) == 0)
        intern_string(checking->doubts, name);
    else if (!is_same)
        note_change(checking, name, "changed");
}

static void check_line(struct checking *checking, const struct line *line)
{
    if (strcmp(line->kind, "end") == 0) {
        checking->state.result_count = strtoul(line->print, NULL, 10);
    } else if (strcmp(line->kind, "unseen") == 0) {
        free(checking->state.unseen);
        checking->state.unseen = format_string("%s", line->name);
    } else if (strcmp(line->kind, "entry") == 0) {
        intern_string(&checking->entries, line->name);
    } else if (strcmp(line->kind, "setting") == 0) {
        check_setting(checking, intern_string(&checking->settings, line->name), line->print);
    } else if (strcmp(line->kind, FILE_MISSING) == 0) {
        if (has_appeared(line->name, checking->made))
            note_change(checking, line->name, "appeared");
    } else if (strcmp(line->kind, FILE_MADE) != 0 && !is_same_file(line, checking->made)) {
        note_change(checking, line->name, "changed");
    }
}

static void check_new_entries(struct checking *checking)
{
    AUTO(interner_destroy) struct interner now = {0};
    inputs_list_working_folder(&now);
    for (uint32_t i = 0; i < now.entries.count; i++) {
        const char *name = interner_key(&now, i);
        if (has(&checking->entries, name) || !has_appeared(name, checking->made))
            continue;
        if (fnmatch(LOADABLE_FILES, name, FNM_EXTMATCH) == 0 || folder_has(name, "*.py"))
            note_change(checking, name, "appeared");
        else
            intern_string(checking->doubts, name);
    }
}

struct inputs_state inputs_check(const char *list_path, const struct interner *made,
                                 struct interner *doubts)
{
    struct checking checking = {.made = made, .doubts = doubts};
    AUTO(line_close) struct line line = {.list = fopen(list_path, "re")};
    while (!checking.state.result_count && read_line(&line))
        check_line(&checking, &line);
    for (uint32_t i = 0; checking.state.result_count && i < settings.count; i++) {
        if (!has(&checking.settings, interner_key(&setting_names, i)))
            check_setting(&checking, interner_key(&setting_names, i), NULL);
    }
    if (checking.state.result_count && checking.entries.entries.count)
        check_new_entries(&checking);
    if (!checking.state.result_count && !checking.state.unseen)
        checking.state.unseen =
            format_string("the list of the files that were used is missing or cut");
    interner_destroy(&checking.settings);
    interner_destroy(&checking.entries);
    return checking.state;
}

void inputs_state_destroy(struct inputs_state *state)
{
    free(state->change);
    free(state->unseen);
}
