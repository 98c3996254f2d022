#include "analyzer/run/translate.h"

#include <string.h>

#include "analyzer/base/merge_sort.h"
#include "analyzer/run/names.h"

/* In front of the ids, for the look-ups that every operation needs. */
enum { RECENT_BITS = 12, RECENT_ID_BITS = 4 };

struct recent_id {
    int64_t id;
    uint32_t number;
    bool is_set;
};

struct recent_origin {
    int64_t stack_id, name_id;
    uint32_t origin;
    uint8_t operation;
    bool is_set;
};

/* The columns from `name_id` to `copy_count`, which with operation and device decide a shape. */
enum {
    SHAPE_COLUMNS_OFFSET = offsetof(struct work_row, name_id),
    SHAPE_COLUMNS_BYTES = offsetof(struct work_row, peer_device_id) - SHAPE_COLUMNS_OFFSET,
};

struct recent_shape {
    char columns[SHAPE_COLUMNS_BYTES];
    int64_t device_id;
    uint32_t shape;
    uint8_t operation; /* OP_OTHER in an empty slot */
};

struct translator {
    struct ids *ids;
    struct batch *batch;
    struct correlations known;
    bool may_add, has_missed;
    struct recent_id recent_ids[ID_KINDS][1 << RECENT_ID_BITS];
    struct recent_origin recent_origins[1 << RECENT_BITS];
    struct recent_shape recent_shapes[1 << RECENT_BITS];
};

struct translator *translator_create(struct ids *ids)
{
    struct translator *translator = allocate(1, sizeof *translator);
    translator->ids = ids;
    return translator;
}

void translator_begin(struct translator *translator, struct batch *batch, struct correlations known,
                      bool may_add)
{
    batch->calls.count = batch->details.count = batch->work.count = batch->next_call = 0;
    batch->lost_calls = batch->idle_segments = 0;
    translator->batch = batch;
    translator->known = known;
    translator->may_add = may_add;
    translator->has_missed = false;
}

bool translator_is_stuck(const struct translator *translator)
{
    return translator->has_missed || translator->ids->passed_limit;
}

static bool is_found(struct translator *translator, uint32_t number)
{
    translator->has_missed |= number == NONE;
    return number != NONE;
}

static inline uint32_t place_of(struct translator *translator, enum id_kind kind, int64_t id)
{
    struct recent_id *recent = &translator->recent_ids[kind][id & ((1 << RECENT_ID_BITS) - 1)];
    if (!recent->is_set || recent->id != id) {
        uint32_t number = ids_place(translator->ids, kind, id, translator->may_add);
        *recent = (struct recent_id){id, number, is_found(translator, number)};
    }
    return recent->number;
}

static uint32_t place_or_none(struct translator *translator, enum id_kind kind, int64_t id)
{
    return id == ABSENT ? NONE : place_of(translator, kind, id);
}

static uint32_t add_detail(struct translator *translator, const struct call_row *row)
{
    if ((row->stream_id & row->event_id & row->source_address & row->address & row->bytes &
         row->error & row->device_id & row->recorder_ns & row->noting_ns) == ABSENT)
        return NONE;
    int64_t bytes = amount_or_absent(row->bytes);
    bool hashes_all = translator->ids->run->hashing == GPUPROF__HASHING__HASHING_FULL;
    APPEND(translator->batch->details) = (struct call_detail){
        .stream = place_or_none(translator, ID_STREAM, row->stream_id),
        .event = place_or_none(translator, ID_EVENT, row->event_id),
        .device = place_or_none(translator, ID_DEVICE, row->device_id),
        .allocator = NONE,
        .error = (int32_t)enum_or_absent(row->error, INT32_MAX),
        .handover_ns = (int32_t)min_i64(amount_or_absent(row->handover_ns), INT32_MAX),
        .source_address = row->source_address,
        .address = row->address,
        .bytes = bytes,
        .content_hash = row->content_hash,
        .page_faults = amount_or_absent(row->page_faults),
        .recorder_ns = min_i64(amount_or_absent(row->recorder_ns), row->duration_ns),
        .full_hash = hashes_all ? row->content_hash : row->full_hash,
        .changed_bytes = min_i64(amount_or_absent(row->changed_bytes), bytes),
        .edited_bytes = min_i64(amount_or_absent(row->edited_bytes), bytes),
        .noting_ns = (int32_t)min_i64(amount_or_absent(row->noting_ns), INT32_MAX),
        .callback_count = (int16_t)min_i64(amount_or_absent(row->callback_count), INT16_MAX),
        .callback_ns = (int16_t)min_i64(amount_or_absent(row->callback_ns), INT16_MAX)};
    return (uint32_t)translator->batch->details.count - 1;
}

static size_t recent_slot(int64_t key)
{
    return (uint64_t)key * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS);
}

static uint32_t origin_of(struct translator *translator, const struct call_row *row,
                          int64_t operation)
{
    struct recent_origin *recent =
        &translator->recent_origins[recent_slot(row->stack_id + (row->name_id * 65599))];
    if (recent->stack_id == row->stack_id && recent->name_id == row->name_id &&
        recent->operation == operation && recent->is_set)
        return recent->origin;
    struct ids *ids = translator->ids;
    int64_t key[] = {row->stack_id, row->name_id, operation};
    uint32_t origin = ids_number(ids, ID_ORIGIN, key, sizeof key, translator->may_add);
    *recent = (struct recent_origin){row->stack_id, row->name_id, origin, (uint8_t)operation,
                                     is_found(translator, origin)};
    if (origin == ids->run->origins.count)
        APPEND(ids->run->origins) = (struct origin){
            .api = ids_text(ids, row->name_id),
            .operation = operation,
            .direction = ABSENT,
            .memory = ABSENT,
            .frame =
                row->stack_id == ABSENT ? NONE : ids_place(ids, ID_FRAME, row->stack_id, false)};
    return origin;
}

