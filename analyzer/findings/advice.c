#include "analyzer/findings/advice.h"

#include "analyzer/findings/merging.h"
#include "analyzer/findings/pricing.h"
#include "analyzer/findings/room.h"

/* A fix is advised if it saves this share of the wall time that the better fixes leave. Less would
 * be lost in the difference between two runs. */
#define ADVISED_SHARE 0.03
/* However little they leave, it must also save this share of the run as it is. */
#define LEAST_SHARE 0.01
/* A script is often recorded for a few steps of a long job, so its loop counts however brief it
 * is. Such a loop's time is less sure, and the fix must save this share of a turn. */
#define BRIEF_LOOP_SHARE 0.1
/* It is kept for larger sizes from this share of the time between start-up and tear-down. */
#define NOTED_SHARE 0.02
/* A fix that keeps less than this share of its saving after the better ones is listed after them.
 */
#define OVERTAKEN_SHARE 0.7
/* Added to a range's width where records are missing from within the run. */
#define LOSSY_VARIATION 0.25
/* And where excerpts were replayed: docs/reports.md has what that has cost in accuracy. */
#define EXCERPT_VARIATION 0.05

#define UPWARD_FACTOR 1.35

/* They are gathered up to twice, each time with half of a finding_set's bits to hand out. */
enum { MAX_CANDIDATES = 16 };

static double driver_start_and_end_ns(const struct report *report)
{
    return (double)(report->accounting.parts[PART_START_UP] +
                    report->accounting.parts[PART_TEAR_DOWN]);
}

static double least_noted_ns(const struct report *report)
{
    return NOTED_SHARE * fmax(report->unrecorded_ns - driver_start_and_end_ns(report), 0);
}

/* A fix that saves less over the whole run can be neither advised nor noted. */
static double least_priced_ns(const struct report *report)
{
    double loop_ns = (double)report->turns.figures.steady_ns;
    return fmin(least_noted_ns(report), loop_ns > 0 ? NOTED_SHARE * loop_ns : INFINITY);
}

static bool is_enough(double saved_ns, double left_ns, double whole_ns)
{
    return saved_ns >= fmax(ADVISED_SHARE * left_ns, LEAST_SHARE * whole_ns);
}

/* The loop is judged as if it were the whole program, so what happens once hides nothing. Even that
 * program would start the driver, which keeps trifles out. A fix must have paid for itself by the
 * end of the run. What lies between rounds counts `rounds` times. */
static bool matters_in_loop(const struct report *report, struct timing saved, struct timing left,
                            struct timing whole, double rounds)
{
    double turns = (double)report->turns.figures.steady_count;
    double saved_ns = fmin(turns * saved.turn_ns + rounds * saved.rounds_ns, saved.wall_ns);
    double left_ns = turns * left.turn_ns + rounds * left.rounds_ns;
    double whole_ns = turns * whole.turn_ns + rounds * whole.rounds_ns;
    double fixed_ns = driver_start_and_end_ns(report);
    return saved_ns > 0 &&
           (is_enough(saved_ns, left_ns + fixed_ns, whole_ns + fixed_ns) ||
            (run_is_interpreted(report->run) && saved_ns >= BRIEF_LOOP_SHARE * whole_ns));
}

/* Between two rounds may lie something that happens once, such as a first validation's compiling.
 */
bool is_material(const struct report *report, struct timing saved, struct timing left,
                 struct timing whole)
{
    return is_enough(saved.wall_ns, left.wall_ns, whole.wall_ns) ||
           matters_in_loop(report, saved, left, whole, 0) ||
           matters_in_loop(report, saved, left, whole, 1);
}

static struct timing saved_by(const struct finding *finding)
{
    return (struct timing){finding->saving_ns.value, finding->turn_saving_ns.value,
                           finding->rounds_saving_ns};
}

static int in_order_of_repair(const void *left_finding, const void *right_finding)
{
    const struct finding *left = *(struct finding *const *)left_finding;
    const struct finding *right = *(struct finding *const *)right_finding;
    int order = COMPARE(left->search, right->search);
    return order ? order : COMPARE(left->number, right->number);
}

