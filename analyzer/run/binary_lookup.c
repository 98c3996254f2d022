#include "analyzer/run/binary_lookup.h"

#include <dwarf.h>
#include <string.h>

#include "analyzer/run/names.h"

enum { DEEPEST_ENTRY = 256 };

struct address {
    Dwarf_Addr value;
    const char *symbol;
    Dwarf_Die *unit;
    uint32_t scope; /* the innermost function there, or NONE */
};

struct function_scope {
    Dwarf_Die entry;
    uint32_t outer; /* the function that it is inlined in, or NONE */
};

struct lookup {
    ARRAY(struct address) addresses; /* distinct, and rising */
    ARRAY(struct function_scope) scopes;
    Dwarf_Addr bias; /* of the debug information */
};

static struct address *first_from(const struct lookup *lookup, Dwarf_Addr value)
{
    size_t low = 0, high = lookup->addresses.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lookup->addresses.items[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return &lookup->addresses.items[low];
}

#define FOR_EACH_ADDRESS(item, lookup, from, to)                                                   \
    for (struct address * (item) = first_from(lookup, from);                                       \
         (item) <= &LAST((lookup)->addresses) && (item)->value < (to); (item)++)

/* Of a function's aliases, the shortest is the one that programs call: read, not __libc_read. */
static void find_symbols(struct lookup *lookup, Dwfl_Module *module)
{
    for (int i = dwfl_module_getsymtab(module); i-- > 1;) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        FOR_EACH_ADDRESS (address, lookup, start, start + symbol.st_size) {
            if (*name && (!address->symbol || strlen(name) < strlen(address->symbol)))
                address->symbol = name;
        }
    }
}

/* Gives the entry's addresses that unit if they have none, and that scope if they are the unit's.
 * Returns whether there are any. Code that the linker dropped starts at 0. */
static bool claim(struct lookup *lookup, Dwarf_Die *entry, Dwarf_Die *unit, uint32_t scope)
{
    bool claims = false;
    Dwarf_Addr base = 0, from = 0, to = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &from, &to)) > 0;) {
        FOR_EACH_ADDRESS (address, lookup, from + lookup->bias, from ? to + lookup->bias : 0) {
            address->unit = address->unit ? address->unit : unit;
            address->scope = address->unit == unit ? scope : address->scope;
            claims |= address->unit == unit;
        }
    }
    return claims;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ENTRY ends it
static void find_scopes(struct lookup *lookup, Dwarf_Die *unit, Dwarf_Die *parent, uint32_t outer,
                        int depth)
{
    Dwarf_Die entry;
    for (int is_last = depth == DEEPEST_ENTRY || dwarf_child(parent, &entry); !is_last;
         is_last = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        uint32_t scope = tag == DW_TAG_subprogram ? NONE : outer;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            claim(lookup, &entry, unit, (uint32_t)lookup->scopes.count)) {
            APPEND(lookup->scopes) = (struct function_scope){entry, scope};
            scope = (uint32_t)lookup->scopes.count - 1;
        }
        find_scopes(lookup, unit, &entry, scope, depth + 1);
    }
}

/* Walks the units instead of asking the address index, which clang does not write. */
static void find_units(struct lookup *lookup, Dwfl_Module *module)
{
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &lookup->bias));) {
        if (claim(lookup, unit, unit, NONE))
            find_scopes(lookup, unit, unit, NONE, 0);
    }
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

/* One for each function that is inlined at the address, and one for the function they are in. */
static void add_positions(struct run *run, const struct lookup *lookup,
                          const struct address *address)
{
    struct position position = {0};
    if (address->unit)
        position = line_position(run, address->unit, address->value - lookup->bias);
    for (uint32_t at = address->scope; at != NONE; at = lookup->scopes.items[at].outer) {
        struct function_scope *scope = &lookup->scopes.items[at];
        position.function = function_name(run, &scope->entry);
        if (scope->outer == NONE)
            break;
        APPEND(run->positions) = position;
        position = call_position(run, address->unit, &scope->entry);
    }
    if (!position.function && address->symbol)
        position.function = demangled(run, address->symbol);
    APPEND(run->positions) = position;
}

/* A return address may already belong to the line after the call. */
static Dwarf_Addr address_of(const struct frame *frame)
{
    return (Dwarf_Addr)frame->offset - 1;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(address_of(*(struct frame *const *)left),
                   address_of(*(struct frame *const *)right));
}

void binary_look_up(struct run *run, Dwfl_Module *module, struct frame **frames, size_t count,
                    bool with_lines)
{
    struct lookup lookup = {0};
    qsort((void *)frames, count, sizeof *frames, by_address);
    for (size_t i = 0; i < count; i++) {
        if (!i || frames[i]->offset != frames[i - 1]->offset)
            APPEND(lookup.addresses) = (struct address){address_of(frames[i]), .scope = NONE};
    }
    find_symbols(&lookup, module);
    if (with_lines)
        find_units(&lookup, module);
    struct frame **frame = frames;
    FOR_EACH (address, lookup.addresses) {
        uint32_t first = (uint32_t)run->positions.count;
        add_positions(run, &lookup, address);
        for (; frame < frames + count && address_of(*frame) == address->value; frame++) {
            (*frame)->first_position = first;
            (*frame)->position_count = (uint32_t)run->positions.count - first;
        }
    }
    free(lookup.addresses.items);
    free(lookup.scopes.items);
}
