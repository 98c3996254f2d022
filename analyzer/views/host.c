/* The host functions that the GPU waits for. */
#include "analyzer/views/parts.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/run/host_samples.h"

/* Shares: from which one line of a function gets a row, and a row names a part; and from which what
 * has no name, or happens once, is mentioned. */
#define OWN_ROW_SHARE 0.1
#define NAMED_SHARE 0.05

/* Below these shares of the loop and of the run, idle time gets no table on the screen. */
static const double slight_shares[] = {[IDLE_IN_LOOP] = 0.03, [IDLE_ONCE] = 0.05};

/* With fewer looks, a share of a half is uncertain by more than 7 points. */
enum { FEW_LOOKS = 50 };

static const char unsampled[] = "(not sampled)";

enum { NAMED_PARTS = 3, ONCE_PARTS = 3 };

struct detail {
    const char *text;
    double ns;
};

typedef ARRAY(struct detail) detail_list;

struct host_row {
    const char *place; /* "train.py:27 main" */
    double ns;
    const char *details;
};

typedef ARRAY(struct host_row) row_list;

const char *host_place_text(struct view *view, const struct run *run, uint32_t index, int64_t line)
{
    const struct host_function *function = &run->sampled.functions.items[index];
    return function->file && line
               ? say(view, "%s:%" PRId64 " %s", file_name_of(function->file), line, function->name)
               : function->name;
}

static void add_detail(detail_list *details, const char *text, double ns)
{
    size_t i = 0;
    while (text && i < details->count && strcmp(details->items[i].text, text) != 0)
        i++;
    if (text && i == details->count)
        APPEND(*details) = (struct detail){text, 0};
    if (text)
        details->items[i].ns += ns;
}

/* "60% fread (libc), 20% memmove (libc)". Those after the first must have `least_ns`. */
static const char *details_text(struct view *view, detail_list *details, double ns, double least_ns)
{
    const char *text = "";
    SORT_BY(*details, ns, FALLING);
    for (size_t i = 0; i < details->count && i < NAMED_PARTS; i++) {
        const struct detail *detail = &details->items[i];
        bool is_all = detail->ns >= (1 - OWN_ROW_SHARE) * ns;
        if (detail->ns >= (i ? least_ns : OWN_ROW_SHARE * ns))
            text = say(view, "%s%s%s%s%s", text, i ? ", " : "",
                       is_all ? "" : percent_text(detail->ns / ns).text, is_all ? "" : " ",
                       detail->text);
    }
    free(details->items);
    return text;
}

static const char *awaited_text(struct view *view, const struct run *run, uint32_t function,
                                const struct idle_part *part)
{
    return part->awaited_by == NONE                   ? NULL
           : part->awaited_by == THREAD_WAITS_FOR_GIL ? "holds the GIL"
           : part->waiter == function                 ? NULL
                                                      : say(view, "on a thread that %s waits for",
                                                            run->sampled.functions.items[part->waiter].name);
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
                      bool are_taken, double least_ns, row_list *rows)
{
    detail_list callees = {0}, states = {0};
    double ns = 0, queued_ns = 0;
    int64_t line = is_among(function->line, lines, line_count) == are_taken ? function->line : 0;
    FOR_EACH (part, function->parts) {
        if (is_among(part->line, lines, line_count) != are_taken)
            continue;
        add_detail(&callees, part->within, part->ns);
        add_detail(&states, awaited_text(view, run, function->function, part), part->ns);
        if (part->activity == THREAD_WAITS_FOR_CORE)
            queued_ns += part->ns;
        else
            add_detail(&states, activity_text(part->activity), part->ns);
        line = line ? line : part->line;
        ns += part->ns;
    }
    /* That says nothing of the code, so it is given only where it is most of the time. */
    add_detail(&states, queued_ns > ns / 2 ? activity_text(THREAD_WAITS_FOR_CORE) : NULL,
               queued_ns);
    const char *in = details_text(view, &callees, ns, least_ns),
               *how = details_text(view, &states, ns, OWN_ROW_SHARE * ns);
    if (ns > 0)
        APPEND(*rows) = (struct host_row){host_place_text(view, run, function->function, line), ns,
                                          say(view, "%s%s%s", in, *in && *how ? "; " : "", how)};
}

/* A function's own code is one cost, whichever lines it is spread over. A line that calls a library
 * or waits is a cost of its own: a training loop has its loader on one, and its model on another.
 */
