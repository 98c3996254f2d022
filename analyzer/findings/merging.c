#include "analyzer/findings/merging.h"

#include <string.h>

/* A line with less than this share of what its remedy could save is one of many. */
#define ONE_OF_MANY_SHARE 0.1
/* The smallest lines, which together have this share, are not worth the reader's editing. */
#define NEGLIGIBLE_SHARE 0.05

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

bool merge_small_findings(struct search *search, double small_ns)
{
    finding_list all = {0}, alike = {0};
    FOR_EACH (finding, search->findings) {
        if ((*finding)->bound_ns > 0 && (*finding)->saving_ns.value > 0 && !(*finding)->may_lose)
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

bool finding_covers(const struct finding *finding, uint32_t site)
{
    FOR_EACH (part, finding->parts) {
        if (run_site_of(finding->search->run, part->origin) == site)
            return true;
    }
    return false;
}

static int larger_part_first(const void *left_part, const void *right_part)
{
    const struct finding_part *left = left_part, *right = right_part;
    int order = COMPARE(right->bound_ns, left->bound_ns);
    return order ? order : COMPARE(left->origin, right->origin);
}

/* Several sites can be on one line, which is named once. */
void name_places(struct finding *finding)
{
    const struct run *run = finding->search->run;
    SORT(finding->parts, larger_part_first);
    finding->origin = finding->parts.items[0].origin;
    finding->where = site_of(run, finding->origin)->where;
    struct interner named = {0};
    intern(&named, finding->where, strlen(finding->where));
    FOR_EACH (part, finding->parts) {
        const struct site *site = site_of(run, part->origin);
        if (intern(&named, site->where, strlen(site->where)) > finding->other_lines.count)
            APPEND(finding->other_lines) = site;
    }
    interner_destroy(&named);

    const struct position *position = &site_of(run, finding->origin)->position;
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
