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
        AUTO_FREE char *path = format_string("%.*s", (int)length, folder);
        ok = mkdir(path, 0777) == 0 || errno == EEXIST ||
             complain("cannot create %s: %s", path, strerror(errno));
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
    AUTO(file_bytes_close) struct file_bytes earlier = {0};
    AUTO_FREE char *plain = shell_command(command);
    return file_bytes_open(path, &earlier) &&
           (is_line(&earlier, redacted) || is_line(&earlier, plain) ||
            complain("%s holds a sweep of another command (see %s); choose another folder with -o",
                     folder, path));
}

bool sweep_folder_claim(const char *folder, char *const *command)
{
    if (!*folder)
        return complain("-o needs the name of a folder");
    if (!create_with_parents(folder))
        return false;
    AUTO_FREE char *text = redacted_command(command);
    AUTO_FREE char *path = format_string("%s/command.txt", folder);
    bool is_taken =
        access(path, F_OK) == 0 && (folder_has(folder, "*.pb") || folder_has(folder, "*.csv"));
    return (!is_taken || has_same_command(folder, path, command, text)) && write_line(path, text);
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
    const char *list_path;
    string_list results;
};

struct stored_runs {
    ARRAY(struct stored_run) runs;
    struct interner lists, made, doubts;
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

static struct stored_runs find_runs(const char *folder, const char *param)
{
    struct stored_runs stored = {0};
    AUTO(strings_destroy) string_list names = {0};
    folder_list(folder, "*", &names);
    FOR_EACH (name, names) {
        AUTO_FREE char *list_path = list_path_of(folder, param, *name);
        if (!list_path)
            continue;
        uint32_t number = intern(&stored.lists, list_path, strlen(list_path));
        if (number == stored.runs.count) {
            APPEND(stored.runs) =
                (struct stored_run){.list_path = interner_key(&stored.lists, number)};
            inputs_collect_made(list_path, &stored.made);
        }
        APPEND(stored.runs.items[number].results) = format_string("%s/%s", folder, *name);
    }
    return stored;
}

static void stored_runs_destroy(struct stored_runs *stored)
{
    FOR_EACH (run, stored->runs)
        strings_destroy(&run->results);
    interner_destroy(&stored->lists);
    free(stored->runs.items);
    interner_destroy(&stored->made);
    interner_destroy(&stored->doubts);
}

static bool is_whole(const char *path)
{
    struct stat result;
    if (stat(path, &result) != 0 || !result.st_size)
        return false;
    if (fnmatch("*.csv", path, 0) == 0)
        return true;
    AUTO(run_release) struct run *run = run_load(path, NULL);
    return run && run_is_complete(run);
}

/* Why the run cannot be kept, or NULL. The caller frees it. */
static char *objection_to(const struct stored_run *run, struct stored_runs *stored,
                          enum review review)
{
    AUTO(inputs_state_destroy)
    struct inputs_state state = inputs_check(run->list_path, &stored->made, &stored->doubts);
    const char *doubt = state.change ? state.change : state.unseen;
    if (doubt && review == REVIEW_STRICTLY)
        return format_string("%s", doubt);
    if (state.result_count && state.result_count != run->results.count)
        return format_string("the job of %s had %zu traces, and has %zu", run->results.items[0],
                             state.result_count, run->results.count);
    FOR_EACH (result, run->results) {
        if (!is_whole(*result))
            return format_string("%s is not a complete %s", *result,
                                 fnmatch("*.csv", *result, 0) == 0 ? "time" : "trace");
    }
    return NULL;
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
    AUTO_FREE char *text = shell_command(names);
    complain("earlier runs are kept although these are new or may have changed: %s%s. If the "
             "program depends on that, choose another folder with -o",
             text, count > NAMED ? " and more" : "");
}

bool sweep_folder_review(const char *folder, const char *param, enum review review)
{
    AUTO(stored_runs_destroy) struct stored_runs stored = find_runs(folder, param);
    AUTO(strings_destroy) note_list objections = {0};
    size_t moved = 0;
    bool ok = true;
    FOR_EACH (run, stored.runs) {
        AUTO_FREE char *objection = objection_to(run, &stored, review);
        if (objection) {
            notes_add(&objections, "%s", objection);
            ok &= move_run(run);
            moved++;
        }
    }
    FOR_EACH (objection, objections)
        complain("%s", *objection);
    if (moved && ok)
        complain("so %zu of the %zu runs in %s cannot be kept, and have moved to %s/earlier", moved,
                 stored.runs.count, folder, folder);
    if (moved < stored.runs.count && stored.doubts.entries.count && review == REVIEW_STRICTLY)
        tell_doubts(&stored.doubts);
    return ok;
}

bool sweep_folder_is_current(const char *folder, const char *param)
{
    AUTO(stored_runs_destroy) struct stored_runs stored = find_runs(folder, param);
    FOR_EACH (run, stored.runs) {
        AUTO(inputs_state_destroy)
        struct inputs_state state = inputs_check(run->list_path, &stored.made, &stored.doubts);
        if (state.change)
            return complain("%s since %s was made, so the runs may not be of one program",
                            state.change, run->results.items[0]);
    }
    return true;
}

bool sweep_has_run(const char *stem, const char *kind)
{
    const char *name = file_name_of(stem);
    AUTO_FREE char *folder = format_string("%.*s", (int)(name - stem), stem);
    AUTO_FREE char *whole = format_string("%s.%s", name, kind),
                   *rank = format_string("%s.rank*.%s", name, kind);
    return folder_has(folder, whole) || folder_has(folder, rank);
}
