/* The loop: its steps, and what the run does around them. */
#include "analyzer/views/parts.h"

#include "analyzer/run/names.h"

/* Shares: of the median by which the mean must differ to be given; of the run, below which what
 * happens once, and a part of that, stay off the screen; and of the loop, likewise for slow steps
 * with a known cause, and without. */
#define NOTABLE_SKEW 0.02
#define NOTABLE_ONCE 0.05
#define NOTABLE_ROW 0.01
#define NOTABLE_SLOWDOWN 0.02
#define NOTABLE_JITTER 0.05

enum { NAMED_STEPS = 3, ACTION_WIDTH = 32 };

static const char *steps_text(struct view *view, int64_t count, const char *kind)
{
    return say(view, "%s %sstep%s", count_text((double)count).text, kind, plural((double)count));
}

const char *step_time_text(struct view *view, const struct report *report)
{
    const struct turn_figures *figures = &report->turns.figures;
    double median_ns = (double)figures->median_ns, mean_ns = turns_mean_ns(figures);
    bool is_parallel = report->run->loop.is_parallel;
    const char *mean = "", *pace = "";
    if (figures->steady_count == 1)
        return say(view, "%s, of which one is past warm-up and takes %s.",
                   steps_text(view, figures->count, ""), duration_text(median_ns).text);
    if (is_parallel)
        pace = say(view, ", on several threads at once: one ends every %s",
                   duration_text(mean_ns).text);
    else if (fabs(mean_ns - median_ns) > NOTABLE_SKEW * median_ns)
        mean = say(view, "mean %s, ", duration_text(mean_ns).text);
    return say(view, "%s of %s (median; %sp99 %s)%s.", steps_text(view, figures->count, ""),
               duration_text(median_ns).text, mean, duration_text((double)figures->p99_ns).text,
               pace);
}

/* What the first steps of rounds take beyond the median. */
static double between_rounds_ns(const struct turn_figures *figures)
{
    return (double)max_i64(figures->opening_ns - figures->opening_count * figures->median_ns, 0);
}

double steady_steps_ns(const struct report *report)
{
    const struct turn_figures *figures = &report->turns.figures;
    return (double)(report->accounting.wall_ns - turns_once_ns(figures)) -
           between_rounds_ns(figures);
}

static void add_rounds(struct view *view, const struct report *report)
{
    const struct turn_figures *figures = &report->turns.figures;
    if (!figures->opening_count)
        return;
    const struct run *run = report->run;
    double rounds = (double)figures->opening_count + 1;
    add_text(view, VIEW_PARAGRAPH,
             "An outer loop, as over epochs or requests, has %s rounds of about %s. Each new round "
             "adds %s, with calls at %s.",
             count_text(rounds).text,
             steps_text(view, round_i64((double)figures->count / rounds), ""),
             duration_text(between_rounds_ns(figures) / (rounds - 1)).text,
             run->sites.items[run_site_of(run, report->turns.opening_origin)].where);
}

/* "steps 3, 7 and 9" */
static const char *numbers_text(struct view *view, const struct slowdown *slowdown)
{
    size_t count = slowdown->count < NAMED_STEPS ? slowdown->count : NAMED_STEPS;
    const char *text = count > 1 ? "steps" : "step";
    for (size_t i = 0; i < count; i++) {
        const char *separator = i + 1 == count ? " and" : ",";
        text = say(view, "%s%s %lld", text, i ? separator : "", (long long)slowdown->numbers[i]);
    }
    return text;
}

static const char *difference_text(struct view *view, const struct report *report)
{
    static const char *const loads[LOAD_COUNT] = {"kernels", "bytes to upload", "thread blocks"};
    const struct slowdown *slowdown = &report->slowdown;
    if (slowdown->rare_site != NONE) {
        const struct site *site = &report->run->sites.items[slowdown->rare_site];
        return say(view, " Unusual in %s: %s at %s.", slowdown->count > 1 ? "them" : "it",
                   site_label(site, ACTION_WIDTH).text, site->where);
    }
    return slowdown->load == LOAD_COUNT
               ? ""
               : say(view, " Step %lld has %.1fx the usual %s.", (long long)slowdown->numbers[0],
                     slowdown->load_factor, loads[slowdown->load]);
}

