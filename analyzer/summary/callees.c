#include "analyzer/summary/callees.h"

#include "analyzer/base/interner.h"

/* The three parts that a row has room for should make up about half of it. */
#define FAIR_SHARE (1.0 / 6)

struct sums {
    struct interner keys;
    ARRAY(double) ns;
};

/* Of the place's line: in the function of that name, or in all for NULL. Valid until the next. */
static double *sum_of(struct sums *sums, const struct host_place *place, const char *name)
{
    intptr_t key[] = {place->function, place->line, (intptr_t)name};
    uint32_t index = intern(&sums->keys, key, sizeof key);
    EXTEND(sums->ns, (size_t)index + 1);
    return &sums->ns.items[index];
}

static const char *choose(const struct host *host, struct sums *sums,
                          const struct host_place *place)
{
    double least_ns = FAIR_SHARE * *sum_of(sums, place, NULL);
    const struct host_callee *callee = &host->callees.items[place->callee];
    while (callee->caller != NONE && *sum_of(sums, place, callee->name) < least_ns)
        callee = &host->callees.items[callee->caller];
    return callee->name;
}

const char **callees_choose(const struct host *host, const double *places_ns)
{
    struct sums sums = {0};
    for (size_t i = 0; i < host->places.count; i++) {
        const struct host_place *place = &host->places.items[i];
        if (places_ns[i] <= 0)
            continue;
        *sum_of(&sums, place, NULL) += places_ns[i];
        for (uint32_t at = place->callee; at != NONE; at = host->callees.items[at].caller)
            *sum_of(&sums, place, host->callees.items[at].name) += places_ns[i];
    }
    const char **names = (const char **)allocate(host->places.count, sizeof *names);
    for (size_t i = 0; i < host->places.count; i++) {
        const struct host_place *place = &host->places.items[i];
        names[i] =
            place->callee == NONE || places_ns[i] <= 0 ? place->within : choose(host, &sums, place);
    }
    interner_destroy(&sums.keys);
    free(sums.ns.items);
    return names;
}
