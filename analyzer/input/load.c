#include "analyzer/input/load.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/folder.h"
#include "analyzer/base/redacted.h"
#include "analyzer/input/foreign.h"
#include "analyzer/input/trace_file.h"
#include "analyzer/run/failures.h"
#include "analyzer/run/host_places.h"
#include "analyzer/run/host_waits.h"
#include "analyzer/run/loop_search.h"
#include "analyzer/run/missing_work.h"
#include "analyzer/run/sites.h"
#include "analyzer/run/stack.h"
#include "analyzer/run/symbols.h"

static struct run *read_process(const char *path, struct file_bytes *file,
                                struct foreign_process *process)
{
    struct run *run = run_create(path);
    enum foreign_outcome outcome = foreign_read(run, file, process);
    run->is_foreign = outcome == FOREIGN_READ;
    if (run->is_foreign || (outcome == FOREIGN_NOT_MINE && trace_read(run, file)))
        return run;
    run_destroy(run);
    return NULL;
}

/* Undoes printable() for the blanks between a script's words. The caller frees the result. */
static char *with_blanks(const char *word)
{
    char *text = allocate(strlen(word) + 1, 1);
    for (char *end = text; *word; end++) {
        const char *blank = starts_with(word, "\\x09")   ? "\t"
                            : starts_with(word, "\\x0a") ? "\n"
                            : starts_with(word, "\\x0d") ? "\r"
                                                         : NULL;
        *end = *(blank ? blank : word);
        word += blank ? strlen("\\x00") : 1;
    }
    return text;
}

/* Earlier recorders and other profilers kept them. */
static void hide_secrets(struct run *run)
{
    struct redaction redaction = {0};
    FOR_EACH (word, run->command) {
        AUTO_FREE char *given = with_blanks(*word), *redacted = redacted_word(&redaction, given);
        if (strcmp(given, redacted) != 0)
            *word = run_text(run, redacted, strlen(redacted));
    }
    AUTO_FREE char *params = run->params ? redacted_params(run->params) : NULL;
    if (params && strcmp(params, run->params) != 0)
        run->params = run_text(run, params, strlen(params));
}

void run_prepare(struct run *run, const struct selection *selection)
{
    sites_build(run);
    host_places_build(run);
    host_waits_resolve(&run->sampled);
    failures_find(run);
    missing_work_find(run);
    narrow_run(run, selection);
    loop_find(run);
}

static struct run *load_process(const char *path, const struct selection *selection,
                                const char *binaries_folder, struct foreign_process *process)
{
    struct file_bytes file = {0};
    struct run *run = file_bytes_open(path, &file) ? read_process(path, &file, process) : NULL;
    file_bytes_close(&file);
    if (!run)
        return NULL;
    hide_secrets(run);
    stack_classify_modules(run);
    symbols_resolve(run, binaries_folder);
    run_prepare(run, selection);
    return run;
}

bool runs_load(const char *path, const struct selection *selection, run_taker *take, void *context)
{
    bool ok = true;
    for (struct foreign_process process = {0, 1}; ok && process.index < process.count;
         process.index++) {
        struct run *run = load_process(path, selection, NULL, &process);
        ok = run && take(run, context);
    }
    return ok;
}

struct run *run_load_again(const char *path, const struct selection *selection, size_t index)
{
    struct foreign_process process = {index, 1};
    struct run *run = load_process(path, selection, NULL, &process);
    if (!run || index < process.count)
        return run;
    complain("%s changed while it was being read; try again", path);
    run_destroy(run);
    return NULL;
}

struct run *run_load(const char *path, const char *binaries_folder)
{
    struct run *run = load_process(path, &(struct selection){0}, binaries_folder,
                                   &(struct foreign_process){0, 1});
    if (!run || !run->narrowing.problem)
        return run;
    complain("%s: %s", path, run->narrowing.problem);
    run_destroy(run);
    return NULL;
}

bool reads_as_trace(const char *path, struct file_bytes *file)
{
    complaints_mute(true);
    AUTO(run_release) struct run *run = read_process(path, file, &(struct foreign_process){0, 1});
    complaints_mute(false);
    return run != NULL;
}

struct trace_search {
    trace_list *traces;
    struct interner seen;
};

/* One that does not exist is kept, for run_load to report. */
static void add_trace(struct trace_search *search, const char *path, const char *params)
{
    struct stat status;
    size_t seen_before = search->seen.entries.count;
    if (stat(path, &status) != 0 ||
        intern(&search->seen, (uint64_t[]){status.st_dev, status.st_ino}, 2 * sizeof(uint64_t)) ==
            seen_before)
        APPEND(*search->traces) = (struct trace_argument){format_string("%s", path), params};
}

static bool add_folder(struct trace_search *search, const char *folder, const char *params)
{
    AUTO(strings_destroy) string_list names = {0};
    if (!folder_list(folder, "*.pb", &names) ||
        (!names.count && !folder_list(folder, "*.@(sqlite|json|json.gz)", &names)))
        return complain("%s: %s", folder, strerror(errno));
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    FOR_EACH (name, names) {
        AUTO_FREE char *path = format_string("%s%s%s", folder, separator, *name);
        add_trace(search, path, params);
    }
    return names.count ||
           complain("%s: this folder has no traces (*.pb, *.sqlite, *.json, *.json.gz)", folder);
}

static bool add_argument(struct trace_search *search, const char *argument)
{
    const char *colon = access(argument, F_OK) == 0 ? NULL : strrchr(argument, ':');
    const char *params = colon && strchr(colon, '=') ? colon + 1 : NULL;
    AUTO_FREE char *path = format_string("%.*s", (int)(params ? colon - argument : -1), argument);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(search, path, params);
    add_trace(search, path, params);
    return true;
}

bool traces_find(char *const *arguments, size_t count, trace_list *traces)
{
    struct trace_search search = {.traces = traces};
    bool found = count || complain("name a trace. To record one: gpuanalyze record -- ./app");
    for (size_t i = 0; found && i < count; i++)
        found = add_argument(&search, arguments[i]);
    interner_destroy(&search.seen);
    return found;
}

void traces_destroy(trace_list *traces)
{
    FOR_EACH (trace, *traces)
        free(trace->path);
    free(traces->items);
}
