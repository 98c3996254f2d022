/* Work on the legacy default stream waits for all other streams, and they for it. A trace does not
 * show whether the program relies on that, so a call is moved only if its neighbours show that it
 * belongs to one stream, or its thread is one of several that run the same code side by side. */
#include "analyzer/findings/merging.h"
#include "analyzer/findings/repair.h"

enum { TO_ITS_STREAM = 1, TO_THREADS_STREAM };

enum {
    LEAST_CALLS = 8,
    /* Of a line's calls one in this many may show no stream, as at a loop's two ends. */
    CALLS_PER_STRAY = 8,
    /* Default-stream calls in a row. More are no part of another stream's work. */
    LONGEST_GROUP = 32,
    MANY_STREAMS = 3,
    /* Numbers past the run's streams that other fixes use. */
    TAKEN_STREAMS = 16,
};

/* A thread's work on other streams, between two groups of default-stream calls. */
struct stint {
    uint32_t first, last;
    int streams; /* counted anew at each change, up to MANY_STREAMS */
};

struct joining_call {
    int64_t number, written_address;
    uint32_t origin;
    enum engine engine;
    double bytes, turn_ns;
    bool is_opaque; /* it has several operations, or writes to an unknown place */
};

/* A thread's blocking downloads to pinned memory on the default stream, since its last wait. */
struct results {
    ARRAY(uint32_t) origins;
    range_set places;  /* on the host and on the device */
    double reading_ns; /* the host code that follows them */
    bool is_latest_work;
};

struct thread_work {
    struct stint before, after;
    ARRAY(struct joining_call) group;
    int64_t joined_ns;
    struct results results;
};

struct writer {
    int64_t address;
    uint32_t stream;
};

struct state {
    struct thread_work *threads;
    struct writer *writers; /* by memory_slot() */
};

struct facts {
    double strays, downloads, gathered_downloads;
    uint32_t first_stream;
    bool joins_streams, needs_join;
};

/* A download ends a stream's work, and an upload starts it. Anything else must be amid it. */
static uint32_t stream_of(const struct thread_work *thread, enum engine engine)
{
    struct stint before = thread->before, after = thread->after;
    if (engine == ENGINE_DOWNLOADS)
        return before.streams == 1 ? before.last : NONE;
    if (engine == ENGINE_UPLOADS)
        return after.streams == 1 ? after.first : NONE;
    bool is_amid = before.streams && after.streams && before.last == after.first;
    return is_amid && before.streams < MANY_STREAMS && after.streams < MANY_STREAMS ? before.last
                                                                                    : NONE;
}

/* A buffer that is filled for two streams in turn needs the join. */
static bool is_shared(struct state *state, int64_t address, uint32_t stream)
{
    if (address == ABSENT)
        return false;
    if (!state->writers)
        state->writers = allocate(REMEMBERED_COPIES, sizeof *state->writers);
    struct writer *writer = &state->writers[memory_slot(address)], last = *writer;
    *writer = (struct writer){address, stream};
    return address && last.address == address && last.stream != stream;
}

static void move_call(struct search *search, const struct joining_call *call, uint32_t stream)
{
    struct finding *finding = finding_at(search, call->origin, NULL);
    struct facts *facts = finding->facts;
    if (stream == NONE) {
        facts->strays++;
        return;
    }
    finding->remedy = stream < search->run->streams.count ? TO_ITS_STREAM : TO_THREADS_STREAM;
    facts->first_stream = finding->calls ? facts->first_stream : stream;
    facts->joins_streams |= stream != facts->first_stream;
    facts->needs_join |= call->is_opaque || is_shared(search->state, call->written_address, stream);
    facts->downloads += call->engine == ENGINE_DOWNLOADS;
    mark_call_with(search, finding, call->number, finding->remedy, stream);
    charge_call(search, finding, &(struct step){.origin = call->origin, .bytes = call->bytes},
                call->turn_ns);
}

static void settle_group(struct search *search, struct thread_work *thread)
{
    FOR_EACH (call, thread->group)
        move_call(search, call,
                  thread->group.count < LONGEST_GROUP ? stream_of(thread, call->engine) : NONE);
    thread->group.count = 0;
    thread->before = thread->after;
    thread->after = (struct stint){0};
}

