#include "shim/python/code.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/base/map.h"
#include "shim/python/interpreter.h"

enum {
    CONTENT_MAX_BYTES = 16 << 20, /* a longer line table is taken for nonsense */
    INSTRUCTION_BYTES = 2,
    STATE_IS_COMPACT = 1 << 5,
    STATE_IS_ASCII = 1 << 6,
};

/* The content of a bytes or string object. */
struct content {
    const uint8_t *data; /* NULL if it cannot be read */
    size_t count, unit_bytes;
};

static enum whose owner(const struct code_room *room)
{
    return room ? OTHER_THREAD : OWN_THREAD;
}

/* A copy is cut to fit its room. */
static struct content read_content(uintptr_t address, size_t count, size_t unit_bytes,
                                   struct code_room *room)
{
    struct content content = {NULL, count, unit_bytes};
    if (count > CONTENT_MAX_BYTES)
        return content;
    if (room && count > sizeof room->bytes / unit_bytes)
        content.count = sizeof room->bytes / unit_bytes;
    content.data =
        view(owner(room), address, content.count * unit_bytes, room ? room->bytes : NULL);
    return content;
}

static struct content read_bytes(uintptr_t object, struct code_room *room)
{
    return read_content(object ? object + BYTES_CONTENT : 0,
                        follow(owner(room), object, OBJECT_LENGTH), 1, room);
}

static struct content read_string(uintptr_t object, struct code_room *room)
{
    const struct layout *layout = &interpreter.layout;
    uint8_t spare[STRING_STATE + 1];
    const uint8_t *header = view(owner(room), object, sizeof spare, spare);
    if (!header)
        return (struct content){0};
    uint8_t state = header[STRING_STATE];
    size_t unit_bytes = state >> 2 & 7;
    if (unit_bytes != 1 && unit_bytes != 2 && unit_bytes != 4)
        return (struct content){0};
    uintptr_t address = !(state & STATE_IS_COMPACT)
                            ? follow(owner(room), object, layout->compact_bytes)
                        : state & STATE_IS_ASCII ? object + layout->ascii_bytes
                                                 : object + layout->compact_bytes;
    return read_content(address, word_at(header, OBJECT_LENGTH), unit_bytes, room);
}

const uint8_t *code_object(uintptr_t code)
{
    const uint8_t *object = (const uint8_t *)code;
    return object && word_at(object, OBJECT_TYPE) == interpreter.code_type ? object : NULL;
}

/* Fletcher's two sums, 16 bytes at a time. This runs for every frame of every call, and XXH3 took
 * three times as long. */
static uint64_t checksum(const uint8_t *data, size_t bytes)
{
    typedef uint64_t lanes __attribute__((vector_size(16)));
    if (bytes < sizeof(lanes))
        return XXH3_64bits(data, bytes);
    lanes sum = {bytes, 0}, sum_of_sums = {0, 0}, part;
    const uint8_t *end = data + bytes;
    for (; end - data > (ptrdiff_t)sizeof part; data += sizeof part) {
        memcpy(&part, data, sizeof part);
        sum_of_sums += sum += part;
    }
    memcpy(&part, end - sizeof part, sizeof part);
    sum_of_sums += sum += part;
    return map_mix(map_mix(0, sum[0]), sum[1]) +
           map_mix(map_mix(1, sum_of_sums[0]), sum_of_sums[1]);
}

static uint64_t add_to_hash(struct content content, uint64_t hash)
{
    return content.data ? hash * 31 + checksum(content.data, content.count * content.unit_bytes)
                        : hash;
}

/* The addresses of the names and the line table would not do: they are reused along with it. */
static uint64_t hash_code(const uint8_t *object)
{
    const struct layout *layout = &interpreter.layout;
    uint64_t hash = (uint32_t)int_at(object, layout->code_first_line);
    hash = add_to_hash(read_string(word_at(object, layout->code_file), NULL), hash);
    hash = add_to_hash(read_string(word_at(object, layout->code_name), NULL), hash);
    return add_to_hash(read_bytes(word_at(object, layout->code_line_table), NULL), hash);
}

