#include "analyzer/predict/usage.h"

#include <string.h>

#include "analyzer/run/names.h"
#include "analyzer/run/sites.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/occupancy.h"

enum { BINS_PER_DOUBLING = 8, ACTION_WIDTH = 32 };

static uint32_t group_for(struct group_table *table, struct group_key key, const char *where,
                          const char *action, const char *kernel)
{
    uint32_t index = intern(&table->keys, &key, sizeof key);
    if (index == table->groups.count)
        APPEND(table->groups) = (struct group){key,
                                               intern_string(&table->texts, where),
                                               intern_string(&table->texts, action),
                                               kernel,
                                               index,
                                               false};
    return index;
}

uint32_t *groups_of_origins(struct group_table *table, const struct run *run)
{
    group_for(table, (struct group_key){.operation = ABSENT, .direction = ABSENT},
              "the program's exit", "tear-down", NULL);
    uint32_t *groups = allocate(run->origins.count, sizeof *groups);
    for (size_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        if (origin->site == NONE)
            continue;
        const struct site *site = &run->sites.items[origin->site];
        const char *kernel = origin->kernel ? intern_string(&table->texts, origin->kernel) : NULL;
        struct group_key key = {sites_path_hash(run, origin, !table->ignores_lines),
                                (uintptr_t)kernel, origin->operation, origin->direction};
        uint32_t group =
            group_for(table, key, site->where, site_action(site, ACTION_WIDTH).text, kernel);
        groups[i] = table->groups.items[group].merged_into;
    }
    return groups;
}

uint32_t group_family(struct group_table *table, uint32_t group)
{
    struct group member = table->groups.items[group];
    member.key.kernel = 0;
    uint32_t family = group_for(table, member.key, member.where, "(kernels that vary)", NULL);
    table->groups.items[family].changes_kernel = true;
    return family;
}

void group_table_destroy(struct group_table *table)
{
    free(table->groups.items);
    free(table->functions.items.items);
    interner_destroy(&table->functions.keys);
    interner_destroy(&table->keys);
    interner_destroy(&table->texts);
}

static struct usage *usage_slot(usage_list *list, uint32_t group)
{
    while (list->count <= group)
        APPEND(*list) = (struct usage){0};
    return &list->items[group];
}

static void add_to_bin(struct usage *usage, struct launch_bin added)
{
    FOR_EACH (bin, usage->bins) {
        if (bin->key == added.key) {
            bin->count += added.count;
            bin->blocks += added.blocks;
            bin->duration_ns += added.duration_ns;
            return;
        }
    }
    APPEND(usage->bins) = added;
}

static void add_work(struct usage *usage, const struct run *run, const struct work *work)
{
    const struct shape *shape = run_shape(run, work);
    double blocks = (double)max_i64(shape->blocks, 1), duration_ns = (double)work->duration_ns;
    usage->amounts[QUANTITY_DEVICE_NS] += duration_ns;
    usage->uploads_pageable |=
        shape->memory == MEMORY_PAGEABLE && shape->direction == DIRECTION_UPLOAD;
    usage->downloads_pageable |=
        shape->memory == MEMORY_PAGEABLE && shape->direction == DIRECTION_DOWNLOAD;
    if (!shape->kernel)
        return;
    usage->amounts[QUANTITY_BLOCKS] += blocks;
    add_to_bin(usage, (struct launch_bin){(int)(BINS_PER_DOUBLING * log2(blocks)), 1, blocks,
                                          duration_ns});
    if (blocks > usage->largest_grid) {
        usage->largest_grid = blocks;
        usage->resident_blocks = (double)resident_blocks(&run->devices.items[shape->device], shape);
        usage->block_threads = (double)shape->block_threads;
        usage->shared_bytes = (double)shape->shared_bytes;
    }
}

static bool is_new_content(struct interner *seen, const struct step *step, uint32_t group)
{
    int64_t key[] = {group, step->call->detail->content_hash};
    size_t count = seen->entries.count;
    enum { MOST_REMEMBERED = 500000 };
    if (count == MOST_REMEMBERED)
        return key[1] != ABSENT && interner_find(seen, key, sizeof key) == NONE;
    return key[1] != ABSENT && intern(seen, key, sizeof key) == count;
}

static void add_work_without_calls(usage_list *list, const struct run *run, const uint32_t *groups)
{
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (work, segment->work) {
            if (work->call || !work_is_timed(work))
                continue;
            struct usage *usage = usage_slot(list, groups[work->origin]);
            usage->amounts[QUANTITY_COUNT]++;
            usage->amounts[QUANTITY_BYTES] += (double)run_shape(run, work)->bytes;
            add_work(usage, run, work);
        }
    }
}

