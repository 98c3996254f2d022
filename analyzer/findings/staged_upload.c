/* Arrays that a framework copies to pinned memory and uploads, while the script waits. To the
 * driver that is a pinned copy. In JAX the fix has other threads put the next batches on the
 * device. In the others it keeps the array itself in pinned memory. */
#include "analyzer/findings/repair.h"
#include "analyzer/run/host_samples.h"

enum { STAGED = 1 };
enum { PUTS_AHEAD, PINS_ARRAY };

enum {
    SMALLEST_BYTES = 256 << 10, /* for less, handing it to a thread takes as long as staging */
    LEAST_UPLOADS = 8,
    THREADS = 2,
    SUBMIT_NS = 200000, /* to give a batch to a thread, and to take it back */
    USUAL_WRITING = 10, /* of an array by one core, in bytes a nanosecond */
};

struct state {
    double result_bytes; /* of the largest download since the latest launch */
};

struct facts {
    double staging_ns, after_results, after_as_much;
    int64_t start_ns, end_ns;
    uint32_t thread; /* the script's, in JAX */
};

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (caller_of(search->scripts, step->origin) == CALLER_NATIVE)
        return;
    if (step->engine == ENGINE_KERNELS || step->engine == ENGINE_DOWNLOADS)
        state->result_bytes =
            step->engine == ENGINE_DOWNLOADS ? fmax(state->result_bytes, step->bytes) : 0;
    if (step->engine != ENGINE_UPLOADS || step->bytes < SMALLEST_BYTES ||
        search->scripts->transfer_ns == 0 || !is_plain_transfer(search->run, step))
        return;
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    double ns = mark_transfer(search, finding, step, STAGED);
    finding->remedy = is_of_xla(search, step->origin) ? PUTS_AHEAD : PINS_ARRAY;
    finding->pinned_bytes =
        finding->remedy == PINS_ARRAY ? fmax(finding->pinned_bytes, step->bytes) : 0;
    facts->staging_ns += search->scripts->transfer_ns;
    facts->after_results += state->result_bytes > SCALAR_BYTES;
    facts->after_as_much += state->result_bytes >= step->bytes;
    facts->start_ns = finding->calls ? facts->start_ns : step->call->start_ns;
    facts->end_ns = step->call->start_ns;
    facts->thread = search->scripts->script_thread;
    charge_call(search, finding, step, ns);
}

/* What follows a download may be made from it, and then cannot go up early. But a script that is
 * seen at work for less time than it takes to write the arrays has had them before, unless they are
 * the downloads themselves. On a fast host, writing takes half as long as the framework's copy. */
static bool may_use_results(const struct run *run, const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    if (facts->after_results <= finding->calls / 2)
        return false;
    if (facts->after_as_much > finding->calls / 2 || facts->thread == NONE)
        return true;
    struct host_work work = host_work_of(run, facts->thread, facts->start_ns, facts->end_ns);
    return work.covered_ns < (facts->end_ns - facts->start_ns) / 2 ||
           work.working_ns + 2 * sqrt(work.variance) >
               fmin(facts->staging_ns / 2, finding->bytes / USUAL_WRITING);
}

static void conclude(struct search *search)
{
    FOR_EACH (finding, search->findings) {
        if ((*finding)->calls < LEAST_UPLOADS ||
            ((*finding)->remedy == PUTS_AHEAD && may_use_results(search->run, *finding)))
            (*finding)->bound_ns = 0;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    ((struct facts *)whole_facts)->staging_ns += ((const struct facts *)other_facts)->staging_ns;
}

/* The array is filled again, so the script has to wait for each upload. */
static void pin_array(struct repair *repair, struct step *step)
{
    bool *is_pinned = repair->state;
    spare_framework_time(repair, step);
    step->cost_ns += *is_pinned ? 0 : pay_ns(repair, PRICE_ALLOCATE_PINNED, step->bytes);
    step->wait = optimism_of(repair) == OPTIMISTIC ? step->wait : WAIT_OWN_WORK;
    *is_pinned = true;
}

/* The threads keep up only as fast as they can stage, which the upload's engine stands for. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    if (step->engine == ENGINE_UPLOADS && repair->finding->remedy == PINS_ARRAY) {
        pin_array(repair, step);
    } else if (step->engine == ENGINE_UPLOADS) {
        double staging_ns = operand_of(repair->finding->search, step);
        spare_framework_time(repair, step);
        step->cost_ns += SUBMIT_NS * pow(2, -optimism_of(repair));
        step->hold_ns = step->duration_ns = fmax(step->duration_ns, staging_ns / THREADS);
        repair->tally.prices |= NOMINAL_FIGURE;
    }
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    double each_ns = ((const struct facts *)finding->facts)->staging_ns / finding->calls;
    finding->evidence = format_string(
        "The script waits %s while each array of %s is copied to pinned memory",
        duration_text(each_ns).text, bytes_text(finding->bytes / finding->calls).text);
    if (finding->remedy == PINS_ARRAY) {
        finding->fix = format_string("Keep the array itself in pinned memory");
        finding->precondition = "the data can be made in that one array, or in a few";
        return "allocate-pinned";
    }
    finding->fix =
        format_string("Put the next batches on the device from %d other threads", THREADS);
    finding->precondition = "a batch does not depend on the results of the steps just before it";
    notes_add(&finding->arithmetic,
              "%s times, staging moves to those threads. Handing a batch over is taken to cost %s.",
              count_text(finding->calls).text, duration_text(SUBMIT_NS).text);
    return "put-ahead";
}

const struct fault staged_upload_fault = {.id = "pageable-transfer",
                                          .tier = TIER_INTERMEDIATE,
                                          .is_of_scripts = true,
                                          .variation = CALL_VARIATION,
                                          .search_bytes = sizeof(struct state),
                                          .facts_bytes = sizeof(struct facts),
                                          .repair_bytes = sizeof(bool),
                                          .observe = observe,
                                          .conclude = conclude,
                                          .merge = merge,
                                          .repair = repair,
                                          .describe = describe};
