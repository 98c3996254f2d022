/* Waits and small read-backs that drain the queue on each turn of a loop. The fix drops the waits.
 * What it does with the reads depends on what they are for (read_uses.h). A wait that the program
 * relies on (reliance.h) is left alone. */
#include "analyzer/findings/repair.h"

#include "analyzer/findings/merging.h"
#include "analyzer/findings/read_uses.h"
#include "analyzer/run/stack.h"

/* Remedies, by what the reads are for. */
enum read_use { ONLY_WAITS, TESTS, LOGS, FEEDS_LAUNCH, READS_TABLE, READS_LATE, UPLOADS_WAIT };

/* A further read is one that its site has made before, with no launch since. */
enum { WAIT = 1, READ, FURTHER_READ, WAIT_FOR_READ, WAIT_FOR_FURTHER_READ, WAIT_FOR_UPLOAD };

enum {
    LEAST_TURNS = 8,
    SMALL_ARRAY_BYTES = 64 << 10,
    LEAST_TESTED_TURNS = 4, /* in one loop, to test on every other */
};

/* A kernel's size follows a value if it changes after this share of the reads. A size that is
 * rounded up to blocks often stays the same. */
#define RESIZING_SHARE 0.1

/* What a thread has done since it last drained the queue. */
struct thread {
    bool launched;
    unsigned reading; /* the role of its next wait, after an asynchronous read */
    uint32_t upload;  /* 1 more than the origin of a script's, if that was its latest call */
    bool reads_array; /* in that read */
    int64_t last_launch, last_transfer; /* calls; the latter is none of the small reads */
    struct finding *latest;             /* of that drain, until the next launch */
};

struct state {
    struct thread *threads;
    struct read_watch *reads;
    bool *is_of_read; /* by origin: it is a read, or the wait for one */
    struct site_read {
        int64_t call, address, host_address;
        uint32_t thread;
    } * site_reads; /* the latest of each */
};

struct facts {
    double turns, reads, further_reads, array_reads, upload_waits;
    uint32_t upload; /* the origin of one that such a wait follows */
    struct read_pattern pattern;
    bool library_returns; /* the value to the host, which the program cannot but wait for */
};

struct progress {
    int64_t reads;
    bool kept_latest;
};

/* The values fill an array on the host, so they are kept for later. */
static bool is_appended(const struct facts *facts)
{
    return facts->pattern.appended > facts->pattern.groups / 2;
}

/* An array that only some turns read, such as the result after a loop, is not what it waits for. */
static bool reads_arrays(const struct facts *facts)
{
    return facts->array_reads > facts->turns / 2;
}

/* A reset may start the loop afresh. That says nothing of what the reads are for. */
static double loop_turns(const struct facts *facts)
{
    return facts->pattern.groups / fmax(fmax(facts->pattern.loops, facts->pattern.restarts), 1);
}

/* Testing every k turns costs turns / k drains, and up to k needless turns. */
static int64_t turns_between_tests(const struct facts *facts)
{
    return max_i64(round_i64(sqrt(loop_turns(facts))), 2);
}

/* Drains with no launch between them gain only together. A line may have had a few to itself, as
 * after the launches that set a program up. */
static struct finding *finding_of_drain(struct search *search, const struct thread *thread,
                                        const struct step *step)
{
    struct finding **own = &search->site_findings[run_site_of(search->run, step->origin)];
    if (*own && thread->latest &&
        ((const struct facts *)(*own)->facts)->turns <
            ((const struct facts *)thread->latest->facts)->turns / LEAST_TURNS)
        *own = thread->latest;
    return finding_at(search, step->origin, thread->latest);
}

