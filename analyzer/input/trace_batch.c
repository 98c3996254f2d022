#include "analyzer/input/trace_batch.h"

#include <string.h>

enum {
    TILE_ROWS = 64, /* few enough to stay in the L1 cache */
    GROUP = 8,      /* of rows, and of bytes in a word */
    MOST_COLUMNS = sizeof(struct call_row) / sizeof(int64_t),
};

_Static_assert(sizeof(struct call_row) >= sizeof(struct work_row), "Calls is the widest table");

/* Batch's field numbers, in the order in which definitions come before their uses. */
enum field { STRINGS = 1, MODULES, FRAMES, CALLS, WORK, PHASES, SYMBOLS, SAMPLES, HOST_SAMPLES };
static const enum field reading_order[] = {STRINGS, MODULES, FRAMES,  SYMBOLS,     CALLS,
                                           WORK,    PHASES,  SAMPLES, HOST_SAMPLES};

static const size_t row_bytes[] = {[FRAMES] = sizeof(struct frame_row),
                                   [CALLS] = sizeof(struct call_row),
                                   [WORK] = sizeof(struct work_row),
                                   [PHASES] = sizeof(struct phase_row),
                                   [SYMBOLS] = sizeof(struct symbol_row),
                                   [SAMPLES] = sizeof(struct sample_row),
                                   [HOST_SAMPLES] = sizeof(struct host_sample_row)};

struct bytes {
    const uint8_t *at, *end;
};

struct column {
    struct bytes rest;
    uint64_t value;
    uint64_t flat_value;
    unsigned flat_groups; /* a bit for each group of the tile that holds that value throughout */
};

union tile {
    int64_t cells[TILE_ROWS * MOST_COLUMNS];
    struct frame_row frames[TILE_ROWS];
    struct symbol_row symbols[TILE_ROWS];
    struct call_row calls[TILE_ROWS];
    struct work_row work[TILE_ROWS];
    struct phase_row phases[TILE_ROWS];
    struct sample_row samples[TILE_ROWS];
    struct host_sample_row host_samples[TILE_ROWS];
};

/* The recorder's densest batches, of untimed graph kernels, hold under 100 rows a byte. */
struct allowance allowance_for(size_t file_bytes)
{
    return (struct allowance){.bytes = (INT64_C(1) << 30) + 3000 * (int64_t)file_bytes,
                              .records = 30000000 + 100 * (int64_t)file_bytes};
}

static bool may_add(struct builder *builder, struct allowance *allowance, size_t records)
{
    allowance->records -= (int64_t)records;
    allowance->exceeded |= allowance->records < 0;
    return !allowance->exceeded && !builder_passed_limit(builder);
}

/* The caller knows that a last byte, one below 0x80, is still to come. */
static inline uint64_t take_varint(const uint8_t **at)
{
    uint64_t value = *(*at)++;
    if (__builtin_expect(value < 0x80, 1))
        return value;
    value += ((uint64_t) * (*at)++ << 7) - 0x80;
    if (value < 0x4000)
        return value;
    value &= 0x3fff;
    for (unsigned shift = 14;; shift += 7) {
        uint64_t byte = *(*at)++;
        value |= (byte & 0x7f) << (shift & 63);
        if (byte < 0x80)
            return value;
    }
}

static bool read_varint(struct bytes *bytes, uint64_t *value)
{
    const uint8_t *last = bytes->at;
    while (last < bytes->end && *last >= 0x80)
        last++;
    if (last >= bytes->end)
        return false;
    *value = take_varint(&bytes->at);
    return true;
}

