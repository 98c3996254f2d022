/* Finds the events in a trace of PyTorch's profiler. */
#include "analyzer/input/foreign.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/input/json_stream.h"
#include "analyzer/input/pytorch_events.h"

/* How many objects and arrays are open. An item is an event or a device. */
enum { IN_DOCUMENT = 1, IN_SECTION, IN_ITEM, IN_ARGUMENTS, IN_TRIPLE };

enum section { SECTION_OTHER, SECTION_EVENTS, SECTION_DEVICES, SECTION_JOB, SECTION_LOG };

enum field {
    FIELD_NONE,
    FIELD_INTEGER,
    FIELD_MICROSECONDS,
    FIELD_TRIPLE, /* three members in a row */
    FIELD_NAME,
    FIELD_PHASE,
    FIELD_CATEGORY,
    FIELD_ARGUMENTS,
    FIELD_HOST,
};

struct reader {
    struct import import;
    size_t key_count;
    int64_t depth;
    enum section section;
    enum field field; /* what the next value is */
    int64_t *number;  /* and where it goes, if it is a number */
    size_t triple_index;
    bool in_arguments;

    struct pytorch_event event;
    struct device device;
    enum category category;
    bool has_duration, has_category;
    ARRAY(char) name;

    int64_t rank, world_size, base_ns, schema_version;
    bool has_events, is_pytorch, is_rocm, has_several_pids, lost_records;
};

/* A table of words ends with one that has no text. */
struct word {
    const char *text;
    size_t length;
    int meaning;
    size_t offset; /* of a number in the reader */
};

#define WORD(text, meaning)                                                                        \
    {                                                                                              \
        text, sizeof(text) - 1, meaning, 0                                                         \
    }
#define NUMBER(text, field, member)                                                                \
    {                                                                                              \
        text, sizeof(text) - 1, field, offsetof(struct reader, member)                             \
    }

static const struct word sections[] = {
    WORD("traceEvents", SECTION_EVENTS),  WORD("deviceProperties", SECTION_DEVICES),
    WORD("distributedInfo", SECTION_JOB), WORD("INFO", SECTION_LOG),
    WORD("WARNING", SECTION_LOG),         {0}};

static const struct word document_keys[] = {NUMBER("baseTimeNanoseconds", FIELD_INTEGER, base_ns),
                                            NUMBER("schemaVersion", FIELD_INTEGER, schema_version),
                                            WORD("host_name", FIELD_HOST),
                                            {0}};

static const struct word job_keys[] = {
    NUMBER("rank", FIELD_INTEGER, rank), NUMBER("world_size", FIELD_INTEGER, world_size), {0}};

static const struct word device_keys[] = {
    NUMBER("id", FIELD_INTEGER, device.id),
    WORD("name", FIELD_NAME),
    NUMBER("computeMajor", FIELD_INTEGER, device.compute_major),
    NUMBER("computeMinor", FIELD_INTEGER, device.compute_minor),
    NUMBER("numSms", FIELD_INTEGER, device.multiprocessors),
    NUMBER("maxThreadsPerMultiprocessor", FIELD_INTEGER, device.threads_per_multiprocessor),
    NUMBER("regsPerMultiprocessor", FIELD_INTEGER, device.registers_per_multiprocessor),
    NUMBER("sharedMemPerMultiprocessor", FIELD_INTEGER, device.shared_bytes_per_multiprocessor),
    NUMBER("totalGlobalMem", FIELD_INTEGER, device.memory_bytes),
    {0}};

static const struct word event_keys[] = {WORD("ph", FIELD_PHASE),
                                         NUMBER("ts", FIELD_MICROSECONDS, event.start_ns),
                                         WORD("cat", FIELD_CATEGORY),
                                         NUMBER("pid", FIELD_INTEGER, event.pid),
                                         NUMBER("tid", FIELD_INTEGER, event.thread_id),
                                         NUMBER("dur", FIELD_MICROSECONDS, event.duration_ns),
                                         WORD("name", FIELD_NAME),
                                         WORD("args", FIELD_ARGUMENTS),
                                         {0}};

static const struct word argument_keys[] = {
    NUMBER("correlation", FIELD_INTEGER, event.row.correlation_id),
    NUMBER("device", FIELD_INTEGER, event.row.device_id),
    NUMBER("stream", FIELD_INTEGER, event.row.stream_id),
    NUMBER("bytes", FIELD_INTEGER, event.row.bytes),
    NUMBER("registers per thread", FIELD_INTEGER, event.row.registers),
    NUMBER("shared memory", FIELD_INTEGER, event.row.shared_bytes),
    NUMBER("grid", FIELD_TRIPLE, event.row.grid_x),
    NUMBER("block", FIELD_TRIPLE, event.row.block_x),
    NUMBER("wait_on_stream", FIELD_INTEGER, event.awaited_stream_id),
    NUMBER("wait_on_cuda_event_record_corr_id", FIELD_INTEGER, event.awaited_correlation_id),
    {0}};

