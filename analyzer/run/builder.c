#include "analyzer/run/builder.h"

#include <string.h>

#include "analyzer/run/join.h"
#include "analyzer/run/names.h"
#include "proto/packet.h"

/* Months, and petabytes: larger values are damage. */
#define MAX_DURATION_NS (INT64_C(1) << 53)
#define MAX_AMOUNT (INT64_C(1) << 53)

struct string {
    int64_t id;
    const char *text, *demangled;
};

/* Rows in a row mostly have the same thread, device and stream. Starts zeroed. */
struct latest_id {
    int64_t id;
    uint32_t number;
    bool is_set;
};

/* In front of the interners, for the two look-ups that every operation needs. */
enum { RECENT_BITS = 12 };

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
    uint8_t operation;
    bool is_set;
};

/* Each interner maps the input's ids or contents to the index in the array of the same name. */
struct builder {
    struct run *run;
    struct interner string_ids, modules, frames, threads, streams, events, devices, shapes;
    ARRAY(struct string) strings;
    ARRAY(uint16_t) frame_depths;
    struct interner origins;
    struct latest_id latest_thread, latest_device, latest_stream;
    struct recent_origin recent_origins[1 << RECENT_BITS];
    struct recent_shape recent_shapes[1 << RECENT_BITS];
    int64_t last_symbol_frame;
    const char *passed_limit;
};

static uint32_t number_id(struct interner *ids, int64_t id)
{
    return intern(ids, &id, sizeof id);
}

static uint32_t find_id(const struct interner *ids, int64_t id)
{
    return id == ABSENT ? NONE : interner_find(ids, &id, sizeof id);
}

static inline uint32_t number_repeated_id(struct interner *ids, struct latest_id *latest,
                                          int64_t id)
{
    if (!latest->is_set || latest->id != id)
        *latest = (struct latest_id){id, number_id(ids, id), true};
    return latest->number;
}

/* Unless some were lost, strings lie at their ids. */
static uint32_t find_string(const struct builder *builder, int64_t id)
{
    bool in_place = (uint64_t)id < builder->strings.count && builder->strings.items[id].id == id;
    return in_place ? (uint32_t)id : find_id(&builder->string_ids, id);
}

static const char *text_of(const struct builder *builder, int64_t id)
{
    uint32_t index = find_string(builder, id);
    return index == NONE ? NULL : builder->strings.items[index].text;
}

static inline const char *kernel_name_of(struct builder *builder, int64_t id)
{
    uint32_t index = find_string(builder, id);
    if (index == NONE)
        return intern_string(&builder->run->texts, "(unnamed kernel)");
    struct string *string = &builder->strings.items[index];
    if (!string->demangled)
        string->demangled = demangled(builder->run, string->text);
    return string->demangled;
}

static int64_t amount_or_zero(int64_t value)
{
    return value > 0 && value < MAX_AMOUNT ? value : 0;
}

static int64_t amount_or_absent(int64_t value)
{
    return value >= 0 && value < MAX_AMOUNT ? value : ABSENT;
}

static int64_t enum_or_absent(int64_t value, int64_t count)
{
    return value >= 0 && value < count ? value : ABSENT;
}

static inline int64_t volume(int64_t x, int64_t y, int64_t z)
{
    int64_t product = 0;
    bool overflows = __builtin_mul_overflow(x, max_i64(y, 1), &product) ||
                     __builtin_mul_overflow(product, max_i64(z, 1), &product);
    return overflows ? 0 : amount_or_zero(product);
}

bool is_plausible_time(int64_t ns)
{
    return ns >= 0 && ns < INT64_C(1) << 62;
}

static bool is_plausible_span(int64_t start_ns, int64_t duration_ns)
{
    return is_plausible_time(start_ns) && duration_ns >= 0 && duration_ns < MAX_DURATION_NS;
}

struct builder *builder_create(struct run *run)
{
    struct builder *builder = allocate(1, sizeof *builder);
    builder->run = run;
    builder->last_symbol_frame = ABSENT;
    return builder;
}

void builder_add_string(struct builder *builder, int64_t id, const void *bytes, size_t size)
{
    if (!is_plausible_time(id) || number_id(&builder->string_ids, id) < builder->strings.count)
        return;
    APPEND(builder->strings) =
        (struct string){.id = id, .text = run_text(builder->run, bytes, size)};
    builder->run->next_string_id = max_i64(builder->run->next_string_id, id + 1);
}

