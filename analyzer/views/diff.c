/* What changed from one run to another. */
#include "analyzer/views/parts.h"

enum { SITE_ROWS = 8 };

const char *fate_name(enum fate fate)
{
    static const char *const names[] = {
        [FATE_GONE] = "gone", [FATE_REMAINS] = "remains", [FATE_NEW] = "new"};
    return names[fate];
}

static void add_run(struct view *pair, const char *label, const struct run *run)
{
    struct view *section = add_section(pair, NULL);
    add_labelled(section, label, "%s", command_text(pair, run));
    add_text(section, VIEW_CAPTION, "%s, %s, %s", file_name_of(run->path), device_text(pair, run),
             run_status_text(run));
    add_trace_warnings(section, run);
}

static const char *const change_words[] = {
    [CHANGE_NONE] = "About the same", [CHANGE_FASTER] = "Faster", [CHANGE_SLOWER] = "Slower"};

static const char *became_text(struct view *view, double old_ns, double new_ns)
{
    return say(view, "%s became %s", duration_text(old_ns).text, duration_text(new_ns).text);
}

static const char *step_text(struct view *view, const struct pace_diff *paces)
{
    double old_ns = paces->old.step_ns, new_ns = paces->new.step_ns;
    return say(view, "a step of %s%s", became_text(view, old_ns, new_ns),
               paces->step_change == CHANGE_NONE
                   ? ", which is within the noise"
                   : say(view, ", %.2fx as %s",
                         ratio_or(fmax(old_ns, new_ns), fmin(old_ns, new_ns), 1),
                         new_ns < old_ns ? "fast" : "long"));
}

static const char *break_even_text(struct view *view, const struct pace_diff *paces)
{
    if (isnan(paces->even_turns))
        return "";
    return say(view,
               paces->step_change == CHANGE_FASTER ? " The rise pays back after %s steps."
                                                   : " The gain is used up after %s steps.",
               count_text(paces->even_turns).text);
}

static void add_own_counts(struct view *view, const struct pace_diff *paces)
{
    if (pace_diff_has_own_counts(paces))
        add_text(view, VIEW_PARAGRAPH, "The count of steps: %s became %s.",
                 count_text(paces->old.process->pace.turns).text,
                 count_text(paces->new.process->pace.turns).text);
}

void add_pace_changes(struct view *view, const struct pace_diff *paces)
{
    add_own_counts(view, paces);
    add_text(view, VIEW_PARAGRAPH, "Over %s steps, %s.", count_text(paces->turns).text,
             step_text(view, paces));
    add_text(view, VIEW_PARAGRAPH, "Time spent only once: %s.%s",
             became_text(view, paces->old.once_ns, paces->new.once_ns),
             break_even_text(view, paces));
}

static void add_verdict_by_steps(struct view *view, const struct run_diff *diff,
                                 const char *left_out)
{
    const struct pace_diff *paces = &diff->paces;
    const struct job_pace *old = &paces->old, *new = &paces->new;
    const char *word = change_words[diff->change];
    const char *once = became_text(view, old->once_ns, new->once_ns);
    const char *whole = became_text(view, old->working_ns, new->working_ns);
    struct label turns = count_text(paces->turns);
    if (paces->step_decides) {
        add_text(view, VIEW_VERDICT, "%s: %s.", word, step_text(view, paces));
        add_own_counts(view, paces);
        add_text(view, VIEW_PARAGRAPH, "Time spent only once: %s.%s", once,
                 break_even_text(view, paces));
        add_text(view, VIEW_PARAGRAPH, "%s: %s, leaving out %s.",
                 pace_diff_has_own_counts(paces) ? "In all"
                                                 : say(view, "With %s steps", turns.text),
                 became_text(view, paces->old_ns, paces->new_ns), left_out);
    } else {
        add_text(view, VIEW_VERDICT, "%s: %s%s, leaving out %s.", word,
                 became_text(view, paces->old_ns, paces->new_ns),
                 paces->counts_were_given ? say(view, " for %s steps", turns.text) : "", left_out);
        add_pace_changes(view, paces);
    }
    if (paces->counts_were_given)
        add_text(view, VIEW_PARAGRAPH, "The runs were given %s and %s steps, with which %s.",
                 count_text(old->process->pace.turns).text,
                 count_text(new->process->pace.turns).text, whole);
}

