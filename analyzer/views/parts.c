#include "analyzer/views/parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/run/kernel_kinds.h"
#include "analyzer/run/narrow.h"

enum { MOST_COMMAND_BYTES = 200 };

const enum cost_class class_display_order[CLASS_COUNT] = {CLASS_LINEAR, CLASS_COMPUTATION,
                                                          CLASS_CONSTANT, CLASS_HOST};

const char *command_text(struct view *view, const struct run *run)
{
    if (!run->command.count)
        return run->is_foreign ? say(view, "%s", file_name_of(run->path)) : "(command unknown)";
    const char *text = "";
    for (size_t i = 0; i < run->command.count; i++) {
        const char *word = run->command.items[i];
        bool is_path = strchr(word, '/') && !strpbrk(word, " =") && *file_name_of(word);
        text = say(view, "%s%s%s", text, i ? " " : "", is_path ? file_name_of(word) : word);
        size_t length = MOST_COMMAND_BYTES;
        if (strlen(text) <= length)
            continue;
        while ((text[length] & 0xc0) == 0x80)
            length--;
        return say(view, "%.*s...", (int)length, text);
    }
    return text;
}

void add_trace_warnings(struct view *view, const struct run *run)
{
    if (!run_is_complete(run) && !run->lost_context)
        only(ON_PAGE,
             add_part(view, VIEW_WARNING, "The trace is INCOMPLETE: see the notes below."));
    if (run->is_foreign)
        add_part(view, VIEW_CAPTION,
                 "This is another profiler's file, which tells less than a recording.");
    const char *narrowed = keep(view, narrowing_text(&run->narrowing));
    if (narrowed)
        add_part(view, VIEW_WARNING, narrowed);
}

const char *device_text(struct view *view, const struct run *run)
{
    const struct device *device = run_main_device(run);
    const char *unknown = device->is_cpu ? "unknown" : "unknown GPU", *link = "";
    if (device->link_generation_max && device->link_width_max)
        link = say(view, ", PCIe %" PRId64 " x%" PRId64, device->link_generation_max,
                   device->link_width_max);
    return say(view, "%.40s%s", device->name ? device->name : unknown,
               device->is_cpu ? " (a CPU)" : link);
}

void add_title(struct view *view, const struct run *run, const char *status)
{
    struct view *title = add_part(view, VIEW_TITLE, command_text(view, run));
    add_part(title, VIEW_CAPTION, file_name_of(run->path));
    add_part(title, VIEW_PARAGRAPH, device_text(view, run));
    add_part(title, VIEW_PARAGRAPH, status);
    add_trace_warnings(view, run);
}

void add_notes(struct view *view, const char *page_heading, const note_list *notes)
{
    add_list(add_section(view, page_heading), "Note: ", notes);
}

const char *class_words(enum cost_class class)
{
    static const char *const words[CLASS_COUNT] = {[CLASS_LINEAR] = "data-linear (moving bytes)",
                                                   [CLASS_COMPUTATION] =
                                                       "computation-dependent (kernels)",
                                                   [CLASS_CONSTANT] = "data-constant (fixed costs)",
                                                   [CLASS_HOST] = "host (CPU code, GPU idle)"};
    return words[class];
}

struct view *add_bars(struct view *view)
{
    return ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_WORD, 32}, {NULL, COLUMN_NUMBER, 8},
                     {NULL, COLUMN_NUMBER, 4}, {NULL, COLUMN_BAR | COLUMN_IF_ROOM, 0},
                     {NULL, COLUMN_TEXT, 0});
}

void add_bar(struct view *bars, enum cost_class class, double ns, double wall_ns,
             struct cell detail)
{
    double share = clamp(ratio_or(ns, wall_ns, 0), 0, 1);
    ADD_ROW(bars, CELL(class_words(class)), CELL_NS(ns), CELL_OF(UNIT_SHARE, share),
            {.value = share, .ink = (enum ink) class}, detail);
}

struct cell site_cell(struct view *view, const struct site *site)
{
    return site->kernel ? (struct cell){site->kernel, .is_symbol = true}
                        : CELL(say(view, "%s", site_action(site, SIZE_MAX).text));
}

struct short_name site_label(const struct site *site, size_t width)
{
    return site->kernel ? kernel_label(site->kernel, width) : site_action(site, width);
}

struct label saving_text(struct estimate ns)
{
    struct label value = duration_text(ns.value), label;
    char *unit = NULL;
    double shown = strtod(value.text, &unit), scale = ratio_or(shown, ns.value, 0);
    int decimals = shown < 10 ? 1 : 0;
    snprintf(label.text, sizeof label.text, "%.16s (%.*f-%.*f%.5s)", value.text, decimals,
             ns.low * scale, decimals, ns.high * scale, unit);
    return label;
}

const char *estimate_text(struct view *view, struct estimate ns)
{
    return say(view, "%s (%s to %s)", duration_text(ns.value).text, duration_text(ns.low).text,
               duration_text(ns.high).text);
}
