#include "analyzer/commands/sweep_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/folder.h"
#include "analyzer/base/redacted.h"
#include "analyzer/input/file_bytes.h"
#include "analyzer/input/load.h"
#include "analyzer/input/run_inputs.h"
#include "analyzer/output/export_file.h"
#include "proto/earlier_traces.h"

static bool create_with_parents(const char *folder)
{
    bool ok = true;
    for (size_t length = 0; ok && folder[length++];) {
        if (folder[length] && folder[length] != '/')
            continue;
        char *path = format_string("%.*s", (int)length, folder);
        ok = mkdir(path, 0777) == 0 || errno == EEXIST ||
             complain("cannot create %s: %s", path, strerror(errno));
        free(path);
    }
    return ok;
}

static bool write_line(const char *path, const char *text)
{
    struct export_file file;
    if (!export_file_open(&file, path))
        return false;
    fprintf(file.stream, "%s\n", text);
    return export_file_close(&file, true);
}

static bool is_line(const struct file_bytes *file, const char *text)
{
    return file->size == strlen(text) + 1 && memcmp(file->data, text, strlen(text)) == 0;
}

/* An earlier release wrote the command with its secrets. */
static bool has_same_command(const char *folder, const char *path, char *const *command,
                             const char *redacted)
{
    struct file_bytes earlier = {0};
    char *plain = shell_command(command);
    bool ok =
        file_bytes_open(path, &earlier) &&
        (is_line(&earlier, redacted) || is_line(&earlier, plain) ||
         complain("%s holds a sweep of another command (see %s); choose another folder with -o",
                  folder, path));
    free(plain);
    file_bytes_close(&earlier);
    return ok;
}

bool sweep_folder_claim(const char *folder, char *const *command)
{
    if (!*folder)
        return complain("-o needs the name of a folder");
    if (!create_with_parents(folder))
        return false;
    char *text = redacted_command(command);
    char *path = format_string("%s/command.txt", folder);
    bool is_taken =
        access(path, F_OK) == 0 && (folder_has(folder, "*.pb") || folder_has(folder, "*.csv"));
    bool ok =
        (!is_taken || has_same_command(folder, path, command, text)) && write_line(path, text);
    free(path);
    free(text);
    return ok;
}

static void tell_nothing(const char *from, const char *to, int error)
{
    (void)from;
    (void)to;
    (void)error;
}

bool sweep_move_to_earlier(const char *path)
{
    int error = move_to_earlier(&(struct newcomer){.tell = tell_nothing}, path);
    return !error || complain("cannot move %s to earlier/: %s", path, strerror(error));
}

struct stored_run {
    char *list_path;
    string_list results;
};

struct stored_runs {
    ARRAY(struct stored_run) runs;
    struct interner made, doubts;
};

/* "n-100.1.rank0.pb" gives "FOLDER/n-100.1.pb.inputs". NULL if the name is not that of a result. */
static char *list_path_of(const char *folder, const char *param, const char *name)
{
    static const char after_param[] = "-*.+([0-9])@(.csv|?(.rank+([0-9])|.part+([0-9])).pb)";
    if (!starts_with(name, param) || fnmatch(after_param, name + strlen(param), FNM_EXTMATCH) != 0)
        return NULL;
    const char *kind = strrchr(name, '.'), *tag = memrchr(name, '.', (size_t)(kind - name));
    const char *stem_end = tag[1] == 'r' || tag[1] == 'p' ? tag : kind;
    return format_string("%s/%.*s%s.inputs", folder, (int)(stem_end - name), name, kind);
}

static void add_result(struct stored_runs *stored, struct interner *lists, char *list_path,
                       char *path)
{
    uint32_t number = intern(lists, list_path, strlen(list_path));
    if (number >= stored->runs.count)
        APPEND(stored->runs) = (struct stored_run){.list_path = list_path};
    else
        free(list_path);
    APPEND(stored->runs.items[number].results) = path;
}

static struct stored_runs find_runs(const char *folder, const char *param)
{
    struct stored_runs stored = {0};
    struct interner lists = {0};
    string_list names = {0};
    folder_list(folder, "*", &names);
    FOR_EACH (name, names) {
        char *list_path = list_path_of(folder, param, *name);
        if (list_path)
            add_result(&stored, &lists, list_path, format_string("%s/%s", folder, *name));
    }
    strings_destroy(&names);
    interner_destroy(&lists);
    FOR_EACH (run, stored.runs) {
        FILE *list = fopen(run->list_path, "re");
        if (list) {
            inputs_collect_made(list, &stored.made);
            fclose(list);
        }
    }
    return stored;
}

