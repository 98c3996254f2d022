#include "analyzer/findings/forms.h"

#include "analyzer/findings/pricing.h"
#include "analyzer/findings/repair.h"
#include "analyzer/findings/room.h"

/* The share of what a form changes that its prices may be off by. */
#define PRICE_DOUBT 0.25
/* The share of the shorter of a kernel's computing and its traffic over the link that the longer
 * hides. At worst none is hidden, and at best all. */
#define MAPPED_OVERLAP 0.5
/* From the end of a blocking copy to the return of its call. */
#define WAKE_UP_NS 2000.0

/* One replay of one form. */
struct change {
    const struct forms *forms;
    const struct finding *finding; /* instead of the forms, for the fix of one */
    const struct run *run;
    const struct costs *costs;
    enum optimism optimism;
    double port_factor, ported_ns; /* the latter is yet to run */
    double unmapping_ns;           /* yet to be taken out of the host code */

    /* For mapped memory: what the uploads since the last kernel would have carried. */
    double unread_bytes, upload_count;
    double input_bytes;    /* what one launch has to read over the link */
    double last_kernel_ns; /* in which results could have crossed it */
};

static bool is_bulk(const struct change *change, const struct step *step)
{
    return is_plain_transfer(change->run, step) && step->bytes >= SMALLEST_BULK_BYTES;
}

static void set_copy(const struct change *change, struct step *step, double count, double ns,
                     bool blocks)
{
    step->wait = blocks ? WAIT_OWN_WORK : WAIT_NOTHING;
    step->cost_ns = fmin(count * cost_ns(change->costs, PRICE_ASYNC_CALL, 1), ns / 2);
    step->tail_ns = blocks ? fmin(count * WAKE_UP_NS, ns / 4) : 0;
    step->duration_ns = step->hold_ns = ns - step->cost_ns - step->tail_ns;
    step->idle_delay_ns = 0;
    step->busy_delay_ns = fmin(step->busy_delay_ns, step->cost_ns);
}

/* Plain memory is not pinned, but its pages still have to be touched and unmapped. */
static void use_pageable(void *context, struct step *step, double count)
{
    const struct change *change = context;
    if (!step->call)
        return;
    int64_t operation = step->call->operation;
    if (operation == OP_PIN || operation == OP_UNPIN) {
        step->cost_ns = 0;
    } else if (operation == OP_ALLOCATE_PINNED || operation == OP_FREE_PINNED) {
        enum price price = operation == OP_FREE_PINNED ? PRICE_UNMAP : PRICE_TOUCH;
        step->cost_ns = fmin(step->cost_ns, count * cost_ns(change->costs, price, step->bytes));
    } else if (is_bulk(change, step) && !step->pageable) {
        double ns = count * cost_ns(change->costs, price_of_copy(step, true), step->bytes);
        set_copy(change, step, count, fmax(ns, own_ns(step)), true);
    }
}

static double link_ns(const struct change *change, const struct step *step, double count)
{
    double ns = count * cost_ns(change->costs, price_of_copy(step, false), step->bytes);
    return step->pageable ? fmin(ns, own_ns(step)) : step->duration_ns;
}

static void use_pinned(void *context, struct step *step, double count)
{
    const struct change *change = context;
    if (step->pageable &&
        (change->finding ? role_in_fix(change->finding, step) : is_bulk(change, step)))
        set_copy(change, step, count, link_ns(change, step, count),
                 !(step->call->flags & CALL_ASYNC));
}

/* A buffer's first use still has to touch its pages. Later ones neither touch nor unmap any. */
static void use_touched_pages(void *context, struct step *step, double count)
{
    struct change *change = context;
    double spared_ns = fmin(change->unmapping_ns, step->gap_ns);
    change->unmapping_ns -= spared_ns;
    step->gap_ns -= spared_ns;
    unsigned role = role_in_fix(change->finding, step);
    if (!role)
        return;
    double ns = cost_ns(change->costs, PRICE_PAGEABLE_DOWNLOAD, step->bytes);
    if (role == FIRST_USE)
        ns += cost_ns(change->costs, PRICE_TOUCH, step->bytes);
    else
        change->unmapping_ns = count * cost_ns(change->costs, PRICE_UNMAP, step->bytes);
    set_copy(change, step, count, fmin(count * ns, own_ns(step)), true);
}

/* The first launch after an upload reads all of it over the link. Each later one reads it again, as
 * far as its duration shows that it could have; at best, none does. */