static void add_function(struct view *view, const struct run *run,
                         const struct idle_function *function, double least_ns, row_list *rows)
{
    bool is_code = run->sampled.functions.items[function->function].kind == HOST_CODE;
    struct interner lines = {0};
    ARRAY(double) outside_ns = {0};
    ARRAY(int64_t) own_rows = {0};
    FOR_EACH (part, function->parts) {
        uint32_t index = intern(&lines, &part->line, sizeof part->line);
        EXTEND(outside_ns, (size_t)index + 1);
        bool had_row = outside_ns.items[index] > least_ns;
        outside_ns.items[index] +=
            !is_code || part->within || part->activity > THREAD_WAITS_FOR_CORE ? part->ns : 0;
        if (!had_row && outside_ns.items[index] > least_ns)
            APPEND(own_rows) = part->line;
    }
    FOR_EACH (line, own_rows)
        add_lines(view, run, function, line, 1, true, least_ns, rows);
    add_lines(view, run, function, own_rows.items, own_rows.count, false, least_ns, rows);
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
    double unnamed_ns = idle_ns - ranking->named_ns;
    bool is_early = !run->is_foreign && (double)ranking->early_ns > unnamed_ns / 2;
    if (rows.count && unnamed_ns > NAMED_SHARE * idle_ns)
        APPEND(rows) = (struct host_row){unsampled, unnamed_ns,
                                         is_early ? "mostly waits before the GPU's first use" : ""};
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
    double turns = (double)max_i64(report->turns.figures.steady_count, 1);
    int64_t loop_ns = report->turns.figures.steady_ns;
    bool in_loop = scope == IDLE_IN_LOOP;
    const char *when = in_loop ? " in a step" : run->loop.turns ? " outside the steps" : "";
    struct view *section = add_section(view, say(view, "What the GPU waits for%s", when));
    struct view *table =
        ADD_TABLE(section, screen_rows,
                  {say(view, "%s%sthe GPU waits for", when + (*when != 0), *when ? ", " : ""),
                   COLUMN_PLACE, 38},
                  {"time", COLUMN_NUMBER | COLUMN_SUMMED, 8}, {"share", COLUMN_NUMBER, 5},
                  {"spent in", COLUMN_PROSE, 0});
    row_list rows = rows_of(view, run, ranking);
    FOR_EACH (row, rows)
        ADD_ROW(table, CELL(row->place), CELL_NS(row->ns / (in_loop ? turns : 1)),
                CELL_OF(UNIT_SHARE, row->ns / (double)ranking->idle_ns), CELL(row->details));
    free(rows.items);
    if (!run->is_foreign)
        note_few_looks(section, ranking);
    if (!screen_rows || (double)ranking->idle_ns <
                            slight_shares[scope] * (double)(in_loop ? loop_ns : run_wall_ns(run)))
        only(view->options.top ? ON_SCREEN | ON_PAGE : ON_PAGE, section);
}

const char *host_leader_text(struct view *view, const struct run *run,
                             const struct idle_ranking *ranking, double turns)
{
    row_list rows = rows_of(view, run, ranking);
    double share = rows.count ? rows.items->ns / (double)ranking->idle_ns : 0;
    const char *text =
        !rows.count || rows.items->place == unsampled ? NULL
        : share > 0.5
            ? say(view, "mostly %s", rows.items->place)
            : say(view, "%s in %s", duration_text(rows.items->ns / turns).text, rows.items->place);
    free(rows.items);
    return text;
}

const char *once_text(struct view *view, const struct report *report, double once_ns)
{
    const struct idle_ranking *ranking = &report->accounting.idle.scopes[IDLE_ONCE];
    row_list parts = {0};
    if (!ranking->functions.count)
        return NULL;
    APPEND(parts) = (struct host_row){"imports", 0, ""};
    APPEND(parts) = (struct host_row){"compilation", 0, ""};
    APPEND(parts) = (struct host_row){part_words(PART_START_UP), 0, ""};
    for (int period = 0; period < ONCE_COUNT; period++)
        LAST(parts).ns += (double)report->turns.once_parts[period][PART_START_UP];
    FOR_EACH (idle, ranking->functions) {
        enum host_kind kind = report->run->sampled.functions.items[idle->function].kind;
        if (kind == HOST_IMPORT || kind == HOST_COMPILATION)
            parts.items[kind == HOST_COMPILATION].ns += idle->ns;
        else
            add_function(view, report->run, idle, OWN_ROW_SHARE * (double)ranking->idle_ns, &parts);
    }
    SORT_BY(parts, ns, FALLING);
    const char *text = NULL;
    for (size_t i = 0; i < parts.count && i < ONCE_PARTS; i++) {
        if (parts.items[i].ns > NAMED_SHARE * once_ns)
            text = say(view, "%s%s%s %s", text ? text : "", text ? ", " : "", parts.items[i].place,
                       duration_text(parts.items[i].ns).text);
    }
    free(parts.items);
    return text;
}