/* Flattened, so that it is left with plain loads. */
__attribute__((flatten)) uint64_t code_stamp(uintptr_t code)
{
    const uint8_t *object = code_object(code);
    if (!object)
        return 0;
    /* From 3.12 on, code objects are numbered, until the numbers run out. */
    size_t version_offset = interpreter.layout.code_version;
    uint32_t version = version_offset ? (uint32_t)int_at(object, version_offset) : 0;
    return version ? version : hash_code(object);
}

/* Python holds each byte of a file name that is not UTF-8 as a lone surrogate. */
static char *put_character(char *at, uint32_t character)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *at++ = (char)character;
        return at;
    }
    int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *at++ = (char)(0xff80 >> following | character >> 6 * following);
    while (following--)
        *at++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return at;
}

static bool copy_string(uintptr_t object, char *text, size_t capacity, struct code_room *room)
{
    enum { CHARACTER_MAX_BYTES = 4 };
    struct content content = read_string(object, room);
    char *at = text, *end = text + capacity - CHARACTER_MAX_BYTES;
    for (size_t i = 0; content.data && i < content.count && at < end; i++) {
        uint32_t character = 0;
        memcpy(&character, content.data + i * content.unit_bytes, content.unit_bytes);
        at = put_character(at, character);
    }
    *at = '\0';
    return at > text;
}

bool code_names(const uint8_t *object, struct code_names *names, struct code_room *room)
{
    const struct layout *layout = &interpreter.layout;
    return copy_string(word_at(object, layout->code_file), names->file, sizeof names->file, room) &&
           copy_string(word_at(object, layout->code_name), names->function, sizeof names->function,
                       room);
}

/* 3.10: pairs of a range's bytes and its signed change of line. Here and below, an instruction
 * without a line gets that of the one before. */
static int64_t lines_in_pairs(const uint8_t *at, const uint8_t *end, int64_t offset)
{
    int64_t lines = 0;
    for (; offset >= 0 && end - at >= 2; at += 2) {
        offset -= at[0];
        lines += (int8_t)at[1] == INT8_MIN ? 0 : (int8_t)at[1];
    }
    return lines;
}

/* Six bits in each byte, lowest first, and a seventh that says more follow. Bit 0 is the sign. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    int64_t bits = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        bits |= (int64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return bits & 1 ? -(bits >> 1) : bits >> 1;
}

/* From 3.11 on: only an entry's first byte has its top bit set. The next four bits are the entry's
 * form, and the last three are one less than the instructions that it covers. */
static int64_t lines_in_entries(const uint8_t *at, const uint8_t *end, int64_t offset)
{
    enum { SAME_LINE = 10, TWO_LINES_ON = 12, NO_COLUMNS = 13, LONG = 14 };
    int64_t lines = 0;
    for (; offset >= 0 && at < end; at++) {
        if (!(*at & 0x80))
            continue;
        int form = *at >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG)
            lines += signed_number(at + 1, end);
        else if (form >= SAME_LINE && form <= TWO_LINES_ON)
            lines += form - SAME_LINE;
        offset -= ((*at & 7) + 1) * INSTRUCTION_BYTES;
    }
    return lines;
}

int code_line(const uint8_t *object, int64_t offset, struct code_room *room)
{
    const struct layout *layout = &interpreter.layout;
    struct content table = read_bytes(word_at(object, layout->code_line_table), room);
    int64_t line = 0;
    if (table.data)
        line = int_at(object, layout->code_first_line) +
               (layout->frame_owner ? lines_in_entries
                                    : lines_in_pairs)(table.data, table.data + table.count, offset);
    return line > 0 && line <= INT32_MAX ? (int)line : 0;
}
