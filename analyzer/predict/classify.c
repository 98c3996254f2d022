#include "analyzer/predict/classify.h"

#include <string.h>

struct classifier {
    const struct growth_laws *laws;
    struct size size;
    const struct sample *run;
    function_growths *functions;
    struct growth_classes *result;
};

static struct growth growth_of(const struct classifier *classifier, uint32_t group,
                               enum quantity quantity)
{
    return law_growth(rivals_best(&classifier->laws->groups[group].amounts[quantity]),
                      classifier->size);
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

static enum cost_class growing_class(const struct growth_laws *laws, struct growth growth)
{
    return term_outgrows(&growth.term, &laws->data) ? CLASS_COMPUTATION : CLASS_LINEAR;
}

enum cost_class class_of_growth(const struct growth_laws *laws, struct growth growth)
{
    return growth.constant_share > 0.5 ? CLASS_CONSTANT : growing_class(laws, growth);
}

/* Returns the class that gets most of it. */
static enum cost_class place(const struct classifier *classifier, struct growth growth, int64_t ns)
{
    classifier->result->classes[growing_class(classifier->laws, growth)] +=
        round_i64((double)ns * (1 - growth.constant_share));
    return class_of_growth(classifier->laws, growth);
}

static void list(const struct classifier *classifier, struct classified item, struct growth growth)
{
    if (!item.exposed_ns) {
        free(item.function);
        return;
    }
    item.growth = item.class == CLASS_CONSTANT || term_is_constant(&growth.term)
                      ? format_string("constant")
                      : term_text(&growth.term, &classifier->laws->study->axes);
    APPEND(classifier->result->items) = item;
}

static void classify_host_code(const struct classifier *classifier, struct classified item,
                               struct growth growth, double ns)
{
    item.is_host_code = true;
    item.exposed_ns = round_i64(ns);
    item.class = place(classifier, growth, item.exposed_ns);
    list(classifier, item, growth);
}

/* Of a group's exposed host time. Returns the part that they take. */
static double name_functions(const struct classifier *classifier, uint32_t group, double ns)
{
    return ns - function_growths_add(classifier->functions,
                                     host_code_of(classifier->laws, classifier->run, group),
                                     classifier->size, ns);
}

static void classify_functions(const struct classifier *classifier, const uint32_t *group_sites,
                               const struct run *run)
{
    FOR_EACH (part, *classifier->functions) {
        const struct host_function *function =
            &classifier->laws->study->table.functions.items.items[part->function];
        uint32_t site = group_sites[part->group];
        struct classified item = {
            part->group == EXIT_GROUP ? "the program's exit" : run->sites.items[site].where,
            part->group == EXIT_GROUP ? NONE : site, .function = function_text(function)};
        classify_host_code(classifier, item, part->growth, part->ns);
    }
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

static void classify_exit(const struct classifier *classifier, const struct accounting *accounting)
{
    struct classified exit = {"the program's exit", NONE,
                              .exposed_ns = accounting->parts[PART_TEAR_DOWN]};
    double host_ns = (double)accounting->host_after_last_ns;
    classify_host_code(classifier, exit, growth_of(classifier, EXIT_GROUP, QUANTITY_HOST_NS),
                       host_ns - name_functions(classifier, EXIT_GROUP, host_ns));
    struct growth tear_down = growth_of(classifier, EXIT_GROUP, QUANTITY_CALL_NS);
    exit.class = place(classifier, tear_down, exit.exposed_ns);
    list(classifier, exit, tear_down);
}

/* A site may be reached along several paths, as a helper function is. */
struct paths {
    uint32_t own, host; /* the groups with the most time of their own, and the most host code */
    double own_ns, host_ns, all_host_ns;
    double named_ns; /* of the site's exposed host time */
};

static void add_path(struct paths *paths, uint32_t group, const double *amounts)
{
    double own_ns = amounts[QUANTITY_DEVICE_NS] + amounts[QUANTITY_CALL_NS];
    paths->own = own_ns >= paths->own_ns ? group : paths->own;
    paths->host = amounts[QUANTITY_HOST_NS] >= paths->host_ns ? group : paths->host;
    paths->own_ns = fmax(paths->own_ns, own_ns);
    paths->host_ns = fmax(paths->host_ns, amounts[QUANTITY_HOST_NS]);
}

/* Each path's functions get their part of the host code. The rest goes by the costliest path. */
static void classify_sites(const struct classifier *classifier, struct study *study,
                           const struct report *report)
{
    const struct run *run = report->run;
    const usage_list *usage = &classifier->run->usage;
    const struct site_time *times = report->accounting.sites;
    AUTO_FREE uint32_t *groups = groups_of_origins(&study->table, run);
    AUTO_FREE uint32_t *group_sites = allocate(study->table.groups.count, sizeof *group_sites);
    AUTO_FREE struct paths *paths = allocate(run->sites.count, sizeof *paths);
    for (size_t i = 0; i < run->origins.count; i++) {
        uint32_t site = run->origins.items[i].site;
        if (site != NONE)
            add_path(&paths[group_sites[groups[i]] = site], groups[i],
                     usage_at(usage, groups[i])->amounts);
    }
    for (uint32_t group = 1; group < usage->count && run->sites.count; group++)
        paths[group_sites[group]].all_host_ns += usage->items[group].amounts[QUANTITY_HOST_NS];
    for (uint32_t group = 1; group < usage->count && run->sites.count; group++) {
        struct paths *own = &paths[group_sites[group]];
        double share = ratio_or(usage->items[group].amounts[QUANTITY_HOST_NS], own->all_host_ns, 0);
        own->named_ns += name_functions(classifier, group,
                                        share * (double)times[group_sites[group]].host_before_ns);
    }
    AUTO_FREE struct forecast forecast = forecast_at(classifier->laws, classifier->size);
    for (uint32_t site = 0; site < run->sites.count; site++) {
        classify_site(classifier, report, site, paths[site].own, &forecast);
        classify_host_code(classifier,
                           (struct classified){.where = run->sites.items[site].where, .site = site},
                           growth_of(classifier, paths[site].host, QUANTITY_HOST_NS),
                           (double)times[site].host_before_ns - paths[site].named_ns);
    }
    classify_exit(classifier, &report->accounting);
    classify_functions(classifier, group_sites, run);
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
    AUTO_FREE function_growths functions = {0};
    classify_sites(&(struct classifier){&laws, own->size, own, &functions, result}, study, report);
    result->classes[CLASS_CONSTANT] = report->accounting.wall_ns - result->classes[CLASS_LINEAR] -
                                      result->classes[CLASS_COMPUTATION];
    SORT_BY(result->items, exposed_ns, FALLING);
    growth_laws_destroy(&laws);
    return result;
}

void growth_classes_destroy(struct growth_classes *classes)
{
    if (!classes)
        return;
    FOR_EACH (item, classes->items) {
        free(item->growth);
        free(item->function);
    }
    free(classes->items.items);
    free(classes);
}
