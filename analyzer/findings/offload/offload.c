#include "analyzer/findings/offload/offload.h"

#include <string.h>

/* Sizes this many times beyond the measured ones get a note. */
#define FAR_FACTOR 20.0

struct term expected_cpu_growth(const struct predictor *predictor)
{
    struct forecast forecast = predictor_forecast(predictor, predictor->level->size);
    struct term growth = predictor->laws.data;
    double most_ns = 0;
    for (size_t i = 0; i < forecast.count; i++) {
        const struct group_forecast *group = &forecast.groups[i];
        double ns = group->amounts[QUANTITY_DEVICE_NS].value;
        if (predictor->study->table.groups.items[i].key.operation == OP_LAUNCH && ns > most_ns &&
            !term_is_constant(&group->device_growth)) {
            growth = group->device_growth;
            most_ns = ns;
        }
    }
    free(forecast.groups);
    return growth;
}

/* The smallest and the largest size that something was measured at. */
struct ends {
    double smallest, largest;
};

static struct ends traced_ends(const struct predictor *predictor)
{
    return (struct ends){predictor->study->levels.items[0].size.axes[0],
                         predictor->level->size.axes[0]};
}

/* How many times one lies outside the other; 1 or less if they overlap. */
static double times_apart(struct ends left, struct ends right)
{
    return fmax(left.smallest / right.largest, right.smallest / left.largest);
}

static void note_crossing(struct offload *offload, const char *name, double size, struct ends cpu,
                          struct ends gpu)
{
    if (size <= 0 || !isfinite(size))
        return;
    struct ends crossing = {size, size};
    double factor = fmax(times_apart(crossing, cpu), times_apart(crossing, gpu));
    if (factor > FAR_FACTOR)
        notes_add(&offload->notes,
                  "The %s is %s times beyond the measured sizes. Runs of both programs near it "
                  "would settle it.",
                  name, count_text(factor).text);
}

static void note_distances(struct offload *offload)
{
    const struct contest *contest = offload->contest;
    const point_list *points = &contest->cpu->points;
    struct ends cpu = {points->items[0].size.axes[0], LAST(*points).size.axes[0]};
    struct ends gpu = traced_ends(contest->gpu.predictor);
    if (times_apart(cpu, gpu) > FAR_FACTOR)
        notes_add(&offload->notes,
                  "The CPU's sizes are far from the %s's. Check that both are in "
                  "the same unit.",
                  device_word(contest));
    if (contest->full.predictor &&
        times_apart(traced_ends(contest->full.predictor), gpu) > FAR_FACTOR)
        notes_add(&offload->notes, "The sizes of the --full traces are far from those of the rest. "
                                   "Check that both are in the same unit.");
    const struct break_even *found = &offload->break_evens[FORM_RECORDED][WITH_START_UP];
    note_crossing(offload, "break-even", found->size.value, cpu, gpu);
    note_crossing(offload, "size from which the CPU wins", found->until, cpu, gpu);
}

/* A full form may be a program of its own, or be chosen by a parameter, so these are no errors. */
static void note_full_form(note_list *notes, const struct study *study,
                           const struct predictor *full)
{
    const char *program = full->study->samples.items[0].program;
    if (full->assumes)
        notes_add(notes, "The full form ran at one size, so its kernels and host code are assumed "
                         "to grow in proportion.");
    if (strcmp(program, study->samples.items[0].program) != 0)
        notes_add(
            notes,
            "The --full traces are of another program (%.60s), which is taken to do the same work.",
            program);
    for (size_t i = 0; i < study->fixed.count; i++) {
        const struct param *own = &study->fixed.items[i];
        const struct param *other = params_find(&full->study->fixed, own->name);
        if (other && other->value != own->value)
            notes_add(notes, "The --full traces have %s=%.16g, but the rest %s=%.16g.", own->name,
                      other->value, own->name, own->value);
    }
}

static void note_assumptions(struct offload *offload)
{
    const struct contest *contest = offload->contest;
    const struct predictor *predictor = contest->gpu.predictor;
    const struct report *report = predictor->pattern.report;
    const struct costs *costs = contest->forms->diagnosis->costs;
    if (predictor->study->device.is_cpu)
        notes_add(&offload->notes, "The device is a CPU, not a GPU. Its copies cross no link, so "
                                   "pinned and mapped memory are not priced.");
    if (predictor->assumes)
        notes_add(&offload->notes,
                  "The %s ran at one size, so kernels and host code are assumed "
                  "to grow in proportion. gpuanalyze sweep measures that.",
                  device_word(contest));
    if (contest->full.predictor)
        note_full_form(&offload->notes, predictor->study, contest->full.predictor);
    if (contest->cpu->points.count < 3)
        notes_add(&offload->notes, "The CPU ran at fewer than three sizes, so its growth is "
                                   "largely assumed to be that of the kernels.");
    if (report->footprint.uses_mapped || report->footprint.uses_managed)
        notes_add(&offload->notes,
                  "The program uses mapped or managed memory, whose traffic a trace cannot see. "
                  "The other forms change only its copies; record them to compare.");
    if (contest->forms->traffic.repeat_where && !contest->full.predictor)
        notes_add(&offload->notes,
                  "Uploads at %s are mostly unchanged as far as samples show. Keeping the data "
                  "on the device takes the host to send only what it changes; the range allows for "
                  "that being all. To measure it, record with GPUPROF_HASH=full.",
                  contest->forms->traffic.repeat_where);
    price_set prices =
        1u << PRICE_PAGEABLE_UPLOAD | 1u << PRICE_PINNED_UPLOAD | 1u << PRICE_REGISTER;
    if (form_differs(contest->forms, FORM_MAPPED) && costs_source(costs, prices) == SOURCE_NOMINAL)
        notes_add(
            &offload->notes, "Other kinds of memory are priced from typical hardware figures%s.",
            costs->profile
                ? " where the --machine profile has no timings; gpuprof-calibrate measures them"
                : "; --machine takes measured ones");
}

struct offload offload_create(const struct contest *contest, const size_list *asked,
                              struct supplied_grades supplied)
{
    struct offload offload = {.contest = contest};
    struct size largest = contest->gpu.predictor->level->size;
    FOR_EACH (size, *asked)
        APPEND(offload.answers) = compare_at(contest, *size);
    if (!offload.answers.count)
        APPEND(offload.answers) = compare_at(contest, largest);
    const struct contest_times *rated = offload.answers.items;
    offload.curve = compare_along(contest, &offload.answers, &offload.fills_device);
    for (enum form form = 0; form < FORM_COUNT; form++) {
        for (enum start_up start_up = 0; start_up < START_UP_COUNT; start_up++)
            offload.break_evens[form][start_up] =
                break_even_of(&offload.curve, form, start_up, largest.axes[0]);
    }
    offload.difficulty =
        difficulty_at(contest, rated, &offload.break_evens[FORM_RECORDED][WITH_START_UP], supplied);
    offload.ladder = ladder_at(contest, rated, &offload.difficulty);
    note_distances(&offload);
    note_assumptions(&offload);
    return offload;
}

void offload_destroy(struct offload *offload)
{
    free(offload->curve.items);
    free(offload->answers.items);
    difficulty_destroy(&offload->difficulty);
    free(offload->ladder.items);
    notes_destroy(&offload->notes);
}
