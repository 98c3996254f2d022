#include "analyzer/commands/share_files.h"

#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/findings/diagnose.h"
#include "analyzer/findings/diagnosed_job.h"
#include "analyzer/output/export_file.h"
#include "analyzer/run/symbols.h"

/* A trace's header and its end are in these. Hashing all of it is what a share is there to save. */
enum { HASHED_END_BYTES = 4096 };

/* Hidden, so that a wildcard in the shell still finds only traces. The caller frees it. */
static char *share_path(const char *trace)
{
    const char *name = file_name_of(trace);
    return format_string("%.*s.%s.share", (int)(name - trace), trace, name);
}

static bool open_quietly(const char *path, struct file_bytes *file)
{
    complaints_mute(true);
    bool is_open = file_bytes_open(path, file);
    complaints_mute(false);
    return is_open;
}

/* Of a file's first and last `most` bytes; 0 if it cannot be read. */
static uint64_t hash_ends(const char *path, size_t most, uint64_t seed)
{
    AUTO(file_bytes_close) struct file_bytes file = {0};
    if (!open_quietly(path, &file))
        return 0;
    size_t size = file.size < most ? file.size : most;
    uint64_t hash = XXH3_64bits_withSeed(file.data, size, seed);
    return size < file.size ? XXH3_64bits_withSeed(file.data + file.size - size, size, hash) : hash;
}

/* Only what a copy to another machine can keep. */
static uint64_t hash_status(const char *path, uint64_t seed)
{
    struct stat status = {0};
    stat(path, &status);
    int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return XXH3_64bits_withSeed(facts, sizeof facts, seed);
}

/* The program itself stands for the release, since builds with one number may differ. */
static uint64_t key_of_trace(const char *trace, const struct machine_profile *machine,
                             const struct selection *selection)
{
    static uint64_t program;
    program = program ? program : hash_ends("/proc/self/exe", SIZE_MAX, 0);
    const char *range = selection->range;
    uint64_t facts[] = {program,
                        machine ? machine->text_hash : 0,
                        range ? XXH3_64bits(range, strlen(range)) : 0,
                        selection->by_time,
                        (uint64_t)selection->from_ns,
                        (uint64_t)selection->to_ns,
                        selection->exact};
    return hash_ends(trace, HASHED_END_BYTES, hash_status(trace, XXH3_64bits(facts, sizeof facts)));
}

static uint64_t key_with_binaries(uint64_t key, const char *trace, const struct share *share)
{
    FOR_EACH (binary, share->binaries) {
        for (int place = 0; place < BINARY_PLACES; place++) {
            AUTO_FREE char *path = binary_path(*binary, place, trace, NULL);
            key = hash_status(path, key);
        }
    }
    return key;
}

bool share_load(const char *trace, const struct machine_profile *machine,
                const struct selection *selection, struct interner *texts, struct share *share)
{
    AUTO_FREE char *path = share_path(trace);
    AUTO(file_bytes_close) struct file_bytes file = {0};
    uint64_t key = open_quietly(path, &file) ? key_of_trace(trace, machine, selection) : 0;
    return key && share_decode(file.data, file.size, texts, share) &&
           share->key == key_with_binaries(key, trace, share);
}

struct making {
    const struct machine_profile *machine;
    struct interner texts;
    struct share share;
};

static bool add_process(struct run *run, void *context)
{
    struct making *making = context;
    FOR_EACH (module, run->modules) {
        if (module->is_sought)
            APPEND(making->share.binaries) = intern_string(&making->texts, module->path);
    }
    struct report *report = report_create(run);
    struct diagnosis *diagnosis = diagnose(report, making->machine);
    APPEND(making->share.processes) = diagnosis_summarise(diagnosis, &making->texts);
    diagnosis_destroy(diagnosis);
    report_destroy(report);
    return true;
}

/* Nobody named this file, so a link in its place is not followed. It tells as much as the trace. */
static bool write_share(const char *path, const char *trace, const void *bytes, size_t size)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return complain("cannot write %s: it is not a regular file", path);
    struct export_file file;
    if (!export_file_open(&file, path))
        return false;
    fchmod(fileno(file.stream), stat(trace, &status) == 0 ? status.st_mode & 0666 : 0600);
    fwrite(bytes, 1, size, file.stream);
    return export_file_close(&file, true);
}

bool share_make(const char *trace, const struct machine_profile *machine,
                const struct selection *selection)
{
    struct making making = {.machine = machine};
    AUTO(share_destroy) struct share old = {0};
    bool ok = share_load(trace, machine, selection, &making.texts, &old);
    /* From before the reading, so that a trace that grows meanwhile makes its share stale. */
    uint64_t key = key_of_trace(trace, machine, selection);
    if (!ok && runs_load(trace, selection, add_process, &making)) {
        making.share.key = key_with_binaries(key, trace, &making.share);
        size_t size = 0;
        AUTO_FREE char *path = share_path(trace), *bytes = share_encode(&making.share, &size);
        ok = bytes ? write_share(path, trace, bytes, size)
                   : complain("%s: its share is over the limit of 64 MiB", trace);
    }
    share_destroy(&making.share);
    interner_destroy(&making.texts);
    return ok;
}
