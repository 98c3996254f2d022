/* Copies that the driver stages through a buffer of its own. The fix pins the host's memory, and
 * pays for that once for each byte that the copies use. */
#include "analyzer/findings/repair.h"

#include "analyzer/findings/host_roles.h"
#include "analyzer/findings/merging.h"

enum { STAGED = 1, STAGED_AND_FRESH };

/* Remedies. A loader makes a new tensor for each batch, so there is no buffer to pin. It copies
 * each into pinned memory that it keeps, on a thread of its own if it has workers. Read-only
 * memory cannot be registered, so it is copied to pinned memory once. */
enum { PINS_BUFFER, LOADER_PINS, LOADERS_THREAD_PINS, PINS_A_COPY };

/* Batches that a loader has pinned at a time. */
enum { LOADERS_BATCHES = 4 };

/* Below this a blocking copy is all latency, pinned or not. */
enum { SMALLEST_BYTES = 32 << 10 };

#define NEIGHBOURS_SHARE 0.1

struct state {
    range_set buffers;      /* seen so far, each with its finding */
    range_set unwaited;     /* of asynchronous copies since the latest wait */
    struct finding *latest; /* of the call before, if that was one of those */
    int64_t latest_call;
    double latest_bytes;
};

struct facts {
    range_set buffers;
    bool is_writable, is_read_only; /* neither if the trace does not say */
    bool has_download;
    bool must_block; /* it is reused with no wait, which only staging made safe */
    bool is_shared;  /* by several sites */
    double async_calls;
    double pinned_bytes, register_ns, allocate_ns; /* what either way to pin would add */
    double gain_ns;                                /* of the copies alone */
};

/* Fresh pages mean a new buffer, even at a known address. */
static double bytes_to_pin(range_set *pinned, const struct step *step)
{
    int64_t address = host_address(step);
    int64_t new_bytes =
        ranges_add(pinned, (struct range){address, address + round_i64(step->bytes), NULL});
    return step->fresh_pages || address == ABSENT ? step->bytes : (double)new_bytes;
}

/* A buffer's second and later pieces are pinned by the same call as its first. */
static bool extends_buffer(const range_set *pinned, const struct step *step)
{
    int64_t address = host_address(step);
    return ranges_find(pinned, address - 1) || (!step->fresh_pages && ranges_find(pinned, address));
}

/* Registering takes the page faults that the copy had taken; cudaMallocHost includes them. Those
 * that host code takes are not recorded, and not counted in cudaMallocHost's favour. */
static double faults_ns(const struct costs *costs, const struct step *step)
{
    double excess_ns = own_ns(step) - cost_ns(costs, PRICE_PAGEABLE_DOWNLOAD, step->bytes);
    return step->fresh_pages ? clamp(excess_ns, 0, cost_ns(costs, PRICE_TOUCH, step->bytes)) : 0;
}

/* Pinning a buffer serves every line that copies it, so those lines are one finding. */
static struct finding *finding_of_buffer(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    int64_t address = host_address(step);
    if (address == ABSENT || step->bytes < SMALLEST_BYTES)
        return finding_at(search, step->origin, NULL);
    struct range *known = ranges_find(&state->buffers, address);
    bool is_same = known && !step->fresh_pages && known->start == address;
    struct finding *finding = finding_at(search, step->origin, is_same ? known->value : NULL);
    ranges_add(&state->buffers, (struct range){address, address + round_i64(step->bytes), finding});
    return finding;
}

/* Of two asynchronous copies in a row, the one that stays pageable would block for both. That
 * matters little if it is far smaller. */
