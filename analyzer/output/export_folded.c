/* Folded stacks, for flame graph tools: frames from the outermost on, joined by semicolons, and
 * then a space and nanoseconds. */
#include "analyzer/output/export_formats.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/cursor.h"
#include "analyzer/run/host_samples.h"
#include "analyzer/run/stack.h"

enum { NAME_WIDTH = 120 };

struct folding {
    const struct run *run;
    ARRAY(char) line;
    struct interner lines;
    ARRAY(double) lines_ns;
};

static void add_bytes(struct folding *folding, const char *text, size_t size)
{
    RESERVE(folding->line, folding->line.count + size);
    memcpy(folding->line.items + folding->line.count, text, size);
    folding->line.count += size;
}

/* Takes `name`. Line breaks are escaped already, as all text of a run is. Readers take a number at
 * the end of the last name for a second count. */
static void add_frame(struct folding *folding, char *name)
{
    if (folding->line.count)
        add_bytes(folding, ";", 1);
    for (const char *at = name; *at; at++)
        add_bytes(folding, *at == ';' ? "\\x3b" : at, *at == ';' ? strlen("\\x3b") : 1);
    const char *last_word = strrchr(name, ' ');
    if (last_word && !last_word[1 + strspn(last_word + 1, "0123456789.")])
        add_bytes(folding, "_", 1);
    free(name);
}

static char *level_name(const struct stack_walk *walk)
{
    const struct position *position = &walk->position;
    const char *function = position->function ? position->function : "?";
    if (!position->function && !position->file && walk->module)
        return format_string("[%s]", walk->module->name);
    struct short_name name = shortened(function, NAME_WIDTH);
    function = walk->module ? name.text : function;
    if (position->file)
        return format_string("%s (%s:%" PRId64 ")", function, file_name_of(position->file),
                             position->line);
    return walk->module ? format_string("%s (%s)", function, walk->module->name)
                        : format_string("%s", function);
}

static void add_stack(struct folding *folding, uint32_t frame)
{
    string_list names = {0};
    for (struct stack_walk walk = stack_walk_from(folding->run, frame); stack_next(&walk);) {
        char *name = level_name(&walk);
        /* A library's frames without names are one, as are a function and its comprehension. */
        if (names.count && strcmp(name, LAST(names)) == 0)
            free(name);
        else
            APPEND(names) = name;
    }
    while (names.count)
        add_frame(folding, names.items[--names.count]);
    free(names.items);
}

static void end_line(struct folding *folding, double ns)
{
    uint32_t index = intern(&folding->lines, folding->line.items, folding->line.count);
    EXTEND(folding->lines_ns, (size_t)index + 1);
    folding->lines_ns.items[index] += ns;
    folding->line.count = 0;
}

static void add_activity(struct folding *folding, unsigned activity)
{
    if (activity_text(activity))
        add_frame(folding, format_string("[%s]", activity_text(activity)));
}

static void add_unsampled(struct folding *folding, const char *next_place, double ns)
{
    add_frame(folding, format_string("[GPU idle]"));
    add_frame(folding, format_string("[not sampled]"));
    if (next_place)
        add_frame(folding, format_string("[before %s]", next_place));
    end_line(folding, ns);
}

static void fold_idle_time(struct folding *folding, const struct accounting *accounting)
{
    const struct run *run = folding->run;
    double left_ns = (double)accounting->parts[PART_HOST];
    FOR_EACH (charge, accounting->idle.charges) {
        if (charge->frame == NONE)
            continue;
        add_frame(folding, format_string("[GPU idle]"));
        add_stack(folding, charge->own_frame);
        add_activity(folding, charge->own_activity);
        if (charge->frame != charge->own_frame)
            add_stack(folding, charge->frame);
        if (charge->is_followed && charge->activity != charge->own_activity)
            add_activity(folding, charge->activity);
        end_line(folding, charge->ns);
        left_ns -= charge->ns;
    }
    for (size_t i = 0; !run->sampled.samples.count && i < run->sites.count; i++) {
        add_unsampled(folding, run->sites.items[i].where,
                      (double)accounting->sites[i].host_before_ns);
        left_ns -= (double)accounting->sites[i].host_before_ns;
    }
    add_unsampled(folding, NULL, left_ns);
}

static void fold_work(struct folding *folding)
{
    const struct run *run = folding->run;
    int64_t *origins_ns = allocate(run->origins.count, sizeof *origins_ns);
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (work, segment->work)
            origins_ns[work->origin] += max_i64(work->duration_ns, 0);
    }
    for (size_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        if (!origins_ns[i])
            continue;
        add_frame(folding, format_string("[GPU busy]"));
        add_stack(folding, origin->frame);
        add_frame(
            folding,
            format_string("[%s]", site_action(&run->sites.items[origin->site], NAME_WIDTH).text));
        end_line(folding, (double)origins_ns[i]);
    }
    free(origins_ns);
}

void folded_write(FILE *stream, const struct report *report)
{
    struct folding folding = {.run = report->run};
    fold_idle_time(&folding, &report->accounting);
    fold_work(&folding);
    for (uint32_t i = 0; i < folding.lines_ns.count; i++) {
        if (round_i64(folding.lines_ns.items[i]) > 0)
            fprintf(stream, "%s %" PRId64 "\n", (const char *)interner_key(&folding.lines, i),
                    round_i64(folding.lines_ns.items[i]));
    }
    interner_destroy(&folding.lines);
    free(folding.line.items);
    free(folding.lines_ns.items);
}
