/* One finding in full. */
#include "analyzer/views/parts.h"

#include "analyzer/findings/fault.h"

enum { SHOWN_LEVELS = 24 };

const char *after_text(struct view *view, const struct diagnosis *diagnosis,
                       const struct finding *finding)
{
    int left = __builtin_popcount(finding->needs);
    const char *text = "", *joint = left == 1 ? ", after fix " : ", after fixes ";
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        if (!(finding->needs & diagnosis->findings.items[i]->self))
            continue;
        text = say(view, "%s%s%zu", text, joint, i + 1);
        joint = --left == 1 ? " and " : ", ";
    }
    return text;
}

const char *turn_saving_text(struct view *view, const struct finding *finding)
{
    double ns = finding->turn_saving_ns.value, share = ratio_or(ns, finding->old_turn_ns, 0);
    if (fabs(share) < VISIBLE_TURN_SHARE)
        return "";
    if (ns < 0)
        return say(view, " It adds %s to each step, so %s more steps would use up the gain.",
                   duration_text(-ns).text, count_text(ceil(finding->saving_ns.value / -ns)).text);
    return say(view, " Saves %s a step (%s).", duration_text(ns).text, percent_text(share).text);
}

static void add_lines(struct view *view, const struct finding *finding)
{
    if (!finding->other_lines.count)
        return;
    add_part(view, VIEW_HEADING,
             "The saving is for all of these, largest first; the stack is the first one's");
    struct view *table = ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_PLACE, 0});
    ADD_ROW(table, CELL(finding->where));
    FOR_EACH (site, finding->other_lines)
        ADD_ROW(table, CELL((*site)->where));
}

/* Library levels are summed up, unless there is nothing else. */
static void add_stack(struct view *view, const struct finding *finding)
{
    const char *api = finding->search->run->origins.items[finding->origin].api;
    bool has_users = false;
    for (struct stack_walk walk = finding_stack(finding); !has_users && stack_next(&walk);)
        has_users = walk.is_users;
    add_part(view, VIEW_HEADING, "Stack, innermost first");
    struct view *table = ADD_TABLE(view, ALL_ROWS, {NULL, COLUMN_PLACE, 0});
    if (!finding->host_site.where)
        ADD_ROW(table, CELL(api ? api : "(unknown call)"));
    size_t shown = 0, levels = 0;
    for (struct stack_walk walk = finding_stack(finding); stack_next(&walk); levels++) {
        if ((has_users && !walk.is_users) || shown == SHOWN_LEVELS)
            continue;
        ADD_ROW(table, CELL(keep(view, stack_describe(&walk))));
        shown++;
    }
    if (levels > shown)
        add_text(view, VIEW_REMARK, "(and %zu %slevel%s, which --json lists)", levels - shown,
                 shown < SHOWN_LEVELS ? "library " : "", plural((double)(levels - shown)));
}

static void add_prices(struct view *list, const struct costs *costs, price_set prices)
{
    if (!prices)
        add_part(list, VIEW_PARAGRAPH, "All of these times are this trace's own.");
    for (enum cost_source source = 0; source < SOURCE_COUNT; source++) {
        const char *names = "";
        for (enum price price = 0; price < PRICE_COUNT; price++) {
            if (prices >> price & 1 && costs->curves[price].source == source)
                names = say(list, "%s%s%s", names, *names ? ", " : "", price_name(price));
        }
        if (*names)
            add_text(list, VIEW_PARAGRAPH, "Priced from %s: %s.%s", source_name(source), names,
                     source == SOURCE_NOMINAL
                         ? " To measure them, run gpuprof-calibrate and pass --machine."
                         : "");
    }
}

static void add_arithmetic(struct view *view, const struct costs *costs,
                           const struct finding *finding)
{
    add_part(view, VIEW_HEADING, "Arithmetic");
    struct view *list = add_list(view, "  ", &finding->arithmetic);
    if (!finding->moves.count)
        add_text(list, VIEW_PARAGRAPH,
                 "Added up, the calls and their device work take %s, and %s after the fix.",
                 duration_text(finding->tally.old_ns).text,
                 duration_text(finding->tally.new_ns).text);
    add_text(list, VIEW_PARAGRAPH,
             "What counts is the wall time. Replayed without the recorder%s, the run takes %s, "
             "and %s after the fix: %s less.",
             finding->needs ? " and with the earlier fixes" : "",
             duration_text(finding->old_wall_ns).text, duration_text(finding->new_wall_ns).text,
             duration_text(finding->saving_ns.value).text);
    add_prices(list, costs, finding->tally.prices);
}

void add_finding_details(struct view *view, const struct diagnosis *diagnosis,
                         const struct finding *finding)
{
    add_lines(add_section(view, NULL), finding);
    add_stack(add_section(view, NULL), finding);
    add_arithmetic(add_section(view, NULL), diagnosis->costs, finding);
    struct view *code = add_part(add_section(view, NULL), VIEW_CODE, NULL);
    code->text = finding->before;
    code->after = finding->after;
}

struct view *explain_view(const struct job *job, const struct job_finding *placed,
                          const struct diagnosis *diagnosis)
{
    size_t index = job_finding_index(placed);
    const struct finding *finding = diagnosis->findings.items[index];
    struct view *view = view_create("Finding", (struct view_options){0});
    if (job_has_several(job) || job_chose_run(job))
        add_text(add_section(view, NULL), VIEW_PARAGRAPH,
                 "This is in %s. The figures and numbers below are those of %s.",
                 holders_text(view, placed), placed->process->trace);
    add_text(view, VIEW_VERDICT, "Finding %zu of %zu: %s at %s", index + 1,
             diagnosis->advised_count, finding->id, finding->places);
    struct view *head = add_section(view, NULL);
    add_labelled(head, "Why:   ", "%s.", finding->evidence);
    add_labelled(head, "Fix:   ", "%s, if %s.", finding->fix, finding->precondition);
    if (finding->in_python)
        add_labelled(head, "       ", "%s", finding->in_python);
    add_labelled(head, "Saves: ", "%s of %s%s.", saving_text(finding->saving_ns).text,
                 duration_text(finding->old_wall_ns).text, after_text(view, diagnosis, finding));
    if (finding->turn_saving_ns.value > 0 && *turn_saving_text(view, finding))
        add_labelled(head, "       ", "%s of a step's %s.",
                     saving_text(finding->turn_saving_ns).text,
                     duration_text(finding->old_turn_ns).text);
    if (finding->alone_ns.value > 0)
        add_labelled(head, "       ", "%s by itself.", saving_text(finding->alone_ns).text);
    add_finding_details(view, diagnosis, finding);
    add_notes(view, "Notes", &diagnosis->caveats);
    return view;
}
