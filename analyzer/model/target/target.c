#include "analyzer/model/target/target.h"

#include <fnmatch.h>
#include <string.h>

#include "analyzer/model/target/kernel_move.h"
#include "analyzer/run/names.h"

/* The device's time for the smallest copy or memset. */
#define COPY_FLOOR_NS 1000.0
/* The share of its change that a copy's time may be off by. */
#define COPY_DOUBT 0.2

enum { NAME_WIDTH = 40, MOST_LISTED_KERNELS = 12 };

/* A pageable copy goes at about the speed of the slower of the link and the host's memcpy. */
static double transfer_ns(const struct target *target, const struct usage *usage, bool uploads,
                          double bytes, double ns)
{
    const struct link *from = &target->from.link, *to = &target->to.link;
    bool is_same = from->generation > 0 && from->generation == to->generation &&
                   from->width == to->width && !to->is_measured;
    if (!changes_link(target) || is_same)
        return ns;
    double from_ns = fmin(bytes / (uploads ? from->upload_rate : from->download_rate), ns);
    double to_ns = bytes / (uploads ? to->upload_rate : to->download_rate);
    if (!usage->uploads_pageable && !usage->downloads_pageable)
        return ns - from_ns + to_ns;
    return fmax(pow(pow(ns, 4) - pow(from_ns, 4) + pow(to_ns, 4), 0.25), ns / 2);
}

static struct estimate moved_copy_ns(const struct target *target, const struct forecast *forecast,
                                     uint32_t group)
{
    const struct group_key *key = &target->predictor->study->table.groups.items[group].key;
    const struct estimate *amounts = forecast->groups[group].amounts;
    double before_ns = amounts[QUANTITY_DEVICE_NS].value, ns = before_ns;
    if (is_transfer(key->direction)) {
        ns = transfer_ns(target, usage_at(target->predictor->pattern.usage, group),
                         key->direction == DIRECTION_UPLOAD, amounts[QUANTITY_BYTES].value, ns);
    } else if (changes_card(target) &&
               (key->operation == OP_MEMSET || key->direction == DIRECTION_ON_DEVICE)) {
        double floor_ns = fmin(COPY_FLOOR_NS * amounts[QUANTITY_COUNT].value, ns);
        ns = floor_ns + (ns - floor_ns) * bound_slowdown(&target->from.card, &target->to.card,
                                                         BOUND_MEMORY, forecast->peak_device_bytes);
    }
    double doubt_ns = COPY_DOUBT * fmin(fabs(ns - before_ns), ns);
    return (struct estimate){ns, ns - doubt_ns, ns + doubt_ns};
}

/* A forecast from one run doubts every rate alike, even at the recorded size. That would hide what
 * the cases and --bound say, so the doubt comes in over the first doubling. */
static void narrow_near_recorded_size(struct forecast *forecast, double reach)
{
    double kept = fmin(fabs(log2(reach)), 1);
    for (size_t group = 0; group < forecast->count; group++) {
        for (enum quantity quantity = 0; quantity < QUANTITY_LIMIT; quantity++) {
            struct estimate *amount = &forecast->groups[group].amounts[quantity];
            amount->low = amount->value - kept * (amount->value - amount->low);
            amount->high = amount->value + kept * (amount->high - amount->value);
        }
    }
}

static void move_forecast(const void *context, struct forecast *forecast, double reach)
{
    const struct target *target = context;
    if (target->predictor->assumes)
        narrow_near_recorded_size(forecast, reach);
    for (uint32_t group = 0; group < forecast->count; group++) {
        struct estimate *ns = &forecast->groups[group].amounts[QUANTITY_DEVICE_NS];
        bool is_kernel = target->kernels[group].name;
        if (ns->value <= 0 || (is_kernel && !changes_card(target)))
            continue;
        struct estimate moved = is_kernel ? kernel_move(target, forecast, group).ns
                                          : moved_copy_ns(target, forecast, group);
        *ns = (struct estimate){moved.value, moved.low * ns->low / ns->value,
                                moved.high * ns->high / ns->value};
    }
}

static void add_card_notes(struct target *target)
{
    const struct card *from = &target->from.card, *to = &target->to.card;
    if (from->rates[BOUND_FP32] == 0)
        notes_add(&target->notes,
                  "No profile has the arithmetic rates of %s, so its multiprocessors are taken to "
                  "be like the target's, and the range is wider. Give its profile with --machine.",
                  from->name);
    else if (to->rates[BOUND_FP32] == 0)
        notes_add(&target->notes, "The target's profile has no arithmetic rates, so its "
                                  "multiprocessors are taken to be like the recorded card's.");
    FOR_EACH (shape, target->predictor->pattern.report->run->shapes) {
        if (shape->kernel && to->shared_bytes_per_multiprocessor > 0 &&
            (double)shape->shared_bytes > to->shared_bytes_per_multiprocessor)
            notes_add(
                &target->notes,
                "%s needs more shared memory than the target's %s, and would not launch as it is.",
                shortened(shape->kernel, NAME_WIDTH).text,
                bytes_text(to->shared_bytes_per_multiprocessor).text);
    }
}