static void note_drain(struct search *search, struct thread *thread, const struct step *step,
                       unsigned role)
{
    if (site_of(search->run, step->origin)->calls < LEAST_TURNS ||
        (reliance_latest(search->reliance) & FOR_DATA && role != WAIT_FOR_UPLOAD &&
         !(role == WAIT_FOR_READ && thread->reads_array)) ||
        (!thread->launched && !thread->latest && role != FURTHER_READ))
        return;
    struct finding *finding = thread->latest = finding_of_drain(search, thread, step);
    struct facts *facts = finding->facts;
    ((struct state *)search->state)->is_of_read[step->origin] |=
        role != WAIT && role != WAIT_FOR_UPLOAD;
    facts->upload_waits += role == WAIT_FOR_UPLOAD;
    facts->upload = role == WAIT_FOR_UPLOAD ? thread->upload - 1 : facts->upload;
    facts->turns += thread->launched;
    facts->reads += role == READ || role == FURTHER_READ;
    facts->further_reads += role == FURTHER_READ;
    facts->array_reads += role == READ && thread->reads_array;
    thread->launched = false;
    double framework_ns = mark_transfer(search, finding, step, role);
    charge_call(search, finding, step, (double)driver_ns(step->call) + DRAIN_NS + framework_ns);
}

static struct thread *thread_at(struct search *search, uint32_t thread)
{
    struct state *state = search->state;
    const struct run *run = search->run;
    if (!state->threads)
        *state = (struct state){allocate(run->thread_count, sizeof *state->threads),
                                read_watch_create(run),
                                allocate(run->origins.count, sizeof *state->is_of_read),
                                allocate(run->sites.count, sizeof *state->site_reads)};
    return &state->threads[thread];
}

static void interrupt(struct search *search, const struct seam *seam)
{
    *thread_at(search, seam->thread) = (struct thread){.last_launch = seam->next_call};
}

/* An array is a result to look at if it lands where the last one did, and nothing else is copied
 * in between. A script gets a new place each time. Otherwise it is a part of the output, or the
 * host's share in the work. */
static void observe_read(struct search *search, struct thread *thread, const struct step *step)
{
    struct state *state = search->state;
    struct site_read *latest = &state->site_reads[run_site_of(search->run, step->origin)],
                     last = *latest;
    *latest = (struct site_read){step->call->number + 1, device_address(step), host_address(step),
                                 step->thread};
    bool is_further = last.call > thread->last_launch && last.thread == step->thread &&
                      last.address != device_address(step);
    thread->reads_array = step->bytes > SCALAR_BYTES;
    if (thread->reads_array && (is_further ||
                                (last.host_address != host_address(step) &&
                                 caller_of(search->scripts, step->origin) == CALLER_NATIVE) ||
                                last.call <= thread->last_transfer)) {
        thread->last_transfer = step->call->number;
        thread->reading = 0;
        return;
    }
    read_watch_read(state->reads, step);
    note_drain(search, thread, step, is_further ? FURTHER_READ : READ);
    if (step->call->flags & CALL_ASYNC)
        thread->reading = is_further ? WAIT_FOR_FURTHER_READ : WAIT_FOR_READ;
}

/* The driver has taken such an upload's data when the call returns, so the wait that PyTorch adds
 * guards nothing. */
static bool is_scripts_small_upload(const struct search *search, const struct step *step)
{
    return is_inline_upload(step) && caller_of(search->scripts, step->origin) == CALLER_SCRIPT;
}

static unsigned role_of_wait(const struct run *run, const struct thread *thread,
                             const struct step *step)
{
    if (thread->upload && share_a_line(run, thread->upload - 1, step->origin))
        return WAIT_FOR_UPLOAD;
    return thread->reading ? thread->reading : WAIT;
}

static void observe_call(struct search *search, struct thread *thread, const struct step *step)
{
    if (step->engine == ENGINE_KERNELS) {
        thread->launched = true;
        thread->last_launch = step->call->number;
        thread->latest = NULL;
        read_watch_launch(((struct state *)search->state)->reads, step);
    } else if (step->engine == ENGINE_UPLOADS) {
        thread->last_transfer = step->call->number;
        read_watch_upload(((struct state *)search->state)->reads, step);
    } else if (step->engine == ENGINE_OTHER) {
        read_watch_reset(((struct state *)search->state)->reads, step);
    } else if (is_wait(step->call->operation)) {
        note_drain(search, thread, step, role_of_wait(search->run, thread, step));
        thread->reading = 0;
    } else if (step->engine == ENGINE_DOWNLOADS && step->bytes <= SMALL_ARRAY_BYTES &&
               is_plain_transfer(search->run, step)) {
        observe_read(search, thread, step);
    } else if (step->engine == ENGINE_DOWNLOADS) {
        thread->last_transfer = step->call->number;
        thread->reads_array = false;
    }
}

