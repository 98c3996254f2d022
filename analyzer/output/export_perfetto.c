#include "analyzer/output/export_formats.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/cursor.h"
#include "analyzer/run/names.h"
#include "perfetto.pb-c.h"

/* Perfetto's values for a packet's flags and an event's type. */
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { TYPE_BEGIN = 1, TYPE_END = 2 };

/* The first member of a message. The rest may be zero, which is not written. */
#define MESSAGE(type) PROTOBUF_C_MESSAGE_INIT(&perfetto__##type##__descriptor)

/* The most that a number takes, with its tag. */
enum { FIELD_BYTES = 12 };

enum argument_kind { ARGUMENT_NUMBER, ARGUMENT_TEXT };
enum text_kind { TEXT_CATEGORY, TEXT_NAME, TEXT_ARGUMENT_NAME, TEXT_ARGUMENT, TEXT_KIND_COUNT };

enum { NAME_WIDTH = 100, SEARCHED_LANES = 256, LARGEST_PID = 1 << 22, MOST_ARGUMENTS = 8 };

/* Slices on one track must not overlap, so a row of the timeline is several tracks of one name,
 * which Perfetto shows together. */
struct lane {
    uint64_t uuid;
    int64_t free_ns;
};

typedef ARRAY(struct lane) lane_list;

struct perfetto {
    FILE *stream;
    ARRAY(uint8_t) bytes;
    struct interner texts[TEXT_KIND_COUNT], pids;
    uint64_t last_uuid, flows_before;
    bool has_begun;

    /* What goes with the next slice. */
    Perfetto__Argument arguments[MOST_ARGUMENTS];
    size_t argument_count;
    ARRAY(uint64_t) flows;

    /* Of the current run. */
    const struct run *run;
    const struct segment *segment;
    uint64_t process_uuid;
    int64_t origin_ns;
    struct short_name *site_names;
};

static void send_packet(struct perfetto *perfetto, Perfetto__Packet *packet)
{
    packet->sequence = 1;
    packet->flags = perfetto->has_begun ? FLAG_NEEDS_STATE : FLAG_STATE_CLEARED;
    perfetto->has_begun = true;
    Perfetto__Trace trace = {MESSAGE(trace), packet};
    /* Measuring every event first would add half to the export's time. One holds only numbers: a
     * dozen of its own, four for each argument, and its flows. */
    size_t room = packet->event ? FIELD_BYTES * (12 + 4 * MOST_ARGUMENTS + packet->event->n_flows)
                                : perfetto__trace__get_packed_size(&trace);
    RESERVE(perfetto->bytes, room);
    size_t size = perfetto__trace__pack(&trace, perfetto->bytes.items);
    fwrite_unlocked(perfetto->bytes.items, 1, size, perfetto->stream);
}

/* Sends the text, the first time that it is used. */
static uint64_t text_id(struct perfetto *perfetto, enum text_kind kind, const char *text)
{
    size_t known = perfetto->texts[kind].entries.count;
    uint64_t id = intern(&perfetto->texts[kind], text, strlen(text)) + UINT64_C(1);
    if (id > known) {
        Perfetto__Texts texts = PERFETTO__TEXTS__INIT;
        Perfetto__Text **fields[] = {&texts.category, &texts.name, &texts.argument_name,
                                     &texts.argument_text};
        *fields[kind] = &(Perfetto__Text){MESSAGE(text), id, (char *)text};
        send_packet(perfetto, &(Perfetto__Packet){MESSAGE(packet), .texts = &texts});
    }
    return id;
}

static uint64_t send_track(struct perfetto *perfetto, Perfetto__Track track)
{
    track.uuid = ++perfetto->last_uuid;
    send_packet(perfetto, &(Perfetto__Packet){MESSAGE(packet), .track = &track});
    return track.uuid;
}

/* Processes of different hosts can share a pid, and Perfetto would merge them. */
static void describe_process(struct perfetto *perfetto)
{
    const struct run *run = perfetto->run;
    size_t known = perfetto->pids.entries.count;
    int64_t pid = run->pid > 0 && run->pid <= LARGEST_PID ? run->pid : LARGEST_PID + 1;
    while (intern(&perfetto->pids, &pid, sizeof pid) < known)
        pid = max_i64(pid, LARGEST_PID + (int64_t)known) + 1;
    AUTO_FREE char *file = printable(run->path, strlen(run->path));
    const char *program = file_name_of(run->command.count ? run->command.items[0] : file);
    AUTO_FREE char *name = run->rank == ABSENT
                               ? format_string("%s", program)
                               : format_string("%s, rank %" PRId64, program, run->rank);
    Perfetto__Process process = {MESSAGE(process), (int32_t)pid, name};
    perfetto->process_uuid =
        send_track(perfetto, (Perfetto__Track){MESSAGE(track), .process = &process});
}