/* False if no whole field follows. `payload->at` is NULL unless it is one with a length. */
static bool next_field(struct bytes *message, uint64_t *number, struct bytes *payload)
{
    struct bytes rest = *message;
    uint64_t tag = 0, length = 0;
    if (!read_varint(&rest, &tag))
        return false;
    unsigned type = tag & 7;
    if (type == PROTOBUF_C_WIRE_TYPE_64BIT || type == PROTOBUF_C_WIRE_TYPE_32BIT)
        length = type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    else if ((type != PROTOBUF_C_WIRE_TYPE_VARINT &&
              type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) ||
             !read_varint(&rest, &length))
        return false;
    length = type == PROTOBUF_C_WIRE_TYPE_VARINT ? 0 : length;
    if (length > (uint64_t)(rest.end - rest.at))
        return false;
    *number = tag >> 3;
    *payload = (struct bytes){type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? rest.at : NULL,
                              rest.at + length};
    message->at = payload->end;
    return true;
}

static size_t count_varints(struct bytes bytes)
{
    enum { BLOCK_BYTES = 128 }; /* of a fixed size, and counted in a byte, to be vectorised */
    size_t count = 0;
    for (; bytes.end - bytes.at >= BLOCK_BYTES; bytes.at += BLOCK_BYTES) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            in_block += bytes.at[i] < 0x80;
        count += in_block;
    }
    for (; bytes.at < bytes.end; bytes.at++)
        count += *bytes.at < 0x80;
    return count;
}

/* False unless each known column is packed, in one piece, and as long as the others. */
static bool find_columns(struct bytes table, size_t width, struct column *columns,
                         size_t *row_count)
{
    struct bytes values;
    for (uint64_t number; next_field(&table, &number, &values);) {
        if (number < 1 || number > width || values.at == values.end)
            continue;
        if (!values.at || columns[number - 1].rest.at || values.end[-1] >= 0x80)
            return false;
        size_t count = count_varints(values);
        if (*row_count && count != *row_count)
            return false;
        *row_count = count;
        columns[number - 1].rest = values;
    }
    return table.at == table.end;
}

static inline uint64_t unzigzag(uint64_t zigzag)
{
    return zigzag >> 1 ^ -(zigzag & 1);
}

static inline uint64_t word_at(const uint8_t *at)
{
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Decodes a group of values of up to four bytes each, and returns what follows them; NULL if one is
 * longer. Their ends are found first: times vary in length at random, so a branch on each byte is
 * slow, and so is waiting for one value to learn where the next begins. */
enum { GROUP_REACH = 4 * GROUP + GROUP };

static inline const uint8_t *decode_group(const uint8_t *at, uint64_t *value, int64_t *cell,
                                          size_t width)
{
    uint64_t ends = UINT64_C(1) << 63, sum = *value;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4 * GROUP; i += GROUP)
        ends |= (~word_at(at + i) & 0x8080808080808080) * 0x0002040810204081 >> 56 << i;
    unsigned start = 0;
#pragma GCC unroll GROUP
    for (size_t i = 0; i < GROUP; i++, ends &= ends - 1) {
        static const uint32_t masks[] = {0x7f, 0x7f7f, 0x7f7f7f, 0x7f7f7f7f};
        unsigned last = (unsigned)__builtin_ctzll(ends);
        if (last - start >= COUNT_OF(masks))
            return NULL;
        uint32_t bits = (uint32_t)word_at(at + start) & masks[last - start];
        bits -= (bits & 0x7f007f00) >> 1;
        bits -= (bits >> 16) * 0xc000;
        cell[i * width] = (int64_t)(sum += unzigzag(bits));
        start = last + 1;
    }
    *value = sum;
    return at + start;
}

/* Most columns seldom change, so most of their bytes are zeros. Those are taken a word at a time,
 * and cost nothing where the tile has the value already. At least as many bytes are left as cells.
 */
