#include "analyzer/run/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/run/names.h"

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
        char *path = binary_path(module->path, place, run->path, folder);
        best = (enum search_result)max_i64(best, open_binary(run, module, path, binary));
        free(path);
    }
    return best;
}

/* Walks the units instead of asking the address index, which clang does not write. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));) {
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    }
    return NULL;
}

static const char *optional_text(struct run *run, const char *text)
{
    return text ? run_text(run, text, strlen(text)) : NULL;
}

static const char *function_name(struct run *run, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_name, &attribute));
    return name ? demangled(run, name) : NULL;
}

/* Where the inlined function was called from. */
static struct position call_position(struct run *run, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct position){0};
    return (struct position){.file = optional_text(run, dwarf_filesrc(files, file, NULL, NULL)),
                             .line = (int64_t)line};
}

static struct position line_position(struct run *run, Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    if (!line || dwarf_lineno(line, &number) != 0)
        return (struct position){0};
    return (struct position){.file = optional_text(run, dwarf_linesrc(line, NULL, NULL)),
                             .line = number};
}

/* Adds a position for each function inlined at the address, and returns the one they are in. */
static struct position add_inlined(struct run *run, Dwarf_Die *unit, Dwarf_Addr address)
{
    struct position position = line_position(run, unit, address);
    Dwarf_Die *innermost = NULL, *scopes = NULL;
    /* dwarf_getscopes goes on from an inlined function to its definition, not to its caller. */
    int count = dwarf_getscopes(unit, address, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    for (int i = 0; i < count; i++) {
        int tag = dwarf_tag(&scopes[i]);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram)
            continue;
        position.function = function_name(run, &scopes[i]);
        if (tag == DW_TAG_subprogram)
            break;
        APPEND(run->positions) = position;
        position = call_position(run, unit, &scopes[i]);
    }
    free(innermost);
    free(scopes);
    return position;
}

static void resolve_frame(struct run *run, Dwfl_Module *module, struct frame *frame)
{
    /* A return address may already belong to the line after the call. */
    Dwarf_Addr address = (Dwarf_Addr)frame->offset - 1, bias = 0;
    frame->first_position = (uint32_t)run->positions.count;
    Dwarf_Die *unit = unit_at(module, address, &bias);
    struct position position = unit ? add_inlined(run, unit, address - bias) : (struct position){0};
    if (!position.function) {
        GElf_Off offset = 0;
        GElf_Sym symbol;
        const char *name =
            dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
        position.function = name && offset < symbol.st_size ? demangled(run, name) : NULL;
    }
    APPEND(run->positions) = position;
    frame->position_count = (uint32_t)run->positions.count - frame->first_position;
}

/* Many frames share a return address, which is looked up once. */
static void resolve_frames(struct run *run, uint32_t module, const struct binary *binary)
{
    struct interner offsets = {0};
    ARRAY(const struct frame *) resolved = {0};
    FOR_EACH (frame, run->frames) {
        if (frame->module != module || frame->stored)
            continue;
        uint32_t index = intern(&offsets, &frame->offset, sizeof frame->offset);
        if (index >= resolved.count) {
            resolve_frame(run, binary->module, frame);
            APPEND(resolved) = frame;
            continue;
        }
        frame->first_position = resolved.items[index]->first_position;
        frame->position_count = resolved.items[index]->position_count;
    }
    free(resolved.items);
    interner_destroy(&offsets);
}

static void resolve_module(struct run *run, uint32_t index, const char *folder)
{
    const struct module *module = &run->modules.items[index];
    struct binary binary;
    enum search_result result = find_binary(run, module, folder, &binary);
    if (result != BINARY_FOUND) {
        notes_add(&run->symbol_notes,
                  "No source lines for %s: %s. With the recorded build at hand, run "
                  "gpuanalyze symbolize --binaries FOLDER.",
                  module->name,
                  result == BINARY_MISSING ? "it is not on this machine"
                                           : "the file here is another build");
        return;
    }
    resolve_frames(run, index, &binary);
    dwfl_end(binary.session);
}

void symbols_resolve(struct run *run, const char *binaries_folder)
{
    /* Some distributions set this for every user, and libdw would then go to the network. It is
     * put back for the programs that `sweep` starts. */
    static const char servers_variable[] = "DEBUGINFOD_URLS";
    const char *setting = getenv(servers_variable);
    char *servers = setting ? format_string("%s", setting) : NULL;
    unsetenv(servers_variable);

    FOR_EACH (frame, run->frames) {
        if (frame->module != NONE && !frame->stored)
            run->modules.items[frame->module].is_sought =
                !run->modules.items[frame->module].is_library;
    }
    for (uint32_t i = 0; i < run->modules.count; i++) {
        if (run->modules.items[i].is_sought)
            resolve_module(run, i, binaries_folder);
    }
    if (servers)
        setenv(servers_variable, servers, 1);
    free(servers);
}
