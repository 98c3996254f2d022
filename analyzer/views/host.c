/* The host functions that the GPU waits for. */
#include "analyzer/views/parts.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/host_samples.h"

/* Shares of the idle time: from which one line of a function gets a row, and a part is named. */
#define OWN_ROW_SHARE 0.1
#define NAMED_SHARE 0.05

/* Below this share of its scope's time, idle time gets no table on the screen. */
#define SLIGHT_SHARE 0.03

/* With fewer looks, a share of a half is uncertain by more than 7 points. */
enum { FEW_LOOKS = 50 };

static const char unsampled[] = "(not sampled)";

enum { NAMED_PARTS = 3, ONCE_PARTS = 3 };

struct detail {
    const char *text;
    double ns;
};

struct host_row {
    const char *place; /* "train.py:27 main" */
    double ns;
    struct cell details;
};

typedef ARRAY(struct host_row) row_list;

const char *host_place_text(struct view *view, const struct run *run, uint32_t index, int64_t line)
{
    const struct host_function *function = &run->sampled.functions.items[index];
    return function->file && line
               ? say(view, "%s:%" PRId64 " %s", file_name_of(function->file), line, function->name)
               : function->name;
}

/* Waiting for a core says nothing of the code, so a row gives it once, beside the rest. */
static const char *part_text(struct view *view, const struct idle_part *part)
{
    const char *wait =
        part->activity == THREAD_WAITS_FOR_CORE ? NULL : activity_text(part->activity);
    const char *text = part->within && wait ? say(view, "%s in %s", wait, part->within)
                       : wait               ? wait
                                            : part->within;
    if (part->awaited_by == THREAD_WAITS_FOR_GIL)
        return say(view, "holds the GIL%s%s", text ? ": " : "", text ? text : "");
    if (part->awaited_by != NONE)
        return say(view, "other thread%s%s", text ? ": " : "", text ? text : "");
    return text ? text : "";
}

/* Adds up the details that read the same. Running in the function's own code goes without saying.
 */
static struct cell details_cell(struct view *view, struct detail *details, size_t count, double ns)
{
    struct interner texts = {0};
    for (size_t i = 0; i < count; i++) {
        struct detail detail = details[i];
        size_t known = texts.entries.count;
        uint32_t index = intern(&texts, detail.text, strlen(detail.text));
        details[index] =
            (struct detail){detail.text, detail.ns + (index < known ? details[index].ns : 0)};
    }
    count = texts.entries.count;
    interner_destroy(&texts);
    struct sort_key longest = {offsetof(struct detail, ns), sizeof(double), FALLING, true};
    sort_by(details, count, sizeof *details, (struct sort_key[]){longest, longest});
    struct cell cell = CELL("");
    for (size_t i = 0, named = 0; i < count && named < NAMED_PARTS; i++) {
        double share = details[i].ns / ns;
        if (!*details[i].text || share < NAMED_SHARE)
            continue;
        cell.brief = named++ == 1 ? cell.text : cell.brief;
        cell.text = say(view, "%s%s%s%s%s", cell.text, *cell.text ? ", " : "",
                        share < 0.9 ? percent_text(share).text : "", share < 0.9 ? " " : "",
                        details[i].text);
    }
    return cell;
}

static bool is_among(int64_t line, const int64_t *lines, size_t count)
{
    while (count && lines[count - 1] != line)
        count--;
    return count > 0;
}

/* A row for the parts that are on those lines, or for all the others. */
static void add_lines(struct view *view, const struct run *run,
                      const struct idle_function *function, const int64_t *lines, size_t line_count,
                      bool are_taken, row_list *rows)
{
    ARRAY(struct detail) details = {0};
    double ns = 0;
    int64_t line = is_among(function->line, lines, line_count) == are_taken ? function->line : 0;
    FOR_EACH (part, function->parts) {
        if (is_among(part->line, lines, line_count) != are_taken)
            continue;
        APPEND(details) = (struct detail){part_text(view, part), part->ns};
        if (part->activity == THREAD_WAITS_FOR_CORE)
            APPEND(details) = (struct detail){activity_text(part->activity), part->ns};
        line = line ? line : part->line;
        ns += part->ns;
    }
    if (ns > 0)
        APPEND(*rows) = (struct host_row){host_place_text(view, run, function->function, line), ns,
                                          details_cell(view, details.items, details.count, ns)};
    free(details.items);
}

/* A function's own code is one cost, whichever lines it is spread over. A line that calls a library
 * or waits is a cost of its own: a training loop has its loader on one, and its model on another.
 */