/* XLA's threads read for the script. What XLA waits for or reads within a call is its own affair.
 */
static void observe(struct search *search, const struct step *step)
{
    struct step as_script;
    if (is_of_xla(search, step->origin) && step->engine != ENGINE_KERNELS) {
        uint32_t script = search->scripts->script_thread;
        if (script == NONE || step->engine == ENGINE_NONE ||
            (step->thread == script && step->engine == ENGINE_DOWNLOADS))
            return;
        as_script = *step;
        as_script.thread = script;
        step = &as_script;
    }
    struct thread *thread = thread_at(search, step->thread);
    observe_call(search, thread, step);
    thread->upload = is_scripts_small_upload(search, step) ? step->origin + 1 : 0;
}

static bool trains(const struct run *run)
{
    static const char *const backward[] = {"*/torch/autograd/__init__.py", NULL};
    for (size_t i = 0; run_is_interpreted(run) && i < run->origins.count; i++) {
        if (run->origins.items[i].site != NONE && run->origins.items[i].kernel &&
            stack_passes_through(run, &run->origins.items[i], backward))
            return true;
    }
    return false;
}

/* False if no fix is known to suit it. */
static bool choose_remedy(const struct run *run, struct finding *finding, bool is_training)
{
    const struct facts *facts = finding->facts;
    const struct read_pattern *pattern = &facts->pattern;
    bool sees_the_end = !run->narrowing.by_time && !run->is_capture && run_is_complete(run);
    if (facts->further_reads > facts->reads / 2) {
        finding->remedy = READS_TABLE;
        return facts->further_reads >= LEAST_TURNS;
    }
    if (facts->turns < LEAST_TURNS || facts->reads <= facts->turns / 2) {
        finding->remedy = facts->upload_waits > facts->turns / 2 ? UPLOADS_WAIT : ONLY_WAITS;
        return facts->turns >= LEAST_TURNS;
    }
    /* A loop that tests for convergence works on the same data throughout. */
    bool takes_batches = pattern->loops > 0 && pattern->new_inputs > pattern->groups / 2;
    bool sizes_kernel = pattern->resizings > RESIZING_SHARE * pattern->groups;
    if (!sizes_kernel && (is_training || takes_batches || is_appended(facts) ||
                          pattern->even_loops > pattern->loops / 2)) {
        finding->remedy = reads_arrays(facts) ? READS_LATE : LOGS;
        return true;
    }
    if (sizes_kernel || (pattern->loops == 0 && sees_the_end)) {
        /* It may as well be a flag, or the test of a loop that always ends on its first turn. */
        finding->remedy = FEEDS_LAUNCH;
        return sizes_kernel || facts->library_returns || pattern->new_values > pattern->groups / 2;
    }
    finding->remedy = reads_arrays(facts) ? READS_LATE : TESTS;
    return loop_turns(facts) >= LEAST_TESTED_TURNS;
}

/* A table's fix changes only the lines that read it, whatever else waits beside them. */
static void leave_out_kept_waits(struct search *search)
{
    const struct state *state = search->state;
    for (uint32_t origin = 0; origin < search->run->origins.count; origin++) {
        struct charge *charge = &search->charges[origin];
        if (charge->finding && charge->finding->remedy == READS_TABLE && !state->is_of_read[origin])
            *charge = (struct charge){0};
    }
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    const struct run *run = search->run;
    if (!state->threads)
        return;
    for (uint32_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        if (!search->charges[i].finding || origin->operation != OP_COPY)
            continue;
        struct facts *facts = search->charges[i].finding->facts;
        read_watch_add(state->reads, i, &facts->pattern);
        facts->library_returns |=
            stack_is_in_math_library(run, origin) || stack_is_in_python(run, origin);
    }
    bool is_training = search->findings.count && trains(run);
    bool is_paced = loop_is_paced(search->report);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        bool upload_ends_copies =
            facts->upload_waits > 0 &&
            reliance_on_line(search->reliance, &(struct step){.origin = facts->upload}) & FOR_DATA;
        if (!choose_remedy(run, *finding, is_training) || is_paced || upload_ends_copies)
            (*finding)->bound_ns = 0;
    }
    leave_out_kept_waits(search);
    join_within_loops(search);
    read_watch_destroy(state->reads);
    free(state->threads);
    free(state->is_of_read);
    free(state->site_reads);
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->turns += other->turns;
    facts->reads += other->reads;
    facts->further_reads += other->further_reads;
    facts->array_reads += other->array_reads;
    facts->upload_waits += other->upload_waits;
    /* One interval has to suit them all, so the shortest loop's counts. */
    if (loop_turns(other) < loop_turns(facts))
        facts->pattern = other->pattern;
}

