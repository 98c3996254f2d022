#include "analyzer/run/failures.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/run/error_codes.h"
#include "analyzer/run/names.h"
#include "analyzer/run/probes.h"

enum { KERNEL_WIDTH = 60 };

static const char *api_of(const struct run *run, const struct call *call)
{
    return run->origins.items[call->origin].api;
}

static enum error_kind kind_of(const struct run *run, const struct call *call)
{
    return error_kind_of(api_of(run, call), run_detail(run, call)->error);
}

static bool is_accepted_launch(const struct run *run, const struct call *call)
{
    return (call->operation == OP_LAUNCH || call->operation == OP_GRAPH_LAUNCH) &&
           run_queues_work(run, call);
}

static bool shows_live_context(const struct run *run, const struct call *call)
{
    return !(call->flags & CALL_FAILED) &&
           (is_wait(call->operation) || run_has_timed_work(run, call));
}

/* What the calls so far say of a context, where no code does. */
struct suspicion {
    const struct call *launch; /* the latest, unless it was seen to finish */
    const struct call *first;  /* of the unclear failures since the context last showed life */
    bool is_dead;
};

/* A wait has no arguments to get wrong. A copy or a second launch that fails has, so there the
 * kernel must also lack an end. */
static void suspect(const struct run *run, const struct call *call, struct suspicion *suspicion)
{
    if (!suspicion->launch || kind_of(run, call) != ERROR_UNCLEAR ||
        !(is_wait(call->operation) || is_about_work(run, call)))
        return;
    bool is_lone_launch = !suspicion->first && call->operation == OP_LAUNCH;
    suspicion->first = suspicion->first ? suspicion->first : call;
    suspicion->is_dead |= is_wait(call->operation) ||
                          (!is_lone_launch && !run_has_timed_work(run, suspicion->launch));
}

static void reassure(const struct run *run, const struct call *call, struct suspicion *suspicion)
{
    if (suspicion->first) {
        if (call->start_ns < call_end_ns(suspicion->first) || !shows_live_context(run, call))
            return;
        suspicion->first = NULL;
        suspicion->is_dead = false;
    }
    if (is_accepted_launch(run, call))
        suspicion->launch = call;
    else if (is_wait(call->operation) && !(call->flags & CALL_FAILED) && suspicion->launch &&
             run_has_timed_work(run, suspicion->launch))
        suspicion->launch = NULL;
}

/* A context is dead from an unclear failure on if nothing shows it alive until it is torn down. */
static const struct call *first_call_to_dead_context(const struct run *run, call_list wrong)
{
    struct suspicion suspicion = {0};
    for (size_t i = 0, next = 0; i < run->calls.count; i++) {
        const struct call *call = &run->calls.items[i];
        if (call->operation == OP_TEAR_DOWN && suspicion.is_dead)
            break;
        bool went_wrong = next < wrong.count && wrong.items[next] == i;
        next += went_wrong;
        (went_wrong ? suspect : reassure)(run, call, &suspicion);
    }
    return suspicion.is_dead ? suspicion.first : NULL;
}

/* The call that met the fault, or NULL. */
static const struct call *find_fault(const struct run *run, call_list wrong)
{
    FOR_EACH (index, wrong) {
        if (kind_of(run, &run->calls.items[*index]) == ERROR_FATAL)
            return &run->calls.items[*index];
    }
    return first_call_to_dead_context(run, wrong);
}

static uint32_t stream_of(const struct run *run, const struct call *call)
{
    return run_work_count(run, call) ? run_work_of(run, call, 0)->stream
                                     : run_detail(run, call)->stream;
}

/* What later calls saw finish, for a walk from a fault backwards. */
struct finished {
    bool *streams, *events;
    bool any_stream, everything;
};

static void note_finished(const struct run *run, const struct call *call, struct finished *finished)
{
    uint32_t stream = stream_of(run, call), event = run_detail(run, call)->event;
    bool blocks = !(call->flags & CALL_ASYNC);
    bool waits = is_wait(call->operation) || call->operation == OP_QUERY;
    if (call->operation == OP_WAIT_DEVICE) {
        finished->everything = true;
    } else if (waits && event != NONE) {
        finished->events[event] = true;
    } else if (waits ||
               (call->operation == OP_EVENT_RECORD && event != NONE && finished->events[event]) ||
               (call->operation == OP_COPY && blocks &&
                run->origins.items[call->origin].direction == DIRECTION_DOWNLOAD)) {
        finished->everything = stream == NONE && call->operation == OP_WAIT_STREAM;
        if (stream != NONE)
            finished->streams[stream] = finished->any_stream = true;
        if (event != NONE)
            finished->events[event] = false; /* earlier records of it are other ones */
    }
}