static void follow_neighbour(struct state *state, struct finding *finding, const struct step *step)
{
    bool is_async = step->call->flags & CALL_ASYNC;
    if (is_async && state->latest && state->latest_call + 1 == step->call->number &&
        fmin(step->bytes, state->latest_bytes) >
            NEIGHBOURS_SHARE * fmax(step->bytes, state->latest_bytes))
        join_findings(state->latest, finding);
    state->latest = is_async ? finding : NULL;
    state->latest_call = step->call->number;
    state->latest_bytes = step->bytes;
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    bool is_async = step->call->flags & CALL_ASYNC;
    if (step->wait != WAIT_NOTHING && !is_async)
        state->unwaited.count = 0;
    /* A script's download is asynchronous only within its framework, which then waits for it. */
    bool blocks_unasked = is_async && step->engine == ENGINE_DOWNLOADS &&
                          caller_of(search->scripts, step->origin) == CALLER_NATIVE;
    if (!step->pageable || !is_plain_transfer(search->run, step) ||
        (step->bytes < SMALLEST_BYTES && !blocks_unasked))
        return;
    struct finding *finding = finding_of_buffer(search, step);
    struct facts *facts = finding->facts;
    double bytes = bytes_to_pin(&facts->buffers, step);
    if (bytes > 0) {
        facts->pinned_bytes += bytes;
        facts->register_ns +=
            cost_ns(search->costs, PRICE_REGISTER, bytes) + faults_ns(search->costs, step);
        facts->allocate_ns += cost_ns(search->costs, PRICE_ALLOCATE_PINNED, bytes);
    }
    facts->is_shared |= site_of(search->run, step->origin) != site_of(search->run, finding->origin);
    facts->async_calls += is_async;
    facts->has_download |= step->engine == ENGINE_DOWNLOADS;
    facts->is_writable |= facts->has_download || step->call->flags & CALL_WRITABLE_SOURCE;
    facts->is_read_only |= (step->call->flags & CALL_READ_ONLY_SOURCE) != 0;
    follow_neighbour(state, finding, step);
    int64_t address = host_address(step), end = address + round_i64(step->bytes);
    if (is_async && address != ABSENT)
        facts->must_block |=
            ranges_add(&state->unwaited, (struct range){address, end, NULL}) < end - address;
    facts->gain_ns +=
        own_ns(step) - cost_ns(search->costs, price_of_copy(step, false), step->bytes);
    mark_call(search, finding, step->call->number, step->fresh_pages ? STAGED_AND_FRESH : STAGED);
    charge_call(search, finding, step, is_async ? (double)driver_ns(step->call) : own_ns(step));
}

/* Then the loader pins already, and what is left is the script's own. */
static bool has_pinned_batches(const struct report *report)
{
    FOR_EACH (site, report->run->sites) {
        if (site->direction == DIRECTION_UPLOAD && site->memory == MEMORY_PINNED &&
            site->calls >= report->turns.figures.steady_count)
            return true;
    }
    return false;
}

static int loaders_remedy(const struct run *run)
{
    enum host_job job = loaders_job(run);
    return job == JOB_AWAITS_WORKERS ? LOADERS_THREAD_PINS
           : job == JOB_FETCHES      ? LOADER_PINS
                                     : PINS_BUFFER;
}

/* A line of a script that uploads once in each step of the loop. */
static bool uploads_batches(const struct search *search, const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    double turns = (double)search->report->turns.figures.steady_count;
    return !facts->has_download && turns > 0 && finding->calls >= turns &&
           stack_is_in_python(search->run, &search->run->origins.items[finding->origin]);
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->buffers.items);
    free(state->unwaited.items);
    int of_loader = search->findings.count && !has_pinned_batches(search->report)
                        ? loaders_remedy(search->run)
                        : PINS_BUFFER;
    FOR_EACH (finding, search->findings) {
        struct facts *facts = (*finding)->facts;
        free(facts->buffers.items);
        (*finding)->remedy = facts->is_read_only                 ? PINS_A_COPY
                             : uploads_batches(search, *finding) ? of_loader
                                                                 : PINS_BUFFER;
        bool keeps_buffers = (*finding)->remedy == PINS_BUFFER || facts->is_read_only;
        (*finding)->pinned_bytes = keeps_buffers ? facts->pinned_bytes : 0;
        /* A copy that blocks against the program's wish loses more than its own time. */
        (*finding)->may_lose = facts->async_calls == 0 &&
                               facts->gain_ns < fmin(facts->allocate_ns, facts->register_ns);
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->is_shared |= other->is_shared;
    facts->has_download &= other->has_download;
    facts->is_writable &= other->is_writable;
    facts->is_read_only |= other->is_read_only;
    facts->must_block |= other->must_block;
    facts->async_calls += other->async_calls;
    facts->pinned_bytes += other->pinned_bytes;
    facts->register_ns += other->register_ns;
    facts->allocate_ns += other->allocate_ns;
}