/* The names with capitals are those of PyTorch 1. */
static const struct word categories[] = {
    WORD("cpu_op", CATEGORY_OPERATOR),        WORD("Operator", CATEGORY_OPERATOR),
    WORD("cuda_runtime", CATEGORY_CALL),      WORD("Runtime", CATEGORY_CALL),
    WORD("kernel", CATEGORY_KERNEL),          WORD("Kernel", CATEGORY_KERNEL),
    WORD("gpu_memcpy", CATEGORY_COPY),        WORD("Memcpy", CATEGORY_COPY),
    WORD("gpu_memset", CATEGORY_MEMSET),      WORD("Memset", CATEGORY_MEMSET),
    WORD("cuda_driver", CATEGORY_CALL),       WORD("cuda_sync", CATEGORY_SYNCHRONIZATION),
    WORD("python_function", CATEGORY_PYTHON), WORD("user_annotation", CATEGORY_ANNOTATION),
    WORD("overhead", CATEGORY_OVERHEAD),      {0}};

/* The table's last word, whose meaning is 0, if the text is none of the others. */
static const struct word *look_up(const struct word *word, const void *text, size_t length)
{
    while (word->text && (word->length != length || *word->text != *(const char *)text ||
                          memcmp(word->text, text, length) != 0))
        word++;
    return word;
}

/* In thousandths if `is_scaled`. A double would round a time since 1970 to a quarter of a µs. */
static int64_t parse_number(const char *text, size_t length, bool is_scaled)
{
    enum { MOST_DIGITS = 18, MOST_SCALED_DIGITS = 16 };
    size_t at = 0;
    uint64_t value = 0;
    for (; at < length && text[at] >= '0' && text[at] <= '9'; at++)
        value = value * 10 + (uint64_t)(text[at] - '0');
    if (at && at <= (is_scaled ? MOST_SCALED_DIGITS : MOST_DIGITS) &&
        (at == length || (text[at] == '.' && length - at <= 4 && text[length - 2] != 'e' &&
                          text[length - 2] != 'E'))) {
        for (int place = 0; is_scaled && place < 3; place++)
            value = value * 10 + (++at < length ? (uint64_t)(text[at] - '0') : 0);
        return (int64_t)value;
    }
    char copy[64], *end = NULL;
    snprintf(copy, sizeof copy, "%.*s", (int)length, text);
    long double exact = strtold(copy, &end) * (is_scaled ? 1000 : 1);
    return end > copy && !*end && fabsl(exact) < 9e18L ? llroundl(exact) : ABSENT;
}

static int on_number(void *context, const char *text, size_t length)
{
    struct reader *reader = context;
    if (reader->field == FIELD_INTEGER || reader->field == FIELD_MICROSECONDS)
        *reader->number = parse_number(text, length, reader->field == FIELD_MICROSECONDS);
    else if (reader->field == FIELD_TRIPLE && reader->triple_index < 3)
        reader->number[reader->triple_index++] = parse_number(text, length, false);
    return true;
}

static void set_name(struct reader *reader, const void *text, size_t length)
{
    while (reader->name.capacity <= length)
        reader->name.items = enlarge_array(reader->name.items, &reader->name.capacity, 1);
    *(char *)mempcpy(reader->name.items, text, length) = '\0';
}

static bool tells_of_lost_records(const void *text, size_t length)
{
    static const char full[] = "Exceeded max GPU buffer count", stopped[] = "stopped early? = 1";
    return memmem(text, length, full, strlen(full)) ||
           memmem(text, length, stopped, strlen(stopped));
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    struct reader *reader = context;
    switch (reader->field) {
    case FIELD_NAME:
        set_name(reader, text, length);
        break;
    case FIELD_PHASE:
        reader->has_duration = length == 1 && *text == 'X';
        break;
    case FIELD_CATEGORY:
        reader->category = look_up(categories, text, length)->meaning;
        reader->has_category = true;
        break;
    case FIELD_HOST:
        reader->import.run->host = run_text(reader->import.run, text, length);
        break;
    case FIELD_INTEGER:
    case FIELD_MICROSECONDS: /* older versions quote some numbers */
        if (length && isdigit(text[length - 1]))
            on_number(reader, (const char *)text, length);
        break;
    default:
        reader->lost_records |=
            reader->section == SECTION_LOG && tells_of_lost_records(text, length);
    }
    return true;
}

