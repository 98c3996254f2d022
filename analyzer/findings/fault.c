#include "analyzer/findings/fault.h"

/* What a mark can number. Further sites join the last finding. */
enum { MAX_FINDINGS = 1 << 13 };

struct search search_create(const struct fault *fault, const struct report *report,
                            const struct costs *costs, const struct reliance *reliance)
{
    const struct run *run = report->run;
    return (struct search){.fault = fault,
                           .report = report,
                           .run = run,
                           .costs = costs,
                           .reliance = reliance,
                           .state = allocate(1, fault->search_bytes),
                           .site_findings = allocate(run->sites.count, sizeof(struct finding *)),
                           .charges = allocate(run->origins.count, sizeof(struct charge))};
}

void search_conclude(struct search *search)
{
    if (search->fault->conclude)
        search->fault->conclude(search);
    for (uint32_t origin = 0; origin < search->run->origins.count; origin++) {
        const struct charge *charge = &search->charges[origin];
        if (charge->finding && charge->ns > search->charges[charge->finding->origin].ns)
            charge->finding->origin = origin;
    }
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each;
        finding->whole = finding;
        finding->saving_ns.value = finding->bound_ns;
        APPEND(finding->parts) = (struct finding_part){finding, finding->origin, finding->bound_ns};
    }
}

void search_destroy(struct search *search)
{
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each;
        notes_destroy(&finding->arithmetic);
        free(finding->parts.items);
        free(finding->other_lines.items);
        free(finding->moves.items);
        free((char *)finding->host_site.where);
        free(finding->lacks_proof);
        free(finding->places);
        free(finding->evidence);
        free(finding->fix);
        free(finding->in_python);
        free(finding->before);
        free(finding->after);
        free(finding->facts);
        free(finding);
    }
    notes_destroy(&search->caveats);
    free(search->findings.items);
    free(search->site_findings);
    free(search->charges);
    free(search->marks);
    free(search->operands);
    free(search->state);
}

struct finding *add_finding(struct search *search, uint32_t origin)
{
    if (search->findings.count == MAX_FINDINGS)
        return search->findings.items[MAX_FINDINGS - 1];
    struct finding *finding = allocate(1, sizeof *finding);
    *finding = (struct finding){.id = search->fault->id,
                                .origin = origin,
                                .is_tried_first = search->fault->is_tried_first,
                                .host_frame = NONE,
                                .search = search,
                                .number = (uint16_t)search->findings.count,
                                .facts = allocate(1, search->fault->facts_bytes)};
    APPEND(search->findings) = finding;
    return finding;
}

struct finding *finding_at(struct search *search, uint32_t origin, struct finding *neighbour)
{
    struct finding **known = &search->site_findings[run_site_of(search->run, origin)];
    if (!*known)
        *known = neighbour ? neighbour : add_finding(search, origin);
    return *known;
}

void mark_call(struct search *search, const struct finding *finding, int64_t call_number,
               unsigned role)
{
    const struct schedule *schedule = search->report->schedule;
    int64_t place = schedule_place(schedule, call_number);
    if (place == ABSENT)
        return;
    if (!search->marks)
        search->marks = allocate((size_t)schedule_places(schedule), sizeof *search->marks);
    search->marks[place] = (struct mark){role, finding->number};
}

void mark_call_with(struct search *search, const struct finding *finding, int64_t call_number,
                    unsigned role, uint32_t operand)
{
    const struct schedule *schedule = search->report->schedule;
    int64_t place = schedule_place(schedule, call_number);
    if (place == ABSENT)
        return;
    if (!search->operands)
        search->operands = allocate((size_t)schedule_places(schedule), sizeof *search->operands);
    search->operands[place] = operand;
    mark_call(search, finding, call_number, role);
}

double mark_transfer(struct search *search, const struct finding *finding, const struct step *step,
                     unsigned role)
{
    if (caller_of(search->scripts, step->origin) == CALLER_NATIVE) {
        mark_call(search, finding, step->call->number, role);
        return 0;
    }
    double ns = clamp(search->scripts->transfer_ns, 0, UINT32_MAX);
    mark_call_with(search, finding, step->call->number, role, (uint32_t)ns);
    return ns + min_ns(step->gap_ns, CALL_DISPATCH_NS);
}

