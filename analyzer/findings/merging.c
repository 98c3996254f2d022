#include "analyzer/findings/merging.h"

#include <string.h>

#include "analyzer/findings/room.h"

/* A line with less than this share of what its remedy could save is one of many. */
#define ONE_OF_MANY_SHARE 0.1
/* The smallest lines, which together have this share, are not worth the reader's editing. */
#define NEGLIGIBLE_SHARE 0.05

/* The lines of one loop come close together among the findings. */
enum { MOST_NEIGHBOURS = 16 };

typedef ARRAY(struct finding *) finding_list;

static int by_remedy_and_larger_first(const void *left_finding, const void *right_finding)
{
    const struct finding *left = *(struct finding *const *)left_finding;
    const struct finding *right = *(struct finding *const *)right_finding;
    int order = COMPARE(left->remedy, right->remedy);
    order = order ? order : COMPARE(right->bound_ns, left->bound_ns);
    return order ? order : COMPARE(left->number, right->number);
}

static double bounds_ns(const finding_list *findings)
{
    double ns = 0;
    FOR_EACH (finding, *findings)
        ns += (*finding)->bound_ns;
    return ns;
}

static void absorb(struct finding *whole, struct finding *other)
{
    FOR_EACH (part, other->parts) {
        part->finding->whole = whole;
        part->finding->part_number = (uint16_t)whole->parts.count;
        APPEND(whole->parts) = *part;
    }
    whole->calls += other->calls;
    whole->bytes += other->bytes;
    whole->device_bytes += other->device_bytes;
    whole->pinned_bytes += other->pinned_bytes;
    whole->last_call = max_i64(whole->last_call, other->last_call);
    whole->block_bytes += other->block_bytes;
    whole->compared += other->compared;
    whole->bound_ns += other->bound_ns;
    whole->saving_ns.value += other->saving_ns.value;
    if (whole->search->fault->merge)
        whole->search->fault->merge(whole->facts, other->facts);
    whole->self = 0; /* its earlier replays no longer hold */
    other->bound_ns = 0;
}

/* The findings have one remedy, and the largest comes first. */
static bool merge_alike(const finding_list *alike, double small_ns)
{
    double one_of_many_ns = ONE_OF_MANY_SHARE * bounds_ns(alike);
    finding_list small = {0};
    FOR_EACH (finding, *alike) {
        if ((*finding)->parts.count > 1 || (*finding)->saving_ns.value < small_ns ||
            (*finding)->bound_ns < one_of_many_ns)
            APPEND(small) = *finding;
    }
    double left_ns = bounds_ns(&small), negligible_ns = NEGLIGIBLE_SHARE * left_ns;
    size_t taken = 0;
    for (double last_ns = 0; taken < small.count; taken++) {
        double ns = small.items[taken]->bound_ns;
        /* Lines of much the same size stay together. */
        if (left_ns < negligible_ns && ns < last_ns / 2)
            break;
        last_ns = left_ns < negligible_ns ? last_ns : ns;
        left_ns -= ns;
        if (taken)
            absorb(small.items[0], small.items[taken]);
    }
    free(small.items);
    return taken > 1;
}

static struct finding *leader_of(struct finding *finding)
{
    while (finding->goes_with)
        finding = finding->goes_with;
    return finding;
}

void join_findings(struct finding *one, struct finding *other)
{
    one = leader_of(one);
    other = leader_of(other);
    if (one->number < other->number)
        other->goes_with = one;
    else if (one != other)
        one->goes_with = other;
}

/* Blocks that take turns may fit one by one, but not together. */
static bool share_a_loop(const struct search *search, const struct finding *one,
                         const struct finding *other)
{
    const double tolerated_share = 0.05;
    const char *function = site_of(search->run, one->origin)->position.function;
    return one->bound_ns > 0 && other->bound_ns > 0 && one->remedy == other->remedy && function &&
           site_of(search->run, other->origin)->position.function == function &&
           one->first_call < other->last_call && other->first_call < one->last_call &&
           fabs(one->calls - other->calls) <= tolerated_share * one->calls &&
           one->block_bytes + other->block_bytes <= room_bytes(search->report) / MOST_NEIGHBOURS;
}

void join_within_loops(struct search *search)
{
    struct finding **findings = search->findings.items;
    for (size_t i = 0; i < search->findings.count; i++) {
        for (size_t back = 1; back <= i && back <= MOST_NEIGHBOURS; back++) {
            if (share_a_loop(search, findings[i], findings[i - back]))
                join_findings(findings[i - back], findings[i]);
        }
    }
}