static int larger_bound_first(const void *left, const void *right)
{
    int order = COMPARE((*(struct finding *const *)right)->bound_ns,
                        (*(struct finding *const *)left)->bound_ns);
    return order ? order : in_order_of_repair(left, right);
}

static int advised_and_larger_first(const void *left_finding, const void *right_finding)
{
    const struct finding *left = *(struct finding *const *)left_finding;
    const struct finding *right = *(struct finding *const *)right_finding;
    int order = COMPARE(right->advised, left->advised);
    order = order ? order : COMPARE(right->saving_ns.value, left->saving_ns.value);
    return order ? order : in_order_of_repair(left_finding, right_finding);
}

static void gather_candidates(struct diagnosis *diagnosis, unsigned first_bit)
{
    diagnosis->candidates.count = diagnosis->findings.count = 0;
    double least_ns = least_priced_ns(diagnosis->report);
    for (size_t i = 0; i < fault_count; i++) {
        FOR_EACH (finding, diagnosis->searches[i].findings) {
            if ((*finding)->bound_ns > least_ns)
                APPEND(diagnosis->candidates) = *finding;
        }
    }
    SORT(diagnosis->candidates, larger_bound_first);
    diagnosis->candidates.count =
        (size_t)min_i64((int64_t)diagnosis->candidates.count, MAX_CANDIDATES);
    SORT(diagnosis->candidates, in_order_of_repair);
    FOR_EACH (finding, diagnosis->candidates) {
        (*finding)->needs = 0;
        if (!(*finding)->self)
            (*finding)->self = 1u << first_bit++;
    }
}

/* A fix of only a few of the same copies does not count. */
static void find_needs(const struct diagnosis *diagnosis, struct finding *finding)
{
    const struct search *search = finding->search;
    FOR_EACH (other, diagnosis->candidates) {
        const struct finding *charged = search->charges[(*other)->origin].finding;
        if ((*other)->search->fault == search->fault->needs && charged &&
            charged->whole == finding && (*other)->bound_ns > finding->bound_ns / 2)
            finding->needs |= (*other)->self;
    }
}

static struct timing saved(struct pricing *pricing, finding_set before, finding_set fixes,
                           enum optimism optimism)
{
    pricing_request(pricing, before | fixes, optimism);
    struct timing earlier = pricing_timing(pricing, before, optimism);
    return timing_saved(earlier, pricing_timing(pricing, before | fixes, optimism));
}

static void price_typically(struct pricing *pricing, struct finding *finding)
{
    finding->tally = pricing_tally(pricing, finding);
    struct timing old = pricing_timing(pricing, finding->needs, TYPICAL);
    struct timing less = saved(pricing, finding->needs, finding->self, TYPICAL);
    finding->old_wall_ns = old.wall_ns;
    finding->new_wall_ns = old.wall_ns - less.wall_ns;
    finding->old_turn_ns = old.turn_ns;
    finding->saving_ns = (struct estimate){less.wall_ns, less.wall_ns, less.wall_ns};
    finding->turn_saving_ns = (struct estimate){less.turn_ns, less.turn_ns, less.turn_ns};
    finding->rounds_saving_ns = less.rounds_ns;
}

static void price_each_alone(struct diagnosis *diagnosis, struct pricing *pricing)
{
    FOR_EACH (finding, diagnosis->candidates) {
        find_needs(diagnosis, *finding);
        pricing_request(pricing, (*finding)->needs, TYPICAL);
        pricing_request(pricing, (*finding)->needs | (*finding)->self, TYPICAL);
    }
    FOR_EACH (finding, diagnosis->candidates) {
        price_typically(pricing, *finding);
        if ((*finding)->saving_ns.value > least_priced_ns(diagnosis->report))
            APPEND(diagnosis->findings) = *finding;
    }
    SORT(diagnosis->findings, advised_and_larger_first);
}

/* Where the chosen fixes take much of what this one would save alone, it is priced after them. So
 * one whose copies they have removed saves nothing. */
