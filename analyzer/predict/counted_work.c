#include "analyzer/predict/counted_work.h"

#include "analyzer/predict/amount_law.h"

/* Of a count whose unit is idle, beside that of the busiest. */
#define IDLE_UNIT_SURPRISE 4.0
/* Where each size has another kernel, only their arithmetic is the same work. */
#define OTHER_CODE_SURPRISE 6.0
#define LEAST_READ_SHARE 0.5
enum { LEAST_SIZES = 2, MOST_SHAPES = 2 };

const struct counted *level_counted(const struct level *level, uint32_t group)
{
    for (size_t i = 0; i < level->count; i++) {
        const struct usage *usage = usage_at(&level->samples[i].usage, group);
        if (usage->counted.device_ns > LEAST_READ_SHARE * usage->amounts[QUANTITY_DEVICE_NS])
            return &usage->counted;
    }
    return NULL;
}

static struct law growing_part(const struct law *law)
{
    struct law part = {.pads = law->pads};
    for (size_t i = 0; i < law->count; i++) {
        if (law->coefficients[i] <= 0)
            continue;
        part.terms[part.count] = law->terms[i];
        part.coefficients[part.count++] = law->coefficients[i] * (law->step > 0 ? law->step : 1);
    }
    part.cap = law->cap;
    return part;
}

/* The likeliest law with each leading term, since a few rough counts may leave that open. */
static void add_shapes(counted_works *works, const struct rivals *rivals, enum counted_kind kind,
                       double surprise)
{
    size_t first = works->count;
    struct size size = LAST(rivals->points).size;
    FOR_EACH (rival, rivals->laws) {
        struct term leading = law_leading_term(&rival->law, size);
        bool is_new = works->count < first + MOST_SHAPES;
        for (size_t i = first; i < works->count; i++) {
            struct term known = law_leading_term(&works->items[i].law, size);
            is_new &= !term_equals(&known, &leading);
        }
        if (is_new)
            APPEND(*works) =
                (struct counted_work){growing_part(&rival->law),
                                      surprise + rival->score - rivals->laws.items[0].score, kind};
    }
}

static double surprise_of(const struct counted *counted, enum counted_kind kind,
                          bool changes_kernel)
{
    enum counted_kind unit = kind == COUNTED_L2_BYTES       ? COUNTED_L2_NS
                             : kind == COUNTED_INSTRUCTIONS ? COUNTED_SM_NS
                                                            : kind;
    double share = ratio_or(counted->amounts[unit], counted->amounts[COUNTED_BUSIEST_NS], 0);
    return IDLE_UNIT_SURPRISE * (1 - share) +
           (changes_kernel && kind != COUNTED_ARITHMETIC_NS ? OTHER_CODE_SURPRISE : 0);
}

counted_works counted_works_fit(struct sizes sizes, uint32_t group, const struct time_prior *prior,
                                struct term blocks)
{
    const struct level *levels = sizes.study->levels.items;
    bool changes_kernel = sizes.study->table.groups.items[group].changes_kernel;
    struct amount_prior amount = {prior->candidates,
                                  prior->data,
                                  prior->data,
                                  sizes.study->axes.count == 1,
                                  changes_kernel ? AMOUNT_OF_LIBRARY_WORK : AMOUNT_OF_WORK,
                                  .passes = changes_kernel ? prior->data : blocks};
    counted_works works = {0};
    for (enum counted_kind kind = 0; kind <= COUNTED_SM_NS; kind++) {
        point_list points = {0};
        const struct counted *largest = NULL;
        for (const struct level *level = levels; level < levels + sizes.count; level++) {
            const struct counted *counted = level_counted(level, group);
            if (!counted || !(counted->amounts[kind] > 0))
                continue;
            APPEND(points) = (struct observation){level->size, counted_total(counted, kind), 0};
            largest = counted;
        }
        if (points.count < LEAST_SIZES) {
            free(points.items);
            continue;
        }
        amount.is_measured = kind != COUNTED_INSTRUCTIONS || changes_kernel;
        AUTO(rivals_destroy) struct rivals rivals = amount_law_fit(points, &amount);
        if (kind == COUNTED_INSTRUCTIONS && !changes_kernel)
            amount.passes = law_leading_term(rivals_best(&rivals), LAST(points).size);
        add_shapes(&works, &rivals, kind, surprise_of(largest, kind, changes_kernel));
    }
    return works;
}

struct law work_of_a_block(const struct law *work, const struct term *blocks)
{
    struct law each = {0};
    for (size_t i = 0; i < work->count; i++) {
        if (term_outgrows(blocks, &work->terms[i]))
            continue;
        each.terms[each.count] = term_quotient(work->terms[i], blocks);
        each.coefficients[each.count++] = work->coefficients[i];
    }
    return each.count ? each : (struct law){1, .coefficients = {1}};
}
