#include "analyzer/commands/sweep_watch.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/redacted.h"
#include "analyzer/commands/recording.h"
#include "analyzer/input/run_inputs.h"
#include "analyzer/output/export_file.h"
#include "proto/ancestors.h"
#include "proto/file_uses.h"

static bool is_preloaded;

void watch_prepare(void)
{
    AUTO_FREE char *path = installed_library("libgpuprof-files.so");
    is_preloaded = access(path, R_OK) == 0 && !strpbrk(path, " :");
    if (is_preloaded)
        preload(path);
}

bool watch_start(struct watch *watch)
{
    *watch = (struct watch){0};
    struct stat list;
    watch->list = scratch_file(&watch->list_path);
    if (!watch->list || fstat(fileno(watch->list), &list) != 0)
        return false;
    /* Files are dated by a coarser clock than ours. */
    watch->start_ns = timespec_ns(list.st_ctim);
    inputs_list_working_folder(&watch->entries);
    setenv(FILE_USES_VARIABLE, watch->list_path, 1);
    return true;
}

static void add_use(struct watch *watch, const char *path, struct file_use use)
{
    /* The kernel's own, and the driver's cache, which every CUDA program writes to. */
    if (fnmatch("@(/proc/*|/sys/*|/dev/!(shm/*)|*/.nv/ComputeCache*)", path, FNM_EXTMATCH) == 0)
        return;
    if (strchr(path, '\n'))
        watch->unseen = "a file with a line break in its name was used";
    uint32_t number = intern(&watch->paths, path, strlen(path));
    if (number == watch->files.count)
        APPEND(watch->files) = (struct used_file){0, INT64_MAX};
    struct used_file *file = &watch->files.items[number];
    file->kinds |= use.kinds;
    if (use.kinds & USE_READ)
        file->first_read_ns = min_i64(file->first_read_ns, use.unix_ns);
}

/* What is hidden may be no secret at all, as in --sort-key date. Even a hash would give away a weak
 * password. */
static bool has_secrets(char *const *command)
{
    AUTO_FREE char *plain = shell_command(command), *redacted = redacted_command(command);
    return strcmp(plain, redacted) != 0;
}

/* The loader and execvp look through these behind our back. */
static void add_search_path(struct watch *watch, const char *variable)
{
    const char *value = getenv(variable);
    AUTO_FREE char *folders = format_string("%s", value ? value : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        if (*folder)
            add_use(watch, folder, (struct file_use){INT64_MAX, USE_LIST | USE_MISSING});
    }
}

void watch_stop(struct watch *watch, char *const *command)
{
    char *path = NULL;
    size_t capacity = 0;
    for (struct file_use use; fread(&use, sizeof use, 1, watch->list) == 1 &&
                              getdelim(&path, &capacity, '\0', watch->list) > 0;)
        add_use(watch, path, use);
    free(path);
    if (access(watch->list_path, F_OK) != 0)
        watch->unseen = "not all the files that were used could be noted";
    if (!watch->files.count)
        watch->unseen = is_preloaded
                            ? "the files that a statically linked program uses cannot be seen"
                            : "libgpuprof-files.so is missing, or its path has a space or a colon";
    if (has_secrets(command))
        watch->unseen = "a secret on the command line is not stored, and may have changed";
    add_search_path(watch, "PATH");
    add_search_path(watch, "LD_LIBRARY_PATH");
    /* A program may go to the kernel for these without the C library, as Go's do. */
    for (; *command; command++) {
        if (!strchr(*command, '\n') && access(*command, F_OK) == 0)
            add_use(watch, *command, (struct file_use){INT64_MAX, USE_READ});
    }
}

void watch_expect(struct watch *watch, const struct run *run)
{
    const char *program = run->executable ? run->executable : "";
    if (!watch->unseen && (!run->host || strcmp(run->host, process_host()) != 0 ||
                           interner_find(&watch->paths, program, strlen(program)) == NONE))
        watch->unseen =
            "the files that are used on another machine or in a container cannot be seen";
}

static bool is_working_folder(const struct stat *folder)
{
    struct stat here;
    return stat(".", &here) == 0 && here.st_dev == folder->st_dev && here.st_ino == folder->st_ino;
}

/* By identity, since a file may be written under one name and read under another. */
static bool is_among(struct interner *files, const struct stat *file, bool add)
{
    uint64_t key[] = {file->st_dev, file->st_ino};
    return (add ? intern(files, key, sizeof key) : interner_find(files, key, sizeof key)) != NONE;
}

/* `file` is as it is now, after the run. */
static void save_file(const char *path, const struct used_file *use, const struct stat *file,
                      bool is_new, FILE *stream)
{
    if (is_new && use->kinds == USE_MISSING)
        inputs_write_file(stream, FILE_MISSING, path, NULL);
    else if (use->kinds & (USE_READ | USE_LIST))
        inputs_write_file(stream, FILE_READ, path,
                          is_new && timespec_ns(file->st_ctim) > use->first_read_ns ? NULL : file);
}

static void save_files(const struct watch *watch, FILE *stream)
{
    AUTO(interner_destroy) struct interner written = {0};
    struct stat file;
    bool lists_working_folder = false;
    for (uint32_t i = 0; i < watch->files.count; i++) {
        if (watch->files.items[i].kinds & USE_WRITE &&
            stat(interner_key(&watch->paths, i), &file) == 0)
            is_among(&written, &file, true);
    }
    for (uint32_t i = 0; i < watch->files.count; i++) {
        const char *path = interner_key(&watch->paths, i);
        const struct used_file *use = &watch->files.items[i];
        if (stat(path, &file) != 0) {
            if (use->kinds & USE_MISSING && !(use->kinds & USE_WRITE))
                inputs_write_file(stream, FILE_MISSING, path, NULL);
            continue;
        }
        bool is_new = timespec_ns(file.st_ctim) > watch->start_ns;
        bool is_listed = S_ISDIR(file.st_mode) && use->kinds & USE_LIST;
        if (is_listed && is_working_folder(&file))
            lists_working_folder = true;
        else if (is_new && (is_listed || is_among(&written, &file, false)))
            inputs_write_file(stream, FILE_MADE, path, &file);
        else if (is_listed || S_ISREG(file.st_mode))
            save_file(path, use, &file, is_new, stream);
    }
    if (lists_working_folder)
        inputs_write_entries(stream, &watch->entries);
}

bool watch_save(const struct watch *watch, const char *path, size_t result_count)
{
    struct export_file file;
    if (!export_file_open(&file, path))
        return false;
    if (!watch->unseen)
        save_files(watch, file.stream);
    inputs_write_end(file.stream, watch->unseen, result_count);
    return export_file_close(&file, true);
}

void watch_destroy(struct watch *watch)
{
    if (watch->list) {
        unlink(watch->list_path);
        fclose(watch->list);
    }
    free(watch->list_path);
    free(watch->files.items);
    interner_destroy(&watch->entries);
    interner_destroy(&watch->paths);
}