static bool is_worth_adding(struct pricing *pricing, finding_set chosen, struct finding *finding)
{
    struct timing added = saved(pricing, chosen, finding->self, TYPICAL);
    if (added.wall_ns < OVERTAKEN_SHARE * finding->saving_ns.value) {
        finding->alone_ns.value = finding->needs ? 0 : finding->saving_ns.value;
        finding->needs = chosen;
        price_typically(pricing, finding);
    }
    return is_material(pricing->diagnosis->report,
                       added.wall_ns < finding->saving_ns.value ? added : saved_by(finding),
                       pricing_timing(pricing, chosen, TYPICAL),
                       pricing_timing(pricing, 0, TYPICAL));
}

/* Asks for the replays that the rest of the choice will probably need, so that they share a pass.
 * The guess is that each fix is taken, unless a better one changes the same line. */
static void request_ahead(const struct diagnosis *diagnosis, struct pricing *pricing,
                          finding_set chosen, finding_set seen)
{
    struct timing whole = pricing_timing(pricing, 0, TYPICAL);
    FOR_EACH (finding, diagnosis->findings) {
        if (seen & (*finding)->self)
            continue;
        pricing_request(pricing, chosen | (*finding)->self, TYPICAL);
        bool taken = is_material(diagnosis->report, saved_by(*finding), (struct timing){0}, whole);
        for (struct finding **better = diagnosis->findings.items; better < finding; better++)
            taken &= (*better)->origin != (*finding)->origin;
        chosen |= taken ? (*finding)->self : 0;
    }
}

/* The best one left whose needs are met. Failing that, one that must do without them. A copy that
 * need not be made is not worth speeding up, so fixes that spare copies come first. */
static struct finding *next_to_try(const struct diagnosis *diagnosis, struct pricing *pricing,
                                   finding_set chosen, finding_set seen)
{
    FOR_EACH (finding, diagnosis->findings) {
        struct timing whole = pricing_timing(pricing, 0, TYPICAL);
        if (!(seen & (*finding)->self) && (*finding)->is_tried_first &&
            is_material(diagnosis->report, saved_by(*finding), whole, whole))
            return *finding;
    }
    struct finding *waiting = NULL;
    FOR_EACH (finding, diagnosis->findings) {
        if (seen & (*finding)->self)
            continue;
        if (!((*finding)->needs & ~chosen))
            return *finding;
        waiting = waiting ? waiting : *finding;
    }
    if (waiting) {
        waiting->needs &= chosen;
        price_typically(pricing, waiting);
    }
    return waiting;
}

static void note_lack_of_room(struct diagnosis *diagnosis, const struct finding *finding,
                              double bytes, double free_bytes)
{
    notes_add(&diagnosis->caveats,
              "Not advised: the fix for %s at %s would save %s, but takes %s of device memory, "
              "and only %s is known to be free for it%s.",
              finding->id, finding_site(finding)->where,
              duration_text(finding->saving_ns.value).text, bytes_text(bytes).text,
              bytes_text(free_bytes).text,
              bytes > room_bytes(diagnosis->report) ? "" : " after the better fixes");
}

static void rule_out(struct finding *finding)
{
    finding->advised = false;
    finding->saving_ns.value = finding->turn_saving_ns.value = 0;
    finding->is_ruled_out = true;
}

/* One that does not fit beside the chosen ones saves nothing. */
static void check_room(struct diagnosis *diagnosis, finding_set chosen, struct finding *finding)
{
    if (finding->device_bytes == 0 && finding->block_bytes == 0)
        return;
    finding->device_bytes = fixes_device_bytes(diagnosis, finding->self);
    double room = room_bytes(diagnosis->report);
    double together_bytes = fixes_device_bytes(diagnosis, chosen | finding->self);
    if (together_bytes <= room)
        return;
    double taken_bytes = fixes_device_bytes(diagnosis, chosen);
    if (finding->advised)
        note_lack_of_room(diagnosis, finding, together_bytes - taken_bytes, room - taken_bytes);
    rule_out(finding);
}

/* An earlier fix may have left fewer buffers to pin than the search saw. */
static double pinned_by(const struct finding *finding)
{
    return finding->needs ? fmin(finding->pinned_bytes, finding->tally.added_bytes)
                          : finding->pinned_bytes;
}

