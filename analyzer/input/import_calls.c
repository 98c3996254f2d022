/* The step of an import that turns its calls into the Run's rows. */
#include "analyzer/input/import.h"

#include <fnmatch.h>
#include <string.h>

enum { TRIVIAL = OP_COUNT };

/* A trivial call is left out, as the recorder leaves it out, unless it takes this long. */
enum { SLOW_CALL_NS = 100000 };

/* The first row that matches the name, less its "cuda" or "cu", counts. */
static const struct {
    const char *pattern;
    int64_t operation;
} rules[] = {
    {"GraphLaunch", OP_GRAPH_LAUNCH},
    {"LaunchHostFunc*", OP_OTHER},
    {"Launch*", OP_LAUNCH},
    {"Memcpy*", OP_COPY},
    {"Memset*", OP_MEMSET},
    {"@(MallocManaged|MemAllocManaged)", OP_ALLOCATE_MANAGED},
    {"@(MallocHost|HostAlloc|MemAllocHost|MemHostAlloc)", OP_ALLOCATE_PINNED},
    {"@(Malloc*|MemAlloc*|MemCreate|Array*Create)", OP_ALLOCATE_DEVICE},
    {"?(Mem)FreeHost", OP_FREE_PINNED},
    {"@(Free*|MemFree*|MemRelease|ArrayDestroy)", OP_FREE_DEVICE},
    {"?(Mem)HostRegister", OP_PIN},
    {"?(Mem)HostUnregister", OP_UNPIN},
    {"?(Mem)HostGetDevicePointer", OP_MAP},
    {"@(Device|Thread|*Ctx)Synchronize", OP_WAIT_DEVICE},
    {"StreamSynchronize", OP_WAIT_STREAM},
    {"EventSynchronize", OP_WAIT_EVENT},
    {"@(Stream|Event)Query", OP_QUERY},
    {"?(*Ctx)StreamCreate*", OP_STREAM_CREATE},
    {"StreamDestroy", OP_STREAM_DESTROY},
    {"@(Stream|*Ctx)WaitEvent", OP_STREAM_WAIT_EVENT},
    {"EventCreate*", OP_EVENT_CREATE},
    {"@(EventRecord*|*CtxRecordEvent)", OP_EVENT_RECORD},
    {"EventDestroy", OP_EVENT_DESTROY},
    {"@(Init|InitDevice|?(Green)CtxCreate|DevicePrimaryCtxRetain)", OP_START_UP},
    {"@(DeviceReset|ThreadExit|CtxDestroy|DevicePrimaryCtxReset)", OP_TEAR_DOWN},
    {"@(ModuleLoad*|LibraryLoad*|FuncLoad|LinkAdd*|LinkComplete)", OP_LOAD},
    {"@(GraphInstantiate*|GraphUpload)", OP_LOAD},
    {"*@(Get|Peek|Occupancy|Attribute|IsCapturing|CaptureMode|SetDevice|Current)*", TRIVIAL},
};

struct import_api import_classify(const char *name)
{
    const char *verb = name + (starts_with(name, "cuda") ? 4 : starts_with(name, "cu") ? 2 : 0);
    struct import_api api = {.operation = OP_OTHER,
                             .flags = strstr(verb, "Async") ? CALL_ASYNC : 0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (fnmatch(rules[i].pattern, verb, FNM_EXTMATCH) == 0) {
            api.is_trivial = rules[i].operation == TRIVIAL;
            api.operation = api.is_trivial ? OP_OTHER : rules[i].operation;
            break;
        }
    }
    return api;
}

/* Of calls that begin together, the outer one has the lower correlation id, or lasts longer. */
static int calls_by_thread(const void *left_call, const void *right_call)
{
    const struct import_call *left = left_call, *right = right_call;
    int order = COMPARE(left->thread_id, right->thread_id);
    order = order ? order : COMPARE(left->start_ns, right->start_ns);
    order = order ? order : COMPARE(left->correlation_id, right->correlation_id);
    return order ? order : COMPARE(right->duration_ns, left->duration_ns);
}

static int links_by_call(const void *left_link, const void *right_link)
{
    const struct import_link *left = left_link, *right = right_link;
    return COMPARE(left->correlation_id, right->correlation_id);
}

static const struct import_link *link_of(const struct import *import, int64_t correlation_id)
{
    struct import_link key = {.correlation_id = correlation_id};
    return correlation_id == ABSENT || !import->links.count
               ? NULL
               : bsearch(&key, import->links.items, import->links.count, sizeof key, links_by_call);
}