struct slice {
    int64_t start_ns, end_ns;
    const char *category, *name;
    const char *row; /* with `row_number`, the name of its track */
    uint32_t row_number;
    int64_t device_id; /* ABSENT on the host */
};

static uint64_t free_track(struct perfetto *perfetto, lane_list *lanes, const struct slice *slice)
{
    for (size_t i = 0; i < lanes->count && i < SEARCHED_LANES; i++) {
        if (lanes->items[i].free_ns <= slice->start_ns) {
            lanes->items[i].free_ns = slice->end_ns;
            return lanes->items[i].uuid;
        }
    }
    AUTO_FREE char *name =
        slice->device_id != ABSENT ? format_string("GPU %" PRId64 " %s %" PRIu32, slice->device_id,
                                                   slice->row, slice->row_number)
        : slice->row_number == NONE
            ? format_string("Process %s", slice->row)
            : format_string("Thread %" PRIu32 " %s", slice->row_number, slice->row);
    Perfetto__Track track = {MESSAGE(track), .name = name, .parent_uuid = perfetto->process_uuid};
    APPEND(*lanes) = (struct lane){send_track(perfetto, track), slice->end_ns};
    return perfetto->last_uuid;
}

static void send_event(struct perfetto *perfetto, Perfetto__Event *event, int64_t time_ns)
{
    int64_t timestamp_ns = max_i64(perfetto->origin_ns + export_time_ns(perfetto->run, time_ns), 0);
    send_packet(perfetto, &(Perfetto__Packet){MESSAGE(packet), .event = event,
                                              .time_case = PERFETTO__PACKET__TIME_TIMESTAMP_NS,
                                              .timestamp_ns = (uint64_t)timestamp_ns});
}

static void send_slice(struct perfetto *perfetto, uint64_t track, const struct slice *slice)
{
    Perfetto__Argument *arguments[MOST_ARGUMENTS];
    for (size_t i = 0; i < perfetto->argument_count; i++)
        arguments[i] = &perfetto->arguments[i];
    Perfetto__Event end = {MESSAGE(event), .type = TYPE_END, .track_uuid = track}, begin = end;
    begin.type = TYPE_BEGIN;
    begin.category_id = text_id(perfetto, TEXT_CATEGORY, slice->category);
    begin.name_id = text_id(perfetto, TEXT_NAME, slice->name);
    begin.arguments = arguments;
    begin.n_arguments = perfetto->argument_count;
    begin.flows = perfetto->flows.items;
    begin.n_flows = perfetto->flows.count;
    send_event(perfetto, &begin, slice->start_ns);
    send_event(perfetto, &end, slice->end_ns);
    perfetto->argument_count = perfetto->flows.count = 0;
}

static void add_argument(struct perfetto *perfetto, const char *name, enum argument_kind kind,
                         uint64_t value)
{
    if (value)
        perfetto->arguments[perfetto->argument_count++] = (Perfetto__Argument){
            MESSAGE(argument), text_id(perfetto, TEXT_ARGUMENT_NAME, name),
            kind == ARGUMENT_NUMBER ? (int64_t)value : 0, kind == ARGUMENT_TEXT ? value : 0};
}

static void add_text(struct perfetto *perfetto, const char *name, const char *text)
{
    if (text)
        add_argument(perfetto, name, ARGUMENT_TEXT, text_id(perfetto, TEXT_ARGUMENT, text));
}

/* Each piece of work has a flow of its own, so that those of a graph all begin at the call. */
static void add_flow(struct perfetto *perfetto, const struct work *work)
{
    if (work_is_timed(work) && work->call)
        APPEND(perfetto->flows) =
            perfetto->flows_before + (uint64_t)(work - perfetto->segment->work.items) + 1;
}