static const char *loop_text(struct view *view, const struct job_pace *pace)
{
    return pace->has_loop ? say(view, "%s steps of %s", count_text(pace->process->pace.turns).text,
                                duration_text(pace->step_ns).text)
                          : "no loop";
}

static void add_verdict_on_whole(struct view *view, const struct run_diff *diff,
                                 const char *left_out)
{
    const struct job_pace *old = &diff->paces.old, *new = &diff->paces.new;
    add_text(view, VIEW_VERDICT, "%s: %s, leaving out %s.", change_words[diff->change],
             became_text(view, old->working_ns, new->working_ns), left_out);
    if (old->has_loop || new->has_loop)
        add_text(view, VIEW_PARAGRAPH,
                 "Steps are not compared: the old run has %s, and the new one %s%s.",
                 loop_text(view, old), loop_text(view, new),
                 old->has_loop && new->has_loop ? ", which are not the same work" : "");
}

static const char *gain_text(struct view *view, double ns)
{
    return say(view, "%s%s", ns < 0 ? "a loss of " : "", duration_text(fabs(ns)).text);
}

static const char *achieved_text(struct view *view, const struct run_diff *diff)
{
    double once_ns = diff->paces.old.once_ns - diff->paces.new.once_ns;
    if (isnan(diff->paces.even_turns))
        return gain_text(view, diff->achieved_ns);
    return say(view, "%s in the steps, and %s once", gain_text(view, diff->achieved_ns - once_ns),
               gain_text(view, once_ns));
}

static void add_outcome(struct view *view, const struct run_diff *diff)
{
    const char *left_out = diff->keeps_recorder
                               ? "start-up and tear-down. The recorder's cost is left in, since a "
                                 "replay does not hold"
                               : "start-up, tear-down and the recorder";
    if (diff->change == CHANGE_UNKNOWN)
        add_part(view, VIEW_VERDICT, "No verdict: the runs may not have done the same work.");
    else if (diff->paces.are_alike)
        add_verdict_by_steps(view, diff, left_out);
    else
        add_verdict_on_whole(view, diff, left_out);
    if (diff->gone_count)
        add_text(view, VIEW_PARAGRAPH, "Promised by the %s gone: %s. Achieved: %s.",
                 diff->gone_count > 1 ? "findings that are" : "finding that is",
                 saving_text(diff->promised_ns).text, achieved_text(view, diff));
    struct job_figure old = JOB_FIGURE(diff->old_job, device_bytes, COMBINE_LARGEST);
    struct job_figure new = JOB_FIGURE(diff->new_job, device_bytes, COMBINE_LARGEST);
    bool has_several = job_has_several(diff->old_job) || job_has_several(diff->new_job);
    if (has_several && old.value + new.value > 0)
        add_text(view, VIEW_PARAGRAPH, "The most device memory: %s in %s became %s in %s.",
                 bytes_text(old.value).text, old.process->name, bytes_text(new.value).text,
                 new.process->name);
    FOR_EACH (problem, diff->problems)
        add_part(view, VIEW_WARNING, *problem);
}

static void add_change(struct view *table, const char *name, enum ink ink, int64_t old_ns,
                       int64_t new_ns, double longest_ns)
{
    ADD_ROW(table, CELL(name), CELL_NS(old_ns), CELL_NS(new_ns),
            CELL_OF(UNIT_CHANGE_NS, new_ns - old_ns),
            {.ink = ink,
             .old_value = ratio_or((double)old_ns, longest_ns, 0),
             .value = ratio_or((double)new_ns, longest_ns, 0)});
}