/* A non-blocking stream is not joined, so the program orders it by other means. */
static void follow_stint(struct stint *stint, uint32_t stream, bool is_blocking)
{
    stint->first = stint->streams ? stint->first : stream;
    stint->streams += stint->streams < MANY_STREAMS && (!stint->streams || stint->last != stream);
    stint->streams = is_blocking ? stint->streams : MANY_STREAMS;
    stint->last = stream;
}

/* False if the copy shares memory with an earlier one of the set. */
static bool claim(range_set *places, int64_t address, const struct step *step)
{
    int64_t bytes = round_i64(step->bytes);
    return places->count < MAX_RANGES &&
           ranges_add(places, (struct range){address, address + bytes, NULL}) == bytes;
}

/* Right after such a download the device is idle. A program that waits for it all the same means to
 * gather its results there, unless it has overwritten one, sent one on, or taken time over them. */
static void follow_results(struct search *search, struct results *results, const struct step *step)
{
    results->reading_ns += results->is_latest_work ? step->gap_ns : 0;
    bool is_wait = step->call->operation == OP_WAIT_DEVICE;
    if (!is_wait && step->engine == ENGINE_NONE)
        return;
    bool gathers =
        is_wait && results->is_latest_work &&
        results->reading_ns < LONGEST_NATIVE_DISPATCH_NS * (double)results->origins.count;
    for (size_t i = 0; gathers && i < results->origins.count; i++)
        ((struct facts *)finding_at(search, results->origins.items[i], NULL)->facts)
            ->gathered_downloads++;
    results->is_latest_work = step->engine == ENGINE_DOWNLOADS && step->wait == WAIT_OWN_WORK &&
                              !step->pageable && host_address(step) != ABSENT &&
                              search->run->streams.items[step->stream].is_default;
    bool are_in_use =
        step->engine == ENGINE_UPLOADS && ranges_find(&results->places, host_address(step));
    if (results->is_latest_work) {
        are_in_use = !claim(&results->places, host_address(step), step) ||
                     !claim(&results->places, device_address(step), step);
        APPEND(results->origins) = step->origin;
    }
    if (is_wait || are_in_use) {
        results->origins.count = results->places.count = 0;
        results->reading_ns = 0;
    }
}

static void observe(struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    struct state *state = search->state;
    if (!step->call || (run->streams.count < MANY_STREAMS && !step->has_team))
        return;
    if (!state->threads)
        state->threads = allocate(run->thread_count, sizeof *state->threads);
    struct thread_work *thread = &state->threads[step->thread];
    follow_results(search, &thread->results, step);
    if (step->stream >= run->streams.count)
        return;
    struct stint *after = &thread->after;
    const struct stream *stream = &run->streams.items[step->stream];
    if (!stream->is_default) {
        if (step->engine != ENGINE_NONE)
            follow_stint(after, step->stream, stream->is_blocking);
        return;
    }
    bool has_no_stream = !thread->before.streams && !after->streams;
    if (!(has_no_stream && step->has_team) && step->engine == ENGINE_NONE)
        return;
    bool writes = step->engine == ENGINE_UPLOADS || step->engine == ENGINE_OTHER;
    int64_t end_ns = driver_return_ns(step->call);
    struct joining_call call = {
        step->call->number,
        writes ? step->call->detail->address : ABSENT,
        step->origin,
        step->engine,
        step->bytes,
        step->duration_ns + (thread->joined_ns ? (double)(end_ns - thread->joined_ns) : 0),
        step->call->work_count > 1 || (writes && step->call->detail->address <= 0)};
    thread->joined_ns = end_ns;
    if (after->streams)
        settle_group(search, thread);
    if (has_no_stream && step->has_team)
        move_call(search, &call, (uint32_t)run->streams.count + TAKEN_STREAMS + step->thread);
    else if (thread->group.count < LONGEST_GROUP)
        APPEND(thread->group) = call;
}