static void add_step(struct usage *usage, const struct run *run, struct host_tally *tally,
                     const struct step *step)
{
    bool is_first = usage->amounts[QUANTITY_COUNT] == 0;
    double lead_ns = is_staged_in_delay(step) ? step->busy_delay_ns : step->cost_ns;
    usage->amounts[QUANTITY_COUNT]++;
    usage->amounts[QUANTITY_BYTES] += step->bytes;
    usage->amounts[QUANTITY_CALL_NS] += max_ns(lead_ns, 0) + max_ns(step->tail_ns, 0);
    usage->amounts[QUANTITY_HOST_NS] += step->gap_ns;
    usage->amounts[QUANTITY_FIRST_HOST_NS] += is_first ? step->gap_ns : 0;
    usage->amounts[QUANTITY_SET_UP_NS] += step->start_up_ns + step->load_ns;
    if (step->call && is_steady_call(&run->loop, step->call->number)) {
        usage->steady_gaps++;
        usage->steady_gap_ns += step->gap_ns;
    }
    usage->one_off_gaps +=
        host_tally_add(tally, step, &usage->host[0], is_first ? &usage->host[1] : NULL);
    if (step->work)
        add_work(usage, run, step->work);
}

/* Warm-up does what every turn does, and only the rest of it is done once. */
static void settle_host(struct usage *usage, const struct function_table *functions)
{
    double usual_ns = ratio_or(usage->steady_gap_ns, usage->steady_gaps, 0);
    host_usage_settle(&usage->host[0], functions, usage->one_off_gaps * usual_ns);
    host_usage_settle(&usage->host[1], functions, usual_ns);
}

usage_list usage_measure(struct group_table *table, const struct run *run,
                         const struct schedule *schedule, bool is_rough)
{
    usage_list list = {0};
    uint32_t *groups = groups_of_origins(table, run);
    struct interner contents = {0};
    AUTO(read_shapes_destroy) read_shapes shapes = {0};
    struct host_tally *tally = host_tally_create(run, &table->functions, &table->texts);
    bool takes_excerpts = is_rough && schedule_has_excerpts(schedule);
    struct schedule_walk *walk = takes_excerpts ? schedule_walk(schedule, WITHOUT_RECORDER)
                                                : schedule_survey(schedule, cursor_open(run));
    for (struct step step; schedule_next(walk, &step);) {
        if (step.work && !step.work->call)
            continue;
        struct usage *usage =
            usage_slot(&list, step.origin == NONE ? EXIT_GROUP : groups[step.origin]);
        add_step(usage, run, tally, &step);
        if (step.work)
            counted_add_launch(&usage->counted, &shapes, run, step.work);
        if (step.call && step.engine == ENGINE_UPLOADS)
            usage->contents += is_new_content(&contents, &step, groups[step.origin]);
    }
    interner_destroy(&contents);
    host_tally_destroy(tally);
    FOR_EACH (usage, list)
        settle_host(usage, &table->functions);
    if (!takes_excerpts && run->census.joined_work < run->census.work)
        add_work_without_calls(&list, run, groups);
    free(groups);
    return list;
}

const struct usage *usage_at(const usage_list *list, uint32_t group)
{
    static const struct usage unused;
    return group < list->count ? &list->items[group] : &unused;
}

static void usage_clear(struct usage *usage)
{
    free(usage->bins.items);
    for (size_t i = 0; i < COUNT_OF(usage->host); i++)
        free(usage->host[i].functions.items);
    *usage = (struct usage){0};
}

void usage_merge(usage_list *list, uint32_t from, uint32_t into)
{
    usage_slot(list, from > into ? from : into);
    struct usage *source = &list->items[from], *target = &list->items[into];
    for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++)
        target->amounts[quantity] += source->amounts[quantity];
    for (size_t i = 0; i < COUNT_OF(source->host); i++) {
        FOR_EACH (time, source->host[i].functions)
            host_usage_add(&target->host[i], *time);
    }
    counted_merge(&target->counted, &source->counted);
    FOR_EACH (bin, source->bins)
        add_to_bin(target, *bin);
    if (source->largest_grid > target->largest_grid) {
        target->largest_grid = source->largest_grid;
        target->resident_blocks = source->resident_blocks;
        target->block_threads = source->block_threads;
        target->shared_bytes = source->shared_bytes;
    }
    usage_clear(source);
}

void usage_destroy(usage_list *list)
{
    FOR_EACH (usage, *list)
        usage_clear(usage);
    free(list->items);
}