void builder_add_module(struct builder *builder, const Gpuprof__Module *recorded)
{
    struct run *run = builder->run;
    if (number_id(&builder->modules, recorded->id) < run->modules.count)
        return;
    const char *path = recorded->path.len ? (const char *)recorded->path.data : "";
    struct module module = {.path = format_string("%.*s", (int)recorded->path.len, path)};
    module.name = file_name_of(run_text(run, module.path, strlen(module.path)));
    if (recorded->build_id.len && recorded->build_id.len <= sizeof module.build_id) {
        module.build_id_size = recorded->build_id.len;
        memcpy(module.build_id, recorded->build_id.data, module.build_id_size);
    }
    APPEND(run->modules) = module;
}

static struct position position_of(struct builder *builder, int64_t function_id, int64_t file_id,
                                   int64_t line)
{
    return (struct position){.function = text_of(builder, function_id),
                             .file = text_of(builder, file_id),
                             .line = amount_or_zero(line)};
}

void builder_add_frame(struct builder *builder, const struct frame_row *row)
{
    struct run *run = builder->run;
    uint32_t caller = find_id(&builder->frames, row->caller_id);
    if (number_id(&builder->frames, row->id) < run->frames.count)
        return;
    int depth = caller == NONE ? 1 : builder->frame_depths.items[caller] + 1;
    if (depth > STACK_MAX_DEPTH)
        builder->passed_limit = "a stack is deeper than the limit of 256 frames";
    APPEND(builder->frame_depths) = (uint16_t)depth;

    struct frame frame = {.id = row->id,
                          .caller = caller,
                          .module = find_id(&builder->modules, row->module_id),
                          .offset = row->offset};
    if (row->file_id != ABSENT) {
        frame.first_position = (uint32_t)run->positions.count;
        frame.position_count = 1;
        frame.stored = true;
        APPEND(run->positions) = position_of(builder, row->function_id, row->file_id, row->line);
    }
    APPEND(run->frames) = frame;
}

void builder_add_symbol(struct builder *builder, const struct symbol_row *row)
{
    struct run *run = builder->run;
    uint32_t index = find_id(&builder->frames, row->frame_id);
    if (index == NONE)
        return;
    struct frame *frame = &run->frames.items[index];
    bool continues = row->frame_id == builder->last_symbol_frame &&
                     frame->first_position + frame->position_count == run->positions.count;
    if (!continues) {
        frame->first_position = (uint32_t)run->positions.count;
        frame->position_count = 0;
    }
    builder->last_symbol_frame = row->frame_id;
    frame->stored = true;
    if (frame->position_count == STACK_MAX_DEPTH)
        return;
    frame->position_count++;
    APPEND(run->positions) = position_of(builder, row->function_id, row->file_id, row->line);
}

static inline uint32_t device_index(struct builder *builder, int64_t id)
{
    uint32_t index = number_repeated_id(&builder->devices, &builder->latest_device, id);
    if (index == builder->run->devices.count)
        APPEND(builder->run->devices) = (struct device){
            .id = id, .numa_node = ABSENT, .process_numa_node = ABSENT, .least_free_bytes = ABSENT};
    return index;
}

struct device *builder_device(struct builder *builder, int64_t id)
{
    uint32_t index = device_index(builder, id);
    return &builder->run->devices.items[index];
}

static inline uint32_t stream_index(struct builder *builder, int64_t id)
{
    uint32_t index = number_repeated_id(&builder->streams, &builder->latest_stream, id);
    if (index == builder->run->streams.count)
        APPEND(builder->run->streams) = (struct stream){0};
    return index;
}

static void know_stream(struct stream *stream, bool is_blocking)
{
    stream->is_blocking = is_blocking;
    stream->is_known = true;
}

static uint32_t add_detail(struct builder *builder, const struct call_row *row)
{
    struct run *run = builder->run;
    if ((row->stream_id & row->event_id & row->source_address & row->address & row->bytes &
         row->error & row->device_id & row->recorder_ns) == ABSENT)
        return NONE;
    struct call_detail detail = {
        .stream = row->stream_id == ABSENT ? NONE : stream_index(builder, row->stream_id),
        .event = row->event_id == ABSENT ? NONE : number_id(&builder->events, row->event_id),
        .device = row->device_id == ABSENT ? NONE : device_index(builder, row->device_id),
        .error = (int32_t)enum_or_absent(row->error, INT32_MAX),
        .source_address = row->source_address,
        .address = row->address,
        .bytes = amount_or_absent(row->bytes),
        .content_hash = row->content_hash,
        .page_faults = amount_or_absent(row->page_faults),
        .recorder_ns = min_i64(amount_or_absent(row->recorder_ns), row->duration_ns),
        .full_hash =
            run->hashing == GPUPROF__HASHING__HASHING_FULL ? row->content_hash : row->full_hash,
        .changed_bytes =
            min_i64(amount_or_absent(row->changed_bytes), amount_or_absent(row->bytes)),
        .edited_bytes = min_i64(amount_or_absent(row->edited_bytes), amount_or_absent(row->bytes))};
    if (row->operation == OP_STREAM_CREATE && detail.stream != NONE) {
        struct stream *stream = &run->streams.items[detail.stream];
        know_stream(stream, !(max_i64(row->flags, 0) & CALL_NON_BLOCKING));
        stream->device = detail.device == NONE ? stream->device : detail.device;
    }
    APPEND(run->details) = detail;
    return (uint32_t)run->details.count - 1;
}

