/* A flame graph of what the host did while the GPU waited. It is a timeline of one lane, in which
 * each function's slice holds those of its callees. */
#include "analyzer/views/parts.h"

#include "analyzer/run/host_samples.h"
#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"

/* A function with less than one such part of the time is not drawn. */
enum { FINEST_PARTS = 2000, MOST_LEVELS = 32, MOST_BYTES = 100000, NAME_WIDTH = 100 };

struct node {
    uint32_t parent, label; /* the key */
    uint32_t index, level;
    int64_t ns;
};

struct flame {
    const struct run *run;
    struct timeline *timeline;
    struct interner keys;
    ARRAY(struct node) nodes; /* a caller comes before its callees */
    uint32_t at;              /* the end of the path so far, or NONE */
    int64_t ns;               /* of that path */
};

static void descend(struct flame *flame, const char *name, const char *where, enum ink ink)
{
    uint32_t level = flame->at == NONE ? 0 : flame->nodes.items[flame->at].level + 1;
    if (!name || level == MOST_LEVELS)
        return;
    uint32_t key[] = {
        flame->at, timeline_label(flame->timeline, (struct slice_label){name, where, .ink = ink})};
    flame->at = intern(&flame->keys, key, sizeof key);
    if (flame->at == flame->nodes.count)
        APPEND(flame->nodes) = (struct node){key[0], key[1], flame->at, .level = level};
    flame->nodes.items[flame->at].ns += flame->ns;
}

static void descend_users_code(struct flame *flame, uint32_t frame)
{
    AUTO_FREE ARRAY(struct position) levels = {0};
    for (struct stack_walk walk = stack_walk_from(flame->run, frame); stack_next(&walk);) {
        if (walk.is_users && walk.position.function)
            APPEND(levels) = walk.position;
    }
    while (levels.count) {
        const struct position *level = &levels.items[--levels.count];
        AUTO_FREE char *where = level->file ? format_string("%s:%lld", file_name_of(level->file),
                                                            (long long)level->line)
                                            : NULL;
        descend(flame,
                *level->function == '<' ? level->function
                                        : shortened(level->function, NAME_WIDTH).text,
                where, INK_CALLS);
    }
}

static void descend_library(struct flame *flame, uint32_t frame)
{
    const struct host *host = &flame->run->sampled;
    const struct host_place *place = host_place_of(host, frame);
    const struct host_function *function = host_function_of(host, frame);
    if (function->kind != HOST_CODE || !function->is_users)
        descend(flame, function->name, NULL, INK_CONSTANT);
    AUTO_FREE ARRAY(const char *) names = {0};
    for (uint32_t at = place->callee; at != NONE; at = host->callees.items[at].caller)
        APPEND(names) = host->callees.items[at].name;
    bool names_within = !place->within;
    while (names.count) {
        names_within |= names.items[--names.count] == place->within;
        descend(flame, names.items[names.count], NULL, INK_COMPUTATION);
    }
    if (!names_within)
        descend(flame, place->within, NULL, INK_COMPUTATION);
}

static void add_charge(struct flame *flame, const struct idle_charge *charge)
{
    flame->at = NONE;
    flame->ns = round_i64(charge->ns);
    descend(flame,
            !flame->run->loop.turns         ? "the whole run"
            : charge->scope == IDLE_IN_LOOP ? "in the steps"
                                            : "only once",
            NULL, INK_OTHER);
    if (charge->frame != charge->own_frame) {
        descend_users_code(flame, charge->own_frame);
        descend(flame, activity_text(charge->own_activity), NULL, INK_OTHER);
    }
    descend_users_code(flame, charge->frame);
    descend_library(flame, charge->frame);
    descend(flame, activity_text(charge->activity), NULL, INK_OTHER);
}

/* The widest first, within each caller. */
static void lay_out(struct flame *flame)
{
    struct timeline *timeline = flame->timeline;
    AUTO_FREE int64_t *free_ns = allocate(flame->nodes.count, sizeof *free_ns);
    int64_t roots_ns = 0;
    uint32_t loop =
        timeline_label(timeline, (struct slice_label){"in the steps", .ink = INK_OTHER});
    SORT_BY_TWO(flame->nodes, ns, FALLING, index, RISING);
    FOR_EACH (node, flame->nodes) {
        int64_t *start_ns = node->parent == NONE ? &roots_ns : &free_ns[node->parent];
        if (node->ns <= timeline->length_ns / FINEST_PARTS)
            break;
        timeline_add(timeline, LANE_STACKS, 0,
                     (struct slice){*start_ns, node->ns, .label = node->label});
        if (node->label == loop)
            APPEND(timeline->stops) = (struct stop){"The steps", *start_ns, *start_ns + node->ns};
        free_ns[node->index] = *start_ns;
        *start_ns += node->ns;
    }
    timeline_settle(timeline);
}

void add_flame_graph(struct view *view, const struct report *report)
{
    const struct idle *idle = &report->accounting.idle;
    if (!view->options.page_path || idle->whole.named_ns < 1)
        return;
    struct flame flame = {report->run, .timeline = timeline_create(NULL, 0, SIZE_MAX)};
    int64_t all_ns = 0;
    FOR_EACH (charge, idle->charges) {
        if (charge->frame != NONE && charge->ns >= 1) {
            add_charge(&flame, charge);
            all_ns += flame.ns;
        }
    }
    flame.timeline->length_ns = max_i64(all_ns, 1);
    flame.timeline->opens_whole = !leads_with_steps(report);
    lay_out(&flame);
    name_lanes(view, report->run, flame.timeline);
    struct view *section = add_section(view, "What the host did while the GPU waited");
    struct chart *chart = add_chart(
        section, NULL, (struct chart){.explorer = EXPLORER_FLAME, .most_bytes = MOST_BYTES});
    APPEND(chart->timelines) = flame.timeline;
    add_part(section, VIEW_CAPTION,
             "A flame graph: each function stands above those that it called, and its width is "
             "the GPU's idle time, in no order of time. Your code is green, and libraries are "
             "blue. Double-click a function to zoom.");
    interner_destroy(&flame.keys);
    free(flame.nodes.items);
}
