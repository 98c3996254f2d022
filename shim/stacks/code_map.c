#include "shim/stacks/code_map.h"

#include <string.h>

#include "shim/base/loaded_objects.h"
#include "shim/base/map.h"

enum {
    MAX_SEGMENTS = 4096,
    REMEMBERED_FACTS = 1 << 14,
    LONGEST_CALL_BYTES = 7, /* without its prefixes */
    PROLOGUE_BYTES = 48,
};

struct code_segment {
    uintptr_t start, end;
    struct frame_tables tables;
};

/* Static, since nothing may be allocated under the loader's lock: an allocator that takes
 * backtraces wants the two locks in the other order. */
static struct code_segment segments[MAX_SEGMENTS]; /* by address */
static size_t segment_count;
static unsigned long long known_loads, known_unloads;
static bool has_unloaded;
static struct code_facts remembered[REMEMBERED_FACTS];

/* The index of the first segment that ends after the address. */
static size_t segment_index(uintptr_t address)
{
    size_t low = 0, high = segment_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (segments[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool is_code(uintptr_t address)
{
    size_t index = segment_index(address);
    return index < segment_count && segments[index].start <= address;
}

static struct frame_tables find_tables(const struct dl_phdr_info *object)
{
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum, *index = first;
    while (index < end && index->p_type != PT_GNU_EH_FRAME)
        index++;
    for (const ElfW(Phdr) *segment = first; index < end && segment < end; segment++) {
        const uint8_t *start = (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && index->p_vaddr - segment->p_vaddr < segment->p_memsz)
            return (struct frame_tables){start, start + segment->p_memsz,
                                         start + (index->p_vaddr - segment->p_vaddr)};
    }
    return (struct frame_tables){0};
}

static bool add_segments(const struct dl_phdr_info *object, void *unused)
{
    (void)unused;
    for (int i = 0; i < object->dlpi_phnum && segment_count < MAX_SEGMENTS; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (~segment->p_flags & (PF_X | PF_R)))
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        size_t index = segment_index(start);
        memmove(segments + index + 1, segments + index,
                (segment_count++ - index) * sizeof *segments);
        segments[index] =
            (struct code_segment){start, start + segment->p_memsz, find_tables(object)};
    }
    return false;
}

/* A call ends in an offset after 0xe8, or in an operand of up to six bytes after 0xff. */
static bool follows_call(const uint8_t *next)
{
    if (next[-5] == 0xe8)
        return true;
    for (int bytes = 2; bytes <= LONGEST_CALL_BYTES; bytes++) {
        unsigned form = next[1 - bytes], mode = form >> 6, base = form & 7;
        int offset_bytes = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
        if (next[-bytes] == 0xff && (form >> 3 & 7) == 2 &&
            bytes == 2 + (mode != 3 && base == 4) + offset_bytes)
            return true;
    }
    return false;
}

/* What the function's first subtraction from rsp takes, or its addition of -128. */
static int32_t local_bytes(const uint8_t *code)
{
    int32_t bytes = 0;
    for (const uint8_t *end = code + PROLOGUE_BYTES - 7; code < end; code++) {
        if (memcmp(code, "\x48\x83\xec", 3) == 0 || memcmp(code, "\x48\x83\xc4\x80", 4) == 0)
            return code[3];
        if (memcmp(code, "\x48\x81\xec", 3) == 0) {
            memcpy(&bytes, code + 3, sizeof bytes);
            break;
        }
    }
    return bytes > 0 && bytes < 1 << 30 ? bytes : 0;
}

static void read_facts(struct code_facts *facts)
{
    uintptr_t address = facts->return_address - 1;
    if (!is_code(address))
        return;
    const struct code_segment *segment = &segments[segment_index(address)];
    facts->follows_call = address - segment->start >= LONGEST_CALL_BYTES &&
                          follows_call((const uint8_t *)facts->return_address);
    if (segment->tables.index)
        facts->rule = frame_rule_at(&segment->tables, address);
    uintptr_t start = facts->rule.function_start;
    if (facts->rule.kind == FRAME_FROM_BP && start >= segment->start &&
        start + PROLOGUE_BYTES <= segment->end)
        facts->least_frame_bytes = facts->rule.saved_bytes + local_bytes((const uint8_t *)start);
}

/* While this runs, the loader unmaps nothing. `facts` may be NULL. */
static bool read_under_lock(const struct dl_phdr_info *object, void *facts)
{
    if (object->dlpi_adds != known_loads || object->dlpi_subs != known_unloads) {
        has_unloaded |= object->dlpi_subs != known_unloads;
        known_loads = object->dlpi_adds;
        known_unloads = object->dlpi_subs;
        segment_count = 0;
        each_loaded_object(add_segments, NULL);
    }
    if (facts)
        read_facts(facts);
    return true;
}

bool code_map_refresh(void)
{
    each_loaded_object(read_under_lock, NULL);
    if (!has_unloaded)
        return false;
    has_unloaded = false;
    memset(remembered, 0, sizeof remembered);
    return true;
}

const struct code_facts *code_facts_at(uintptr_t return_address)
{
    static const struct code_facts none;
    if (!is_code(return_address - 1))
        return &none;
    struct code_facts *facts = &remembered[map_mix(0, return_address) % REMEMBERED_FACTS];
    if (facts->return_address != return_address) {
        *facts = (struct code_facts){.return_address = return_address};
        each_loaded_object(read_under_lock, facts);
    }
    return facts;
}
