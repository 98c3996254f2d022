#include "analyzer/predict/classify.h"

#include <string.h>

struct growth {
    struct term term;
    double constant_share;
};

struct classifier {
    const struct growth_laws *laws;
    struct size size;
    struct growth_classes *result;
};

static struct growth growth_of(const struct classifier *classifier, uint32_t group,
                               enum quantity quantity)
{
    const struct law *law = &classifier->laws->groups[group].amounts[quantity].best;
    struct term term = law_leading_term(law, classifier->size);
    return (struct growth){term,
                           term_is_constant(&term) ? 1 : law_constant_share(law, classifier->size)};
}

/* What is exact decides, where the site has it: its bytes, or else how often it ran. */
static struct growth site_growth(const struct classifier *classifier, uint32_t group,
                                 const struct forecast *forecast)
{
    const struct group_key *key = &classifier->laws->study->table.groups.items[group].key;
    if (key->operation == OP_LAUNCH)
        return (struct growth){forecast->groups[group].device_growth, 0};
    struct growth bytes = growth_of(classifier, group, QUANTITY_BYTES);
    return bytes.constant_share < 1 ? bytes : growth_of(classifier, group, QUANTITY_COUNT);
}

/* Returns the class that gets most of it. */
static enum cost_class place(const struct classifier *classifier, struct growth growth, int64_t ns)
{
    enum cost_class class =
        term_outgrows(&growth.term, &classifier->laws->data) ? CLASS_COMPUTATION : CLASS_LINEAR;
    classifier->result->classes[class] += round_i64((double)ns * (1 - growth.constant_share));
    return growth.constant_share > 0.5 ? CLASS_CONSTANT : class;
}

static void list(const struct classifier *classifier, struct classified item, struct growth growth)
{
    if (!item.exposed_ns)
        return;
    item.growth = item.class == CLASS_CONSTANT || term_is_constant(&growth.term)
                      ? format_string("constant")
                      : term_text(&growth.term, &classifier->laws->study->axes);
    APPEND(classifier->result->items) = item;
}

static void classify_host_code(const struct classifier *classifier, struct classified item,
                               uint32_t group, int64_t ns)
{
    struct growth growth = growth_of(classifier, group, QUANTITY_HOST_NS);
    item.is_host_code = true;
    item.exposed_ns = ns;
    item.class = place(classifier, growth, ns);
    list(classifier, item, growth);
}

static void classify_site(const struct classifier *classifier, const struct report *report,
                          uint32_t site, uint32_t group, const struct forecast *forecast)
{
    const struct site_time *time = &report->accounting.sites[site];
    struct classified item = {report->run->sites.items[site].where, site,
                              .exposed_ns = time->exposed_ns + time->call_exposed_ns};
    struct growth growth = site_growth(classifier, group, forecast);
    if (report->run->sites.items[site].operation == OP_LAUNCH) {
        classifier->result->classes[CLASS_COMPUTATION] += time->exposed_ns;
        struct growth launches = growth_of(classifier, group, QUANTITY_COUNT);
        enum cost_class of_calls = place(classifier, launches, time->call_exposed_ns);
        item.class = time->exposed_ns >= time->call_exposed_ns ? CLASS_COMPUTATION : of_calls;
        growth = time->exposed_ns >= time->call_exposed_ns ? growth : launches;
    } else {
        item.class = place(classifier, growth, item.exposed_ns);
    }
    list(classifier, item, growth);
}

/* A site reached along several paths, as a helper function is, goes by the costliest of them. */
static void classify_sites(const struct classifier *classifier, struct study *study,
                           const struct report *report, const usage_list *usage)
{
    const struct run *run = report->run;
    uint32_t *groups = groups_of_origins(&study->table, run);
    struct leaders {
        uint32_t own, host;
        double own_ns, host_ns;
    } *leaders = allocate(run->sites.count, sizeof *leaders);
    for (size_t i = 0; i < run->origins.count; i++) {
        if (run->origins.items[i].site == NONE)
            continue;
        struct leaders *leader = &leaders[run->origins.items[i].site];
        const double *amounts = usage_at(usage, groups[i])->amounts;
        double own_ns = amounts[QUANTITY_DEVICE_NS] + amounts[QUANTITY_CALL_NS];
        leader->own = own_ns >= leader->own_ns ? groups[i] : leader->own;
        leader->host = amounts[QUANTITY_HOST_NS] >= leader->host_ns ? groups[i] : leader->host;
        leader->own_ns = fmax(leader->own_ns, own_ns);
        leader->host_ns = fmax(leader->host_ns, amounts[QUANTITY_HOST_NS]);
    }
    struct forecast forecast = forecast_at(classifier->laws, classifier->size);
    for (uint32_t site = 0; site < run->sites.count; site++) {
        classify_site(classifier, report, site, leaders[site].own, &forecast);
        classify_host_code(classifier,
                           (struct classified){.where = run->sites.items[site].where, .site = site},
                           leaders[site].host, report->accounting.sites[site].host_before_ns);
    }
    free(forecast.groups);
    free(leaders);
    free(groups);
}

struct growth_classes *classify_by_growth(struct study *study, const struct report *report)
{
    const struct sample *own = NULL;
    FOR_EACH (sample, study->samples)
        own = strcmp(sample->path, report->run->path) == 0 ? sample : own;
    const double *least = study->levels.items[0].size.axes, *most = LAST(study->levels).size.axes;
    if (!own || study->levels.count < LEAST_SIZES_TO_CLASSIFY ||
        most[0] * most[1] < 1.5 * least[0] * least[1])
        return NULL;
    struct growth_classes *result = allocate(1, sizeof *result);
    *result = (struct growth_classes){.size = study_params(study, own->size),
                                      .source = study->source,
                                      .size_count = study->levels.count};
    struct growth_laws laws = growth_laws_fit(study, study->levels.count);
    struct classifier classifier = {&laws, own->size, result};
    classify_sites(&classifier, study, report, &own->usage);

    const struct accounting *accounting = &report->accounting;
    struct classified exit = {"the exit", NONE, .exposed_ns = accounting->parts[PART_TEAR_DOWN]};
    classify_host_code(&classifier, exit, EXIT_GROUP, accounting->host_after_last_ns);
    struct growth tear_down = growth_of(&classifier, EXIT_GROUP, QUANTITY_CALL_NS);
    exit.class = place(&classifier, tear_down, exit.exposed_ns);
    list(&classifier, exit, tear_down);

    result->classes[CLASS_CONSTANT] =
        accounting->wall_ns - result->classes[CLASS_LINEAR] - result->classes[CLASS_COMPUTATION];
    SORT_BY(result->items, exposed_ns, FALLING);
    growth_laws_destroy(&laws);
    return result;
}

void growth_classes_destroy(struct growth_classes *classes)
{
    if (!classes)
        return;
    FOR_EACH (item, classes->items)
        free(item->growth);
    free(classes->items.items);
    free(classes);
}