static void read_over_link(struct change *change, struct step *step, double count)
{
    double bytes = change->unread_bytes;
    if (bytes > 0) {
        bool in_same_loop = fabs(count - change->upload_count) < 0.2 * count;
        change->input_bytes = in_same_loop ? bytes / count : bytes;
    } else if (change->optimism != OPTIMISTIC) {
        double rate = (double)change->run->devices.items[step->device].memory_bytes_per_second;
        bytes =
            fmin(count * change->input_bytes, rate > 0 ? step->duration_ns * rate / 1e9 : INFINITY);
    }
    change->unread_bytes = 0;
    const double large_bytes = 256 << 20;
    double ns = bytes * cost_ns(change->costs, PRICE_PINNED_UPLOAD, large_bytes) / large_bytes;
    double overlap = MAPPED_OVERLAP * (1 + change->optimism), computing_ns = step->duration_ns;
    step->duration_ns += ns - overlap * fmin(ns, computing_ns);
    step->hold_ns = step->hold_ns > 0 ? step->hold_ns + step->duration_ns - computing_ns : ns;
    change->last_kernel_ns = overlap * computing_ns;
}

static void use_mapped(void *context, struct step *step, double count)
{
    struct change *change = context;
    if (step->engine == ENGINE_KERNELS) {
        read_over_link(change, step, count);
    } else if (is_bulk(change, step) && step->engine == ENGINE_UPLOADS) {
        change->unread_bytes += count * step->bytes;
        change->upload_count = count;
        drop_call(step);
    } else if (is_bulk(change, step)) {
        double ns = link_ns(change, step, count),
               hidden_ns =
                   fmin(MAPPED_OVERLAP * (1 + change->optimism) * ns, change->last_kernel_ns);
        change->last_kernel_ns -= hidden_ns;
        set_copy(change, step, count, ns - hidden_ns, step->wait == WAIT_OWN_WORK);
    }
}

/* The host code of an exchange becomes a kernel, which takes the place of a dropped copy. */
static void stay_on_device(void *context, struct step *step, double count)
{
    (void)count;
    struct change *change = context;
    unsigned roles = step->call ? change->forms->traffic.roles[step_place(step)] : 0;
    if (roles & ROLE_FOLLOWS_PORTED_CODE) {
        change->ported_ns +=
            step->gap_ns *
            (change->optimism == TYPICAL ? change->port_factor : change->optimism == PESSIMISTIC);
        step->gap_ns = 0;
    }
    bool keeps_originals = change->forms->keeps_originals && change->optimism != PESSIMISTIC;
    unsigned dropped = ROLE_EXCHANGES | (keeps_originals ? ROLE_MAY_REPEAT : 0);
    if (!(roles & dropped) || step->added)
        return;
    drop_call(step);
    if (change->ported_ns > 0) {
        step->engine = ENGINE_KERNELS;
        step->duration_ns = step->hold_ns = change->ported_ns;
        change->ported_ns = 0;
    }
}

static void keep_host_code(void *context, struct step *step, double count)
{
    (void)context;
    (void)count;
    drop_call(step);
}

static const struct {
    const char *key;
    step_change *change;
    bool pins, has_range;
} table[FORM_COUNT] = {[FORM_RECORDED] = {"recorded", NULL, false, false},
                       [FORM_PAGEABLE] = {"pageable", use_pageable, false, false},
                       [FORM_PINNED] = {"pinned", use_pinned, true, false},
                       [FORM_MAPPED] = {"mapped", use_mapped, true, true},
                       [FORM_RESIDENT] = {"resident", stay_on_device, false, true},
                       [FORM_HOST_ONLY] = {"host-only", keep_host_code, false, false}};

const char *form_key(enum form form)
{
    return table[form].key;
}

struct forms forms_create(const struct predictor *predictor, const struct diagnosis *diagnosis)
{
    struct forms forms = {predictor, diagnosis, .traffic = traffic_of(predictor, NULL)};
    forms.keeps_originals = forms.traffic.repeat_where;
    FOR_EACH (finding, diagnosis->candidates) {
        const struct fault *fault = (*finding)->search->fault;
        if (fault == &round_trip_fault || fault == &repeated_upload_fault ||
            fault == &edited_return_fault || fault == &edited_repeat_fault ||
            fault == &alloc_in_loop_fault)
            forms.resident_fixes |= (*finding)->self;
    }
    return forms;
}

struct forms forms_that_fit(const struct forms *forms, const struct forecast *forecast,
                            struct size size)
{
    struct size_room room = size_room_at(forms->diagnosis, forms->predictor, forecast, size);
    FOR_EACH (finding, forms->diagnosis->candidates) {
        if ((*finding)->self & forms->resident_fixes)
            size_room_take(&room, *finding);
    }
    double kept_bytes = 0;
    for (uint32_t group = 0; group < forecast->count; group++) {
        const struct originals *originals = &forms->traffic.originals[group];
        if (originals->count > 0 && !originals->is_compared)
            kept_bytes += originals->bytes * size_room_growth(&room, group, originals->count > 1);
    }
    struct forms fitting = *forms;
    fitting.keeps_originals &= kept_bytes <= room.free_bytes;
    fitting.resident_fixes = room.taken;
    return fitting;
}

void forms_destroy(struct forms *forms)
{
    traffic_destroy(&forms->traffic);
}

