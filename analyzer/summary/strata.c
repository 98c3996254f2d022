#include "analyzer/summary/strata.h"

#include "analyzer/base/numbers.h"

/* A part with fewer samples also draws on those of its neighbours. Samples differ in weight, which
 * would count for nothing if each were alone. */
enum { LEAST_LOOKS = 2 };

struct part {
    double covered_ns, looked_ns, looks;
    double factor; /* for the weight of its looks */
};

struct stratum {
    double even_ns;
    struct part *parts; /* NULL until a look falls in one of its gaps */
};

struct tally {
    uint32_t stratum, part, owner, unused;
    double ns;
};

static struct stratum *stratum_of(struct strata *strata, uint32_t index)
{
    EXTEND(strata->strata, (size_t)index + 1);
    return &strata->strata.items[index];
}

static struct part *parts_of(struct stratum *stratum)
{
    if (!stratum->parts)
        stratum->parts = allocate(GAP_PARTS, sizeof *stratum->parts);
    return stratum->parts;
}

void strata_add_time(struct strata *strata, uint32_t stratum, uint32_t part, int64_t ns)
{
    if (part == GAP_PARTS)
        stratum_of(strata, stratum)->even_ns += (double)ns;
    else
        parts_of(stratum_of(strata, stratum))[part].covered_ns += (double)ns;
}

void strata_add_looks(struct strata *strata, uint32_t stratum, uint32_t part, uint32_t owner,
                      double ns, double count)
{
    struct tally tally = {stratum, part, owner, 0, 0};
    uint32_t index = intern(&strata->known, &tally, offsetof(struct tally, ns));
    if (index == strata->tallies.count)
        APPEND(strata->tallies) = tally;
    strata->tallies.items[index].ns += ns;
    struct part *own = &parts_of(stratum_of(strata, stratum))[part];
    own->looked_ns += ns;
    own->looks += count;
}

static void share_out(struct part *parts, int middle, double ns)
{
    int first = middle, last = middle;
    double looked_ns = parts[middle].looked_ns, looks = parts[middle].looks;
    while (looks < LEAST_LOOKS && last - first < GAP_PARTS - 1) {
        const struct part none = {0}, *before = first ? &parts[--first] : &none,
                          *after = last < GAP_PARTS - 1 ? &parts[++last] : &none;
        looked_ns += before->looked_ns + after->looked_ns;
        looks += before->looks + after->looks;
    }
    for (int i = first; i <= last; i++)
        parts[i].factor += ratio_or(ns, looked_ns, 0);
}

void strata_settle(struct strata *strata, double *owners_ns)
{
    FOR_EACH (stratum, strata->strata) {
        for (int i = 0; stratum->parts && i < GAP_PARTS; i++)
            share_out(stratum->parts, i,
                      stratum->parts[i].covered_ns + stratum->even_ns / GAP_PARTS);
    }
    FOR_EACH (tally, strata->tallies)
        owners_ns[tally->owner] +=
            tally->ns * strata->strata.items[tally->stratum].parts[tally->part].factor;
    FOR_EACH (stratum, strata->strata)
        free(stratum->parts);
    free(strata->strata.items);
    free(strata->tallies.items);
    interner_destroy(&strata->known);
}