static size_t recent_slot(int64_t key)
{
    return (uint64_t)key * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS);
}

static uint32_t origin_index(struct builder *builder, const struct call_row *row, int64_t operation)
{
    struct run *run = builder->run;
    struct recent_origin *recent =
        &builder->recent_origins[recent_slot(row->stack_id + (row->name_id * 65599))];
    if (recent->stack_id == row->stack_id && recent->name_id == row->name_id &&
        recent->operation == operation && recent->is_set)
        return recent->origin;
    int64_t key[] = {row->stack_id, row->name_id, operation};
    *recent = (struct recent_origin){row->stack_id, row->name_id,
                                     intern(&builder->origins, key, sizeof key), (uint8_t)operation,
                                     true};
    if (recent->origin == run->origins.count)
        APPEND(run->origins) = (struct origin){.api = text_of(builder, row->name_id),
                                               .operation = operation,
                                               .direction = ABSENT,
                                               .memory = ABSENT,
                                               .frame = find_id(&builder->frames, row->stack_id)};
    return recent->origin;
}

void builder_add_call(struct builder *builder, const struct call_row *row)
{
    struct run *run = builder->run;
    uint32_t thread =
        number_repeated_id(&builder->threads, &builder->latest_thread, row->thread_id);
    if (!is_plausible_span(row->start_ns, row->duration_ns)) {
        run->gaps.lost_calls++;
        return;
    }
    int64_t operation = max_i64(enum_or_absent(row->operation, OP_COUNT), OP_OTHER);
    uint32_t origin = origin_index(builder, row, operation);
    uint32_t detail = add_detail(builder, row);
    APPEND(run->calls) = (struct call){
        .start_ns = row->start_ns,
        .duration_ns = row->duration_ns,
        .origin = origin,
        .detail = detail,
        .first_work = (uint32_t)row->correlation_id,
        .thread = (uint16_t)thread,
        .operation = (uint8_t)operation,
        .flags = (uint8_t)(max_i64(row->flags, 0) & ~(CALL_SEAM | SEAM_HIDES | CALL_LACKS_WORK))};
}

static int64_t host_side_memory(const struct work_row *row)
{
    int64_t source = enum_or_absent(row->source_kind, MEMORY_COUNT);
    int64_t destination = enum_or_absent(row->destination_kind, MEMORY_COUNT);
    return row->direction == DIRECTION_UPLOAD ? source : destination;
}

static uint32_t intern_shape(struct builder *builder, const struct work_row *row)
{
    bool is_kernel = row->operation == OP_LAUNCH, is_copy = row->operation == OP_COPY;
    struct shape shape = {.kernel = is_kernel ? kernel_name_of(builder, row->name_id) : NULL,
                          .operation = row->operation,
                          .device = device_index(builder, max_i64(row->device_id, 0)),
                          .blocks = volume(row->grid_x, row->grid_y, row->grid_z),
                          .block_threads = volume(row->block_x, row->block_y, row->block_z),
                          .registers = amount_or_zero(row->registers),
                          .shared_bytes = amount_or_zero(row->shared_bytes),
                          .bytes = amount_or_zero(row->bytes),
                          .copy_count = max_i64(amount_or_zero(row->copy_count), 1),
                          .direction =
                              is_copy ? enum_or_absent(row->direction, DIRECTION_COUNT) : ABSENT,
                          .memory = is_kernel ? ABSENT : host_side_memory(row)};
    struct run *run = builder->run;
    uint32_t index = intern(&builder->shapes, &shape, sizeof shape);
    if (index == run->shapes.count)
        APPEND(run->shapes) = shape;
    return index;
}

