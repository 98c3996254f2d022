#include "analyzer/findings/reliance.h"

#include "analyzer/findings/ranges.h"
#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"

/* Further streams share one entry, which only a wait for the device ends. */
enum { MOST_STREAMS = 64 };

/* What a stream had been given before a call. */
struct point {
    uint32_t stream;
    int64_t call;
};

/* A stream's latest work of some kind. */
struct queued {
    uint32_t stream, device, thread; /* NONE if unknown */
    uint32_t other_waiter; /* the latest other thread that was sure to see it end, or NONE */
    int64_t call;
    unsigned reasons;      /* that a wait for it has */
    struct point follower; /* the latest stream that was made to wait for it, up to that call */
    int64_t followed_call; /* from when on that stream did */
    bool is_passed;        /* a blocking copy has ended it, unless its queue runs out of order */
    struct covering {
        bool is_set, is_sure;
        uint32_t origin;
        int64_t call, work_call;
    } wait; /* the latest that covered it, until that is found to be relied on */
};

typedef ARRAY(struct queued) queued_list;

struct thread {
    queued_list work;
    struct queued *current; /* of its latest work, unless it has waited since */
    struct {
        uint32_t site;
        unsigned reasons; /* of the transfers that were going before it */
        bool is_set;
    } upload; /* its latest asynchronous one, until its next wait */
};

struct reliance {
    const struct report *report;
    const struct run *run;
    queued_list transfers; /* that no wait of their own threads has ended yet */
    struct thread *threads;
    size_t thread_count;
    struct point *events;
    range_set pinned;                                        /* the value is that of `uses` */
    enum pinned_use { NOT_PINNED, UNCOPIED, COPIED } * uses; /* by origin */
    bool has_pinned_copy;
    bool hands_over; /* some thread leaves it to another to wait for its transfers */
    uint8_t *by_place, *by_site;
    uint32_t *wait_sites; /* by the site of an upload: that of its line's own wait, plus one */
    unsigned latest, valid;
};

struct reliance *reliance_create(const struct report *report)
{
    const struct run *run = report->run;
    return NEW(struct reliance, .report = report, .run = run,
               .threads = allocate(run->thread_count, sizeof(struct thread)),
               .thread_count = run->thread_count,
               .events = allocate(run->event_count, sizeof(struct point)),
               .uses = allocate(run->origins.count, sizeof(enum pinned_use)),
               .wait_sites = allocate(run->sites.count, sizeof(uint32_t)),
               .by_place = allocate((size_t)schedule_places(report->schedule), 1),
               .by_site = allocate(run->sites.count, 1));
}

void reliance_destroy(struct reliance *reliance)
{
    for (size_t i = 0; i < reliance->thread_count; i++)
        free(reliance->threads[i].work.items);
    free(reliance->threads);
    free(reliance->transfers.items);
    free(reliance->events);
    free(reliance->pinned.items);
    free(reliance->uses);
    free(reliance->wait_sites);
    free(reliance->by_place);
    free(reliance->by_site);
    free(reliance);
}

static void rely_on(struct reliance *reliance, int64_t call, uint32_t origin, unsigned reasons)
{
    int64_t place = reasons ? schedule_place(reliance->report->schedule, call) : ABSENT;
    if (place != ABSENT)
        reliance->by_place[place] |= reasons;
    reliance->by_site[run_site_of(reliance->run, origin)] |= reasons;
}

static struct queued *note_queued(queued_list *list, const struct step *step, int64_t call)
{
    uint32_t stream = step->stream, thread = step->thread;
    struct queued *shared = NULL;
    FOR_EACH (queued, *list) {
        if (queued->device == step->device && queued->stream == stream &&
            queued->thread == thread) {
            queued->call = call;
            return queued;
        }
        shared = queued->device == step->device && queued->thread == NONE ? queued : shared;
    }
    bool is_full = list->count >= MOST_STREAMS;
    if (is_full && shared) {
        shared->call = call;
        return shared;
    }
    APPEND(*list) = (struct queued){is_full ? NONE : stream, step->device, is_full ? NONE : thread,
                                    .other_waiter = NONE,    .call = call, .follower = {NONE, 0}};
    return &LAST(*list);
}

static void note_transfer(struct reliance *reliance, const struct step *step, int64_t call,
                          unsigned reasons)
{
    struct queued *transfer = note_queued(&reliance->transfers, step, call);
    reliance->hands_over |= transfer->other_waiter != NONE && !transfer->is_passed;
    transfer->other_waiter = NONE;
    transfer->is_passed = false;
    transfer->reasons |= reasons;
}

enum certainty { NO, MAYBE, SURE };

