#include "analyzer/findings/repair.h"

struct repairs *repairs_create(const struct diagnosis *diagnosis, finding_set fixes,
                               enum optimism optimism, step_sink *sink, void *context)
{
    struct repairs *repairs = allocate(1, sizeof *repairs);
    *repairs =
        (struct repairs){.items = allocate(diagnosis->candidates.count, sizeof(struct repair)),
                         .optimism = optimism,
                         .sink = sink,
                         .context = context};
    FOR_EACH (finding, diagnosis->candidates) {
        if ((*finding)->self & fixes)
            repairs->items[repairs->count++] =
                (struct repair){.finding = *finding,
                                .run = diagnosis->report->run,
                                .states = allocate((*finding)->parts.count,
                                                   (*finding)->search->fault->repair_bytes),
                                .all = repairs};
    }
    return repairs;
}

void repairs_destroy(struct repairs *repairs)
{
    for (size_t i = 0; i < repairs->count; i++)
        free(repairs->items[i].states);
    free(repairs->items);
    free(repairs->pinned.items);
    free(repairs);
}

/* Also selects the state that goes with the step. */
static unsigned role_for(struct repair *repair, const struct step *step)
{
    if (step->added || !role_in_fix(repair->finding, step))
        return 0;
    const struct search *search = repair->finding->search;
    struct mark mark = mark_of(search, step);
    repair->state = repair->states +
                    search->findings.items[mark.finding]->part_number * search->fault->repair_bytes;
    return mark.role;
}

static bool is_dropped_copys_wait(struct repair *repair, const struct step *step)
{
    uint32_t origin = repair->dropped_copy - 1;
    if (step->added)
        return false;
    repair->dropped_copy = 0;
    return step->call && is_wait(step->call->operation) &&
           share_a_line(repair->run, origin, step->origin);
}

/* JAX waits for its results with no call. Without this wait, the work that a fix has let the script
 * queue would hide behind whatever it does after its loop. */
static void wait_after_last_call(struct repair *repair, const struct step *step)
{
    if (step->call->number != repair->finding->last_call ||
        !is_of_xla(repair->finding->search, step->origin))
        return;
    struct step wait = added_step(step);
    wait.wait = WAIT_DEVICE;
    emit(repair, &wait);
}

static void feed_from(struct repairs *repairs, struct repair *repair, const struct step *step)
{
    struct step changed;
    for (; repair < repairs->items + repairs->count; repair++) {
        unsigned role = role_for(repair, step);
        bool drops_wait = repair->dropped_copy && is_dropped_copys_wait(repair, step);
        if (!role && !drops_wait && repair->spared_host_ns <= 0)
            continue;
        changed = *step;
        step = &changed;
        double spared_ns = fmin(repair->spared_host_ns, changed.gap_ns);
        repair->spared_host_ns -= spared_ns;
        repair->tally.old_ns += spared_ns * step_weight(step);
        changed.gap_ns -= spared_ns;
        if (drops_wait && !role) {
            repair->tally.old_ns += (own_ns(step) + step->gap_ns) * step_weight(step);
            drop_call(&changed);
            changed.gap_ns = 0;
        }
        if (role) {
            repair->tally.old_ns += own_ns(step) * step_weight(step);
            repair->tally.old_bytes += step->bytes * step_weight(step);
            repair->finding->search->fault->repair(repair, &changed, role);
            wait_after_last_call(repair, step);
            return;
        }
    }
    repairs->sink(repairs->context, step);
}

void repairs_feed(struct repairs *repairs, const struct step *step)
{
    feed_from(repairs, repairs->items, step);
}

void emit(struct repair *repair, const struct step *step)
{
    repair->tally.new_ns += own_ns(step) * step_weight(step);
    repair->tally.added_ns += step->added ? own_ns(step) * step_weight(step) : 0;
    repair->tally.added_bytes += step->added ? step->bytes : 0;
    feed_from(repair->all, repair + 1, step);
}

static double priced_ns(struct repair *repair, enum price price, double amount, int direction)
{
    const struct costs *costs = repair->finding->search->costs;
    double ns = cost_ns(costs, price, amount), spread = costs->curves[price].spread;
    repair->tally.prices |= 1u << price;
    return direction > 0 ? ns * spread : direction < 0 ? ns / spread : ns;
}

double pay_ns(struct repair *repair, enum price price, double amount)
{
    return priced_ns(repair, price, amount, -optimism_of(repair));
}

double spare_ns(struct repair *repair, enum price price, double amount)
{
    return priced_ns(repair, price, amount, optimism_of(repair));
}

void move_out_of_loop(struct step *step)
{
    if (!step->has_team)
        return;
    step->wait = WAIT_NOTHING;
    step->holds_driver = false;
    step->held_ns = step->passed_ns = 0;
}

