/* The findings' part of the report. */
#include "analyzer/views/parts.h"

#include "analyzer/findings/advice.h"
#include "analyzer/run/names.h"

enum { SCREEN_FINDINGS = 3 };

/* From this share of the wall time, the reader will wonder why the transfers get no advice. */
#define NOTABLE_TRANSFER_SHARE 0.1

static struct view *add_card(struct view *cards, const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = diagnosis->findings.items[index];
    struct view *card =
        add_text(cards, VIEW_CARD, "%s%s, if %s.%s%s%s%s", finding->fix,
                 after_text(cards, diagnosis, finding), finding->precondition,
                 turn_saving_text(cards, finding),
                 finding->alone_ns.value > 0 ? say(cards, " By itself it saves %s.",
                                                   duration_text(finding->alone_ns.value).text)
                                             : "",
                 finding->in_python ? " " : "", finding->in_python ? finding->in_python : "");
    card->card = (struct card_text){.number = index + 1,
                                    .id = finding->id,
                                    .saving = say(card, "%s", saving_text(finding->saving_ns).text),
                                    .why = say(card, "%s", finding->evidence),
                                    .place = say(card, "%s", finding->places)};
    struct view *fold = add_part(card, VIEW_FOLD, "Before and after, the code and the arithmetic");
    add_before_after(fold, diagnosis, index);
    add_source_lines(fold, finding);
    add_finding_details(fold, diagnosis, finding);
    return card;
}

static const char *transfers_word(const struct diagnosis *diagnosis)
{
    return diagnosis->report->footprint.uses_managed ? "explicit transfers" : "transfers";
}

static void add_advice(struct view *view, const struct diagnosis *diagnosis)
{
    struct view *cards = add_part(view, VIEW_CARDS, NULL);
    size_t count = diagnosis->advised_count;
    price_set prices = 0;
    for (size_t i = 0; i < count; i++) {
        add_card(cards, diagnosis, i)->media = i < SCREEN_FINDINGS ? ON_SCREEN | ON_PAGE : ON_PAGE;
        prices |= diagnosis->findings.items[i]->tally.prices;
    }
    const char *basis = say(view, "Savings are estimated from %s.",
                            source_name(costs_source(diagnosis->costs, prices)));
    if (diagnosis->free_transfers_ns >= 1)
        basis = say(view, "%s Faster %s could save at most %s.", basis, transfers_word(diagnosis),
                    duration_text(diagnosis->free_transfers_ns).text);
    const char *more =
        count > SCREEN_FINDINGS ? say(view, "%zu more not shown. ", count - SCREEN_FINDINGS) : "";
    only(ON_SCREEN,
         add_text(view, VIEW_PARAGRAPH, "%s%s For evidence and code: gpuanalyze explain TRACE 1",
                  more, basis));
    add_part(view, VIEW_CAPTION, basis);
}

static const char *no_advice_text(struct view *view, const struct diagnosis *diagnosis)
{
    const struct ceilings *ceilings = &diagnosis->ceilings;
    double ns = diagnosis->free_transfers_ns, turn_ns = ceilings->free_transfers.turn_ns;
    if (!diagnosis->report->copies.count)
        return "No fix to advise.";
    if (ns < 1)
        return "No fix to advise. Faster transfers would save nothing.";
    bool is_notable = ns > NOTABLE_TRANSFER_SHARE * ceilings->unchanged.wall_ns;
    if (is_notable || turn_ns > NOTABLE_TRANSFER_SHARE * ceilings->unchanged.turn_ns)
        return say(view, "No fix was found that is worth making. Faster %s could save up to %s%s.",
                   transfers_word(diagnosis), duration_text(is_notable ? ns : turn_ns).text,
                   is_notable ? "" : " a step");
    return say(view, "No fix to advise. Faster %s could save only %s.", transfers_word(diagnosis),
               duration_text(ns).text);
}

static const char *top_host_code_text(struct view *view, const struct run *run,
                                      const struct top_host_code *top)
{
    if (top->site)
        return say(view, "the host code before the %s at %s", site_action(top->site, 40).text,
                   top->site->where);
    const struct host_function *function = &run->sampled.functions.items[top->function->function];
    return function->file ? say(view, "%s (%s:%lld)", function->name, file_name_of(function->file),
                                (long long)top->function->line)
                          : say(view, "the host code %s%.60s", *function->name == '(' ? "" : "in ",
                                function->name);
}

/* Only where the advice leaves most of that to be gained. */
static bool add_top_host_code(struct view *view, const struct diagnosis *diagnosis)
{
    const struct ceilings *ceilings = &diagnosis->ceilings;
    struct timing saved = ceilings->top.saved;
    if (saved.wall_ns <= 2 * diagnosis->combined_ns.value ||
        !is_material(diagnosis->report, saved, ceilings->unchanged, ceilings->unchanged))
        return false;
    double share = ratio_or(saved.turn_ns, ceilings->unchanged.turn_ns, 0);
    add_text(view, VIEW_PARAGRAPH, "If %s took no time, the run would gain %s%s.%s",
             top_host_code_text(view, diagnosis->report->run, &ceilings->top),
             duration_text(saved.wall_ns).text,
             share < VISIBLE_TURN_SHARE
                 ? ""
                 : say(view, ", and a step %s (%s)", duration_text(saved.turn_ns).text,
                       percent_text(share).text),
             ceilings->top.site ? " The trace has no host samples to say what that code is." : "");
    return true;
}

static void add_false_alarm(struct view *view, const struct run *run,
                            const struct false_alarm *alarm)
{
    const struct site *site = &run->sites.items[alarm->site];
    add_text(view, VIEW_PARAGRAPH,
             "Not a transfer problem: %.40s at %s blocks for %s, but %s of that %s.",
             site->api ? site->api : "the copy", site->where, duration_text(alarm->call_ns).text,
             percent_text(fmin(alarm->cause_ns / alarm->call_ns, 1)).text,
             alarm->is_start_up ? "is start-up" : "waits for kernels");
}

bool add_findings(struct view *view, const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->advised_count;
    if (diagnosis->report->verdict == VERDICT_NO_GPU_WORK)
        return false;
    struct view *section = add_section(view, count ? "What to fix, by the time it saves" : NULL);
    if (diagnosis->withheld) {
        add_part(section, VIEW_WARNING, diagnosis->withheld);
        return false;
    }
    if (count) {
        add_advice(section, diagnosis);
        section = add_section(view, NULL);
    } else {
        add_text(section, VIEW_PARAGRAPH, "%s%s", no_advice_text(view, diagnosis),
                 counters_hint(diagnosis->report));
    }
    bool has_top = add_top_host_code(section, diagnosis);
    if (diagnosis->false_alarms.count)
        add_false_alarm(section, diagnosis->report->run, diagnosis->false_alarms.items);
    add_list(section, "", &diagnosis->caveats);
    size_t remarks = has_top + (diagnosis->false_alarms.count > 0) + diagnosis->caveats.count;
    return count > 1 || (count ? remarks || diagnosis->findings.items[0]->in_python : remarks > 2);
}
