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

static void add_outcome(struct view *view, const struct run_diff *diff)
{
    static const char *const words[] = {
        [CHANGE_NONE] = "About the same", [CHANGE_FASTER] = "Faster", [CHANGE_SLOWER] = "Slower"};
    if (diff->change == CHANGE_UNKNOWN)
        add_part(view, VIEW_VERDICT, "No verdict: the runs may not have done the same work.");
    else
        add_text(view, VIEW_VERDICT, "%s: %s became %s, leaving out %s.", words[diff->change],
                 duration_text(diff->old_ns).text, duration_text(diff->new_ns).text,
                 diff->keeps_recorder ? "start-up and tear-down. The recorder's cost is left in, "
                                        "since a replay does not hold"
                                      : "start-up, tear-down and the recorder");
    if (diff->gone_count)
        add_text(view, VIEW_PARAGRAPH, "Promised by the %s gone: %s. Achieved: %s%s.",
                 diff->gone_count > 1 ? "findings that are" : "finding that is",
                 saving_text(diff->promised_ns).text, diff->achieved_ns < 0 ? "a loss of " : "",
                 duration_text(fabs(diff->achieved_ns)).text);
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
        ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_WORD, 26}, {"old", COLUMN_NUMBER, 9},
                  {"new", COLUMN_NUMBER, 9}, {"change", COLUMN_NUMBER, 9},
                  {"old (hatched) above new", COLUMN_TWIN_BARS | COLUMN_ON_PAGE, 0});
    double longest_ns = (double)max_i64(old->wall_ns, new->wall_ns);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cost_class class = class_display_order[i];
        add_change(table, class_name(class), (enum ink) class, old->classes[class],
                   new->classes[class], longest_ns);
    }
    add_change(table, "wall time, as recorded", INK_WALL, old->wall_ns, new->wall_ns, longest_ns);
}

static void add_fates(struct view *view, const struct run_diff *diff)
{
    struct view *table = ADD_TABLE(view, ALL_ROWS, {"findings", COLUMN_WORD, 8},
                                   {NULL, COLUMN_WORD, 24}, {"saving", COLUMN_WORD, 21},
                                   {"why", COLUMN_IF_ROOM, 56}, {"where", COLUMN_PLACE, 0});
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
        ADD_TABLE(view, SITE_ROWS, {"sites + host code before", COLUMN_TEXT, 26},
                  {"old", COLUMN_NUMBER, 9}, {"new", COLUMN_NUMBER, 9},
                  {"change", COLUMN_NUMBER | COLUMN_SUMMED, 9}, {"where", COLUMN_PLACE, 0});
    table->table->row_noun = "site";
    FOR_EACH (change, diff->sites) {
        const struct site *site = change->after.site ? change->after.site : change->before.site;
        if (site_change_ns(change))
            ADD_ROW(table, site_cell(view, site), share_cell(&change->before),
                    share_cell(&change->after), CELL_OF(UNIT_CHANGE_NS, site_change_ns(change)),
                    CELL(site->where));
    }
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
    add_site_changes(add_section(view, "Sites, with the host code before each"), diff);
    add_notes(view, "Notes", &diff->notes);
    return view;
}
