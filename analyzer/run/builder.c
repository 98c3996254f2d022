#include "analyzer/run/builder.h"

#include <string.h>

#include "analyzer/run/host_intake.h"
#include "analyzer/run/names.h"
#include "analyzer/run/scan.h"
#include "analyzer/run/store.h"
#include "proto/packet.h"

/* A run of up to HELD_ROWS calls, and as much work, is one segment, which is kept. */
enum { HELD_ROWS = 500000, SEGMENT_ROWS = 32768 };

size_t forced_segment_rows;

struct builder {
    struct run *run;
    struct ids *ids;
    ARRAY(uint16_t) frame_depths;
    int64_t last_symbol_frame;
    struct batch *batch; /* NULL until a row is added */
    struct translator *translator;
    struct host_intake intake;
};

static void close_source(struct store *store)
{
    if (store->source.close)
        store->source.close(store->source.file);
    free(store->source.entries.items);
    store->source = (struct source){0};
    ids_destroy(&store->ids);
}

static void destroy_store(struct store *store)
{
    close_source(store);
    segment_destroy(&store->held);
    filter_destroy(store->filter);
    free(store->lacking.items);
    free(store);
}

struct builder *builder_create(struct run *run, size_t most_definitions)
{
    run->store = NEW(struct store, .ids = {run, .most_definitions = most_definitions});
    run->destroy_store = destroy_store;
    return NEW(struct builder, run, &run->store->ids, .last_symbol_frame = ABSENT,
               .intake.ids = &run->store->ids);
}

static uint32_t find_id(const struct builder *builder, enum id_kind kind, int64_t id)
{
    return id == ABSENT ? NONE : ids_place(builder->ids, kind, id, false);
}

void builder_add_string(struct builder *builder, int64_t id, const void *bytes, size_t size)
{
    if (!is_plausible_time(id) ||
        ids_place(builder->ids, ID_STRING, id, true) < builder->ids->strings.count)
        return;
    APPEND(builder->ids->strings) =
        (struct string){.id = id, .text = run_text(builder->run, bytes, size)};
    builder->run->next_string_id = max_i64(builder->run->next_string_id, id + 1);
}

void builder_add_module(struct builder *builder, const Gpuprof__Module *recorded)
{
    struct run *run = builder->run;
    if (ids_place(builder->ids, ID_MODULE, recorded->id, true) < run->modules.count)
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
    return (struct position){.function = ids_text(builder->ids, function_id),
                             .file = ids_text(builder->ids, file_id),
                             .line = amount_or_zero(line)};
}