static void add_call(struct translator *translator, const struct call_row *row)
{
    enum { RECORDED_FLAGS = UINT8_MAX & ~CALL_LACKS_WORK };
    uint32_t thread = place_of(translator, ID_THREAD, row->thread_id);
    if (!is_plausible_span(row->start_ns, row->duration_ns)) {
        translator->batch->lost_calls++;
        return;
    }
    int64_t operation = max_i64(enum_or_absent(row->operation, OP_COUNT), OP_OTHER);
    uint32_t origin = origin_of(translator, row, operation), detail = add_detail(translator, row);
    APPEND(translator->batch->calls) =
        (struct loose_call){row->start_ns,
                            row->duration_ns,
                            unwrapped(&translator->known, row->correlation_id),
                            origin,
                            thread,
                            detail,
                            (uint8_t)operation,
                            (uint8_t)(max_i64(row->flags, 0) & RECORDED_FLAGS)};
}

static int64_t volume(int64_t x, int64_t y, int64_t z)
{
    int64_t product = 0;
    bool overflows = __builtin_mul_overflow(x, max_i64(y, 1), &product) ||
                     __builtin_mul_overflow(product, max_i64(z, 1), &product);
    return overflows ? 0 : amount_or_zero(product);
}

/* NULL, which no kernel's shape has, if it has yet to be made and may not be. */
static const char *kernel_name_of(struct translator *translator, int64_t id)
{
    struct string *string = ids_string(translator->ids, id);
    if (!string)
        return "(unnamed kernel)";
    if (!string->demangled && translator->may_add)
        string->demangled = demangled(translator->ids->run, string->text);
    return string->demangled;
}

static uint32_t find_shape(struct translator *translator, const struct work_row *row)
{
    bool is_kernel = row->operation == OP_LAUNCH, is_copy = row->operation == OP_COPY;
    int64_t host_side =
        row->direction == DIRECTION_UPLOAD ? row->source_kind : row->destination_kind;
    struct shape shape = {.kernel = is_kernel ? kernel_name_of(translator, row->name_id) : NULL,
                          .operation = row->operation,
                          .device = place_of(translator, ID_DEVICE, max_i64(row->device_id, 0)),
                          .blocks = volume(row->grid_x, row->grid_y, row->grid_z),
                          .block_threads = volume(row->block_x, row->block_y, row->block_z),
                          .is_flat = volume(row->grid_y, row->grid_z, 1) <= 1 &&
                                     volume(row->block_y, row->block_z, 1) <= 1,
                          .registers = amount_or_zero(row->registers),
                          .shared_bytes = amount_or_zero(row->shared_bytes),
                          .bytes = amount_or_zero(row->bytes),
                          .copy_count = max_i64(amount_or_zero(row->copy_count), 1),
                          .direction =
                              is_copy ? enum_or_absent(row->direction, DIRECTION_COUNT) : ABSENT,
                          .memory = is_kernel ? ABSENT : enum_or_absent(host_side, MEMORY_COUNT)};
    struct ids *ids = translator->ids;
    uint32_t index = ids_number(ids, ID_SHAPE, &shape, sizeof shape, translator->may_add);
    if (index == ids->run->shapes.count)
        APPEND(ids->run->shapes) = shape;
    return index;
}

static uint32_t shape_of(struct translator *translator, const struct work_row *row)
{
    const char *columns = (const char *)row + SHAPE_COLUMNS_OFFSET;
    struct recent_shape *recent = &translator->recent_shapes[recent_slot(
        ((row->name_id * 65599 + row->grid_x) * 65599 + row->grid_y) * 65599 + row->bytes)];
    if (recent->operation == row->operation && recent->device_id == row->device_id &&
        memcmp(recent->columns, columns, SHAPE_COLUMNS_BYTES) == 0)
        return recent->shape;
    memcpy(recent->columns, columns, SHAPE_COLUMNS_BYTES);
    recent->device_id = row->device_id;
    recent->shape = find_shape(translator, row);
    recent->operation = is_found(translator, recent->shape) ? (uint8_t)row->operation : OP_OTHER;
    return recent->shape;
}

static void add_work(struct translator *translator, const struct work_row *row)
{
    if (row->operation != OP_LAUNCH && row->operation != OP_COPY && row->operation != OP_MEMSET)
        return;
    bool timed = is_plausible_span(row->start_ns, row->duration_ns);
    uint32_t shape = shape_of(translator, row);
    uint32_t stream = place_of(translator, ID_STREAM, row->stream_id);
    APPEND(translator->batch->work) =
        (struct work){.start_ns = timed ? row->start_ns : ABSENT,
                      .duration_ns = timed ? row->duration_ns : ABSENT,
                      .link = unwrapped(&translator->known, row->correlation_id),
                      .shape = shape,
                      .stream = stream};
}

void translate_calls(struct translator *translator, const struct call_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_call(translator, &rows[i]);
}

void translate_work(struct translator *translator, const struct work_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_work(translator, &rows[i]);
}

void translator_end(struct translator *translator)
{
    struct batch *batch = translator->batch;
    merge_sort(batch->calls.items, batch->calls.count, sizeof *batch->calls.items,
               loose_call_order);
}

void batch_destroy(struct batch *batch)
{
    free(batch->calls.items);
    free(batch->details.items);
    free(batch->work.items);
    free(batch);
}
