#include "analyzer/run/symbols.h"

#include <string.h>
#include <sys/stat.h>

#include "analyzer/run/binary_lookup.h"

struct binary {
    Dwfl *session;
    Dwfl_Module *module;
};

enum search_result { BINARY_MISSING, BINARY_DIFFERS, BINARY_FOUND };

static bool is_recorded_build(const struct run *run, const struct module *module,
                              Dwfl_Module *candidate, const struct stat *status)
{
    Dwarf_Addr bias = 0;
    GElf_Addr address = 0;
    const unsigned char *id = NULL;
    if (!dwfl_module_getelf(candidate, &bias))
        return false;
    int size = dwfl_module_build_id(candidate, &id, &address);
    if (module->build_id_size)
        return (size_t)size == module->build_id_size && memcmp(id, module->build_id, size) == 0;
    /* With no id to compare, only a file that has not changed since the run can be trusted. */
    return size <= 0 && status->st_ctim.tv_sec <= run->start_unix_ns / 1000000000;
}

static enum search_result open_binary(const struct run *run, const struct module *module,
                                      const char *path, struct binary *binary)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return BINARY_MISSING;
    binary->session = dwfl_begin(&callbacks);
    binary->module = dwfl_report_elf(binary->session, module->name, path, -1, 0, true);
    dwfl_report_end(binary->session, NULL, NULL);
    if (binary->module && is_recorded_build(run, module, binary->module, &status))
        return BINARY_FOUND;
    dwfl_end(binary->session);
    return BINARY_DIFFERS;
}

char *binary_path(const char *recorded, int place, const char *trace, const char *binaries_folder)
{
    const char *name = file_name_of(recorded);
    return place == 0   ? format_string("%s", recorded)
           : place == 1 ? format_string("%s/%s", binaries_folder ? binaries_folder : ".", name)
                        : format_string("%.*s%s", (int)(file_name_of(trace) - trace), trace, name);
}

static enum search_result find_binary(const struct run *run, const struct module *module,
                                      const char *folder, struct binary *binary)
{
    enum search_result best = BINARY_MISSING;
    for (int place = 0; place < BINARY_PLACES && best != BINARY_FOUND; place++) {
        AUTO_FREE char *path = binary_path(module->path, place, run->path, folder);
        best = (enum search_result)max_i64(best, open_binary(run, module, path, binary));
    }
    return best;
}

typedef ARRAY(struct frame *) frame_list;

/* By module, the frames that lack positions. Of a library's, only those are worth it that a host
 * sample has, and PyTorch's, which name its operators. */
static frame_list *wanted_frames(struct run *run)
{
    frame_list *wanted = allocate(run->modules.count, sizeof *wanted);
    AUTO_FREE bool *is_sampled = allocate(run->frames.count, sizeof *is_sampled);
    FOR_EACH (sample, run->sampled.samples) {
        for (uint32_t at = sample->frame; at != NONE && !is_sampled[at];
             at = run->frames.items[at].caller)
            is_sampled[at] = true;
    }
    FOR_EACH (frame, run->frames) {
        const struct module *module =
            frame->module == NONE || frame->stored ? NULL : &run->modules.items[frame->module];
        if (module && (!module->is_library || is_sampled[frame - run->frames.items] ||
                       starts_with(module->name, "libtorch")))
            APPEND(wanted[frame->module]) = frame;
    }
    return wanted;
}

static void resolve_module(struct run *run, struct module *module, const frame_list *frames,
                           const char *folder)
{
    struct binary binary;
    enum search_result result = find_binary(run, module, folder, &binary);
    module->is_sought = !module->is_library;
    if (result == BINARY_FOUND) {
        binary_look_up(run, binary.module, frames->items, frames->count, module->is_sought);
        dwfl_end(binary.session);
    } else if (module->is_sought) {
        notes_add(&run->symbol_notes,
                  "No source lines for %s: %s. With the recorded build at hand, run "
                  "gpuanalyze symbolize --binaries FOLDER.",
                  module->name,
                  result == BINARY_MISSING ? "it is not on this machine"
                                           : "the file here is another build");
    }
}

void symbols_resolve(struct run *run, const char *binaries_folder)
{
    /* Some distributions set this for every user, and libdw would then go to the network. It is
     * put back for the programs that `sweep` starts. */
    static const char servers_variable[] = "DEBUGINFOD_URLS";
    const char *setting = getenv(servers_variable);
    AUTO_FREE char *servers = setting ? format_string("%s", setting) : NULL;
    unsetenv(servers_variable);

    AUTO_FREE frame_list *wanted = wanted_frames(run);
    for (uint32_t i = 0; i < run->modules.count; i++) {
        if (wanted[i].count)
            resolve_module(run, &run->modules.items[i], &wanted[i], binaries_folder);
        free(wanted[i].items);
    }
    if (servers)
        setenv(servers_variable, servers, 1);
}