static bool is_scripts(const struct finding *finding)
{
    return caller_of(finding->search->scripts, finding->origin) == CALLER_SCRIPT;
}

/* OpenCL and the Python frameworks have no call that pins memory which the program already has. */
static bool allocates(const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    return is_opencl(finding->search) || is_scripts(finding) || facts->is_read_only ||
           facts->allocate_ns < facts->register_ns;
}

static bool is_loaders(const struct finding *finding)
{
    return finding->remedy == LOADER_PINS || finding->remedy == LOADERS_THREAD_PINS;
}

static void pin_buffer(struct repair *repair, struct step *step)
{
    bool extends = extends_buffer(&repair->all->pinned, step);
    double bytes = bytes_to_pin(&repair->all->pinned, step);
    if (bytes == 0)
        return;
    enum price price = allocates(repair->finding) ? PRICE_ALLOCATE_PINNED : PRICE_REGISTER;
    const double large_bytes = 256 << 20;
    double pinning_ns = extends ? pay_ns(repair, price, large_bytes) * bytes / large_bytes
                                : pay_ns(repair, price, bytes);
    struct step pin = leading_step(step);
    pin.bytes = bytes;
    pin.cost_ns =
        pinning_ns +
        (price == PRICE_ALLOCATE_PINNED ? 0 : faults_ns(repair->finding->search->costs, step));
    if (((const struct facts *)repair->finding->facts)->is_read_only)
        pin.cost_ns += pay_ns(repair, PRICE_HOST_COPY, bytes);
    emit(repair, &pin);
}

static void pin_batch(struct repair *repair, struct step *step)
{
    bool *has_memory = repair->state;
    struct step pin = leading_step(step);
    if (!*has_memory)
        pin.cost_ns = LOADERS_BATCHES * pay_ns(repair, PRICE_ALLOCATE_PINNED, step->bytes);
    *has_memory = true;
    if (repair->finding->remedy == LOADER_PINS)
        pin.cost_ns += pay_ns(repair, PRICE_HOST_COPY, step->bytes);
    emit(repair, &pin);
}

/* first-touch's fix has put a price in place of this copy's measured time. */
static void doubt_old_time(struct repair *repair, const struct step *step)
{
    double spread = repair->finding->search->costs->curves[PRICE_PAGEABLE_DOWNLOAD].spread;
    repair->tally.prices |= 1u << PRICE_PAGEABLE_DOWNLOAD;
    repair->tally.doubt_ns += own_ns(step) * (1 - 1 / spread) * step_weight(step);
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (step->pageable) {
        if (role == STAGED_AND_FRESH && !step->fresh_pages)
            doubt_old_time(repair, step);
        double pinned_ns = pay_ns(repair, price_of_copy(step, false), step->bytes);
        (is_loaders(repair->finding) ? pin_batch : pin_buffer)(repair, step);
        step->pageable = step->fresh_pages = false;
        retime_copy(repair, step, fmin(pinned_ns, own_ns(step)));
        /* A program may have relied on its "asynchronous" copy having ended. */
        if (((const struct facts *)repair->finding->facts)->must_block ||
            optimism_of(repair) == PESSIMISTIC)
            step->wait = WAIT_OWN_WORK;
    }
    emit(repair, step);
}

