#include "analyzer/run/failures.h"

#include "analyzer/base/units.h"
#include "analyzer/run/cursor.h"
#include "analyzer/run/error_codes.h"
#include "analyzer/run/names.h"
#include "analyzer/run/probes.h"

enum {
    KERNEL_WIDTH = 60,
    /* The calls before a fault that are searched for its cause. A queue holds far fewer. */
    SEARCHED_CALLS = 1 << 18,
};

static const char *api_of(const struct run *run, const struct call *call)
{
    return run->origins.items[call->origin].api;
}

static enum error_kind kind_of(const struct run *run, const struct call *call)
{
    return error_kind_of(api_of(run, call), call->detail->error);
}

static bool is_accepted_launch(const struct call *call)
{
    return (call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH) &&
           call_queues_work(call);
}

/* What the calls so far say of a context, where no code does. */
struct suspicion {
    bool has_launch, launch_is_timed; /* the latest, unless it was seen to finish */
    int64_t first; /* of the unclear failures since the context last showed life, or ABSENT */
    int64_t first_end_ns;
    bool is_dead;
};

/* A wait has no arguments to get wrong. A copy or a second launch that fails has, so there the
 * kernel must also lack an end. */
static void suspect(const struct run *run, const struct call *call, struct suspicion *suspicion)
{
    if (!suspicion->has_launch || kind_of(run, call) != ERROR_UNCLEAR ||
        !(is_wait(call->operation) || is_about_work(run, call)))
        return;
    bool is_lone_launch = suspicion->first == ABSENT && call->operation == OP_LAUNCH;
    if (suspicion->first == ABSENT) {
        suspicion->first = call->number;
        suspicion->first_end_ns = call_end_ns(call);
    }
    suspicion->is_dead |=
        is_wait(call->operation) || (!is_lone_launch && !suspicion->launch_is_timed);
}

static void reassure(const struct call *call, struct suspicion *suspicion)
{
    bool has_waited = is_wait(call->operation) && !(call->flags & CALL_FAILED);
    if (suspicion->first != ABSENT) {
        bool shows_life = has_waited || (!(call->flags & CALL_FAILED) && call_has_timed_work(call));
        if (call->start_ns < suspicion->first_end_ns || !shows_life)
            return;
        suspicion->first = ABSENT;
        suspicion->is_dead = false;
    }
    if (is_accepted_launch(call)) {
        suspicion->has_launch = true;
        suspicion->launch_is_timed = call_has_timed_work(call);
    } else if (has_waited && suspicion->launch_is_timed) {
        suspicion->has_launch = false;
    }
}

/* The call that met the fault, or ABSENT. Where no code says so, a context is dead from an unclear
 * failure on if nothing shows it alive until it is torn down. */
static int64_t find_fault(const struct run *run, struct probes *probes)
{
    struct suspicion suspicion = {.first = ABSENT};
    bool is_settled = false;
    int64_t fatal = ABSENT;
    FOR_EACH_CALL (call, run) {
        bool is_wrong = went_wrong(probes, call);
        if (is_wrong && fatal == ABSENT && kind_of(run, call) == ERROR_FATAL)
            fatal = call->number;
        is_settled |= call->operation == OP_TEAR_DOWN && suspicion.is_dead;
        if (!is_settled && is_wrong)
            suspect(run, call, &suspicion);
        else if (!is_settled)
            reassure(call, &suspicion);
    }
    return fatal == ABSENT && suspicion.is_dead ? suspicion.first : fatal;
}

/* What is kept of a call before the fault. */
struct earlier_call {
    uint32_t site, stream, event;
    uint8_t operation;
    bool is_launch, is_timed, is_blocking_download;
};

struct history {
    struct earlier_call *calls; /* a ring */
    size_t count;
    int64_t *finished_count; /* of launches, by site */
};

static void remember(const struct run *run, const struct call *call, struct history *history)
{
    if (call->flags & (CALL_FAILED | CALL_CAPTURED))
        return;
    uint32_t site = run_site_of(run, call->origin);
    history->finished_count[site] += is_accepted_launch(call);
    history->calls[history->count++ % SEARCHED_CALLS] =
        (struct earlier_call){site,
                              call->work_count ? call->work[0]->stream : call->detail->stream,
                              call->detail->event,
                              call->operation,
                              is_accepted_launch(call),
                              call_has_timed_work(call),
                              call->operation == OP_COPY && !(call->flags & CALL_ASYNC) &&
                                  run->origins.items[call->origin].direction == DIRECTION_DOWNLOAD};
}

/* What later calls saw finish, for a walk from a fault backwards. */
struct finished {
    bool *streams, *events;
    bool any_stream, everything;
};

static void note_finished(const struct earlier_call *call, struct finished *finished)
{
    uint32_t stream = call->stream, event = call->event;
    bool waits = is_wait(call->operation) || call->operation == OP_QUERY;
    if (call->operation == OP_WAIT_DEVICE) {
        finished->everything = true;
    } else if (waits && event != NONE) {
        finished->events[event] = true;
    } else if (waits || call->is_blocking_download ||
               (call->operation == OP_EVENT_RECORD && event != NONE && finished->events[event])) {
        finished->everything = stream == NONE && call->operation == OP_WAIT_STREAM;
        if (stream != NONE)
            finished->streams[stream] = finished->any_stream = true;
        if (event != NONE)
            finished->events[event] = false; /* earlier records of it are other ones */
    }
}