/* The launches before the fault that no call saw finish, the latest first. */
static call_list open_launches(const struct run *run, const struct call *fault)
{
    struct finished finished = {.streams = allocate(run->streams.count, sizeof(bool)),
                                .events = allocate(run->event_count, sizeof(bool))};
    call_list open = {0};
    for (size_t i = (size_t)(fault - run->calls.items); i-- > 0 && !finished.everything;) {
        const struct call *call = &run->calls.items[i];
        if (call->flags & (CALL_FAILED | CALL_CAPTURED))
            continue;
        note_finished(run, call, &finished);
        uint32_t stream = stream_of(run, call);
        if (is_accepted_launch(run, call) &&
            !(stream == NONE ? finished.any_stream : finished.streams[stream]))
            APPEND(open) = (uint32_t)i;
    }
    free(finished.streams);
    free(finished.events);
    return open;
}

/* A fault surfaces in a later call, and takes the times of all kernels not yet delivered with it.
 * Of the open launches without a time, the first is blamed whose kernel never finished from that
 * line; failing that, the first. If all have times, the last one was cut short. */
static void find_cause(struct run *run, const struct call *fault)
{
    call_list open = open_launches(run, fault);
    int64_t *finished_count = allocate(run->sites.count, sizeof *finished_count);
    for (const struct call *call = run->calls.items; call < fault; call++)
        finished_count[run_site_of(run, call->origin)] += is_accepted_launch(run, call);
    FOR_EACH (index, open) {
        const struct call *call = &run->calls.items[*index];
        finished_count[run_site_of(run, call->origin)] -= !run_has_timed_work(run, call);
    }
    uint32_t cause = NONE;
    FOR_EACH (index, open) {
        const struct call *call = &run->calls.items[*index];
        uint32_t site = run_site_of(run, call->origin);
        bool is_untimed = !run_has_timed_work(run, call);
        if (cause == NONE || (is_untimed && (!finished_count[site] || finished_count[cause])))
            cause = site;
        run->failures.unfinished_launches += is_untimed;
    }
    if (cause != NONE)
        run->failures.cause = run->sites.items[cause];
    free(finished_count);
    free(open.items);
}

static void list_failures(struct run *run, call_list wrong, const struct call *fault)
{
    struct interner rows = {0};
    FOR_EACH (index, wrong) {
        const struct call *call = &run->calls.items[*index];
        const char *api = api_of(run, call);
        int32_t code = run_detail(run, call)->error;
        struct site site = run->sites.items[run_site_of(run, call->origin)];
        intptr_t key[] = {(intptr_t)site.where, (intptr_t)site.position.file, (intptr_t)api, code};
        uint32_t row = intern(&rows, key, sizeof key);
        if (row >= run->failures.rows.count) {
            site.api = api ? api : "a call";
            APPEND(run->failures.rows) =
                (struct failure){.site = site,
                                 .error = error_name(run, api, code),
                                 .first_ns = call->start_ns - run->start_ns,
                                 .follows_fault = fault && call > fault};
        }
        run->failures.rows.items[row].count++;
        run->failures.rows.items[row].met_fault |= call == fault;
        run->failures.calls_after_fault += fault && call > fault;
    }
    interner_destroy(&rows);
}

static char *cause_text(const struct failures *failures)
{
    const struct site *cause = &failures->cause;
    if (!cause->where)
        return format_string("%s", "");
    char others[128] = "";
    if (failures->unfinished_launches > 1)
        snprintf(others, sizeof others, ", one of %s launches that were not seen to finish",
                 count_text((double)failures->unfinished_launches).text);
    return format_string(" The probable cause is %s at %.200s%s.",
                         cause->kernel ? shortened(cause->kernel, KERNEL_WIDTH).text : "the launch",
                         cause->where, others);
}

char *failure_text(const struct failure *failure)
{
    const char *api = failure->site.api;
    const char *error = failure->error ? failure->error : "an error that was not recorded";
    if (starts_with(api, UNCHECKED_FAULT))
        return format_string("%s, which the program never checked for", error);
    return format_string("%.60s at %.200s failed with %s",
                         starts_with(api, FAILED_COMMAND) ? "Work queued" : api,
                         failure->site.where, error);
}

static void describe_fault(struct run *run)
{
    const struct failure *failure = run->failures.rows.items;
    while (!failure->met_fault)
        failure++;
    char *cause = cause_text(&run->failures);
    char *met = failure_text(failure);
    char *text = format_string("A fault killed the GPU context: %s.%s", met, cause);
    run->failures.fault_text = run_text(run, text, strlen(text));
    free(text);
    free(met);
    free(cause);
}

void failures_find(struct run *run)
{
    call_list wrong = calls_that_went_wrong(run);
    const struct call *fault = wrong.count ? find_fault(run, wrong) : NULL;
    list_failures(run, wrong, fault);
    free(wrong.items);
    run->lost_context = fault != NULL;
    if (!fault)
        return;
    find_cause(run, fault);
    describe_fault(run);
}

const char *lost_context_reason(const struct run *run)
{
    return run->failures.fault_text;
}
