/* Downloads that page faults slow down. The fix reuses one buffer. Its first use still has to touch
 * the pages, and so does a buffer that is filled piece by piece: those faults only move. */
#include "analyzer/findings/repair.h"

struct facts {
    int64_t next_address;
    double faults, copy_ns, first_uses;
};

static void observe(struct search *search, const struct step *step)
{
    if (!step->fresh_pages || !is_plain_transfer(search->run, step))
        return;
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    int64_t address = host_address(step);
    bool first_use = finding->calls == 0 || address == facts->next_address;
    facts->next_address = address + run_call_bytes(search->run, step->call);
    facts->faults += (double)step->call->detail->page_faults;
    facts->copy_ns += own_ns(step);
    facts->first_uses += first_use;
    mark_call(search, finding, step->call->number, first_use ? FIRST_USE : REPLACEABLE);
    charge_call(search, finding, step, own_ns(step));
}

static void conclude(struct search *search)
{
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        (*finding)->remedy = facts->first_uses > (*finding)->calls / 2 ? FIRST_USE : REPLACEABLE;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->faults += other->faults;
    facts->copy_ns += other->copy_ns;
    facts->first_uses += other->first_uses;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (!step->fresh_pages) {
        emit(repair, step);
        return;
    }
    double warm_ns = fmin(pay_ns(repair, PRICE_PAGEABLE_DOWNLOAD, step->bytes), own_ns(step));
    if (role == FIRST_USE) {
        struct step touch = leading_step(step);
        touch.bytes = step->bytes;
        touch.cost_ns = fmin(own_ns(step) - warm_ns, pay_ns(repair, PRICE_TOUCH, step->bytes));
        emit(repair, &touch);
    } else {
        repair->spared_host_ns = spare_ns(repair, PRICE_UNMAP, step->bytes);
    }
    step->fresh_pages = false;
    retime_copy(repair, step, warm_ns);
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    double bytes = finding->bytes / finding->calls;
    finding->evidence =
        format_string("%s page faults hold download calls to %s", count_text(facts->faults).text,
                      rate_text(ratio_or(finding->bytes, facts->copy_ns, 0)).text);
    notes_add(&finding->arithmetic,
              "A download of %s takes %s; into touched pages it would take %s.",
              bytes_text(bytes).text, duration_text(facts->copy_ns / finding->calls).text,
              duration_text(cost_ns(search->costs, PRICE_PAGEABLE_DOWNLOAD, bytes)).text);
    if (facts->first_uses == finding->calls)
        notes_add(&finding->arithmetic, "The pages must still be touched once, which is included.");
    else
        notes_add(&finding->arithmetic,
                  "The pages of %s of the %s must still be touched once; the others' are neither "
                  "touched nor unmapped.",
                  count_text(facts->first_uses).text, count_text(finding->calls).text);
    if (finding->remedy == FIRST_USE) {
        finding->fix = format_string("Touch the buffer's pages before the download");
        finding->precondition = "no buffer that is already in use can take the data";
        return "touch-early";
    }
    finding->fix = format_string("Download into one buffer that is kept");
    finding->precondition = "each result is done with before the next";
    return "keep-buffer";
}

const struct fault first_touch_fault = {.id = "first-touch",
                                        .tier = TIER_BASIC,
                                        .skips_launches = true,
                                        .variation = DRIVER_VARIATION,
                                        .facts_bytes = sizeof(struct facts),
                                        .observe = observe,
                                        .conclude = conclude,
                                        .merge = merge,
                                        .repair = repair,
                                        .describe = describe};