void charge_call(struct search *search, struct finding *finding, const struct step *step, double ns)
{
    finding->last_call = step->call ? step->call->number : 0;
    finding->first_call = finding->calls++ ? finding->first_call : finding->last_call;
    finding->bytes += step->bytes;
    finding->bound_ns += ns;
    search->charges[step->origin].finding = finding;
    search->charges[step->origin].ns += ns;
}

void name_call(struct search *search, struct finding *finding, uint32_t origin)
{
    if (!search->charges[origin].finding)
        search->charges[origin].finding = finding;
}

bool loop_is_paced(const struct report *report)
{
    static const double least_share = 0.1;
    double ns = 0;
    FOR_EACH (charge, report->accounting.idle.charges) {
        bool polls =
            charge->site != NONE && report->run->sites.items[charge->site].operation == OP_QUERY;
        if (charge->scope == IDLE_IN_LOOP && charge->own_activity == THREAD_SLEEPS && !polls)
            ns += charge->ns;
    }
    return ns > least_share * (double)report->turns.figures.steady_ns;
}

bool sets_library_up(const struct search *search, uint32_t origin)
{
    const struct run *run = search->run;
    if (caller_of(search->scripts, origin) != CALLER_NATIVE ||
        !stack_is_in_math_library(run, &run->origins.items[origin]))
        return false;
    FOR_EACH (site, run->sites) {
        if (site->kernel && share_a_line(run, origin, site->origin))
            return false;
    }
    return true;
}

void extend_fix(struct finding *finding, const char *clause)
{
    char *fix = format_string("%s; %s", finding->fix, clause);
    free(finding->fix);
    finding->fix = fix;
}

void describe_kept_wait(struct finding *finding, const char *wait)
{
    static const struct {
        unsigned reasons;
        const char *text;
    } purposes[] = {{FOR_DATA | FOR_SCALAR | FOR_THREAD, "ends an async copy"},
                    {FOR_STREAM, "orders two streams"},
                    {FOR_KERNEL, "guards host memory that kernels can use"}};
    if (!finding->tally.wait_reasons)
        return;
    char *clause = format_string("%s (but keep %s where it", finding->fix, wait);
    const char *joint = "";
    for (size_t i = 0; i < COUNT_OF(purposes); i++) {
        if (finding->tally.wait_reasons & purposes[i].reasons) {
            char *longer = format_string("%s%s %s", clause, joint, purposes[i].text);
            free(clause);
            clause = longer;
            joint = " or";
        }
    }
    free(finding->fix);
    finding->fix = format_string("%s)", clause);
    free(clause);
    finding->cases |= WAIT_STAYS;
    notes_add(
        &finding->arithmetic,
        "The program may rely on %s, in some iterations or all. Those waits stay, and are not "
        "counted as saved.",
        wait);
}

struct stack_walk finding_stack(const struct finding *finding)
{
    const struct run *run = finding->search->run;
    return finding->host_site.where
               ? stack_walk_from(run, finding->host_frame)
               : stack_walk(run, &run->origins.items[scripts_line_origin(finding->search->scripts,
                                                                         finding->origin)]);
}

int64_t host_address(const struct step *step)
{
    const struct call_detail *detail = step->call->detail;
    return step->engine == ENGINE_UPLOADS ? detail->source_address : detail->address;
}

int64_t device_address(const struct step *step)
{
    const struct call_detail *detail = step->call->detail;
    return step->engine == ENGINE_UPLOADS ? detail->address : detail->source_address;
}

const char *transfer_name(const struct run *run, const struct finding *finding)
{
    int64_t direction = site_of(run, finding->origin)->direction;
    for (uint32_t origin = 0; origin < run->origins.count; origin++) {
        const struct finding *charged = finding->search->charges[origin].finding;
        if (charged && charged->whole == finding && site_of(run, origin)->direction != direction)
            return "transfer";
    }
    return direction == DIRECTION_UPLOAD ? "upload" : "download";
}