static void check_host_room(struct diagnosis *diagnosis, finding_set chosen,
                            struct finding *finding)
{
    double free_bytes = pinnable_bytes(diagnosis->report);
    FOR_EACH (other, diagnosis->findings)
        free_bytes -= (*other)->self & chosen ? pinned_by(*other) : 0;
    if (pinned_by(finding) <= fmax(free_bytes, 0))
        return;
    if (finding->advised)
        notes_add(&diagnosis->caveats,
                  "Not advised: the fix for %s at %.80s would save %s, but pins %s, and the host "
                  "can spare only %s for that.",
                  finding->id, finding_site(finding)->where,
                  duration_text(finding->saving_ns.value).text, bytes_text(pinned_by(finding)).text,
                  bytes_text(fmax(free_bytes, 0)).text);
    rule_out(finding);
}

static void check_proof(struct diagnosis *diagnosis, struct finding *finding)
{
    if (!finding->lacks_proof)
        return;
    if (finding->advised)
        notes_add(&diagnosis->caveats, "Not advised: %s at %s would save %s, but %s.", finding->id,
                  finding_site(finding)->where, duration_text(finding->saving_ns.value).text,
                  finding->lacks_proof);
    rule_out(finding);
}

/* Takes the fixes in order of their saving, and tries each on top of those taken before it. */
static finding_set select_fixes(struct diagnosis *diagnosis, struct pricing *pricing)
{
    finding_set chosen = 0, seen = 0;
    for (struct finding *finding; (finding = next_to_try(diagnosis, pricing, chosen, seen));) {
        request_ahead(diagnosis, pricing, chosen, seen);
        seen |= finding->self;
        finding->advised = is_worth_adding(pricing, chosen, finding);
        check_room(diagnosis, chosen, finding);
        check_host_room(diagnosis, chosen, finding);
        check_proof(diagnosis, finding);
        if (finding->advised) {
            chosen |= finding->self;
            diagnosis->advised_count++;
        }
    }
    return chosen;
}

static void drop_pointless(struct diagnosis *diagnosis)
{
    SORT(diagnosis->findings, advised_and_larger_first);
    double least_ns = least_noted_ns(diagnosis->report);
    finding_set kept = 0;
    FOR_EACH (finding, diagnosis->findings) {
        if ((*finding)->advised || (*finding)->saving_ns.value > least_ns)
            kept |= (*finding)->self;
    }
    size_t count = 0;
    FOR_EACH (finding, diagnosis->findings) {
        if (!(((*finding)->self | (*finding)->needs) & ~kept))
            diagnosis->findings.items[count++] = *finding;
    }
    diagnosis->findings.count = count;
    count = 0;
    FOR_EACH (finding, diagnosis->candidates) {
        if (!(*finding)->is_ruled_out)
            diagnosis->candidates.items[count++] = *finding;
    }
    diagnosis->candidates.count = count;
}

static double doubt_about_trace(const struct report *report)
{
    const struct gaps *gaps = &report->run->gaps;
    bool lossy = gaps->damaged_places || gaps->lost_calls || gaps->lost_work ||
                 gaps->unwritten_rows || gaps->untimed_work;
    return replay_error(report) + (lossy ? LOSSY_VARIATION : 0) +
           (report->from_excerpts ? EXCERPT_VARIATION : 0);
}

/* The prices and the recorded run err independently. A fix more often gains what the replay does
 * not see, such as warmer caches, than it loses, so the range reaches further up than down. */
static struct estimate estimate_of(double value, double worst, double best, double varying,
                                   double doubted, double most)
{
    double less = hypot(varying / (1 + varying), doubted) * value,
           more = hypot(UPWARD_FACTOR * varying, doubted) * value;
    return (struct estimate){value,
                             fmax(value - hypot(fmax(value - worst, 0), less), fmin(value, 0)),
                             fmin(value + hypot(fmax(best - value, 0), more), fmax(most, value))};
}

struct saving_ranges {
    struct estimate wall_ns, turn_ns;
};

