/* Copies so small that latency is most of their time. The fix makes one copy of each batch: of
 * copies that follow each other directly, or of a site's copies from turn to turn of a loop. Pieces
 * that do not follow each other on the device need a buffer there that holds them all. */
#include "analyzer/findings/repair.h"

enum { MERGED = 1, ENDS_BATCH };
enum { ACROSS_KERNELS = 1 };

enum {
    /* Past this, latency is a few thousandths of a batch. */
    LARGEST_BATCH_BYTES = 16 << 20,
    /* Up to this size, copies that are scattered and have kernels between them are worth the
     * rewriting that it takes to gather them. */
    TINY_BYTES = 4096,
    LEAST_COPIES = 16,
    /* Each has batches of its own. More take turns in these places, and so end each other's. */
    THREADS_APART = 32,
};

struct batch {
    bool is_open;
    int64_t last;            /* a call */
    struct finding *finding; /* NULL while it has one copy */
    uint32_t origin, thread, device;
    enum engine engine;
    int64_t next_address, next_device_address;
    double bytes;
    bool is_spread; /* on the device */
    bool back_to_back;
};

struct thread {
    struct batch latest, *by_site;
    int64_t last_upload; /* a call */
};

struct state {
    struct thread threads[THREADS_APART];
    double break_even_bytes[PRICE_COUNT];
};

struct facts {
    double batches, scattered, across_kernels;
};

/* The part of a batch that has been taken out so far. */
struct gathered {
    double bytes;
    int64_t next_address;
};

static struct thread *thread_of(const struct search *search, const struct step *step)
{
    return &((struct state *)search->state)->threads[step->thread % THREADS_APART];
}

static bool is_small(struct search *search, const struct step *step)
{
    /* JAX's pinned buffers say nothing of where the pieces lie. A script's reads of single values
     * are sync-in-loop's. */
    enum caller caller = caller_of(search->scripts, step->origin);
    if (!is_plain_transfer(search->run, step) || caller == CALLER_XLA ||
        (caller == CALLER_SCRIPT && step->engine == ENGINE_DOWNLOADS &&
         step->bytes <= SCALAR_BYTES))
        return false;
    enum price price = price_of_copy(step, step->pageable);
    double *bytes = &((struct state *)search->state)->break_even_bytes[price];
    if (*bytes == 0)
        *bytes = break_even_bytes(search->costs, price);
    return step->bytes < *bytes;
}

static bool can_join(const struct batch *batch, const struct step *step)
{
    return batch->is_open && batch->thread == step->thread && batch->engine == step->engine &&
           batch->device == step->device && batch->bytes < LARGEST_BATCH_BYTES;
}

static bool is_latest(const struct batch *latest, const struct batch *batch)
{
    return latest->is_open && latest->last == batch->last;
}

static bool is_worth_packing(const struct search *search, const struct step *step)
{
    return cost_ns(search->costs, PRICE_HOST_COPY, step->bytes) <
           cost_ns(search->costs, price_of_copy(step, step->pageable), 0) / 2;
}

/* What is read back between kernels to be looked at is sync-in-loop's: a scalar, or an array that
 * takes the place of the one before. */
static const struct batch *batch_to_join(const struct search *search, const struct batch *own,
                                         const struct step *step)
{
    const struct thread *thread = thread_of(search, step);
    const struct batch *latest = &thread->latest;
    bool adjacent = own->next_address == host_address(step);
    bool is_looked_at = step->engine == ENGINE_DOWNLOADS &&
                        (step->bytes <= SCALAR_BYTES ||
                         (own->next_address == host_address(step) + round_i64(step->bytes) &&
                          own->last > thread->last_upload));
    bool may_span = can_join(own, step) && !is_looked_at;
    if (adjacent && (may_span || (can_join(own, step) && is_latest(latest, own))))
        return own;
    if (can_join(latest, step) && is_worth_packing(search, step))
        return latest;
    return may_span && !own->back_to_back && step->bytes <= TINY_BYTES ? own : NULL;
}

static void join(struct search *search, const struct batch *batch, const struct step *step,
                 struct batch *joined)
{
    const struct thread *thread = thread_of(search, step);
    struct finding *finding =
        batch->finding ? batch->finding : finding_at(search, batch->origin, NULL);
    struct facts *facts = finding->facts;
    joined->finding = finding;
    joined->bytes += batch->bytes;
    joined->back_to_back = is_latest(&thread->latest, batch);
    thread->by_site[run_site_of(search->run, batch->origin)].back_to_back |= joined->back_to_back;
    joined->is_spread = batch->is_spread || batch->next_device_address != device_address(step);
    if (joined->is_spread)
        finding->device_bytes = fmax(finding->device_bytes, joined->bytes);
    facts->batches += !batch->finding;
    facts->scattered += batch->next_address != host_address(step);
    facts->across_kernels += !joined->back_to_back;
    name_call(search, finding, batch->origin);
    mark_call(search, finding, batch->last, MERGED);
    mark_call(search, finding, step->call->number, ENDS_BATCH);
    charge_call(
        search, finding, step,
        own_ns(step) + DRAIN_NS +
            (caller_of(search->scripts, step->origin) == CALLER_SCRIPT ? 2 * CALL_DISPATCH_NS : 0));
}