static const char *describe_fix(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const char *buffer = finding->other_lines.count ? "each buffer" : "the buffer";
    bool may_be_read_only = !allocates(finding) && !facts->is_writable;
    finding->fix = format_string(
        is_opencl(search)     ? "Make %s a mapped CL_MEM_ALLOC_HOST_PTR one (costs %s, included)"
        : is_scripts(finding) ? "Keep %s in pinned memory (costs %s, included)"
        : allocates(finding)  ? "Allocate %s with cudaMallocHost (costs %s, included)"
        : may_be_read_only    ? "Pin %s once with cudaHostRegister (costs %s, included; read-only "
                                "memory needs a pinned copy instead)"
                              : "Pin %s once with cudaHostRegister (costs %s, included)",
        buffer, duration_text(finding->tally.added_ns).text);
    if (may_be_read_only)
        notes_add(&finding->arithmetic,
                  "A read-only mapping cannot be registered. Copying it to pinned memory would "
                  "cost %s instead.",
                  duration_text(facts->allocate_ns +
                                cost_ns(search->costs, PRICE_HOST_COPY, facts->pinned_bytes))
                      .text);
    if (facts->must_block)
        extend_fix(finding, "wait after each async copy, since its buffer is reused");
    finding->cases |= facts->async_calls > 0 ? WAIT_STAYS : 0;
    finding->precondition = facts->async_calls > 0 && !facts->must_block
                                ? "one allocation serves all the copies and the host waits for them"
                                : "one allocation serves all the copies";
    return allocates(finding) ? "allocate-pinned"
           : may_be_read_only ? "register-or-copy"
                              : "register";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const char *name = transfer_name(search->run, finding);
    double bytes = finding->bytes / finding->calls;
    bool uploads = site_of(search->run, finding->origin)->direction == DIRECTION_UPLOAD;
    double pinned_ns = cost_ns(search->costs, copy_price(uploads, false), bytes);
    double rate = ratio_or(finding->tally.old_bytes, finding->tally.old_ns, 0);
    bool is_async = facts->async_calls > finding->calls / 2 && !is_scripts(finding);
    bool is_assumed = finding->tally.doubt_ns > 0;
    finding->evidence = format_string(
        is_assumed ? "Once touched, pageable %ss may move %s; pinned, they would move %s"
        : is_async
            ? "\"Async\" %ss of pageable memory block, and move %s; pinned, they would move %s"
            : "Pageable %ss move %s, counting their calls; pinned, they would move %s",
        name, rate_text(rate).text, rate_text(bytes / pinned_ns).text);
    notes_add(&finding->arithmetic, "%s %s%s of %s: %s each; pinned, %s.",
              count_text(finding->calls).text, name, plural(finding->calls), bytes_text(bytes).text,
              duration_text(ratio_or(bytes, rate, 0)).text, duration_text(pinned_ns).text);
    notes_add(&finding->arithmetic,
              "These times include the call and its staging. The report's table of copies has the "
              "device's part alone, so its rate is higher.");
    if (is_loaders(finding)) {
        finding->fix = format_string("Give the DataLoader pin_memory=True");
        finding->precondition = "it makes these tensors, and the script does not change them first";
        return "loader-pins";
    }
    if (facts->is_read_only) {
        finding->fix = format_string(
            "It is a read-only mapping: copy it to pinned memory once (%s; costs %s, included)",
            bytes_text(facts->pinned_bytes).text, duration_text(finding->tally.added_ns).text);
        finding->precondition = "the file does not change meanwhile";
        return "pin-a-copy";
    }
    if (facts->is_shared)
        notes_add(&finding->arithmetic,
                  "Other lines copy the same buffer, and their copies are included.");
    if (!is_opencl(search) && !is_scripts(finding))
        notes_add(&finding->arithmetic,
                  "They use %s%s of host memory, which is cheaper to %s than to %s.",
                  finding->parts.count > 1 ? "up to " : "",
                  bytes_text(is_assumed ? finding->tally.added_bytes : facts->pinned_bytes).text,
                  allocates(finding) ? "allocate pinned" : "register",
                  allocates(finding) ? "register" : "allocate pinned");
    return describe_fix(search, finding);
}

#define PIN_ONCE "Pin each host buffer once (its cost is included)"

const struct fault pageable_transfer_fault = {
    .id = "pageable-transfer",
    .tier = TIER_BASIC,
    .at_any_size = {PIN_ONCE, PIN_ONCE "; wait for its async copies"},
    .needs_link = true,
    .needs = &first_touch_fault,
    .skips_launches = true,
    .variation = COPY_VARIATION,
    .search_bytes = sizeof(struct state),
    .facts_bytes = sizeof(struct facts),
    .repair_bytes = sizeof(bool),
    .observe = observe,
    .conclude = conclude,
    .merge = merge,
    .repair = repair,
    .describe = describe};