/* Whether the fix still makes the read. If not, the step may get the host's part in what replaces
 * it. */
static bool keeps_read(struct repair *repair, struct step *step, unsigned role)
{
    const struct facts *facts = repair->finding->facts;
    int64_t interval = turns_between_tests(facts);
    if (step->bytes > SCALAR_BYTES && role == READ && !reads_arrays(facts))
        return true;
    switch (repair->finding->remedy) {
    case READS_TABLE:
        if (role == FURTHER_READ)
            spare_dispatch(repair, step);
        return role == READ;
    case TESTS:
        /* Each loop runs on for half an interval, on average. */
        if (++((struct progress *)repair->state)->reads % interval)
            return false;
        step->tail_ns += facts->pattern.turn_gpu_ns / facts->pattern.groups *
                         (double)((interval - 1) * interval) / 2 / loop_turns(facts);
        return true;
    default:
        return repair->finding->remedy == ONLY_WAITS || repair->finding->remedy == UPLOADS_WAIT;
    }
}

/* The copy stays, with an event to record and one to wait for. Each loop may run one turn more. */
static void read_late(struct repair *repair, struct step *step)
{
    enum { CALLS = 3 };
    const struct facts *facts = repair->finding->facts;
    if (!is_plain_transfer(repair->run, step))
        return;
    step->pageable = false;
    retime_copy(repair, step, pay_ns(repair, price_of_copy(step, false), step->bytes));
    step->wait = WAIT_NOTHING;
    step->holds_driver = false;
    step->cost_ns = CALLS * pay_ns(repair, PRICE_ASYNC_CALL, 1);
    step->stall_ns = facts->pattern.turn_gpu_ns / facts->pattern.groups / loop_turns(facts);
}

/* The last wait stays, as the one after the loop. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    const struct facts *facts = repair->finding->facts;
    struct progress *progress = repair->state;
    int use = repair->finding->remedy;
    /* An earlier fix may have made it the copy of a whole batch. */
    if (role == FURTHER_READ && step->bytes != (double)run_call_bytes(repair->run, step->call))
        role = READ;
    bool is_read = role == READ || role == FURTHER_READ;
    if (is_read)
        progress->kept_latest = keeps_read(repair, step, role);
    unsigned reasons = use == ONLY_WAITS ? FOR_ANYTHING : FOR_ANYTHING & ~FOR_SCALAR;
    if ((role == WAIT_FOR_READ && reads_arrays(facts)) || role == WAIT_FOR_UPLOAD)
        reasons &= ~FOR_DATA;
    bool is_xlas = is_of_xla(repair->finding->search, step->origin); /* so it ends nothing else */
    bool stays = use == READS_TABLE
                     ? role != FURTHER_READ && role != WAIT_FOR_FURTHER_READ
                     : (!is_xlas && must_keep_wait(repair, step, reasons)) ||
                           (role != WAIT && role != WAIT_FOR_UPLOAD && progress->kept_latest);
    stays |= use != UPLOADS_WAIT && step->call->number == repair->finding->last_call;
    if (!stays && is_read && is_xlas)
        spare_framework_time(repair, step);
    if (!stays && is_read && use == READS_LATE)
        read_late(repair, step);
    else if (!stays)
        drop_call(step);
    /* A small kernel does what the host did with the value. A script, or an array on the device,
     * can keep it as it is. */
    bool is_native = caller_of(repair->finding->search->scripts, step->origin) == CALLER_NATIVE;
    if (!stays && !is_native && (use == LOGS || use == TESTS || use == FEEDS_LAUNCH) &&
        role != WAIT && role != WAIT_FOR_UPLOAD)
        spare_dispatch(repair, step);
    if (!stays && is_read && is_native &&
        ((use == LOGS && !is_appended(facts)) || use == FEEDS_LAUNCH))
        step->cost_ns = pay_ns(repair, PRICE_ASYNC_CALL, 1);
    emit(repair, step);
}

