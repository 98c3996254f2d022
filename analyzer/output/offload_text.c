#include "analyzer/output/offload_output.h"

#include <string.h>

#include "analyzer/output/offload_words.h"
#include "analyzer/output/report_output.h"
#include "analyzer/output/screen.h"

enum { FORM_COLUMNS = 24, CELL_COLUMNS = 36 };

static const struct study *study_of(const struct offload *offload)
{
    return offload->contest->gpu.predictor->study;
}

static void print_verdict(const struct offload *offload)
{
    char *verdict = offload_verdict(offload);
    print_paragraph("", "%s", verdict);
    free(verdict);
}

/* Takes the cells. */
static void print_row(const char *name, char *cells[START_UP_COUNT])
{
    int room = SCREEN_COLUMNS - (int)strlen(cells[1]) - 1;
    int used = printf("  %-*s  %-*s", FORM_COLUMNS, name, CELL_COLUMNS, cells[0]);
    if (used > room)
        printf("\n%*s",
               room < FORM_COLUMNS + CELL_COLUMNS + 4 ? room : FORM_COLUMNS + CELL_COLUMNS + 4, "");
    printf(" %s\n", cells[1]);
    free(cells[0]);
    free(cells[1]);
}

static void print_heading(const char *name)
{
    putchar('\n');
    print_row(name, (char *[]){format_string("with start-up"), format_string("without start-up")});
}

static void print_break_evens(const struct offload *offload)
{
    print_heading("break-even (90% range)");
    for (enum form form = 0; form < FORM_COUNT; form++) {
        const struct break_even *both = offload->break_evens[form];
        if (form_is_shown(offload, form))
            print_row(form_names[form], (char *[]){break_even_text(offload, &both[0]),
                                                   break_even_text(offload, &both[1])});
    }
}

static void print_answer(const struct offload *offload, const struct contest_times *at)
{
    struct params params = study_params(study_of(offload), at->size);
    char *size = params_text(&params);
    putchar('\n');
    print_paragraph("", "At %s the CPU takes %s (%s to %s).%s", size,
                    duration_text(at->cpu_ns.value).text, duration_text(at->cpu_ns.low).text,
                    duration_text(at->cpu_ns.high).text,
                    predictor_fits(offload->contest->gpu.predictor, at->peak_device_bytes)
                        ? ""
                        : " The data DOES NOT FIT the device's memory.");
    free(size);
    print_heading(study_of(offload)->device.is_cpu ? "device time and speed-up"
                                                   : "GPU time and speed-up");
    for (enum form form = 0; form < FORM_COUNT; form++) {
        if (form_is_shown(offload, form))
            print_row(form_names[form], (char *[]){speed_up_text(at, form, WITH_START_UP),
                                                   speed_up_text(at, form, WITHOUT_START_UP)});
    }
    char *gain = resident_gain_text(offload, at);
    print_paragraph("  ", "%s", ceiling_text);
    print_paragraph("  ", "%s", gain);
    free(gain);
}

static void print_difficulty(const struct offload *offload)
{
    const struct difficulty *difficulty = &offload->difficulty;
    struct params params = study_params(study_of(offload), offload->answers.items[0].size);
    char *size = params_text(&params);
    putchar('\n');
    print_paragraph("", "Difficulty at %s: %s, on %zu of %d attributes.", size,
                    grade_name(difficulty->overall), difficulty->measured_count, ATTRIBUTE_COUNT);
    free(size);
    for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++) {
        char *lead = format_string("  %-*s  %-13s ", FORM_COLUMNS, attribute_name(i),
                                   grade_name(difficulty->ratings[i].grade));
        print_paragraph(lead, "%s", difficulty->ratings[i].evidence);
        free(lead);
    }
}

static void print_ladder(const struct offload *offload)
{
    printf("\n%s\n", offload->ladder.count
                         ? "What to try, and what each saves at that size; savings overlap:"
                         : "Nothing that the traces show is worth optimising at that size.");
    FOR_EACH (rung, offload->ladder) {
        bool is_priced = rung->saving_ns > 0;
        char *lead = format_string("  %-12s  %-5s %-8s  ", tier_name(rung->tier),
                                   is_priced ? "about" : "up to",
                                   duration_text(is_priced ? rung->saving_ns : rung->most_ns).text);
        print_paragraph(lead, "%s%s%s", rung->where ? rung->where : "", rung->where ? ": " : "",
                        rung->advice);
        free(lead);
    }
}

/* The caller frees these two. */
static char *span_text(const struct offload *offload, struct size from, struct size to)
{
    struct label first = offload_size_text(offload, from.axes[0]);
    return from.axes[0] == to.axes[0]
               ? format_string("%s", first.text)
               : format_string("%s to %s", first.text, offload_size_text(offload, to.axes[0]).text);
}

static char *traced_text(const struct offload *offload, const struct predictor *predictor)
{
    return span_text(offload, predictor->study->levels.items[0].size, predictor->level->size);
}

static void print_basis(const struct offload *offload)
{
    const struct contest *contest = offload->contest;
    const struct predictor *full = contest->full.predictor;
    const point_list *points = &contest->cpu->points;
    struct term growth = cpu_law_growth(contest->cpu);
    char *growth_text = term_text(&growth, &study_of(offload)->axes);
    char *gpu = traced_text(offload, contest->gpu.predictor),
         *full_sizes = full ? traced_text(offload, full) : NULL;
    char *cpu = span_text(offload, points->items[0].size, points->items[points->count - 1].size);
    print_paragraph("", "Measured: the %s at %s; %s%s%sthe CPU at %s, %s%s.", device_word(contest),
                    gpu, full ? "the full form at " : "", full ? full_sizes : "", full ? "; " : "",
                    cpu, term_is_constant(&growth) ? "not growing" : "growing as ",
                    term_is_constant(&growth) ? "" : growth_text);
    free(cpu);
    free(full_sizes);
    free(gpu);
    free(growth_text);
}

void print_offload(const struct offload *offload)
{
    const struct contest *contest = offload->contest;
    char *status = offload_runs_text(offload);
    print_title(contest->gpu.predictor->pattern.report->run, status);
    free(status);
    putchar('\n');
    print_verdict(offload);
    print_basis(offload);
    print_break_evens(offload);
    FOR_EACH (at, offload->answers)
        print_answer(offload, at);
    print_difficulty(offload);
    print_ladder(offload);
    print_notes(&offload->notes);
}