static void write_call(struct perfetto *perfetto, lane_list *threads, const struct call *call)
{
    const struct run *run = perfetto->run;
    const struct origin *origin = &run->origins.items[call->origin];
    struct slice slice = {
        call->start_ns, call_end_ns(call),
        "call",         origin->api ? origin->api : operation_name(call->operation),
        "calls",        call->thread,
        ABSENT};
    uint64_t track = free_track(perfetto, &threads[call->thread], &slice);
    add_text(perfetto, "where", run->sites.items[origin->site].where);
    add_argument(perfetto, "bytes", ARGUMENT_NUMBER, (uint64_t)run_call_bytes(run, call));
    for (size_t i = 0; i < call->work_count; i++)
        add_flow(perfetto, call->work[i]);
    send_slice(perfetto, track, &slice);
}

static void write_work(struct perfetto *perfetto, lane_list *streams, const struct work *work)
{
    const struct run *run = perfetto->run;
    const struct shape *shape = run_shape(run, work);
    uint32_t site = run_site_of(run, work->origin);
    struct slice slice = {work->start_ns,
                          work_end_ns(work),
                          shape->kernel ? "kernel" : operation_name(shape->operation),
                          perfetto->site_names[site].text,
                          "stream",
                          work->stream,
                          run->devices.items[shape->device].id};
    uint64_t track = free_track(perfetto, &streams[work->stream], &slice);
    add_text(perfetto, "where", run->sites.items[site].where);
    add_text(perfetto, "kernel", shape->kernel);
    add_argument(perfetto, "bytes", ARGUMENT_NUMBER, (uint64_t)shape->bytes);
    add_argument(perfetto, "blocks", ARGUMENT_NUMBER, (uint64_t)shape->blocks);
    add_argument(perfetto, "block_threads", ARGUMENT_NUMBER, (uint64_t)shape->block_threads);
    add_flow(perfetto, work);
    send_slice(perfetto, track, &slice);
}

/* `rows` has two for each thread, and two for what belongs to none. */
static void write_phase(struct perfetto *perfetto, lane_list *rows, const struct phase *phase)
{
    bool is_range = phase->kind == PHASE_RANGE;
    struct slice slice = {phase->start_ns,
                          phase->start_ns + phase->duration_ns,
                          is_range ? "range" : "phase",
                          is_range ? phase->name : phase_name(phase->kind),
                          is_range ? "ranges" : "phases",
                          phase->thread,
                          ABSENT};
    size_t thread = phase->thread == NONE ? perfetto->run->thread_count : phase->thread;
    send_slice(perfetto, free_track(perfetto, &rows[2 * thread + is_range], &slice), &slice);
}

static void write_slices(struct perfetto *perfetto)
{
    const struct run *run = perfetto->run;
    size_t count = run->thread_count + run->streams.count + 2 * (run->thread_count + 1);
    AUTO_FREE lane_list *threads = allocate(count, sizeof *threads);
    lane_list *streams = threads + run->thread_count, *phases = streams + run->streams.count;
    FOR_EACH (phase, run->phases)
        write_phase(perfetto, phases, phase);
    FOR_EACH_SEGMENT (segment, run) {
        perfetto->segment = segment;
        FOR_EACH (call, segment->calls)
            write_call(perfetto, threads, call);
        FOR_EACH (work, segment->work) {
            if (work_is_timed(work))
                write_work(perfetto, streams, work);
        }
        perfetto->flows_before += segment->work.count;
    }
    for (size_t i = 0; i < count; i++)
        free(threads[i].items);
}

void perfetto_add(struct perfetto *perfetto, const struct run *run)
{
    perfetto->run = run;
    /* On the calendar's clock, the processes of one job line up. Failing that, those of one file
     * do. */
    perfetto->origin_ns =
        run->start_unix_ns == ABSENT ? run->start_ns : run->start_unix_ns - run_loading_ns(run);
    perfetto->site_names = allocate(run->sites.count, sizeof *perfetto->site_names);
    for (size_t i = 0; i < run->sites.count; i++)
        perfetto->site_names[i] = site_action(&run->sites.items[i], NAME_WIDTH);
    describe_process(perfetto);
    write_slices(perfetto);
    free(perfetto->site_names);
}

struct perfetto *perfetto_create(FILE *stream)
{
    return NEW(struct perfetto, .stream = stream);
}

void perfetto_destroy(struct perfetto *perfetto)
{
    free(perfetto->bytes.items);
    free(perfetto->flows.items);
    for (size_t i = 0; i < COUNT_OF(perfetto->texts); i++)
        interner_destroy(&perfetto->texts[i]);
    interner_destroy(&perfetto->pids);
    free(perfetto);
}
