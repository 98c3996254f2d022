#include "analyzer/output/target_output.h"

#include "analyzer/output/screen.h"
#include "analyzer/run/names.h"

enum { MOST_KERNELS = 6, NAME_COLUMNS = 24 };

static const char *source_text(bool is_measured)
{
    return is_measured ? "measured" : "data sheet";
}

static char *link_text(const struct target *target)
{
    const struct link *link = &target->to.link;
    if (!changes_link(target))
        return format_string("the recorded link");
    if (link->generation == 0 || link->width == 0)
        return format_string("a link of %s (measured)", rate_text(link->upload_rate).text);
    return format_string("PCIe %.0f x%.0f (%s)", link->generation, link->width,
                         source_text(link->is_measured));
}

void print_target(const struct target *target)
{
    const struct card *card = &target->to.card;
    char *link = link_text(target);
    char *name = changes_card(target)
                     ? format_string("%s (%s)", card->name, source_text(card->is_measured))
                     : format_string("the recorded device");
    print_paragraph("", "Target: %s on %s, with the same host, start-up and cost of calls.", name,
                    link);
    free(name);
    free(link);
}

static const char *bound_text(const struct moved_kernel *kernel)
{
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (kernel->bounds == 1u << bound)
            return bound_name(bound);
    }
    return kernel->bounds ? "as given" : kernel->is_launch_bound ? "launch" : "unknown";
}

/* A library's kernels differ only far into their names, so a long one gets a line of its own. */
static void print_kernel_name(const char *name)
{
    struct short_name shown = shortened(name, SCREEN_COLUMNS - 2);
    fputs("  ", stdout);
    if (text_width(shown.text) <= NAME_COLUMNS) {
        print_cell(shown.text, NAME_COLUMNS);
        return;
    }
    print_last_cell(shown.text, SCREEN_COLUMNS - 2);
    printf("  %*s", NAME_COLUMNS, "");
}

void print_move(const struct move *move, double wall_ns)
{
    static const enum bound shown[] = {BOUND_MEMORY, BOUND_INT32, BOUND_FP32, BOUND_FP64};
    putchar('\n');
    print_paragraph("",
                    "As recorded it would take %s, with %s in kernels and %s in copies: the target "
                    "is %.2fx as fast.",
                    duration_text(move->source.wall_ns.value).text,
                    duration_text(move->source.kernel_ns.value).text,
                    duration_text(move->source.copy_ns.value).text,
                    ratio_or(move->source.wall_ns.value, wall_ns, 1));
    if (!move->kernels.count)
        return;
    printf("\n  %-*s %9s %9s  %-8s %9s %9s %9s %9s\n", NAME_COLUMNS, "kernel", "recorded", "target",
           "bound", "if memory", "if int32", "if fp32", "if fp64");
    bool is_open = false;
    for (size_t i = 0; i < move->kernels.count && i < MOST_KERNELS; i++) {
        const struct moved_kernel *kernel = &move->kernels.items[i];
        is_open |= !kernel->bounds && !kernel->is_launch_bound;
        print_kernel_name(kernel->name);
        printf(" %9s %9s  %-8s", duration_text(kernel->source_ns).text,
               duration_text(kernel->ns.value).text, bound_text(kernel));
        for (size_t j = 0; j < COUNT_OF(shown); j++)
            printf(" %9s", duration_text(kernel->case_ns[shown[j]]).text);
        putchar('\n');
    }
    if (is_open)
        puts("  A trace does not say what bounds a kernel. Narrow the range with --bound "
             "KERNEL=fp32.");
}

json_t *json_target(const struct target *target)
{
    const struct card *card = &target->to.card;
    const struct link *link = &target->to.link;
    json_t *device =
        !changes_card(target)
            ? json_null()
            : json_pack("{ss ss so}", "name", card->name, "source", source_text(card->is_measured),
                        "memory_bytes",
                        card->memory_bytes > 0 ? json_rounded(card->memory_bytes) : json_null());
    json_t *rates =
        !changes_link(target)
            ? json_null()
            : json_pack("{ss so so}", "source", source_text(link->is_measured),
                        "upload_bytes_per_second", json_rounded(1e9 * link->upload_rate),
                        "download_bytes_per_second", json_rounded(1e9 * link->download_rate));
    return json_pack("{so so so}", "device", device, "link", rates, "notes",
                     json_notes(&target->notes));
}

static json_t *json_kernel(const struct moved_kernel *kernel)
{
    json_t *cases = json_object(), *bounds = json_array();
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        json_object_set_new(cases, bound_name(bound), json_rounded(kernel->case_ns[bound]));
        if (kernel->bounds >> bound & 1)
            json_array_append_new(bounds, json_string(bound_name(bound)));
    }
    return json_pack("{ss ss so so so so sf sb}", "name", kernel->name, "site", kernel->where,
                     "recorded_ns", json_rounded(kernel->source_ns), "target_ns",
                     json_estimate(kernel->ns), "case_ns", cases, "bounds", bounds, "memory_use",
                     kernel->memory_use, "launch_bound", kernel->is_launch_bound);
}

json_t *json_move(const struct move *move)
{
    json_t *kernels = json_array();
    FOR_EACH (kernel, move->kernels)
        json_array_append_new(kernels, json_kernel(kernel));
    return json_pack("{s{so so so} so}", "on_recorded_machine", "wall_ns",
                     json_rounded(move->source.wall_ns.value), "kernel_ns",
                     json_rounded(move->source.kernel_ns.value), "copy_ns",
                     json_rounded(move->source.copy_ns.value), "kernels", kernels);
}