void drop_call(struct step *step)
{
    step->work = NULL;
    step->engine = ENGINE_NONE;
    step->wait = WAIT_NOTHING;
    step->signal = SIGNAL_NOTHING;
    step->pageable = step->fresh_pages = step->holds_driver = false;
    step->bytes = step->held_ns = step->passed_ns = step->cost_ns = step->tail_ns =
        step->duration_ns = step->hold_ns = 0;
}

void spare_framework_time(struct repair *repair, struct step *step)
{
    const struct search *search = repair->finding->search;
    enum caller caller = caller_of(search->scripts, step->origin);
    if (caller == CALLER_XLA)
        repair->spared_host_ns += operand_of(search, step);
    else if (caller == CALLER_SCRIPT)
        step->gap_ns -= min_ns(step->gap_ns, operand_of(search, step));
}

void spare_dispatch(struct repair *repair, struct step *step)
{
    if (caller_of(repair->finding->search->scripts, step->origin) == CALLER_SCRIPT)
        step->gap_ns -= min_ns(step->gap_ns, CALL_DISPATCH_NS);
}

void drop_own_wait(struct repair *repair, const struct step *step)
{
    const struct search *search = repair->finding->search;
    if (caller_of(search->scripts, step->origin) == CALLER_SCRIPT &&
        !reliance_on_line(search->reliance, step))
        repair->dropped_copy = step->origin + 1;
}

struct step added_step(const struct step *step)
{
    struct step added = *step;
    drop_call(&added);
    added.added = true;
    added.after_thread = added.thread;
    added.gap_ns = added.start_up_ns = added.load_ns = 0;
    return added;
}

bool must_keep_wait(struct repair *repair, const struct step *step, unsigned reasons)
{
    const struct reliance *reliance = repair->finding->search->reliance;
    repair->tally.wait_reasons |= reliance_on_line(reliance, step) & reasons;
    return reliance_on_call(reliance, step) & reasons;
}

struct step kept_wait(struct repair *repair, const struct step *step)
{
    struct step wait = added_step(step);
    if (must_keep_wait(repair, step, FOR_ANYTHING)) {
        wait.wait = step->wait == WAIT_DEVICE ? WAIT_DEVICE : WAIT_STREAM;
        wait.cost_ns = pay_ns(repair, PRICE_ASYNC_CALL, 1);
    }
    return wait;
}

void emit_with_wait(struct repair *repair, const struct step *step, const struct step *wait)
{
    emit(repair, step);
    if (wait->wait != WAIT_NOTHING)
        emit(repair, wait);
}

struct step leading_step(struct step *step)
{
    struct step leading = added_step(step);
    leading.after_thread = step->after_thread;
    leading.after_start = step->after_start;
    leading.gap_ns = step->gap_ns;
    leading.start_up_ns = step->start_up_ns;
    step->after_thread = step->thread;
    step->gap_ns = step->start_up_ns = 0;
    return leading;
}

static bool blocks(const struct step *step)
{
    if (step->pageable)
        return step->engine == ENGINE_DOWNLOADS || step->bytes > INLINE_UPLOAD_BYTES;
    return !(step->call->flags & CALL_ASYNC);
}

/* The call's own cost passes while earlier work runs; the rest comes after that work. */
void retime_copy(struct repair *repair, struct step *step, double ns)
{
    enum { SHORTEST_COPY_NS = 1000, WAKE_UP_NS = 2000 };
    bool is_inline = step->pageable && !blocks(step);
    double call_ns = cost_ns(repair->finding->search->costs, PRICE_ASYNC_CALL, 1);
    step->wait = blocks(step) ? WAIT_OWN_WORK : WAIT_NOTHING;
    step->holds_driver &= blocks(step);
    step->cost_ns = is_inline ? ns : fmin(call_ns, ns);
    step->tail_ns = blocks(step) ? WAKE_UP_NS : 0;
    step->duration_ns = fmax(ns - step->cost_ns - WAKE_UP_NS, SHORTEST_COPY_NS);
    step->hold_ns = step->duration_ns;
    step->idle_delay_ns = 0;
    step->busy_delay_ns = fmin(step->busy_delay_ns, call_ns);
}

void copy_on_device(struct repair *repair, struct step *step)
{
    step->engine = ENGINE_OTHER;
    step->wait = WAIT_NOTHING;
    step->pageable = step->holds_driver = false;
    step->cost_ns = pay_ns(repair, PRICE_ASYNC_CALL, 1);
    /* The delays of a pageable copy were the time that it took to be staged. */
    step->tail_ns = step->idle_delay_ns = step->stall_ns = 0;
    step->busy_delay_ns = fmin(step->busy_delay_ns, step->cost_ns);
    step->duration_ns = step->hold_ns = pay_ns(repair, PRICE_DEVICE_COPY, step->bytes);
}