bool form_differs(const struct forms *forms, enum form form)
{
    const struct traffic *traffic = &forms->traffic;
    if (is_kind_of_memory(form) && forms->predictor->study->device.is_cpu)
        return false;
    switch (form) {
    case FORM_PAGEABLE:
        return traffic->pinned_bytes > 0;
    case FORM_PINNED:
        return traffic->pageable_bytes > 0;
    case FORM_MAPPED:
        return traffic->pageable_bytes + traffic->pinned_bytes > 0;
    case FORM_RESIDENT:
        return forms->resident_fixes || traffic->exchanges > 0 || forms->keeps_originals;
    default:
        return form != FORM_RECORDED;
    }
}

/* Buffers that are used over and over grow as one copy does, and others as all copies together. A
 * pinned buffer takes the page faults that its first copy had taken. */
static double pinning_ns(const struct predictor *predictor, const struct traffic *traffic,
                         const struct costs *costs, const struct forecast *forecast)
{
    double ns = 0;
    for (uint32_t group = 0; group < forecast->count; group++) {
        const struct buffers *buffers = &traffic->buffers[group];
        const struct estimate *wanted = forecast->groups[group].amounts;
        const double *had = usage_at(predictor->pattern.usage, group)->amounts;
        double each = ratio_or(wanted[QUANTITY_BYTES].value, wanted[QUANTITY_COUNT].value, 0);
        if (buffers->bytes == 0 || each < SMALLEST_BULK_BYTES)
            continue;
        double factor = buffers->bytes > buffers->copied_bytes / 2
                            ? wanted[QUANTITY_BYTES].value / had[QUANTITY_BYTES]
                            : each * had[QUANTITY_COUNT] / had[QUANTITY_BYTES];
        ns += fmin(cost_ns(costs, PRICE_REGISTER, factor * buffers->bytes) +
                       cost_ns(costs, PRICE_TOUCH, factor * buffers->fresh_bytes),
                   cost_ns(costs, PRICE_ALLOCATE_PINNED, factor * buffers->bytes));
    }
    return ns;
}

static double replayed_ns(const struct forms *forms, enum form form,
                          const struct forecast *forecast, enum optimism optimism,
                          double port_factor)
{
    struct change change = {.forms = forms,
                            .run = forms->diagnosis->report->run,
                            .costs = forms->diagnosis->costs,
                            .optimism = optimism,
                            .port_factor = port_factor};
    struct stretcher *stretcher =
        stretcher_create(&forms->predictor->pattern, forecast, (struct scenario){0});
    stretcher_change_steps(stretcher, table[form].change, &change);
    diagnosis_send_steps(forms->diagnosis, form == FORM_RESIDENT ? forms->resident_fixes : 0,
                         stretcher_add, stretcher);
    return stretcher_finish(stretcher).wall_ns +
           (table[form].pins ? pinning_ns(forms->predictor, &forms->traffic, change.costs, forecast)
                             : 0);
}

bool prepares_buffers(const struct finding *finding)
{
    const struct fault *fault = finding->search->fault;
    return fault == &pageable_transfer_fault || fault == &first_touch_fault;
}

double wall_with_prepared_buffers_ns(const struct predictor *predictor,
                                     const struct finding *finding, const struct forecast *forecast)
{
    const struct search *search = finding->search;
    bool pins = search->fault == &pageable_transfer_fault;
    struct change change = {.finding = finding, .run = search->run, .costs = search->costs};
    struct stretcher *stretcher =
        stretcher_create(&predictor->pattern, forecast, (struct scenario){0});
    stretcher_change_steps(stretcher, pins ? use_pinned : use_touched_pages, &change);
    struct schedule_walk *walk = schedule_walk(search->report->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);)
        stretcher_add(stretcher, &step);
    double ns = stretcher_finish(stretcher).wall_ns;
    if (pins) {
        AUTO(traffic_destroy) struct traffic traffic = traffic_of(predictor, finding);
        ns += pinning_ns(predictor, &traffic, search->costs, forecast);
    }
    return ns;
}

struct estimate form_ns(const struct forms *forms, enum form form, const struct forecast *forecast,
                        struct estimate recorded_ns, double port_factor)
{
    if (!form_differs(forms, form))
        return recorded_ns;
    double ns = replayed_ns(forms, form, forecast, TYPICAL, port_factor);
    double less_ns = ns * (1 - ratio_or(recorded_ns.low, recorded_ns.value, 1));
    double more_ns = ns * (ratio_or(recorded_ns.high, recorded_ns.value, 1) - 1);
    if (form != FORM_HOST_ONLY) {
        double doubt_ns = PRICE_DOUBT * fmin(fabs(ns - recorded_ns.value), ns);
        less_ns = hypot(less_ns, doubt_ns);
        more_ns = hypot(more_ns, doubt_ns);
    }
    if (table[form].has_range) {
        less_ns = hypot(less_ns, ns - replayed_ns(forms, form, forecast, OPTIMISTIC, port_factor));
        more_ns = hypot(more_ns, replayed_ns(forms, form, forecast, PESSIMISTIC, port_factor) - ns);
    }
    return (struct estimate){ns, fmax(ns - less_ns, ns / 100), ns + more_ns};
}