/* The legacy default stream takes turns with its device's blocking streams. */
static enum certainty take_turns(const struct run *run, uint32_t one, uint32_t other)
{
    if (one == NONE || other == NONE)
        return MAYBE;
    if (one == other)
        return SURE;
    const struct stream *first = &run->streams.items[one], *second = &run->streams.items[other];
    const struct stream *created = first->is_default ? second : first;
    if (first->device != second->device || first->is_default == second->is_default)
        return NO;
    return !created->is_known ? MAYBE : created->is_blocking ? SURE : NO;
}

static bool is_followed(const struct queued *queued)
{
    return queued->follower.stream != NONE && queued->follower.call > queued->call;
}

static enum certainty covers(const struct reliance *reliance, const struct step *step,
                             const struct queued *queued)
{
    enum certainty otherwise = queued->follower.stream == NONE ? NO : MAYBE;
    if (step->wait == WAIT_DEVICE)
        return queued->device == step->device ? SURE : otherwise;
    struct point point = {step->stream, INT64_MAX};
    if (step->wait == WAIT_EVENT || (step->call->operation == OP_QUERY && step->event != NONE))
        point = step->event == NONE ? (struct point){0} : reliance->events[step->event];
    /* Pinning takes away an asynchronous copy's wait. */
    if (point.call == 0 || step->call->flags & CALL_ASYNC)
        return MAYBE;
    if (is_followed(queued) && point.stream == queued->follower.stream &&
        point.call >= queued->followed_call)
        return SURE;
    enum certainty turns = take_turns(reliance->run, point.stream, queued->stream);
    /* An idle stream need not wait for the default stream's work. */
    if (turns == SURE && point.call >= queued->call &&
        (point.stream == queued->stream || reliance->run->streams.items[point.stream].is_default))
        return SURE;
    return turns == NO ? otherwise : MAYBE;
}

static void remove_queued(queued_list *list, size_t index)
{
    list->items[index] = list->items[--list->count];
}

/* Another thread's wait may cover a transfer by chance, so it frees none of its own thread's. */
static unsigned wait_for_transfers(struct reliance *reliance, const struct step *step)
{
    bool is_named = is_wait(step->call->operation), is_copy = step->engine != ENGINE_NONE;
    unsigned reasons = 0;
    for (size_t i = reliance->transfers.count; i-- > 0;) {
        struct queued *transfer = &reliance->transfers.items[i];
        enum certainty certainty = covers(reliance, step, transfer);
        if (transfer->thread != step->thread && transfer->thread != NONE) {
            if (certainty != NO && transfer->other_waiter != step->thread)
                reasons |= FOR_THREAD;
            transfer->other_waiter = certainty == SURE ? step->thread : transfer->other_waiter;
            continue;
        }
        if (certainty != NO && (is_named || !transfer->is_passed))
            reasons |= transfer->reasons;
        /* A seam's has no device: it was the program's next wait that ended it. */
        if (is_copy)
            transfer->is_passed |= certainty == SURE;
        else if (certainty == SURE || (transfer->device == NONE && is_named))
            remove_queued(&reliance->transfers, i);
    }
    return reasons;
}

/* Work stays listed after a wait, since the wait may go, and another stream may follow it later. */
static unsigned wait_for_work(struct reliance *reliance, const struct step *step)
{
    struct thread *thread = &reliance->threads[step->thread];
    unsigned reasons = 0;
    thread->current = NULL;
    for (size_t i = thread->work.count; i-- > 0;) {
        struct queued *work = &thread->work.items[i];
        enum certainty certainty = covers(reliance, step, work);
        bool is_sure = certainty == SURE && step->wait != WAIT_NOTHING;
        if (certainty == NO)
            continue;
        reasons |= work->reasons;
        work->reasons = is_sure ? 0 : work->reasons;
        if (is_sure && is_followed(work))
            remove_queued(&thread->work, i);
        else if (is_sure || !work->wait.is_sure || work->wait.work_call != work->call)
            work->wait =
                (struct covering){true, is_sure, step->origin, step->call->number, work->call};
    }
    return reasons;
}

/* Work that comes after a wait for another stream may need what that stream made. */
static void change_stream(struct reliance *reliance, struct thread *thread, const struct step *step)
{
    int64_t call = step->call->number;
    for (size_t i = thread->work.count; i-- > 0;) {
        struct queued *work = &thread->work.items[i];
        if (work->stream == step->stream)
            continue;
        if (take_turns(reliance->run, work->stream, step->stream) == SURE) {
            work->follower = (struct point){step->stream, call};
            work->followed_call = call;
        }
        struct covering wait = work->wait;
        if (!wait.is_set ||
            (work->follower.stream == step->stream && work->follower.call > wait.work_call))
            continue;
        rely_on(reliance, wait.call, wait.origin, FOR_STREAM);
        work->wait = (struct covering){0};
        if (wait.is_sure && wait.work_call == work->call)
            remove_queued(&thread->work, i);
    }
    thread->current = note_queued(&thread->work, step, call);
}