static void decode_column(struct column *column, int64_t *cell, size_t width, size_t count)
{
    const uint8_t *at = column->rest.at, *end = column->rest.end;
    uint64_t value = column->value;
    unsigned flat = column->flat_groups;
    for (unsigned group = 1; count >= GROUP; count -= GROUP, cell += GROUP * width, group <<= 1) {
        uint64_t word = word_at(at);
        if (!word) {
            flat = value == column->flat_value ? flat : 0;
            column->flat_value = value;
            for (size_t i = 0; !(flat & group) && i < GROUP; i++)
                cell[i * width] = (int64_t)value;
            flat |= group;
            at += GROUP;
            continue;
        }
        flat &= ~group;
        if (!(word & 0x8080808080808080)) {
#pragma GCC unroll GROUP
            for (size_t i = 0; i < GROUP; i++)
                cell[i * width] = (int64_t)(value += unzigzag(*at++));
            continue;
        }
        const uint8_t *after =
            end - at >= GROUP_REACH ? decode_group(at, &value, cell, width) : NULL;
        for (size_t i = 0; !after && i < GROUP; i++)
            cell[i * width] = (int64_t)(value += unzigzag(take_varint(&at)));
        at = after ? after : at;
    }
    for (; count; count--, cell += width)
        *cell = (int64_t)(value += unzigzag(take_varint(&at)));
    column->rest.at = at;
    column->value = value;
    column->flat_groups = flat;
}

/* Goes through a table, a tile at a time. */
struct table {
    struct column columns[MOST_COLUMNS];
    size_t width, rows_left, tile_rows;
    union tile tile;
};

static bool table_open(struct table *table, enum field field, struct bytes bytes)
{
    memset(table->columns, 0, sizeof table->columns);
    table->width = row_bytes[field] / sizeof(int64_t);
    table->rows_left = 0;
    if (!find_columns(bytes, table->width, table->columns, &table->rows_left))
        return false;
    memset(&table->tile, ABSENT,
           (table->rows_left < TILE_ROWS ? table->rows_left : TILE_ROWS) * row_bytes[field]);
    return true;
}

/* Decodes only the first `width` columns. */
static bool table_next(struct table *table, size_t width)
{
    table->tile_rows = table->rows_left < TILE_ROWS ? table->rows_left : TILE_ROWS;
    table->rows_left -= table->tile_rows;
    for (size_t i = 0; i < width; i++) {
        if (table->columns[i].rest.at)
            decode_column(&table->columns[i], table->tile.cells + i, table->width,
                          table->tile_rows);
    }
    return table->tile_rows > 0;
}

struct reading {
    struct builder *builder;
    struct allowance *allowance;
    struct batch_entry *entry;
    struct correlations known,
        *latest; /* as the translator will have them, and for the next batch */
};

_Static_assert(offsetof(struct call_row, start_ns) == offsetof(struct work_row, start_ns) &&
                   offsetof(struct call_row, correlation_id) == 0 &&
                   offsetof(struct work_row, correlation_id) == 0,
               "note_events reads both tables alike");

static void note_events(struct reading *reading, enum field field, struct table *table)
{
    enum { START = offsetof(struct call_row, start_ns) / sizeof(int64_t) };
    struct batch_entry *entry = reading->entry;
    *(field == CALLS ? &entry->calls : &entry->work) += table->rows_left;
    table->columns[1].rest.at = NULL;
    while (table_next(table, START + 1)) {
        for (size_t i = 0; i < table->tile_rows; i++) {
            const int64_t *row = table->tile.cells + i * table->width;
            if (is_plausible_time(row[START]))
                entry->first_ns = min_i64(entry->first_ns, row[START]);
            int64_t correlation = unwrapped(&reading->known, row[0]);
            if (correlation == NO_LINK)
                continue;
            size_t series = series_of(correlation);
            if (field == CALLS || series >= reading->latest->count)
                reading->latest->near[series] = correlation;
            reading->latest->count = reading->known.count;
            if (field == WORK)
                entry->first_correlations[series] =
                    min_i64(entry->first_correlations[series], correlation);
        }
    }
}