static struct saving_ranges ranges_of(struct pricing *pricing, finding_set before,
                                      finding_set fixes, double variation, double doubt_ns)
{
    struct timing typical = saved(pricing, before, fixes, TYPICAL);
    struct timing worst = saved(pricing, before, fixes, PESSIMISTIC);
    struct timing best = saved(pricing, before, fixes, OPTIMISTIC);
    struct timing whole = pricing_timing(pricing, 0, TYPICAL);
    double varying = variation + doubt_about_trace(pricing->diagnosis->report);
    double doubted = ratio_or(doubt_ns, typical.wall_ns, 0);
    if (pricing->diagnosis->is_paced) {
        double turns = (double)pricing->diagnosis->report->turns.figures.steady_count;
        worst = (struct timing){worst.wall_ns - turns * fmax(worst.turn_ns, 0),
                                fmin(worst.turn_ns, 0), worst.rounds_ns};
    }
    return (struct saving_ranges){
        estimate_of(typical.wall_ns, worst.wall_ns, best.wall_ns, varying, doubted, whole.wall_ns),
        estimate_of(typical.turn_ns, worst.turn_ns, best.turn_ns, varying, doubted, whole.turn_ns)};
}

static void price_ranges(struct diagnosis *diagnosis, struct pricing *pricing, finding_set chosen)
{
    struct finding **advised = diagnosis->findings.items;
    if (!chosen)
        return;
    for (enum optimism optimism = PESSIMISTIC; optimism <= OPTIMISTIC; optimism++) {
        pricing_request(pricing, chosen, optimism);
        for (size_t i = 0; i < diagnosis->advised_count; i++) {
            pricing_request(pricing, advised[i]->needs, optimism);
            pricing_request(pricing, advised[i]->needs | advised[i]->self, optimism);
            pricing_request(pricing, advised[i]->alone_ns.value > 0 ? advised[i]->self : 0,
                            optimism);
        }
    }
    double varying_ns = 0, sum_ns = 0;
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        double variation = advised[i]->search->fault->variation;
        struct saving_ranges ranges = ranges_of(pricing, advised[i]->needs, advised[i]->self,
                                                variation, advised[i]->tally.doubt_ns);
        advised[i]->saving_ns = ranges.wall_ns;
        advised[i]->turn_saving_ns = ranges.turn_ns;
        if (advised[i]->alone_ns.value > 0)
            advised[i]->alone_ns =
                ranges_of(pricing, 0, advised[i]->self, variation, advised[i]->tally.doubt_ns)
                    .wall_ns;
        varying_ns += variation * advised[i]->saving_ns.value;
        sum_ns += advised[i]->saving_ns.value;
    }
    struct saving_ranges ranges = ranges_of(pricing, 0, chosen, ratio_or(varying_ns, sum_ns, 0), 0);
    bool is_alone = diagnosis->advised_count == 1;
    diagnosis->combined_ns = is_alone ? advised[0]->saving_ns : ranges.wall_ns;
    diagnosis->combined_turn_ns = is_alone ? advised[0]->turn_saving_ns : ranges.turn_ns;
}

static bool merge_small(struct diagnosis *diagnosis)
{
    bool merged = false;
    for (size_t i = 0; i < fault_count; i++)
        merged |= merge_small_findings(&diagnosis->searches[i],
                                       ADVISED_SHARE * diagnosis->report->unrecorded_ns);
    return merged;
}

void choose_advice(struct diagnosis *diagnosis)
{
    /* Some findings are small by their bound, and others turn out so in the replay. */
    struct pricing pricing = {.diagnosis = diagnosis};
    merge_small(diagnosis);
    gather_candidates(diagnosis, 0);
    price_each_alone(diagnosis, &pricing);
    if (merge_small(diagnosis)) {
        gather_candidates(diagnosis, MAX_CANDIDATES);
        price_each_alone(diagnosis, &pricing);
    }
    finding_set chosen = select_fixes(diagnosis, &pricing);
    drop_pointless(diagnosis);
    price_ranges(diagnosis, &pricing, chosen);
    pricing_destroy(&pricing);
}