typedef ARRAY(struct earlier_call) launch_list;

/* The launches before the fault that no call saw finish, the latest first. */
static launch_list open_launches(const struct run *run, const struct history *history)
{
    struct finished finished = {.streams = allocate(run->streams.count, sizeof(bool)),
                                .events = allocate(run->event_count, sizeof(bool))};
    launch_list open = {0};
    for (size_t back = 1; back <= history->count && back <= SEARCHED_CALLS && !finished.everything;
         back++) {
        const struct earlier_call *call = &history->calls[(history->count - back) % SEARCHED_CALLS];
        note_finished(call, &finished);
        if (call->is_launch &&
            !(call->stream == NONE ? finished.any_stream : finished.streams[call->stream]))
            APPEND(open) = *call;
    }
    free(finished.streams);
    free(finished.events);
    return open;
}

/* A fault surfaces in a later call, and takes the times of all kernels not yet delivered with it.
 * Of the open launches without a time, the first is blamed whose kernel never finished from that
 * line; failing that, the first. If all have times, the last one was cut short. */
static void find_cause(struct run *run, const struct history *history)
{
    AUTO_FREE launch_list open = open_launches(run, history);
    int64_t *finished_count = history->finished_count;
    FOR_EACH (call, open)
        finished_count[call->site] -= !call->is_timed;
    uint32_t cause = NONE;
    FOR_EACH (call, open) {
        if (cause == NONE ||
            (!call->is_timed && (!finished_count[call->site] || finished_count[cause])))
            cause = call->site;
        run->failures.unfinished_launches += !call->is_timed;
    }
    if (cause != NONE)
        run->failures.cause = run->sites.items[cause];
}

static void list_failure(struct run *run, const struct call *call, int64_t fault,
                         struct interner *rows)
{
    const char *api = api_of(run, call);
    int32_t code = call->detail->error;
    bool follows_fault = fault != ABSENT && call->number > fault;
    struct site site = run->sites.items[run_site_of(run, call->origin)];
    intptr_t key[] = {(intptr_t)site.where, (intptr_t)site.position.file, (intptr_t)api, code};
    uint32_t row = intern(rows, key, sizeof key);
    if (row >= run->failures.rows.count) {
        site.api = api ? api : "a call";
        APPEND(run->failures.rows) = (struct failure){.site = site,
                                                      .error = error_name(run, api, code),
                                                      .first_ns = call->start_ns - run->start_ns,
                                                      .follows_fault = follows_fault};
    }
    run->failures.rows.items[row].count++;
    run->failures.rows.items[row].met_fault |= call->number == fault;
    run->failures.calls_after_fault += follows_fault;
}

char *failure_text(const struct failure *failure)
{
    const char *api = failure->site.api;
    const char *error = failure->error ? failure->error : "an error that was not recorded";
    if (starts_with(api, UNCHECKED_FAULT))
        return format_string("%s, which the program never checked for", error);
    return format_string("%.60s at %s failed with %s",
                         starts_with(api, FAILED_COMMAND) ? "Work queued" : api,
                         failure->site.where, error);
}

static void describe_fault(struct run *run)
{
    const struct failure *failure = run->failures.rows.items;
    while (!failure->met_fault)
        failure++;
    const struct site *cause = &run->failures.cause;
    AUTO_FREE char *text = failure_text(failure);
    if (cause->where)
        append_text(&text, ". The probable cause is %s at %s",
                    cause->kernel ? shortened(cause->kernel, KERNEL_WIDTH).text : "the launch",
                    cause->where);
    if (cause->where && run->failures.unfinished_launches > 1)
        append_text(&text, ", one of %s launches that were not seen to finish",
                    count_text((double)run->failures.unfinished_launches).text);
    run->failures.fault_text = run_say(run, "A fault killed the GPU context: %s.", text);
}

void failures_find(struct run *run)
{
    struct probes *probes = probes_create(run);
    if (!probes)
        return;
    int64_t fault = find_fault(run, probes);
    struct history history = {.calls = allocate(SEARCHED_CALLS, sizeof *history.calls),
                              .finished_count = allocate(run->sites.count, sizeof(int64_t))};
    AUTO(interner_destroy) struct interner rows = {0};
    FOR_EACH_CALL (call, run) {
        if (call->number < fault)
            remember(run, call, &history);
        if (went_wrong(probes, call))
            list_failure(run, call, fault, &rows);
    }
    run->lost_context = fault != ABSENT;
    if (run->lost_context) {
        find_cause(run, &history);
        describe_fault(run);
    }
    free(history.calls);
    free(history.finished_count);
    probes_destroy(probes);
}

const char *lost_context_reason(const struct run *run)
{
    return run->failures.fault_text;
}