static const struct word *keys_here(const struct reader *reader)
{
    if (reader->section == SECTION_EVENTS && reader->depth == IN_ITEM)
        return event_keys;
    if (reader->in_arguments && reader->depth == IN_ARGUMENTS)
        return argument_keys;
    if (reader->section == SECTION_DEVICES && reader->depth == IN_ITEM)
        return device_keys;
    if (reader->section == SECTION_JOB && reader->depth == IN_SECTION)
        return job_keys;
    return reader->depth == IN_DOCUMENT ? document_keys : NULL;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct reader *reader = context;
    reader->key_count++;
    reader->field = FIELD_NONE;
    const struct word *keys = keys_here(reader);
    if (!keys)
        return true;
    const struct word *key = look_up(keys, text, length);
    reader->field = key->meaning;
    reader->number = (int64_t *)((char *)reader + key->offset);
    reader->triple_index = 0;
    if (keys == event_keys)
        reader->in_arguments = reader->field == FIELD_ARGUMENTS &&
                               (!reader->has_category || reader->category >= CATEGORY_CALL);
    else if (keys == document_keys)
        reader->section = look_up(sections, text, length)->meaning;
    return true;
}

static int on_object(void *context)
{
    struct reader *reader = context;
    reader->field = FIELD_NONE;
    if (++reader->depth == IN_ITEM) {
        memset(&reader->event, 0xff, sizeof reader->event);
        if (reader->section == SECTION_DEVICES)
            reader->device = (struct device){0};
        reader->category = CATEGORY_OTHER;
        reader->has_duration = reader->has_category = false;
        set_name(reader, "", 0);
    }
    return true;
}

static void end_event(struct reader *reader)
{
    struct run *run = reader->import.run;
    if (!reader->has_duration || reader->category == CATEGORY_OTHER)
        return;
    reader->is_pytorch |= reader->category != CATEGORY_OVERHEAD;
    if (reader->category == CATEGORY_CALL) {
        reader->has_several_pids |= run->pid != ABSENT && run->pid != reader->event.pid;
        run->pid = reader->event.pid;
        reader->is_rocm |= starts_with(reader->name.items, "hip");
    }
    pytorch_import_event(&reader->import, reader->category, reader->name.items, &reader->event);
}

static void end_device(struct reader *reader)
{
    const char *name = reader->name.items;
    reader->device.name = *name ? run_text(reader->import.run, name, strlen(name)) : NULL;
    APPEND(reader->import.devices) = reader->device;
}

static int on_object_end(void *context)
{
    struct reader *reader = context;
    if (reader->depth == IN_ITEM && reader->section == SECTION_EVENTS)
        end_event(reader);
    else if (reader->depth == IN_ITEM && reader->section == SECTION_DEVICES)
        end_device(reader);
    reader->in_arguments &= reader->depth-- > IN_ARGUMENTS;
    reader->field = FIELD_NONE;
    return true;
}

static int on_array(void *context)
{
    struct reader *reader = context;
    if (!reader->depth) { /* the format allows the events alone */
        reader->depth = IN_DOCUMENT;
        reader->section = SECTION_EVENTS;
    }
    reader->has_events |= reader->section == SECTION_EVENTS;
    if (++reader->depth != IN_TRIPLE || reader->field != FIELD_TRIPLE)
        reader->field = FIELD_NONE;
    return true;
}

static int on_array_end(void *context)
{
    struct reader *reader = context;
    reader->depth--;
    reader->field = FIELD_NONE;
    return true;
}

static bool check_whole(struct reader *reader)
{
    const char *path = reader->import.run->path;
    if (!reader->is_pytorch && !(reader->has_events && reader->schema_version != ABSENT))
        return complain("%s: this JSON is not a trace of PyTorch's profiler, which "
                        "prof.export_chrome_trace() writes",
                        path);
    if (reader->is_rocm)
        return complain("%s: this trace has ROCm's (HIP) calls, and only CUDA's can be read: their "
                        "copies and waits follow other rules",
                        path);
    if (reader->has_several_pids && import_has_clashing_calls(&reader->import))
        return complain("%s: several processes are merged in this trace, and their device work "
                        "cannot be told apart; give each one's own file",
                        path);
    return true;
}

bool pytorch_read(struct run *run)
{
    static const yajl_callbacks callbacks = {.yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_object_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_array_end};
    struct reader reader = {.rank = ABSENT, .schema_version = ABSENT};
    import_begin(&reader.import, run);
    bool ok =
        json_stream_read(run->path, &callbacks, &reader, &reader.key_count) && check_whole(&reader);
    free(reader.name.items);
    run->rank = reader.rank < 0 ? ABSENT : reader.rank;
    run->world_size = reader.world_size > 0 ? reader.world_size : ABSENT;
    if (reader.import.first_ns <= reader.import.last_ns)
        run->start_unix_ns = max_i64(reader.base_ns, 0) + reader.import.first_ns;
    if (reader.has_several_pids)
        notes_add(&run->format_notes, "The calls of several processes are read as one program's.");
    ok &= import_finish(&reader.import, "A PyTorch trace");
    if (reader.lost_records) {
        run->gaps.lost_work = max_i64(run->gaps.calls_without_work, 1);
        notes_add(&run->format_notes,
                  "PyTorch's buffers for GPU records ran full; profile fewer steps.");
    }
    return ok;
}
