/* A thread asks whether its work has ended, and sleeps if not. So it notices the end late. The fix
 * lets the driver wait. */
#include "analyzer/findings/repair.h"
#include "analyzer/run/host_samples.h"

enum { ENDS_POLLING = 1 };

enum {
    LEAST_WAITS = 8,
    /* The driver notices the end this late while it spins, and if it is told to block. */
    SPINNING_NS = 10000,
    BLOCKING_NS = 150000,
};

struct facts {
    double asleep_ns, awake_ns; /* of the late time that the samples saw */
};

static void count_look(void *context, const struct host_look *look)
{
    struct facts *facts = context;
    *(look->own->activity == THREAD_SLEEPS ? &facts->asleep_ns : &facts->awake_ns) += look->ns;
}

static void observe(struct search *search, const struct step *step)
{
    const struct call *call = step->call;
    if (call->operation != OP_QUERY || step->wait == WAIT_NOTHING || step->cost_ns <= SPINNING_NS)
        return;
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct host_reader reader = {search->run, count_look, .context = finding->facts};
    host_read(&reader, call->thread, call_end_ns(call) - round_i64(step->cost_ns), call->start_ns);
    mark_call(search, finding, call->number, ENDS_POLLING);
    charge_call(search, finding, step, step->cost_ns);
}

/* A thread that is awake between its queries, for longer than waking up takes, has other work. */
static void conclude(struct search *search)
{
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        if ((*finding)->calls < LEAST_WAITS || facts->asleep_ns <= facts->awake_ns ||
            facts->awake_ns > BLOCKING_NS * (*finding)->calls)
            (*finding)->bound_ns = 0;
    }
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    step->cost_ns =
        fmin(step->cost_ns, optimism_of(repair) == PESSIMISTIC ? BLOCKING_NS : SPINNING_NS);
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    finding->evidence = format_string(
        "A loop of queries sleeps on for %s after the work has ended, %s times",
        duration_text(finding->bound_ns / finding->calls).text, count_text(finding->calls).text);
    finding->fix = format_string("Synchronize with the stream or event, and do not poll");
    finding->precondition = "the thread has nothing else to look for, and a core to wait on";
    notes_add(
        &finding->arithmetic,
        "The driver spins, and is taken to notice the end within %s. The low end of the range "
        "is for an event with cudaEventBlockingSync, which frees the core and takes %s.",
        duration_text(SPINNING_NS).text, duration_text(BLOCKING_NS).text);
    return "stop-polling";
}

const struct fault sleepy_poll_fault = {.id = "sync-in-loop",
                                        .tier = TIER_BASIC,
                                        .skips_launches = true,
                                        .variation = CALL_VARIATION,
                                        .facts_bytes = sizeof(struct facts),
                                        .observe = observe,
                                        .conclude = conclude,
                                        .repair = repair,
                                        .describe = describe};
