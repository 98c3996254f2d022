#include "analyzer/replay/matching.h"

#include <string.h>

#include "analyzer/run/stack.h"

enum side { BEFORE, AFTER, SIDES };

/* What two sites must share, from the strictest on. The kind of host memory is never part of it,
 * since pinning a buffer is a fix to the same site. */
enum likeness { SAME_FUNCTION, SAME_FILE, SAME_OPERATION, LIKENESSES };

struct entry {
    uint32_t key, site;
    enum side side;
    int64_t place;
    double calls, bytes;
};

typedef ARRAY(struct entry) entry_list;

struct matcher {
    const struct report *reports[SIDES];
    uint32_t *partners[SIDES];
};

/* Code without line numbers is placed by its module and offset. */
static const char *locate(const struct run *run, const struct site *site, int64_t *place)
{
    *place = site->position.line;
    if (site->position.file)
        return file_name_of(site->position.file);
    for (struct stack_walk walk = stack_walk(run, &run->origins.items[site->origin]);
         stack_next(&walk);) {
        if (walk.is_users && walk.module) {
            *place = walk.frame->offset;
            return walk.module->name;
        }
    }
    return site->where;
}

static struct entry entry_of(const struct report *report, uint32_t index, enum likeness likeness,
                             struct interner *keys)
{
    const struct site *site = &report->run->sites.items[index];
    const struct site_time *time = &report->accounting.sites[index];
    struct entry entry = {
        .site = index, .calls = (double)time->calls, .bytes = (double)time->bytes};
    const char *file = locate(report->run, site, &entry.place);
    const char *function = site->position.function ? site->position.function : "";
    AUTO_FREE char *key =
        format_string("%d %d %s\n%s\n%s", (int)site->operation, (int)site->direction,
                      site->kernel ? site->kernel : "", likeness <= SAME_FILE ? file : "",
                      likeness == SAME_FUNCTION ? function : "");
    entry.key = intern(keys, key, strlen(key));
    return entry;
}

static int in_source_order(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry, *right = right_entry;
    return left->key != right->key       ? COMPARE(left->key, right->key)
           : left->side != right->side   ? COMPARE(left->side, right->side)
           : left->place != right->place ? COMPARE(left->place, right->place)
                                         : COMPARE(left->site, right->site);
}

/* The distance in the source only breaks ties. */
static double unlikeness(const struct entry *left, const struct entry *right)
{
    return fabs(log((left->bytes + 1) / (right->bytes + 1))) +
           fabs(log((left->calls + 1) / (right->calls + 1))) +
           1e-3 * log1p(fabs((double)left->place - (double)right->place));
}

/* Edits move lines but seldom reorder them. So the pairs keep their order, and each entry of the
 * shorter list takes the likest of those that leave enough for the rest. */
static void pair_in_order(struct matcher *matcher, const struct entry *few, size_t few_count,
                          const struct entry *many, size_t many_count)
{
    const struct entry *next = many;
    for (size_t i = 0; i < few_count; i++) {
        const struct entry *best = next;
        for (const struct entry *other = next; other <= many + many_count - few_count + i;
             other++) {
            if (unlikeness(&few[i], other) < unlikeness(&few[i], best))
                best = other;
        }
        matcher->partners[few[i].side][few[i].site] = best->site;
        matcher->partners[best->side][best->site] = few[i].site;
        next = best + 1;
    }
}

static void pair_unmatched(struct matcher *matcher, enum likeness likeness)
{
    AUTO(interner_destroy) struct interner keys = {0};
    AUTO_FREE entry_list entries = {0};
    for (enum side side = BEFORE; side < SIDES; side++) {
        for (uint32_t site = 0; site < matcher->reports[side]->run->sites.count; site++) {
            if (matcher->partners[side][site] != NONE)
                continue;
            struct entry entry = entry_of(matcher->reports[side], site, likeness, &keys);
            entry.side = side;
            APPEND(entries) = entry;
        }
    }
    SORT(entries, in_source_order);
    for (size_t at = 0; at < entries.count;) {
        const struct entry *first = &entries.items[at];
        size_t counts[SIDES] = {0};
        for (; at < entries.count && entries.items[at].key == first->key; at++)
            counts[entries.items[at].side]++;
        /* Outside one function, order means nothing: only an unambiguous pair will do. */
        if (likeness != SAME_FUNCTION && (counts[BEFORE] != 1 || counts[AFTER] != 1))
            continue;
        const struct entry *lists[SIDES] = {first, first + counts[BEFORE]};
        bool shorter = counts[AFTER] < counts[BEFORE];
        pair_in_order(matcher, lists[shorter], counts[shorter], lists[!shorter], counts[!shorter]);
    }
}

uint32_t *sites_match(const struct report *before, const struct report *after)
{
    struct matcher matcher = {{before, after}, {NULL}};
    for (enum side side = BEFORE; side < SIDES; side++) {
        size_t count = matcher.reports[side]->run->sites.count;
        matcher.partners[side] = allocate(count, sizeof(uint32_t));
        memset(matcher.partners[side], 0xff, count * sizeof(uint32_t));
    }
    for (enum likeness likeness = SAME_FUNCTION; likeness < LIKENESSES; likeness++)
        pair_unmatched(&matcher, likeness);
    free(matcher.partners[AFTER]);
    return matcher.partners[BEFORE];
}