void builder_add_frame(struct builder *builder, const struct frame_row *row)
{
    struct run *run = builder->run;
    uint32_t caller = find_id(builder, ID_FRAME, row->caller_id);
    if (ids_place(builder->ids, ID_FRAME, row->id, true) < run->frames.count)
        return;
    int depth = caller == NONE ? 1 : builder->frame_depths.items[caller] + 1;
    if (depth > STACK_MAX_DEPTH)
        builder->ids->passed_limit = "a stack is deeper than the limit of 256 frames";
    APPEND(builder->frame_depths) = (uint16_t)depth;

    struct frame frame = {.id = row->id,
                          .caller = caller,
                          .module = find_id(builder, ID_MODULE, row->module_id),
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
    uint32_t index = find_id(builder, ID_FRAME, row->frame_id);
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

struct device *builder_device(struct builder *builder, int64_t id)
{
    uint32_t index = ids_place(builder->ids, ID_DEVICE, id, true);
    return &builder->run->devices.items[index];
}

static struct translator *translator_of(struct builder *builder)
{
    if (!builder->batch) {
        builder->batch = allocate(1, sizeof *builder->batch);
        builder->translator = translator_create(builder->ids);
        translator_begin(builder->translator, builder->batch, (struct correlations){0}, true);
    }
    return builder->translator;
}

void builder_add_call(struct builder *builder, const struct call_row *row)
{
    translate_calls(translator_of(builder), row, 1);
}

void builder_add_work(struct builder *builder, const struct work_row *row)
{
    translate_work(translator_of(builder), row, 1);
}

struct source *builder_source(struct builder *builder)
{
    return &builder->run->store->source;
}

void builder_add_phase(struct builder *builder, const struct phase_row *row)
{
    struct run *run = builder->run;
    if (row->stream_id != ABSENT) {
        uint32_t index = ids_place(builder->ids, ID_STREAM, row->stream_id, true);
        struct stream *stream = &run->streams.items[index];
        stream->is_default |= row->kind == PHASE_CONTEXT_START;
        if (row->kind == PHASE_BLOCKING_STREAM || row->kind == PHASE_NON_BLOCKING_STREAM) {
            stream->is_known = true;
            stream->is_blocking = row->kind == PHASE_BLOCKING_STREAM;
        }
    }
    if (enum_or_absent(row->kind, PHASE_COUNT) == ABSENT ||
        !is_plausible_span(row->start_ns, row->duration_ns))
        return;
    uint32_t thread =
        row->thread_id == ABSENT ? NONE : ids_place(builder->ids, ID_THREAD, row->thread_id, true);
    const char *name = row->kind == PHASE_RANGE ? ids_text(builder->ids, row->name_id) : NULL;
    if (row->kind == PHASE_RANGE && !name)
        name = intern_string(&run->texts, "(unnamed range)");
    APPEND(run->phases) =
        (struct phase){row->start_ns, row->duration_ns, thread, (enum phase_kind)row->kind, name};
}

void builder_add_sample(struct builder *builder, const struct sample_row *row)
{
    if (is_plausible_time(row->time_ns) && is_plausible_time(row->cpu_ns))
        APPEND(builder->run->cpu_samples) =
            (struct cpu_sample){row->time_ns,
                                row->cpu_ns,
                                amount_or_absent(row->queued_ns),
                                amount_or_absent(row->child_count),
                                amount_or_absent(row->child_cpu_ns),
                                amount_or_absent(row->peak_host_bytes),
                                {0}};
}

void builder_add_host_sample(struct builder *builder, const struct host_sample_row *row)
{
    host_intake_add(&builder->intake, row);
}

const char *builder_passed_limit(const struct builder *builder)
{
    return builder->ids->passed_limit;
}

void builder_destroy(struct builder *builder)
{
    if (builder->batch)
        batch_destroy(builder->batch);
    free(builder->translator);
    free(builder->frame_depths.items);
    free(builder->intake.latest.items);
    free(builder);
}

static bool is_short(const struct source *source)
{
    size_t calls = 0, work = 0;
    FOR_EACH (entry, source->entries) {
        calls += entry->calls;
        work += entry->work;
    }
    return !source->entries.count ||
           (calls <= HELD_ROWS && work <= HELD_ROWS && !forced_segment_rows);
}

static void hold_events(struct builder *builder, struct store *store)
{
    struct feeder *feeder = feeder_create(&store->ids, &store->source, SIZE_MAX);
    if (builder->batch) {
        translator_end(builder->translator);
        feeder_add(feeder, builder->batch);
        builder->batch = NULL;
    }
    feeder_next(feeder, &store->held);
    store->lost_calls = feeder_lost_calls(feeder);
    store->is_held = true;
    feeder_destroy(feeder);
}

const char *builder_finish(struct builder *builder)
{
    struct run *run = builder->run;
    struct store *store = run->store;
    store->segment_rows = forced_segment_rows ? forced_segment_rows : SEGMENT_ROWS;
    run_sort_phases(run);
    SORT_BY(run->cpu_samples, time_ns, RISING);
    if (is_short(&store->source))
        hold_events(builder, store);
    builder_destroy(builder);
    scan_run(run);
    host_intake_finish(&store->ids);
    run->gaps.lost_calls += store->lost_calls;
    const char *limit = store->ids.passed_limit;
    if (store->is_held)
        close_source(store);
    return limit;
}
