#include "shim/python/snapshots.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/python/interpreter.h"
#include "shim/queues/definitions.h"

enum {
    MAX_FRAMES_WALKED = 1024, /* a list that is read while it changes need not end */
    NAME_UNIT_BYTES = 4,
    NAME_UNITS = 1 << 22,
    MAX_LINE = (1 << 20) - 1,
    REMEMBERED = 1 << 15,
};

/* Pages of these cost nothing until they are used. */
static char names[NAME_UNITS][NAME_UNIT_BYTES];
static _Atomic uint64_t names_used = 1;

/* An entry holds its value, and that mixed with its key. One that two threads have written at once
 * then matches no key, so no lock is needed. */
static struct entry {
    _Atomic uint64_t value, check;
} known_places[REMEMBERED], known_names[REMEMBERED];

static bool recall(struct entry *table, uint64_t key, uint64_t *value)
{
    struct entry *entry = &table[key % REMEMBERED];
    /* A new page that is read first and then written faults twice. */
    *value = atomic_fetch_add(&entry->value, 0);
    return entry->check == (key ^ *value);
}

static uint64_t remember(struct entry *table, uint64_t key, uint64_t value)
{
    table[key % REMEMBERED].value = value;
    table[key % REMEMBERED].check = key ^ value;
    return value;
}

/* 0 once the store is full. */
static uint64_t store_name(const char *name)
{
    size_t bytes = strlen(name) + 1, units = (bytes + NAME_UNIT_BYTES - 1) / NAME_UNIT_BYTES;
    uint64_t key = XXH3_64bits(name, bytes), offset;
    if (recall(known_names, key, &offset))
        return offset;
    offset = atomic_fetch_add(&names_used, units);
    if (offset + units > NAME_UNITS)
        return 0;
    memcpy((char *)names + offset * NAME_UNIT_BYTES, name, bytes);
    return remember(known_names, key, offset);
}

const char *snapshot_name(uint64_t offset)
{
    return (const char *)names + offset * NAME_UNIT_BYTES;
}

/* A place without its line. */
static union python_place find_function(uint64_t key, const uint8_t *object,
                                        struct snapshot_room *room)
{
    union python_place place;
    if (recall(known_places, key, &place.bits))
        return place;
    place.bits = 0;
    if (code_names(object, &room->names, &room->code))
        place = (union python_place){
            {store_name(room->names.file), store_name(room->names.function), 0}};
    remember(known_places, key, place.bits);
    return place;
}

static union python_place read_place(uint64_t code_key, const uint8_t *object, int64_t offset,
                                     struct snapshot_room *room)
{
    int line = code_line(object, offset, &room->code);
    if (!line || line > MAX_LINE)
        return (union python_place){.bits = 0};
    union python_place place = find_function(code_key, object, room);
    place.line = (uint64_t)line;
    return place.file && place.function ? place : (union python_place){.bits = 0};
}

/* Addresses are reused, so the key covers the object from its size to its line table: every count
 * and pointer in between would have to come again too. Only 3.11 changes a part of that as it runs,
 * while a function warms up. */
static union python_place find_place(const struct python_frame *frame, const uint8_t *object,
                                     struct snapshot_room *room)
{
    size_t end = interpreter.layout.code_line_table + sizeof(uintptr_t);
    uint64_t code_key =
        XXH3_64bits_withSeed(object + OBJECT_LENGTH, end - OBJECT_LENGTH, frame->code);
    uint64_t key = map_mix(code_key, (uint64_t)frame->offset);
    union python_place place;
    if (!recall(known_places, key, &place.bits))
        place.bits =
            remember(known_places, key, read_place(code_key, object, frame->offset, room).bits);
    return place;
}

static bool is_live_code(const uint8_t *object)
{
    /* A freed object keeps its type, but has a pointer or 0 in place of its count of references.
     * From 3.14 on, the top of that word holds flags. */
    uint64_t count = word_at(object, 0);
    return word_at(object, OBJECT_TYPE) == interpreter.code_type && count &&
           (count <= UINT32_MAX || count >> 48);
}

/* The kernel pins pages for each piece, and a framework's stack repeats the same few functions. */
static size_t piece_for(uintptr_t code, struct snapshot_room *room, size_t *piece_count)
{
    size_t index = 0;
    while (index < *piece_count && room->pieces[index].iov_base != (void *)code)
        index++;
    if (index == *piece_count)
        room->pieces[(*piece_count)++] =
            (struct iovec){(void *)code, interpreter.layout.code_bytes};
    return index;
}

void snapshot_take(struct python_snapshot *snapshot, uintptr_t thread, struct snapshot_room *room)
{
    snapshot->count = 0;
    if (!thread || !frames_read(&room->reader, OTHER_THREAD, thread, MAX_FRAMES_WALKED))
        return;
    const struct python_frame *frames = room->reader.frames;
    size_t count = room->reader.count, object_bytes = interpreter.layout.code_bytes,
           piece_count = 0;
    uint8_t pieces[PYTHON_MAX_FRAMES];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (uint8_t)piece_for(frames[i].code, room, &piece_count);
    piece_count =
        copy_pieces(room->objects, piece_count * object_bytes, room->pieces, piece_count) /
        object_bytes;
    for (size_t i = 0; i < count && pieces[i] < piece_count; i++) {
        const uint8_t *object = room->objects + pieces[i] * object_bytes;
        if (is_live_code(object) &&
            (snapshot->places[snapshot->count] = find_place(&frames[i], object, room)).bits)
            snapshot->count++;
    }
}

int64_t snapshot_define(const struct python_snapshot *snapshot, int64_t caller_id, struct map *ids)
{
    int64_t id = caller_id;
    for (size_t i = snapshot->count; i--;) {
        union python_place place = snapshot->places[i];
        uint64_t key = map_mix(map_mix(0, (uint64_t)id), place.bits);
        const int64_t *known = map_find(ids, key);
        id = known ? *known
                   : define_interpreted_frame(id, snapshot_name(place.file),
                                              snapshot_name(place.function), (int)place.line);
        if (!known)
            map_remember(ids, key, id);
    }
    return id;
}