static void add_slowdown(struct view *view, const struct report *report)
{
    const struct run *run = report->run;
    const struct slowdown *slowdown = &report->slowdown;
    if (!slowdown->count)
        return;
    const char *function = "", *difference = difference_text(view, report);
    if (slowdown->frame != NONE) {
        const struct host_place *place = host_place_of(&run->sampled, slowdown->frame);
        function = say(view, " (%s)", host_place_text(view, run, place->function, place->line));
    }
    int64_t count = max_i64(round_i64(report->turns.slow_count), (int64_t)slowdown->count);
    double share =
        ratio_or(report->turns.slow_excess_ns, (double)report->turns.figures.steady_ns, 0);
    struct view *text =
        add_text(view, VIEW_PARAGRAPH,
                 "%s cost%s %s of the loop. Slowest: %s, %s %s, with %s more in %s%s.%s",
                 steps_text(view, count, "slow "), count > 1 ? "" : "s", percent_text(share).text,
                 numbers_text(view, slowdown), slowdown->count > 1 ? "up to" : "at",
                 duration_text((double)slowdown->duration_ns).text,
                 duration_text((double)slowdown->part_excess_ns).text, part_words(slowdown->part),
                 function, difference);
    bool has_cause = *function || *difference;
    if (!view->options.top && share < (has_cause ? NOTABLE_SLOWDOWN : NOTABLE_JITTER))
        only(ON_PAGE, text);
}

static void add_period(struct view *bars, const struct report *report, const char *name, double ns,
                       double least_share, struct cell detail)
{
    double share = clamp(ratio_or(ns, (double)report->accounting.wall_ns, 0), 0, 1);
    if (share >= least_share)
        ADD_ROW(bars, CELL(name), CELL_NS(ns), CELL_OF(UNIT_SHARE, share),
                {.value = share, .ink = INK_OTHER}, detail);
}

static void add_once(struct view *view, const struct report *report)
{
    const struct turns *turns = &report->turns;
    const struct turn_figures *figures = &turns->figures;
    double wall_ns = (double)report->accounting.wall_ns, once_ns = (double)turns_once_ns(figures);
    double between_ns = between_rounds_ns(figures);
    const char *named = once_text(view, report, once_ns);
    if (once_ns <= 0 && between_ns <= 0)
        return;
    add_text(view, VIEW_PARAGRAPH, "Of the whole %s, %s happens only once%s%s.",
             duration_text(wall_ns).text,
             once_ns > (1 - NOTABLE_ROW) * wall_ns ? "nearly all" : duration_text(once_ns).text,
             named ? ": " : "", named ? named : "");
    struct view *bars = add_bars(view);
    add_period(bars, report, "before the steps", (double)figures->before_ns, NOTABLE_ROW,
               parts_cell(view, turns->once_parts[ONCE_BEFORE], CLASS_COUNT));
    add_period(bars, report,
               steps_text(view, figures->warm_up_count - report->run->loop.eager_turns, "warm-up "),
               (double)figures->warm_up_ns, NOTABLE_ROW,
               parts_cell(view, turns->once_parts[ONCE_WARM_UP], CLASS_COUNT));
    add_period(bars, report, steps_text(view, figures->count - figures->warm_up_count, "steady "),
               steady_steps_ns(report), 0, CELL(""));
    add_period(bars, report, "between rounds", between_ns, NOTABLE_ROW, CELL(""));
    add_period(bars, report, "after the steps", (double)figures->after_ns, NOTABLE_ROW,
               parts_cell(view, turns->once_parts[ONCE_AFTER], CLASS_COUNT));
    if (once_ns + between_ns < NOTABLE_ONCE * wall_ns)
        only(ON_PAGE, bars);
}

void add_steps(struct view *view, const struct report *report)
{
    struct view *step = add_section(view, "A step");
    add_part(
        step, VIEW_PARAGRAPH,
        "A step is one pass of the program's main loop. After warm-up, the average one spends:");
    add_turn_classes(step, report);
    struct view *whole = add_section(view, "The whole run");
    add_slowdown(whole, report);
    add_rounds(whole, report);
    add_once(whole, report);
}
