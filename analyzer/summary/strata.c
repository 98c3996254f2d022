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
    struct part *parts; /* NULL if it has no gap */
};

struct tally {
    uint32_t stratum, part, owner, unused;
    double ns;
};

static struct part *parts_of(struct strata *strata, uint32_t index)
{
    EXTEND(strata->strata, (size_t)index + 1);
    struct stratum *stratum = &strata->strata.items[index];
    if (!stratum->parts)
        stratum->parts = allocate(UNCUT_GAPS + 1, sizeof *stratum->parts);
    return stratum->parts;
}

void strata_add_time(struct strata *strata, uint32_t stratum, uint32_t part, int64_t ns)
{
    parts_of(strata, stratum)[part].covered_ns += (double)ns;
}

void strata_add_looks(struct strata *strata, uint32_t stratum, uint32_t part, uint32_t owner,
                      double ns, double count)
{
    struct tally tally = {stratum, part, owner, 0, 0};
    uint32_t index = intern(&strata->known, &tally, offsetof(struct tally, ns));
    if (index == strata->tallies.count)
        APPEND(strata->tallies) = tally;
    strata->tallies.items[index].ns += ns;
    struct part *own = &parts_of(strata, stratum)[part];
    own->looked_ns += ns;
    own->looks += count;
}

static struct part sum_of(const struct part *parts, int first, int last)
{
    struct part sum = {0};
    for (int i = first; i <= last; i++) {
        sum.looked_ns += parts[i].looked_ns;
        sum.looks += parts[i].looks;
    }
    return sum;
}

static void share_out(struct part *parts, int own)
{
    int first = own, last = own;
    int lowest = own < LONG_GAP_PARTS ? 0 : LONG_GAP_PARTS;
    int highest = (own < LONG_GAP_PARTS ? LONG_GAP_PARTS : UNCUT_GAPS) - 1;
    while (own != UNCUT_GAPS && last - first < highest - lowest &&
           sum_of(parts, first, last).looks < LEAST_LOOKS) {
        first -= first > lowest;
        last += last < highest;
    }
    if (sum_of(parts, first, last).looks < LEAST_LOOKS) {
        first = 0;
        last = UNCUT_GAPS;
    }
    double factor = ratio_or(parts[own].covered_ns, sum_of(parts, first, last).looked_ns, 0);
    for (int i = first; i <= last; i++)
        parts[i].factor += factor;
}

void strata_settle(struct strata *strata, double *owners_ns)
{
    FOR_EACH (stratum, strata->strata) {
        for (int i = 0; stratum->parts && i <= UNCUT_GAPS; i++) {
            if (stratum->parts[i].covered_ns > 0)
                share_out(stratum->parts, i);
        }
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