static const char *describe_table(struct finding *finding)
{
    const struct facts *facts = finding->facts;
    finding->evidence = format_string("A table is read back one element at a time, in %s reads",
                                      count_text(facts->reads).text);
    finding->fix = format_string("Download the whole table once, before reading its elements");
    finding->precondition = "the elements lie in one array of modest size";
    notes_add(&finding->arithmetic, "%s reads stay: the first of each line after a launch.",
              count_text(facts->reads - facts->further_reads).text);
    return "read-table";
}

/* The waits that a program may rely on with no sign of it in the trace. */
static const char *condition_for_waits(const struct search *search)
{
    if (is_opencl(search))
        return "the queue runs in order, and the host takes no timings or shared memory from the "
               "kernels in between";
    if (search->run->thread_count > 1)
        return "the host needs no results or timings in between, no kernel uses pinned memory, and "
               "no other thread's work relies on the wait";
    return search->report->footprint.peak_pinned_bytes
               ? "the host needs no results or timings in between, and no kernel uses pinned memory"
               : "the host needs no results or timings in between";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    double interval = (double)turns_between_tests(facts);
    switch (finding->remedy) {
    case READS_TABLE:
        return describe_table(finding);
    case ONLY_WAITS:
        finding->fix =
            format_string("Wait once, after the loop%s",
                          site_of(search->run, finding->origin)->operation == OP_WAIT_EVENT
                              ? ", and only then read the times of each iteration's own events"
                              : "");
        finding->precondition = condition_for_waits(search);
        break;
    case UPLOADS_WAIT:
        finding->fix = format_string("Make the upload with non_blocking=True");
        finding->precondition = "the host takes no timings in between";
        break;
    case TESTS:
        finding->fix = format_string(
            "Read the value only every %s iterations, so a loop that it ends may run up to %s more",
            count_text(interval).text, count_text(interval - 1).text);
        finding->precondition = "the host only tests or logs it";
        break;
    case LOGS:
        finding->fix =
            format_string("Collect the values on the device, and read them after the loop");
        finding->precondition = "the host only logs them";
        break;
    case READS_LATE:
        finding->fix = format_string(
            "Download the array asynchronously and use it one iteration later, so a loop "
            "that it ends runs one more");
        finding->precondition = "the next launch does not depend on it";
        break;
    default:
        finding->fix = format_string(
            reads_arrays(facts)
                ? "Reduce the array in a kernel, and let the next one read the result on the device"
                : "Keep the value on the device, for the next kernel to read there");
        finding->precondition = reads_arrays(facts) ? "the host only reduces it and passes that on"
                                                    : "the host only passes it on";
    }
    bool waits = finding->remedy == ONLY_WAITS;
    if (facts->upload_waits > facts->turns / 2 && finding->remedy != UPLOADS_WAIT)
        extend_fix(finding, "make the loop's small uploads with non_blocking=True");
    describe_kept_wait(finding, waits ? "the wait" : "the read's wait");
    finding->evidence =
        format_string("%s stops the host until the GPU has run dry, %s times",
                      waits                             ? "A wait"
                      : finding->remedy == UPLOADS_WAIT ? "The wait after a small upload"
                      : reads_arrays(facts)             ? "A small array's read-back"
                                                        : "A scalar read-back",
                      count_text(facts->turns).text);
    notes_add(
        &finding->arithmetic,
        "After each of these %s waits the GPU idles until the host has woken up, run its own code "
        "and launched again: %s each time, which the fix overlaps or removes.",
        count_text(facts->turns).text, duration_text(finding->saving_ns.value / facts->turns).text);
    static const char *const sketches[] = {
        [ONLY_WAITS] = "wait-once", [TESTS] = "test-less-often",
        [LOGS] = "log-on-device",   [FEEDS_LAUNCH] = "feed-on-device",
        [READS_LATE] = "read-late", [UPLOADS_WAIT] = "upload-without-waiting"};
    finding->advised_number = (int)interval;
    return sketches[finding->remedy];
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