static void stored_runs_destroy(struct stored_runs *stored)
{
    FOR_EACH (run, stored->runs) {
        strings_destroy(&run->results);
        free(run->list_path);
    }
    free(stored->runs.items);
    interner_destroy(&stored->made);
    interner_destroy(&stored->doubts);
}

static struct inputs_state state_of(const struct stored_run *run, struct stored_runs *stored)
{
    struct inputs_state state = {0};
    FILE *list = fopen(run->list_path, "re");
    if (list) {
        state = inputs_check(list, &stored->made, &stored->doubts);
        fclose(list);
    }
    if (!state.result_count && !state.unseen)
        state.unseen = format_string("the list of the files that were used is missing or cut");
    return state;
}

static bool is_whole(const char *path)
{
    struct stat result;
    if (stat(path, &result) != 0 || !result.st_size)
        return false;
    if (fnmatch("*.csv", path, 0) == 0)
        return true;
    struct run *run = run_load(path, NULL);
    bool is_complete = run && run_is_complete(run);
    run_destroy(run);
    return is_complete;
}

/* Why the run cannot be kept, or NULL. The caller frees it. */
static char *objection_to(const struct stored_run *run, struct stored_runs *stored,
                          enum review review)
{
    struct inputs_state state = state_of(run, stored);
    const char *doubt = state.change ? state.change : state.unseen;
    char *objection = doubt && review == REVIEW_STRICTLY ? format_string("%s", doubt) : NULL;
    if (!objection && state.result_count && state.result_count != run->results.count)
        objection = format_string("the job of %s had %zu traces, and has %zu",
                                  run->results.items[0], state.result_count, run->results.count);
    FOR_EACH (result, run->results) {
        if (!objection && !is_whole(*result))
            objection = format_string("%s is not a complete %s", *result,
                                      fnmatch("*.csv", *result, 0) == 0 ? "time" : "trace");
    }
    free(state.change);
    free(state.unseen);
    return objection;
}

static bool move_run(const struct stored_run *run)
{
    bool ok = true;
    FOR_EACH (result, run->results)
        ok = ok && sweep_move_to_earlier(*result);
    return ok && (access(run->list_path, F_OK) != 0 || sweep_move_to_earlier(run->list_path));
}

static void tell_doubts(const struct interner *doubts)
{
    enum { NAMED = 20 };
    char *names[NAMED + 1] = {0};
    size_t count = doubts->entries.count;
    for (uint32_t i = 0; i < count && i < NAMED; i++)
        names[i] = (char *)interner_key(doubts, i);
    char *text = shell_command(names);
    complain("earlier runs are kept although these are new or may have changed: %s%s. If the "
             "program depends on that, choose another folder with -o",
             text, count > NAMED ? " and more" : "");
    free(text);
}

bool sweep_folder_review(const char *folder, const char *param, enum review review)
{
    struct stored_runs stored = find_runs(folder, param);
    note_list objections = {0};
    size_t moved = 0;
    bool ok = true;
    FOR_EACH (run, stored.runs) {
        char *objection = objection_to(run, &stored, review);
        if (objection) {
            notes_add(&objections, "%s", objection);
            ok &= move_run(run);
            moved++;
        }
        free(objection);
    }
    FOR_EACH (objection, objections)
        complain("%s", *objection);
    if (moved && ok)
        complain("so %zu of the %zu runs in %s cannot be kept, and have moved to %s/earlier", moved,
                 stored.runs.count, folder, folder);
    if (moved < stored.runs.count && stored.doubts.entries.count && review == REVIEW_STRICTLY)
        tell_doubts(&stored.doubts);
    notes_destroy(&objections);
    stored_runs_destroy(&stored);
    return ok;
}

bool sweep_folder_is_current(const char *folder, const char *param)
{
    struct stored_runs stored = find_runs(folder, param);
    bool is_current = true;
    for (size_t i = 0; is_current && i < stored.runs.count; i++) {
        struct inputs_state state = state_of(&stored.runs.items[i], &stored);
        is_current =
            !state.change || complain("%s since %s was made, so the runs may not be of one program",
                                      state.change, stored.runs.items[i].results.items[0]);
        free(state.change);
        free(state.unseen);
    }
    stored_runs_destroy(&stored);
    return is_current;
}

bool sweep_has_run(const char *stem, const char *kind)
{
    const char *name = file_name_of(stem);
    char *folder = format_string("%.*s", (int)(name - stem), stem);
    char *whole = format_string("%s.%s", name, kind),
         *rank = format_string("%s.rank*.%s", name, kind);
    bool found = folder_has(folder, whole) || folder_has(folder, rank);
    free(rank);
    free(whole);
    free(folder);
    return found;
}
