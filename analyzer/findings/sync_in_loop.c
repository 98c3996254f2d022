/* Waits and scalar read-backs that drain the queue on each turn of a loop. The fix drops the waits,
 * and reads the scalar only now and then. A wait that the program relies on (reliance.h) is left
 * alone. */
#include "analyzer/findings/repair.h"

enum { WAIT = 1, READ_BACK, WAIT_FOR_READ_BACK };
enum { LEAST_TURNS = 8 };

/* What a thread has done since it last drained the queue. */
struct thread {
    bool launched, reading;
    struct finding *latest; /* of that drain, until the next launch */
};

struct state {
    struct thread *threads;
};

struct facts {
    double turns, read_backs;
};

struct progress {
    int64_t read_backs;
    bool kept_latest;
};

/* Checking a condition every k turns costs turns / k drains, and up to k needless turns. */
static int64_t turns_between_reads(const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    return max_i64(round_i64(sqrt(facts->turns / (double)finding->parts.count)), 2);
}

static void note_drain(struct search *search, struct thread *thread, const struct step *step,
                       unsigned role)
{
    if (site_of(search->run, step->origin)->calls < LEAST_TURNS ||
        reliance_latest(search->reliance) & FOR_DATA || (!thread->launched && !thread->latest))
        return;
    struct finding *finding = thread->latest = finding_at(search, step->origin, thread->latest);
    struct facts *facts = finding->facts;
    facts->turns += thread->launched;
    facts->read_backs += role == READ_BACK;
    thread->launched = false;
    mark_call(search, finding, step->call->number, role);
    charge_call(search, finding, step, (double)driver_ns(step->call) + DRAIN_NS);
}

static struct thread *thread_at(struct search *search, uint32_t thread)
{
    struct state *state = search->state;
    if (!state->threads)
        state->threads = allocate(search->run->thread_count, sizeof *state->threads);
    return &state->threads[thread];
}

static void interrupt(struct search *search, const struct seam *seam)
{
    *thread_at(search, seam->thread) = (struct thread){0};
}

static void observe(struct search *search, const struct step *step)
{
    struct thread *thread = thread_at(search, step->thread);
    if (step->engine == ENGINE_KERNELS) {
        thread->launched = true;
        thread->latest = NULL;
    } else if (is_wait(step->call->operation)) {
        note_drain(search, thread, step, thread->reading ? WAIT_FOR_READ_BACK : WAIT);
        thread->reading = false;
    } else if (step->engine == ENGINE_DOWNLOADS && step->bytes <= SCALAR_BYTES &&
               is_plain_transfer(search->run, step)) {
        note_drain(search, thread, step, READ_BACK);
        thread->reading |= (step->call->flags & CALL_ASYNC) != 0;
    }
}

static void conclude(struct search *search)
{
    free(((struct state *)search->state)->threads);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        (*finding)->remedy = facts->read_backs > facts->turns / 2 ? READ_BACK : WAIT;
        if (facts->turns < LEAST_TURNS)
            (*finding)->bound_ns = 0;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->turns += other->turns;
    facts->read_backs += other->read_backs;
}

/* The run's exit waits for the device, so no wait needs to stay for the sake of the total. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    struct progress *progress = repair->state;
    if (role == READ_BACK)
        progress->kept_latest = ++progress->read_backs % turns_between_reads(repair->finding) == 0;
    /* Only a fix that reads less often does without some of the scalars. */
    unsigned reasons = repair->finding->remedy == WAIT ? FOR_ANYTHING : FOR_ANYTHING & ~FOR_SCALAR;
    if (!must_keep_wait(repair, step, reasons) && (role == WAIT || !progress->kept_latest))
        drop_call(step);
    emit(repair, step);
}

static const struct remedy wait_once = {
    .in_python = "Look for synchronize(), .item() or .get() in the loop.",
    .cuda = {"for (...) {\n"
             "    kernel<<<...>>>(prepare());\n"
             "    cudaDeviceSynchronize();\n"
             "}",
             "for (...) {\n"
             "    kernel<<<...>>>(prepare());\n" IF_WAIT_STAYS(
                 "    if (this_turn_needs_it)\n        cudaDeviceSynchronize();\n") "}\n"
                                                                                    "cudaDeviceSync"
                                                                                    "hronize();"},
    .opencl = {"for (...) {\n"
               "    launch(kernel, prepare());\n"
               "    clFinish(queue);\n"
               "}",
               "for (...) {\n"
               "    launch(kernel, prepare());\n" IF_WAIT_STAYS(
                   "    if (this_turn_needs_it)\n        clFinish(queue);\n") "}\n"
                                                                              "clFinish(queue);"}};

static const struct remedy read_less = {
    .in_python = "Each .item(), .get(), float() or `if tensor:` is such a read.",
    .cuda =
        {"while (error > limit) {\n"
         "    step<<<...>>>(state);\n"
         "    cudaMemcpy(&error, ...);\n"
         "}",
         "while (error > limit) {\n"
         "    for (i = 0; i < turns; i++) {\n"
         "        step<<<...>>>(state);\n" IF_WAIT_STAYS(
             "        if (this_turn_needs_it)\n            cudaDeviceSynchronize();\n") "    }\n"
                                                                                        "    "
                                                                                        "cudaMemcpy"
                                                                                        "(&error, "
                                                                                        "...);\n"
                                                                                        "}"},
    .opencl = {
        "while (error > limit) {\n"
        "    launch(step, state);\n"
        "    clEnqueueReadBuffer(..., &error, ...);\n"
        "}",
        "while (error > limit) {\n"
        "    for (i = 0; i < turns; i++) {\n"
        "        launch(step, state);\n" IF_WAIT_STAYS(
            "        if (this_turn_needs_it)\n            clFinish(queue);\n") "    }\n"
                                                                               "    "
                                                                               "clEnqueueReadBuffer"
                                                                               "(..., &error, "
                                                                               "...);\n"
                                                                               "}"}};

static const struct remedy *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    bool reads = finding->remedy == READ_BACK;
    finding->evidence =
        format_string("%s drains the queue %s times", reads ? "A scalar read-back" : "A wait",
                      count_text(facts->turns).text);
    notes_add(&finding->arithmetic,
              "After each of %s drains the GPU idles until the host has woken up, run its own code "
              "and launched again: %s a turn that the fix overlaps or removes.",
              count_text(facts->turns).text,
              duration_text(finding->saving_ns.value / facts->turns).text);
    if (!reads) {
        finding->fix = format_string("Wait once, after the loop");
        describe_kept_wait(finding, "the wait");
        finding->precondition =
            is_opencl(search)
                ? "the queue runs in order, and the host and the kernels share no memory in between"
            : search->report->footprint.peak_pinned_bytes
                ? "the host needs nothing from the GPU in between, and no kernel uses pinned memory"
                : "the host needs nothing from the GPU in between";
        return &wait_once;
    }
    finding->fix = format_string("Keep the value on the device and read it every %s turns",
                                 count_text((double)turns_between_reads(finding)).text);
    describe_kept_wait(finding, "the read's wait");
    finding->precondition = "the host can act on it late";
    return &read_less;
}

const struct fault sync_in_loop_fault = {.id = "sync-in-loop",
                                         .tier = TIER_INTERMEDIATE,
                                         .variation = CALL_VARIATION,
                                         .search_bytes = sizeof(struct state),
                                         .facts_bytes = sizeof(struct facts),
                                         .repair_bytes = sizeof(struct progress),
                                         .observe = observe,
                                         .interrupt = interrupt,
                                         .conclude = conclude,
                                         .merge = merge,
                                         .repair = repair,
                                         .describe = describe};