static void note_follower(queued_list *list, struct point event, const struct step *step)
{
    FOR_EACH (queued, *list) {
        if (queued->stream == event.stream && queued->stream != step->stream) {
            queued->follower = (struct point){step->stream, event.call};
            queued->followed_call = step->call->number;
        }
    }
}

static void follow_signal(struct reliance *reliance, const struct step *step)
{
    if (step->event == NONE)
        return;
    struct point *event = &reliance->events[step->event];
    struct thread *thread = &reliance->threads[step->thread];
    if (step->signal == SIGNAL_RECORD_EVENT || step->signal == SIGNAL_RECORD_DEVICE) {
        *event = (struct point){step->stream, step->call->number};
    } else if (step->stream != NONE) {
        note_follower(&reliance->transfers, *event, step);
        note_follower(&thread->work, *event, step);
        note_queued(&thread->work, step, step->call->number);
        thread->current = NULL;
    }
}

/* What the call leaves going that reads or writes host memory. An asynchronous copy of pageable
 * memory counts too, since pinning would leave it going. */
static unsigned leaves_going(const struct run *run, const struct step *step)
{
    static const char *const host_code[] = {"*LaunchHostFunc*", "*StreamAddCallback*", NULL};
    const struct call *call = step->call;
    if (call->operation == OP_OTHER && step->stream != NONE)
        return matches_any(run->origins.items[call->origin].api, host_code) ? FOR_DATA : 0;
    if (call->operation != OP_GRAPH_LAUNCH && !(call->flags & CALL_ASYNC))
        return 0;
    unsigned reasons = call->operation == OP_COPY && call->flags & CALL_LACKS_WORK ? FOR_DATA : 0;
    for (size_t i = 0; i < call->work_count; i++) {
        const struct shape *shape = run_shape(run, call->work[i]);
        if (shape->direction == DIRECTION_DOWNLOAD && shape->bytes <= SCALAR_BYTES &&
            call->work_count == 1)
            reasons |= FOR_SCALAR;
        else if (is_transfer(shape->direction) || shape->memory == MEMORY_PINNED)
            reasons |= FOR_DATA;
    }
    return reasons;
}

/* Where the device shares the host's memory, mapping copies nothing, and is only a place in the
 * queue after which the host reads. */
static bool maps_buffer(const struct reliance *reliance, const struct step *step)
{
    const char *api = reliance->run->origins.items[step->call->origin].api;
    return step->call->operation != OP_COPY && api &&
           (starts_with(api, "clEnqueueMap") || starts_with(api, "clEnqueueSVMMap"));
}

static bool may_block(const struct step *step)
{
    const struct call *call = step->call;
    if (step->engine == ENGINE_UPLOADS || step->engine == ENGINE_DOWNLOADS)
        return step->wait == WAIT_OWN_WORK &&
               (step->engine == ENGINE_DOWNLOADS || !(call->flags & CALL_ASYNC));
    /* Loading code drains the device only on some drivers, and so may an allocation. */
    return call->operation == OP_QUERY || is_wait(call->operation) ||
           (is_release(call->operation) && step->wait != WAIT_NOTHING);
}

static void follow_pinning(struct reliance *reliance, const struct step *step)
{
    const struct call *call = step->call;
    int64_t address = call->detail->address;
    if (call->operation == OP_ALLOCATE_PINNED || call->operation == OP_PIN) {
        enum pinned_use *use = &reliance->uses[call->origin];
        *use = *use == NOT_PINNED ? UNCOPIED : *use;
        ranges_add(&reliance->pinned,
                   (struct range){address, address + round_i64(step->bytes), use});
        return;
    }
    bool is_copy = call->operation == OP_COPY && !step->pageable &&
                   (step->engine == ENGINE_UPLOADS || step->engine == ENGINE_DOWNLOADS);
    if (!is_copy && call->operation != OP_FREE_PINNED && call->operation != OP_UNPIN)
        return;
    reliance->has_pinned_copy |= is_copy;
    struct range *block = ranges_find(
        &reliance->pinned, step->engine == ENGINE_UPLOADS ? call->detail->source_address : address);
    if (block && is_copy)
        *(enum pinned_use *)block->value = COPIED;
    else if (block)
        ranges_remove(&reliance->pinned, block);
}