static void add_class_changes(struct view *view, const struct accounting *old,
                              const struct accounting *new)
{
    struct view *table =
        ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_WORD, 32}, {"old", COLUMN_NUMBER, 9},
                  {"new", COLUMN_NUMBER, 9}, {"change", COLUMN_NUMBER, 9},
                  {"old (hatched) above new", COLUMN_TWIN_BARS | COLUMN_ON_PAGE, 0});
    double longest_ns = (double)max_i64(old->wall_ns, new->wall_ns);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        add_change(table, class_words(class), (enum ink) class, old->classes[class],
                   new->classes[class], longest_ns);
    }
    add_change(table, "wall time, as recorded", INK_WALL, old->wall_ns, new->wall_ns, longest_ns);
}

static void add_fates(struct view *view, const struct run_diff *diff)
{
    struct view *table = ADD_TABLE(view, ALL_ROWS, {"findings", COLUMN_WORD, 8},
                                   {NULL, COLUMN_WORD, 24}, {"saving", COLUMN_WORD, 21},
                                   {"why", COLUMN_ON_PAGE, 0}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (row, diff->fates) {
        const struct finding_summary *finding = row->finding->finding;
        const char *holders =
            row->evidence ? "" : say(view, "%s: ", holders_text(view, row->finding));
        ADD_ROW(table, CELL(fate_name(row->fate)), CELL(finding->id),
                CELL(saving_text(finding->saving_ns).text), CELL(row->evidence),
                CELL(say(view, "%s%s", holders, finding->places)));
    }
}

static struct cell share_cell(const struct site_state *state)
{
    return CELL_NS(state->site ? (double)site_share_ns(&state->time) : NAN);
}

static void add_site_changes(struct view *view, const struct run_diff *diff)
{
    struct view *table =
        ADD_TABLE(view, SITE_ROWS, {"operation", COLUMN_TEXT, 20}, {"old", COLUMN_NUMBER, 9},
                  {"new", COLUMN_NUMBER, 9}, {"change", COLUMN_NUMBER | COLUMN_SUMMED, 9},
                  {"host part", COLUMN_NUMBER | COLUMN_IF_ROOM, 9}, {"where", COLUMN_PLACE, 0});
    FOR_EACH (change, diff->sites) {
        const struct site *site = change->after.site ? change->after.site : change->before.site;
        int64_t host_ns = change->after.time.host_before_ns - change->before.time.host_before_ns;
        if (site_change_ns(change))
            ADD_ROW(table, site_cell(view, site), share_cell(&change->before),
                    share_cell(&change->after), CELL_OF(UNIT_CHANGE_NS, site_change_ns(change)),
                    CELL_OF(UNIT_CHANGE_NS, host_ns), CELL(site->where));
    }
    if (table->table->row_count)
        add_part(view, VIEW_REMARK,
                 "Times include the host code that leads up to each operation. Its change is the "
                 "host part.");
}

struct view *diff_view(const struct run_diff *diff, struct view_options options)
{
    const struct diagnosis *const runs[] = {diff->before, diff->after};
    const struct report *old = diff->before->report, *new = diff->after->report;
    struct view *view = view_create("Comparison", options);
    only(ON_PAGE, add_part(view, VIEW_TITLE, command_text(view, new->run)));
    struct view *pair = add_part(view, VIEW_PAIR, NULL);
    add_run(pair, "Old: ", old->run);
    add_run(pair, "New: ", new->run);
    add_outcome(view, diff);
    add_class_changes(add_section(view, NULL), &old->accounting, &new->accounting);
    add_fates(add_section(view, "Findings"), diff);
    add_timelines(view, runs, COUNT_OF(runs));
    add_copy_rates(view, runs, COUNT_OF(runs));
    add_site_changes(add_section(view, "Operations"), diff);
    add_notes(view, "Notes", &diff->notes);
    return view;
}