/* Older files give a block no correlation id, so it is found by its time. */
static void attach_block(const struct import *import, struct call_row *row)
{
    enum { MOST_DURING_ONE_CALL = 64 };
    size_t low = COUNT_UP_TO(import->blocks, time_ns, row->start_ns - 1);
    for (size_t i = low; i < import->blocks.count && i < low + MOST_DURING_ONE_CALL; i++) {
        const struct import_block *block = &import->blocks.items[i];
        if (block->time_ns > row->start_ns + row->duration_ns)
            return;
        if (block->is_freed == is_release(row->operation) &&
            (block->correlation_id <= 0 || block->correlation_id == row->correlation_id)) {
            row->address = block->address;
            row->bytes = block->bytes;
            return;
        }
    }
}

struct thread_state {
    int64_t id, stream_id;
    const struct import_call *outer;
};

/* An event that the file gives no stream is recorded on its thread's latest. A wait is left without
 * what the file does not say, for the schedule to infer. */
static void attach_stream(struct import *import, struct thread_state *thread,
                          struct interner *recorded_events, struct call_row *row)
{
    const struct import_link *link = link_of(import, row->correlation_id);
    if (row->operation >= OP_LAUNCH && row->operation <= OP_GRAPH_LAUNCH) {
        thread->stream_id = link ? link->stream_id : thread->stream_id;
        return;
    }
    if (link) {
        row->stream_id = link->stream_id;
        row->event_id = link->event_id;
    }
    if (row->operation == OP_EVENT_RECORD) {
        row->stream_id = row->stream_id == ABSENT ? thread->stream_id : row->stream_id;
        /* Negative, so as not to meet the file's own ids. */
        row->event_id = row->event_id == ABSENT ? -2 - thread->id : row->event_id;
    } else if (interner_find(recorded_events, &row->event_id, sizeof row->event_id) == NONE) {
        row->event_id = ABSENT;
    }
    bool names_event = row->operation == OP_WAIT_EVENT || row->operation == OP_STREAM_WAIT_EVENT;
    bool is_assumed = names_event ? row->event_id == ABSENT
                                  : row->operation == OP_WAIT_STREAM && row->stream_id == ABSENT;
    if (is_assumed && !import->assumes_waits) {
        import->assumes_waits = true;
        notes_add(&import->run->format_notes, "Some waits name no stream or event, so what they "
                                              "were for is inferred from their timing.");
    }
}

/* A runtime call's time includes the driver calls under it, which some files list too. */
static bool is_inner(const struct import *import, const struct import_call *outer,
                     const struct import_call *call)
{
    if (!outer || call->start_ns >= outer->start_ns + outer->duration_ns ||
        call->start_ns + call->duration_ns > outer->start_ns + outer->duration_ns)
        return false;
    return call->correlation_id == outer->correlation_id || !link_of(import, call->correlation_id);
}

static struct call_row row_of(struct import *import, const struct import_call *call)
{
    const struct import_api *api = &import->apis.items[call->api];
    struct call_row row;
    memset(&row, 0xff, sizeof row);
    row.correlation_id = call->correlation_id;
    row.thread_id = call->thread_id;
    row.start_ns = call->start_ns;
    row.duration_ns = call->duration_ns;
    row.operation = api->operation;
    row.flags = api->flags | (call->error > 0 ? CALL_FAILED : 0);
    row.error = call->error > 0 ? call->error : ABSENT;
    row.name_id = api->name_id;
    row.stack_id = import_stack_at(&import->stacks, call->thread_id, call->start_ns,
                                   call->duration_ns, call->frame_id);
    if (is_memory_management(row.operation))
        attach_block(import, &row);
    return row;
}

void import_emit_calls(struct import *import)
{
    SORT(import->calls, calls_by_thread);
    SORT(import->links, links_by_call);
    SORT_BY(import->blocks, time_ns, RISING);
    import_stacks_sort(&import->stacks);

    AUTO(interner_destroy) struct interner recorded_events = {0};
    FOR_EACH (call, import->calls) {
        if (import->apis.items[call->api].operation != OP_EVENT_RECORD)
            continue;
        const struct import_link *link = link_of(import, call->correlation_id);
        if (link && link->event_id != ABSENT)
            intern(&recorded_events, &link->event_id, sizeof link->event_id);
    }
    struct thread_state thread = {0};
    FOR_EACH (call, import->calls) {
        if (call == import->calls.items || call->thread_id != thread.id)
            thread = (struct thread_state){call->thread_id, ABSENT, NULL};
        if (is_inner(import, thread.outer, call) ||
            (import->apis.items[call->api].is_trivial && call->duration_ns < SLOW_CALL_NS))
            continue;
        thread.outer = call;
        struct call_row row = row_of(import, call);
        attach_stream(import, &thread, &recorded_events, &row);
        builder_add_call(import->builder, &row);
    }
}