/* A framework's blocking upload is an asynchronous one and a wait, which go together. */
static void pair_upload_and_wait(struct reliance *reliance, const struct step *step)
{
    const struct run *run = reliance->run;
    struct thread *thread = &reliance->threads[step->thread];
    uint32_t site = run_site_of(run, step->origin);
    if (step->engine == ENGINE_UPLOADS && step->call->flags & CALL_ASYNC) {
        thread->upload.is_set = true;
        thread->upload.site = site;
        thread->upload.reasons = 0;
        FOR_EACH (transfer, reliance->transfers)
            thread->upload.reasons |= transfer->reasons;
    } else if (thread->upload.is_set && is_wait(step->call->operation)) {
        const struct position *own = &run->sites.items[site].position,
                              *other = &run->sites.items[thread->upload.site].position;
        thread->upload.is_set = false;
        if (own->file && own->file == other->file && own->line == other->line) {
            reliance->by_site[thread->upload.site] |= thread->upload.reasons & reliance->latest;
            reliance->wait_sites[thread->upload.site] = site + 1;
        }
    }
}

void reliance_follow(struct reliance *reliance, const struct step *step)
{
    const struct call *call = step->call;
    if (step->engine != ENGINE_NONE) {
        struct thread *thread = &reliance->threads[step->thread];
        if (!thread->current || thread->current->stream != step->stream)
            change_stream(reliance, thread, step);
        thread->current->call = call->number;
        if (call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH)
            thread->current->reasons = FOR_KERNEL;
    }
    if (call->operation == OP_LAUNCH)
        return;
    reliance->latest = 0;
    if (maps_buffer(reliance, step))
        note_transfer(reliance, step, call->number, FOR_DATA);
    if (may_block(step)) {
        reliance->latest = wait_for_transfers(reliance, step);
        rely_on(reliance, call->number, step->origin,
                reliance->latest | wait_for_work(reliance, step));
    } else if (step->signal != SIGNAL_NOTHING) {
        follow_signal(reliance, step);
    }
    pair_upload_and_wait(reliance, step);
    unsigned going = leaves_going(reliance->run, step);
    if (going)
        note_transfer(reliance, step, call->number, going);
    follow_pinning(reliance, step);
}

void reliance_interrupt(struct reliance *reliance, const struct seam *seam)
{
    if (seam->hides_transfer)
        note_transfer(reliance,
                      &(struct step){.stream = NONE, .device = NONE, .thread = seam->thread},
                      seam->next_call, FOR_DATA);
}

/* Kernels can use any pinned memory, mapped or not. That is what it is for if it serves no copy. A
 * part of a run may not show the copies, but a script's framework pins for them in any case. */
static bool kernels_use_host_memory(const struct reliance *reliance)
{
    const struct run *run = reliance->run;
    const struct footprint *footprint = &reliance->report->footprint;
    for (size_t i = 0; i < run->origins.count; i++) {
        if (reliance->uses[i] == UNCOPIED && !stack_is_in_math_library(run, &run->origins.items[i]))
            return true;
    }
    return footprint->uses_managed || footprint->uses_mapped ||
           (run->narrowing.applied && footprint->peak_pinned_bytes && !reliance->has_pinned_copy &&
            !run_is_interpreted(run));
}

/* A fix is an edit of a line, which can have several sites. */
static void share_within_lines(struct reliance *reliance)
{
    const struct run *run = reliance->run;
    AUTO(interner_destroy) struct interner lines = {0};
    AUTO_FREE uint8_t *by_line = allocate(run->sites.count, 1);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < run->sites.count; i++) {
            const struct site *site = &run->sites.items[i];
            int64_t key[] = {(intptr_t)site->position.file, site->position.line, site->operation,
                             site->direction};
            if (site->position.file)
                reliance->by_site[i] = by_line[intern(&lines, key, sizeof key)] |=
                    reliance->by_site[i];
        }
    }
}

void reliance_conclude(struct reliance *reliance)
{
    FOR_EACH (transfer, reliance->transfers)
        reliance->hands_over |= !transfer->is_passed;
    reliance->valid = FOR_DATA | FOR_SCALAR | FOR_STREAM | (reliance->hands_over ? FOR_THREAD : 0) |
                      (kernels_use_host_memory(reliance) ? FOR_KERNEL : 0);
    for (size_t i = 0; i < reliance->run->sites.count; i++) {
        if (reliance->wait_sites[i])
            reliance->by_site[i] |=
                reliance->by_site[reliance->wait_sites[i] - 1] & (FOR_STREAM | FOR_KERNEL);
    }
    share_within_lines(reliance);
}

unsigned reliance_latest(const struct reliance *reliance)
{
    return reliance->latest;
}

unsigned reliance_on_call(const struct reliance *reliance, const struct step *step)
{
    return reliance->by_place[step_place(step)] & reliance->valid;
}

unsigned reliance_on_line(const struct reliance *reliance, const struct step *step)
{
    return reliance->by_site[run_site_of(reliance->run, step->origin)] & reliance->valid;
}