static void observe(struct search *search, const struct step *step)
{
    struct thread *thread = thread_of(search, step);
    if (step->engine == ENGINE_UPLOADS)
        thread->last_upload = step->call->number;
    if (!is_small(search, step)) {
        if (step->engine != ENGINE_NONE)
            thread->latest.is_open = false;
        return;
    }
    if (!thread->by_site)
        thread->by_site = allocate(search->run->sites.count, sizeof *thread->by_site);
    struct batch *own = &thread->by_site[run_site_of(search->run, step->origin)];
    struct batch next = {.is_open = true,
                         .last = step->call->number,
                         .thread = step->thread,
                         .origin = step->origin,
                         .device = step->device,
                         .engine = step->engine,
                         .next_address = host_address(step) + round_i64(step->bytes),
                         .next_device_address = device_address(step) + round_i64(step->bytes),
                         .bytes = step->bytes};
    const struct batch *batch = batch_to_join(search, own, step);
    if (batch)
        join(search, batch, step, &next);
    thread->latest = *own = next;
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    for (size_t i = 0; i < THREADS_APART; i++)
        ((struct state *)search->state)->threads[i].latest.is_open = false;
}

static void conclude(struct search *search)
{
    for (size_t i = 0; i < THREADS_APART; i++)
        free(((struct state *)search->state)->threads[i].by_site);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        (*finding)->remedy = facts->across_kernels > (*finding)->calls / 2 ? ACROSS_KERNELS : 0;
        (*finding)->is_tried_first =
            site_of(search->run, (*finding)->origin)->direction == DIRECTION_UPLOAD;
        if ((*finding)->calls < LEAST_COPIES)
            (*finding)->bound_ns = 0;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->batches += other->batches;
    facts->scattered += other->scattered;
    facts->across_kernels += other->across_kernels;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    struct gathered *gathered = (struct gathered *)repair->state + step->thread % THREADS_APART;
    struct step wait = added_step(step);
    if (is_plain_transfer(repair->run, step)) {
        int64_t address = host_address(step);
        double packing_ns = gathered->bytes > 0 && address != gathered->next_address
                                ? pay_ns(repair, PRICE_HOST_COPY, step->bytes)
                                : 0;
        double first_ns = pay_ns(repair, price_of_copy(step, step->pageable), step->bytes);
        gathered->next_address = address + round_i64(step->bytes);
        gathered->bytes += step->bytes;
        if (role == MERGED) {
            wait = kept_wait(repair, step);
            spare_dispatch(repair, step);
            drop_own_wait(repair, step);
            drop_call(step);
        } else {
            double all_ns = pay_ns(repair, price_of_copy(step, step->pageable), gathered->bytes);
            step->bytes = gathered->bytes;
            retime_copy(repair, step, fmax(own_ns(step), first_ns) + all_ns - first_ns);
            gathered->bytes = 0;
        }
        step->cost_ns += packing_ns;
    }
    emit_with_wait(repair, step, &wait);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const struct site *site = site_of(search->run, finding->origin);
    enum price price =
        copy_price(site->direction == DIRECTION_UPLOAD, site->memory == MEMORY_PAGEABLE);
    double copies = finding->calls + facts->batches;
    finding->evidence = format_string("%s %ss move only %s each", count_text(copies).text,
                                      transfer_name(search->run, finding),
                                      bytes_text(finding->bytes / finding->calls).text);
    bool scattered = facts->scattered > 0, spread = finding->device_bytes > 0;
    finding->fix = format_string("%s %s at a time into one copy",
                                 scattered ? "Pack"
                                 : spread  ? "Merge"
                                           : "They are adjacent: merge",
                                 count_text(ratio_or(copies, facts->batches, copies)).text);
    if (spread) {
        AUTO_FREE char *clause =
            format_string("keep them together in a new device buffer (%s more)",
                          bytes_text(finding->device_bytes).text);
        extend_fix(finding, clause);
    }
    finding->precondition = facts->across_kernels > 0
                                ? spread ? "kernels can use them there, and no iteration needs the "
                                           "result of the one before"
                                         : "no iteration needs the result of the one before"
                            : spread ? "kernels can use them there"
                                     : "the host needs none of them copied before the rest";
    notes_add(&finding->arithmetic, "Below %s, a %s spends more on latency than on its bytes.",
              bytes_text(break_even_bytes(search->costs, price)).text, price_name(price));
    notes_add(&finding->arithmetic, "%s copies at %s become %s%s.", count_text(copies).text,
              duration_text(finding->tally.old_ns / copies).text, count_text(facts->batches).text,
              scattered ? ", with a memcpy to pack each piece" : "");
    describe_kept_wait(finding, "a copy's wait");
    return spread ? "pack-on-device" : scattered ? "pack-on-host" : "join-adjacent";
}

#define MERGE "Merge the small copies into larger ones"

const struct fault small_transfers_fault = {.id = "small-transfers",
                                            .tier = TIER_INTERMEDIATE,

                                            .at_any_size = {MERGE, MERGE "; keep their waits"},
                                            .variation = CALL_VARIATION,
                                            .search_bytes = sizeof(struct state),
                                            .facts_bytes = sizeof(struct facts),
                                            .repair_bytes = THREADS_APART * sizeof(struct gathered),
                                            .observe = observe,
                                            .interrupt = interrupt,
                                            .conclude = conclude,
                                            .merge = merge,
                                            .repair = repair,
                                            .describe = describe};
