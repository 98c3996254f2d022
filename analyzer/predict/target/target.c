#include "analyzer/predict/target/target.h"

#include <fnmatch.h>
#include <string.h>

#include "analyzer/predict/target/kernel_name.h"
#include "analyzer/run/names.h"

enum { MOST_LISTED_KERNELS = 12, NAME_WIDTH = 40 };

/* Where fp64 slows this much more than fp32, a kernel's precision decides the answer. */
#define DECISIVE_FP64_RATIO 4.0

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
        while (bound < BOUND_COUNT && (strlen(bound_names[bound]) != length ||
                                       strncmp(words, bound_names[bound], length) != 0))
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
    AUTO(strings_destroy) note_list names = {0};
    for (size_t group = 0; group < target->predictor->study->table.groups.count; group++) {
        if (target->kernels[group].name && names.count <= MOST_LISTED_KERNELS)
            notes_add(&names, "%s", bare_name(target->kernels[group].name).text);
    }
    complain("--bound: no kernel is called %s. The traces have:", pattern);
    FOR_EACH (name, names)
        complain("  %s", name - names.items < MOST_LISTED_KERNELS ? *name : "...");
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
    AUTO_FREE char *pattern = format_string("%.*s", (int)(equals - text), text);
    const struct pattern *recorded = &target->predictor->pattern;
    bool found = false;
    for (size_t i = 0; i < recorded->report->run->origins.count; i++) {
        const char *kernel = recorded->report->run->origins.items[i].kernel;
        if (kernel && names_kernel(pattern, kernel)) {
            target->kernels[recorded->groups[i]].bounds = bounds;
            target->kernels[recorded->groups[i]].is_counted = false;
            found = true;
        }
    }
    return found || complain_of_kernel(target, pattern);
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

static void add_arithmetic_notes(struct target *target)
{
    const struct card *from = &target->from.card, *to = &target->to.card;
    bool has_tensor_cores = false, has_open_precision = false;
    for (size_t group = 0; group < target->predictor->study->table.groups.count; group++) {
        const struct target_kernel *kernel = &target->kernels[group];
        has_tensor_cores |= kernel->is_counted ? kernel->counts.values[COUNTER_BUSY_TENSOR] > 0
                                               : kernel->name && names_tensor_cores(kernel->name);
        has_open_precision |= kernel->name && !kernel->bounds && !kernel->is_counted &&
                              !names_double_precision(kernel->name);
    }
    if (has_tensor_cores && !same_architecture(from, to))
        notes_add(
            &target->notes,
            "Some kernels use tensor cores, which are not modelled. They are scaled like other "
            "arithmetic, though the cards' tensor rates may differ by much more.");
    double ratio =
        bound_slowdown(from, to, BOUND_FP64, 0) / bound_slowdown(from, to, BOUND_FP32, 0);
    if (has_open_precision && ratio > DECISIVE_FP64_RATIO)
        notes_add(
            &target->notes,
            "Double precision is slow on the target: a kernel that is bound by it takes up to "
            "%.0f times its likely value, which assumes single precision unless its name says "
            "otherwise. Name such kernels with --bound KERNEL=fp64, or record with --counters.",
            ratio);
}

void target_add_notes(struct target *target)
{
    if (changes_card(target)) {
        add_card_notes(target);
        add_arithmetic_notes(target);
    }
    add_run_notes(target);
}