static void add_run_notes(struct target *target)
{
    const struct report *report = target->predictor->pattern.report;
    if (run_main_device(report->run)->is_cpu)
        notes_add(&target->notes, "Times on a CPU say little about a GPU or its link. Record on "
                                  "any GPU to predict for another.");
    else if (changes_link(target) &&
             (report->footprint.uses_mapped || report->footprint.uses_managed))
        notes_add(
            &target->notes,
            "The program uses mapped or managed memory, whose traffic over the link a trace "
            "cannot see. Kernels that use it also follow the link's speed, which is left out.");
}

struct target *target_create(struct predictor *predictor, const struct hardware *from,
                             const struct hardware *to)
{
    struct target *target = allocate(1, sizeof *target);
    *target = (struct target){
        predictor, *from, *to,
        .kernels = allocate(predictor->study->table.groups.count, sizeof *target->kernels)};
    const struct run *run = predictor->pattern.report->run;
    for (size_t i = 0; i < run->origins.count; i++) {
        if (run->origins.items[i].kernel && run->origins.items[i].site != NONE)
            target->kernels[predictor->pattern.groups[i]].name = run->origins.items[i].kernel;
    }
    if (target->from.card.multiprocessors == 0)
        target->from.card.multiprocessors = to->card.multiprocessors;
    if (changes_card(target)) {
        add_card_notes(target);
        predictor->memory_bytes = round_i64(to->card.memory_bytes);
    }
    add_run_notes(target);
    predictor->move = move_forecast;
    predictor->move_context = target;
    return target;
}

void target_destroy(struct target *target)
{
    if (!target)
        return;
    notes_destroy(&target->notes);
    free(target->kernels);
    free(target);
}

/* 0 if a word is no bound. */
static bound_set bounds_named(const char *words)
{
    bound_set bounds = 0;
    for (size_t length;; words += length + 1) {
        length = strcspn(words, ",");
        enum bound bound = 0;
        while (bound < BOUND_COUNT && (strlen(bound_name(bound)) != length ||
                                       strncmp(words, bound_name(bound), length) != 0))
            bound++;
        if (bound == BOUND_COUNT)
            return 0;
        bounds |= 1u << bound;
        if (!words[length])
            return bounds;
    }
}

static bool names_kernel(const char *pattern, const char *kernel)
{
    struct short_name bare = bare_name(kernel), qualified = shortened(kernel, sizeof bare.text);
    const char *names[] = {kernel, qualified.text, bare.text};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(pattern, names[i]) == 0 || fnmatch(pattern, names[i], 0) == 0)
            return true;
    }
    return false;
}

static bool complain_of_kernel(const struct target *target, const char *pattern)
{
    note_list names = {0};
    for (size_t group = 0; group < target->predictor->study->table.groups.count; group++) {
        if (target->kernels[group].name && names.count <= MOST_LISTED_KERNELS)
            notes_add(&names, "%s", bare_name(target->kernels[group].name).text);
    }
    complain("--bound: no kernel is called %s. The traces have:", pattern);
    FOR_EACH (name, names)
        complain("  %s", name - names.items < MOST_LISTED_KERNELS ? *name : "...");
    notes_destroy(&names);
    return false;
}

bool target_bind(struct target *target, const char *text)
{
    const char *equals = strrchr(text, '=');
    bound_set bounds = equals ? bounds_named(equals + 1) : 0;
    if (!bounds)
        return complain("--bound takes KERNEL=CASE, where CASE is memory, int32, int64, fp16, fp32 "
                        "or fp64; not '%s'",
                        text);
    if (!changes_card(target))
        return complain("--bound is about kernels, and this target is a link alone");
    char *pattern = format_string("%.*s", (int)(equals - text), text);
    const struct pattern *recorded = &target->predictor->pattern;
    bool found = false;
    for (size_t i = 0; i < recorded->report->run->origins.count; i++) {
        const char *kernel = recorded->report->run->origins.items[i].kernel;
        if (kernel && names_kernel(pattern, kernel)) {
            target->kernels[recorded->groups[i]].bounds = bounds;
            found = true;
        }
    }
    found = found || complain_of_kernel(target, pattern);
    free(pattern);
    return found;
}

static int longer_first(const void *left, const void *right)
{
    return COMPARE(((const struct moved_kernel *)right)->ns.value,
                   ((const struct moved_kernel *)left)->ns.value);
}

struct move target_move_at(const struct target *target, struct size size)
{
    struct predictor unmoved = *target->predictor;
    unmoved.move = NULL;
    struct forecast forecast = predictor_forecast(&unmoved, size);
    struct move move = {.source = predictor_times(&unmoved, &forecast)};
    for (uint32_t group = 0; changes_card(target) && group < forecast.count; group++) {
        if (target->kernels[group].name &&
            forecast.groups[group].amounts[QUANTITY_DEVICE_NS].value > 0)
            APPEND(move.kernels) = kernel_move(target, &forecast, group);
    }
    SORT(move.kernels, longer_first);
    free(forecast.groups);
    return move;
}