static bool is_movable(const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    return facts->joins_streams && !facts->needs_join && finding->calls >= LEAST_CALLS &&
           (finding->remedy == TO_THREADS_STREAM ||
            facts->strays * CALLS_PER_STRAY <= finding->calls);
}

/* The downloads need no waits of their own only if all of them are gathered. */
static void note_gathering(struct search *search)
{
    bool has_downloads = false, gathers = true;
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        has_downloads |= (*finding)->remedy == TO_ITS_STREAM && facts->downloads > 0;
        gathers &=
            (*finding)->remedy != TO_ITS_STREAM || facts->gathered_downloads >= facts->downloads;
    }
    FOR_EACH (finding, search->findings) {
        if ((*finding)->remedy == TO_ITS_STREAM && has_downloads && gathers)
            (*finding)->cases |= DOWNLOADS;
    }
}

/* Any line that stays still joins the streams, so the lines are one finding. A thread's own stream
 * takes all of its lines or none. */
static void conclude(struct search *search)
{
    struct state *state = search->state;
    for (size_t i = 0; state->threads && i < search->run->thread_count; i++) {
        settle_group(search, &state->threads[i]);
        free(state->threads[i].group.items);
        free(state->threads[i].results.origins.items);
        free(state->threads[i].results.places.items);
    }
    free(state->threads);
    free(state->writers);
    bool threads_share = false;
    FOR_EACH (finding, search->findings)
        threads_share |= (*finding)->remedy == TO_THREADS_STREAM &&
                         ((const struct facts *)(*finding)->facts)->needs_join;
    struct finding *firsts[TO_THREADS_STREAM + 1] = {0};
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each, **first = &firsts[finding->remedy];
        if (finding->remedy == TO_THREADS_STREAM ? threads_share : !is_movable(finding))
            finding->bound_ns = finding->remedy = 0;
        else if (*first)
            join_findings(*first, finding);
        else
            *first = finding;
    }
    note_gathering(search);
}

/* The time of a copy that was held up in the driver says little about the copy. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    step->stream = operand_of(repair->finding->search, step);
    if (step->held_ns > 0 && step->wait == WAIT_OWN_WORK && is_plain_transfer(repair->run, step))
        retime_copy(
            repair, step,
            fmin(own_ns(step), pay_ns(repair, price_of_copy(step, step->pageable), step->bytes)));
    if (repair->finding->cases & DOWNLOADS && step->engine == ENGINE_DOWNLOADS) {
        step->wait = WAIT_NOTHING;
        step->cost_ns = pay_ns(repair, PRICE_ASYNC_CALL, 1);
    }
    step->holds_driver = false;
    step->held_ns = step->is_overtaken ? 0 : step->held_ns;
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    struct label calls = count_text(finding->calls);
    notes_add(&finding->arithmetic,
              "Work on the default stream waits for all other streams, and they wait for it. The "
              "replay moves these %s calls, and lets other threads into the driver meanwhile.",
              calls.text);
    if (finding->remedy == TO_THREADS_STREAM) {
        finding->evidence =
            format_string("Threads take turns on the default stream, in %s calls", calls.text);
        finding->fix = format_string("Give each thread a stream of its own");
        finding->precondition = "a thread waits for its work before another uses the results";
        return "to-threads-stream";
    }
    finding->evidence =
        format_string("The default stream holds up all other streams %s times", calls.text);
    if (finding->cases & DOWNLOADS) {
        finding->fix =
            format_string("Download with cudaMemcpyAsync, on the stream of the work around it");
        finding->precondition = "the streams share no memory, and the host reads the results only "
                                "after its cudaDeviceSynchronize";
        return "gather-streams";
    }
    finding->fix = format_string("Put this call on the stream of the work around it");
    finding->precondition = "it shares no memory with the work of the other streams";
    return "to-its-stream";
}

const struct fault default_stream_fault = {.id = "default-stream",
                                           .tier = TIER_BASIC,
                                           .variation = CALL_VARIATION,
                                           .search_bytes = sizeof(struct state),
                                           .facts_bytes = sizeof(struct facts),
                                           .observe = observe,
                                           .conclude = conclude,
                                           .repair = repair,
                                           .describe = describe};