static void add_function(struct view *view, const struct run *run,
                         const struct idle_function *function, double least_ns, row_list *rows)
{
    struct interner lines = {0};
    ARRAY(double) outside_ns = {0};
    ARRAY(int64_t) own_rows = {0};
    FOR_EACH (part, function->parts) {
        uint32_t index = intern(&lines, &part->line, sizeof part->line);
        EXTEND(outside_ns, (size_t)index + 1);
        bool had_row = outside_ns.items[index] > least_ns;
        outside_ns.items[index] +=
            part->within || part->activity > THREAD_WAITS_FOR_CORE ? part->ns : 0;
        if (!had_row && outside_ns.items[index] > least_ns)
            APPEND(own_rows) = part->line;
    }
    FOR_EACH (line, own_rows)
        add_lines(view, run, function, line, 1, true, rows);
    add_lines(view, run, function, own_rows.items, own_rows.count, false, rows);
    interner_destroy(&lines);
    free(outside_ns.items);
    free(own_rows.items);
}

/* The caller frees the items. */
static row_list rows_of(struct view *view, const struct run *run,
                        const struct idle_ranking *ranking)
{
    row_list rows = {0};
    double idle_ns = (double)ranking->idle_ns;
    FOR_EACH (function, ranking->functions)
        add_function(view, run, function, OWN_ROW_SHARE * idle_ns, &rows);
    if (rows.count && idle_ns - ranking->named_ns > NAMED_SHARE * idle_ns)
        APPEND(rows) = (struct host_row){unsampled, idle_ns - ranking->named_ns, CELL("")};
    SORT_BY(rows, ns, FALLING);
    return rows;
}

static void note_few_looks(struct view *view, const struct idle_ranking *ranking)
{
    double looks = 0;
    FOR_EACH (function, ranking->functions)
        looks += function->looks;
    if (looks < FEW_LOOKS && ranking->functions.count > 1)
        add_text(view, VIEW_REMARK, "Rough: only %s sample%s fell in this time.",
                 count_text(ceil(looks)).text, plural(ceil(looks)));
}

void add_host_functions(struct view *view, const struct report *report, enum idle_scope scope,
                        size_t screen_rows)
{
    const struct run *run = report->run;
    const struct idle_ranking *ranking = &report->accounting.idle.scopes[scope];
    double turns = (double)max_i64(run->loop.turns - run->loop.warm_up_turns, 1);
    int64_t loop_ns = run->loop.end_ns - run->loop.steady_ns;
    bool in_loop = scope == IDLE_IN_LOOP;
    const char *when = in_loop ? " in a step" : run->loop.turns ? " once" : "";
    struct view *section = add_section(view, say(view, "What the GPU waits for%s", when));
    struct view *table =
        ADD_TABLE(section, screen_rows, {say(view, "the GPU waits%s for", when), COLUMN_PLACE, 38},
                  {"time", COLUMN_NUMBER | COLUMN_SUMMED, 8}, {"share", COLUMN_NUMBER, 5},
                  {"in", COLUMN_TEXT, 0});
    row_list rows = rows_of(view, run, ranking);
    FOR_EACH (row, rows)
        ADD_ROW(table, CELL(row->place), CELL_NS(row->ns / (in_loop ? turns : 1)),
                CELL_OF(UNIT_SHARE, row->ns / (double)ranking->idle_ns), row->details);
    free(rows.items);
    if (!run->is_foreign)
        note_few_looks(section, ranking);
    if (!screen_rows ||
        (double)ranking->idle_ns < SLIGHT_SHARE * (double)(in_loop ? loop_ns : run_wall_ns(run)))
        only(view->options.top ? ON_SCREEN | ON_PAGE : ON_PAGE, section);
}

const char *host_leader_text(struct view *view, const struct run *run,
                             const struct idle_ranking *ranking)
{
    row_list rows = rows_of(view, run, ranking);
    double share = rows.count ? rows.items->ns / (double)ranking->idle_ns : 0;
    const char *text = !rows.count || rows.items->place == unsampled ? NULL
                       : share > 0.5
                           ? say(view, "mostly %s", rows.items->place)
                           : say(view, "%s %s", percent_text(share).text, rows.items->place);
    free(rows.items);
    return text;
}

const char *once_text(struct view *view, const struct report *report)
{
    const struct idle_ranking *ranking = &report->accounting.idle.scopes[IDLE_ONCE];
    ARRAY(struct detail) parts = {0};
    APPEND(parts) = (struct detail){"imports", 0};
    APPEND(parts) = (struct detail){"compilation", 0};
    FOR_EACH (idle, ranking->functions) {
        const struct host_function *function =
            &report->run->sampled.functions.items[idle->function];
        if (function->kind == HOST_CODE)
            APPEND(parts) = (struct detail){
                host_place_text(view, report->run, idle->function, idle->line), idle->ns};
        else
            parts.items[function->kind == HOST_COMPILATION].ns += idle->ns;
    }
    SORT_BY(parts, ns, FALLING);
    const char *text = NULL;
    for (size_t i = 0; i < parts.count && i < ONCE_PARTS; i++) {
        if (parts.items[i].ns > NAMED_SHARE * (double)ranking->idle_ns)
            text = say(view, "%s%s%s %s", text ? text : "", text ? ", " : "", parts.items[i].text,
                       duration_text(parts.items[i].ns).text);
    }
    free(parts.items);
    return text;
}
