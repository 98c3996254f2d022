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

/* Without a code that says so, a context is dead from an unclear failure on if nothing shows it
 * alive until it is torn down, and either a wait fails too, which has no arguments to get wrong, or
 * the last kernel never finished. */
static const struct call *first_call_to_dead_context(const struct run *run, call_list wrong)
{
    const struct call *first = NULL, *launch = NULL;
    bool is_dead = false;
    for (size_t i = 0, next = 0; i < run->calls.count; i++) {
        const struct call *call = &run->calls.items[i];
        if (next < wrong.count && wrong.items[next] == i) {
            next++;
            if (!launch || kind_of(run, call) != ERROR_UNCLEAR ||
                !(is_wait(call->operation) || is_about_work(run, call)))
                continue;
            first = first ? first : call;
            bool is_lone_refusal = call == first && call->operation == OP_LAUNCH;
            is_dead |=
                is_wait(call->operation) || (!is_lone_refusal && !run_has_timed_work(run, launch));
        } else if (call->operation == OP_TEAR_DOWN && is_dead) {
            break;
        } else if (first && call->start_ns >= call_end_ns(first) && shows_live_context(run, call)) {
            first = NULL;
            is_dead = false;
        }
        launch = !first && is_accepted_launch(run, call) ? call : launch;
    }
    return is_dead ? first : NULL;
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

static bool drains_its_stream(const struct run *run, const struct call *call)
{
    return call->operation == OP_WAIT_STREAM ||
           (call->operation == OP_COPY && !(call->flags & CALL_ASYNC) &&
            run->origins.items[call->origin].direction == DIRECTION_DOWNLOAD);
}

/* A fault surfaces in a later call. It lies in one of the launches that no wait saw finish: the
 * first of them that has no end time or, if all have one, the last. */
static void find_cause(struct run *run, const struct call *fault)
{
    bool *is_drained = allocate(run->streams.count, sizeof *is_drained), any_is_drained = false;
    const struct call *cause = NULL;
    for (const struct call *call = fault; call-- > run->calls.items;) {
        uint32_t stream = stream_of(run, call);
        if (call->flags & (CALL_FAILED | CALL_CAPTURED))
            continue;
        if (call->operation == OP_WAIT_DEVICE || (drains_its_stream(run, call) && stream == NONE))
            break;
        if (drains_its_stream(run, call))
            is_drained[stream] = any_is_drained = true;
        if (!is_accepted_launch(run, call) ||
            (stream == NONE ? any_is_drained : is_drained[stream]))
            continue;
        bool has_ended = run_has_timed_work(run, call);
        cause = !cause || !has_ended ? call : cause;
        run->failures.unfinished_launches += !has_ended;
    }
    if (cause)
        run->failures.cause = run->sites.items[run_site_of(run, cause->origin)];
    free(is_drained);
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
        snprintf(others, sizeof others, ", the first of %s launches that were not seen to finish",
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