static void add_rows(struct builder *builder, enum field field, const struct table *table)
{
    for (size_t i = 0; i < table->tile_rows; i++) {
        if (field == FRAMES)
            builder_add_frame(builder, &table->tile.frames[i]);
        else if (field == SYMBOLS)
            builder_add_symbol(builder, &table->tile.symbols[i]);
        else if (field == PHASES)
            builder_add_phase(builder, &table->tile.phases[i]);
        else if (field == SAMPLES)
            builder_add_sample(builder, &table->tile.samples[i]);
        else
            builder_add_host_sample(builder, &table->tile.host_samples[i]);
    }
}

static bool read_table(struct reading *reading, enum field field, struct bytes bytes)
{
    struct table table;
    if (!table_open(&table, field, bytes))
        return false;
    if (!may_add(reading->builder, reading->allowance, table.rows_left))
        return true;
    if (field == CALLS || field == WORK)
        note_events(reading, field, &table);
    while (!builder_passed_limit(reading->builder) && table_next(&table, table.width))
        add_rows(reading->builder, field, &table);
    return true;
}

static bool read_definition(struct reading *reading, enum field field, struct bytes bytes)
{
    struct builder *builder = reading->builder;
    size_t size = (size_t)(bytes.end - bytes.at);
    if (!may_add(builder, reading->allowance, size))
        return true;
    ProtobufCMessage *message = protobuf_c_message_unpack(
        field == STRINGS ? &gpuprof__text__descriptor : &gpuprof__module__descriptor, NULL, size,
        bytes.at);
    if (!message)
        return false;
    const Gpuprof__Text *string = (const Gpuprof__Text *)message;
    if (field == STRINGS)
        builder_add_string(builder, string->id, string->text.data, string->text.len);
    else
        builder_add_module(builder, (const Gpuprof__Module *)message);
    protobuf_c_message_free_unpacked(message, NULL);
    return true;
}

bool batch_read(struct builder *builder, const uint8_t *data, size_t size,
                struct allowance *allowance, struct batch_entry *entry, struct correlations *latest)
{
    /* Stepping over a field takes time too, even if it holds nothing. */
    enum { RECORDS_PER_FIELD = 2 };
    *entry = (struct batch_entry){.known = *latest, .first_ns = INT64_MAX};
    for (size_t i = 0; i < MOST_SERIES; i++)
        entry->first_correlations[i] = NO_LINK;
    struct reading reading = {builder, allowance, entry, *latest, latest};
    bool intact = true;
    for (size_t i = 0; i < COUNT_OF(reading_order); i++) {
        struct bytes batch = {data, data + size}, payload;
        for (uint64_t number; next_field(&batch, &number, &payload);) {
            if (!may_add(builder, allowance, RECORDS_PER_FIELD))
                return intact;
            if (number == reading_order[i])
                intact &= payload.at && (number <= MODULES ? read_definition : read_table)(
                                            &reading, reading_order[i], payload);
        }
        intact &= batch.at == batch.end;
    }
    return intact;
}

ProtobufCBinaryData batch_frame_in(ProtobufCBinaryData packet)
{
    struct bytes rest = {packet.data, packet.data + packet.len}, payload;
    ProtobufCBinaryData frame = {0};
    for (uint64_t number; next_field(&rest, &number, &payload);) {
        if (number == GPUPROF__PACKET__BODY_BATCH && payload.at)
            frame =
                (ProtobufCBinaryData){(size_t)(payload.end - payload.at), (uint8_t *)payload.at};
    }
    return frame;
}

void batch_translate(struct translator *translator, const uint8_t *data, size_t size)
{
    struct bytes batch = {data, data + size}, payload;
    struct table table;
    for (uint64_t number; next_field(&batch, &number, &payload);) {
        if ((number != CALLS && number != WORK) || !payload.at ||
            !table_open(&table, (enum field)number, payload))
            continue;
        while (!translator_is_stuck(translator) && table_next(&table, table.width)) {
            if (number == CALLS)
                translate_calls(translator, table.tile.calls, table.tile_rows);
            else
                translate_work(translator, table.tile.work, table.tile_rows);
        }
    }
}