static uint32_t shape_index(struct builder *builder, const struct work_row *row)
{
    const char *columns = (const char *)row + SHAPE_COLUMNS_OFFSET;
    struct recent_shape *recent = &builder->recent_shapes[recent_slot(
        ((row->name_id * 65599 + row->grid_x) * 65599 + row->grid_y) * 65599 + row->bytes)];
    if (recent->is_set && recent->operation == row->operation &&
        recent->device_id == row->device_id &&
        memcmp(recent->columns, columns, SHAPE_COLUMNS_BYTES) == 0)
        return recent->shape;
    memcpy(recent->columns, columns, SHAPE_COLUMNS_BYTES);
    recent->device_id = row->device_id;
    recent->operation = (uint8_t)row->operation;
    /* A name that is missing may still come. */
    recent->is_set = row->name_id == ABSENT || find_string(builder, row->name_id) != NONE;
    return recent->shape = intern_shape(builder, row);
}

void builder_add_work(struct builder *builder, const struct work_row *row)
{
    struct run *run = builder->run;
    if (row->operation != OP_LAUNCH && row->operation != OP_COPY && row->operation != OP_MEMSET)
        return;
    bool timed = is_plausible_span(row->start_ns, row->duration_ns);
    struct work work = {.start_ns = timed ? row->start_ns : ABSENT,
                        .duration_ns = timed ? row->duration_ns : ABSENT,
                        .call = (uint32_t)row->correlation_id,
                        .shape = shape_index(builder, row),
                        .stream = stream_index(builder, row->stream_id)};
    run->streams.items[work.stream].device = (uint32_t)run_shape(run, &work)->device;
    run->gaps.untimed_work += !timed;
    APPEND(run->work) = work;
}

void builder_add_phase(struct builder *builder, const struct phase_row *row)
{
    struct run *run = builder->run;
    if (row->stream_id != ABSENT) {
        uint32_t index = stream_index(builder, row->stream_id);
        struct stream *stream = &run->streams.items[index];
        stream->is_default |= row->kind == PHASE_CONTEXT_START;
        if (row->kind == PHASE_BLOCKING_STREAM || row->kind == PHASE_NON_BLOCKING_STREAM)
            know_stream(stream, row->kind == PHASE_BLOCKING_STREAM);
    }
    if (enum_or_absent(row->kind, PHASE_COUNT) == ABSENT ||
        !is_plausible_span(row->start_ns, row->duration_ns))
        return;
    uint32_t thread =
        row->thread_id == ABSENT ? NONE : number_id(&builder->threads, row->thread_id);
    const char *name = row->kind == PHASE_RANGE ? text_of(builder, row->name_id) : NULL;
    if (row->kind == PHASE_RANGE && !name)
        name = intern_string(&run->texts, "(unnamed range)");
    APPEND(run->phases) =
        (struct phase){row->start_ns, row->duration_ns, thread, (enum phase_kind)row->kind, name};
}

void builder_add_sample(struct builder *builder, const struct sample_row *row)
{
    if (is_plausible_time(row->time_ns) && is_plausible_time(row->cpu_ns))
        APPEND(builder->run->cpu_samples) =
            (struct cpu_sample){row->time_ns, row->cpu_ns, amount_or_absent(row->queued_ns), {0}};
}

#define INTERNERS_OF(builder)                                                                      \
    {                                                                                              \
        &(builder)->string_ids, &(builder)->modules, &(builder)->frames, &(builder)->threads,      \
            &(builder)->streams, &(builder)->events, &(builder)->devices, &(builder)->shapes,      \
            &(builder)->origins                                                                    \
    }

size_t builder_definition_count(const struct builder *builder)
{
    const struct interner *interners[] = INTERNERS_OF(builder);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(interners); i++)
        count += interners[i]->entries.count;
    return count;
}

const char *builder_passed_limit(const struct builder *builder)
{
    if (builder->run->calls.count > RUN_MAX_ROWS || builder->run->work.count > RUN_MAX_ROWS)
        return "it has more than the limit of 1,000,000,000 operations";
    if (builder->threads.entries.count > RUN_MAX_THREADS)
        return "it has more than the limit of 65,535 threads";
    if (builder->run->devices.count > RUN_MAX_DEVICES)
        return "it has more than the limit of 1,024 devices";
    return builder->passed_limit;
}

void builder_destroy(struct builder *builder)
{
    struct interner *interners[] = INTERNERS_OF(builder);
    for (size_t i = 0; i < COUNT_OF(interners); i++)
        interner_destroy(interners[i]);
    free(builder->strings.items);
    free(builder->frame_depths.items);
    free(builder);
}

void builder_finish(struct builder *builder)
{
    struct run *run = builder->run;
    run->thread_count = builder->threads.entries.count;
    run->event_count = builder->events.entries.count;
    builder_destroy(builder);
    join_run(run);
}