/* One line can be several sites: one for each kernel, and for each instance of a template. */
static uint32_t line_number(struct interner *lines, const struct site *site, int remedy)
{
    const struct position *position = &site->position;
    intptr_t key[] = {(intptr_t)(position->file ? position->file : site->where), position->line,
                      remedy};
    return intern(lines, key, sizeof key);
}

static bool can_merge(const struct finding *finding)
{
    return finding->bound_ns > 0 && finding->saving_ns.value > 0 && !finding->may_lose;
}

/* Findings are one if they are one edit: of the same line, or of lines that were joined. */
static void merge_same_edits(struct search *search)
{
    struct interner lines = {0};
    finding_list firsts = {0};
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each;
        const struct site *site = site_of(search->run, finding->origin);
        if (!can_merge(finding) || !site->position.file)
            continue;
        uint32_t line = line_number(&lines, site, finding->remedy);
        if (line < firsts.count)
            join_findings(firsts.items[line], finding);
        else
            APPEND(firsts) = finding;
    }
    FOR_EACH (finding, search->findings) {
        if ((*finding)->goes_with && (*finding)->whole == *finding)
            absorb(leader_of(*finding), *finding);
    }
    free(firsts.items);
    interner_destroy(&lines);
}

bool merge_small_findings(struct search *search, double small_ns)
{
    if (!search->is_merged)
        merge_same_edits(search);
    search->is_merged = true;
    finding_list all = {0}, alike = {0};
    FOR_EACH (finding, search->findings) {
        if (can_merge(*finding))
            APPEND(all) = *finding;
    }
    SORT(all, by_remedy_and_larger_first);
    bool merged = false;
    for (size_t i = 0; i < all.count; i++) {
        APPEND(alike) = all.items[i];
        if (i + 1 == all.count || all.items[i + 1]->remedy != all.items[i]->remedy) {
            merged |= merge_alike(&alike, small_ns);
            alike.count = 0;
        }
    }
    free(all.items);
    free(alike.items);
    return merged;
}

static bool is_charged_to(const struct finding *finding, uint32_t origin)
{
    const struct finding *charged = finding->search->charges[origin].finding;
    return charged && charged->whole == finding;
}

bool finding_covers(const struct finding *finding, uint32_t site)
{
    const struct run *run = finding->search->run;
    FOR_EACH (part, finding->parts) {
        if (run_site_of(run, part->origin) == site)
            return true;
    }
    for (uint32_t origin = 0; origin < run->origins.count; origin++) {
        if (run_site_of(run, origin) == site && is_charged_to(finding, origin))
            return true;
    }
    return false;
}

struct line {
    uint32_t origin; /* that was charged most */
    double origin_ns, ns;
};

typedef ARRAY(struct line) line_list;

static void add_to_line(line_list *lines, struct interner *numbers, const struct search *search,
                        uint32_t origin, double ns)
{
    uint32_t number = line_number(numbers, named_site(search, origin), 0);
    if (number >= lines->count) {
        APPEND(*lines) = (struct line){origin, ns, ns};
        return;
    }
    struct line *line = &lines->items[number];
    line->origin = ns > line->origin_ns ? origin : line->origin;
    line->origin_ns = fmax(line->origin_ns, ns);
    line->ns += ns;
}

void name_places(struct finding *finding)
{
    const struct search *search = finding->search;
    const struct run *run = search->run;
    struct interner numbers = {0};
    line_list lines = {0};
    for (uint32_t origin = 0; origin < run->origins.count; origin++) {
        if (is_charged_to(finding, origin))
            add_to_line(&lines, &numbers, search, origin, search->charges[origin].ns);
    }
    /* An origin that serves several findings is charged to the last only. */
    FOR_EACH (part, finding->parts) {
        if (!is_charged_to(finding, part->origin) && (part->bound_ns > 0 || !lines.count))
            add_to_line(&lines, &numbers, search, part->origin, part->bound_ns);
    }
    SORT_BY_TWO(lines, ns, FALLING, origin, RISING);
    FOR_EACH (line, lines) {
        if (line == lines.items)
            finding->origin = line->origin;
        else if (!finding->host_site.where)
            APPEND(finding->other_lines) = named_site(search, line->origin);
    }
    finding->where = finding_site(finding)->where;
    free(lines.items);
    interner_destroy(&numbers);

    const struct position *position = &finding_site(finding)->position;
    double others = (double)finding->other_lines.count;
    if (others == 0)
        finding->places = format_string("%s", finding->where);
    else if (position->file)
        finding->places =
            format_string("%s:%lld and %s more line%s", file_name_of(position->file),
                          (long long)position->line, count_text(others).text, plural(others));
    else
        finding->places = format_string("%s and %s more place%s", finding->where,
                                        count_text(others).text, plural(others));
}
