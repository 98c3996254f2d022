#include "analyzer/output/html/pages.h"

#include "analyzer/output/html/offload_chart.h"
#include "analyzer/output/offload_words.h"

enum { MOST_ANSWERS = 12 };

/* Takes the cells. */
static void write_form_row(struct page *page, enum form form, char *with, char *without)
{
    html(page, "<tr class=\"spaced\"><td>%s</td><td>%s</td><td>%s</td></tr>\n", form_names[form],
         with, without);
    free(with);
    free(without);
}

static void write_contest(struct page *page, const struct offload *offload,
                          const struct size_curve *curve)
{
    html(page, "<div class=\"pair\">\n<div><h3>With start-up</h3>\n");
    draw_contest(page, offload, curve, WITH_START_UP);
    html(page, "</div>\n<div><h3>Without start-up</h3>\n");
    draw_contest(page, offload, curve, WITHOUT_START_UP);
    char *runs = offload_runs_text(offload);
    html(page,
         "</div>\n</div>\n<p class=\"faint\">Dots are measured, in %s. Shading is a 90%% "
         "range.</p>\n",
         runs);
    free(runs);
    table_begin(page, "break-even (90% range)|with start-up|without start-up");
    for (enum form form = 0; form < FORM_COUNT; form++) {
        const struct break_even *both = offload->break_evens[form];
        if (form_is_shown(offload, form))
            write_form_row(page, form, break_even_text(offload, &both[WITH_START_UP]),
                           break_even_text(offload, &both[WITHOUT_START_UP]));
    }
    table_end(page, 0);
}

/* The caller frees it. */
static char *answer_size_text(const struct offload *offload, const struct contest_times *at)
{
    struct params params = study_params(offload->contest->gpu.predictor->study, at->size);
    return params_text(&params);
}

static void write_answer(struct page *page, const struct offload *offload,
                         const struct contest_times *at)
{
    char *size = answer_size_text(offload, at), *gain = resident_gain_text(offload, at);
    html(page, "<h2>At %s</h2>\n<p>The CPU takes %s (%s to %s).</p>\n", size,
         duration_text(at->cpu_ns.value).text, duration_text(at->cpu_ns.low).text,
         duration_text(at->cpu_ns.high).text);
    if (!predictor_fits(offload->contest->gpu.predictor, at->peak_device_bytes))
        html(page, "<p class=\"warning\">The data DOES NOT FIT the device's memory.</p>\n");
    table_begin(page, offload->contest->gpu.predictor->study->device.is_cpu
                          ? "device time and speed-up|with start-up|without start-up"
                          : "GPU time and speed-up|with start-up|without start-up");
    for (enum form form = 0; form < FORM_COUNT; form++) {
        if (form_is_shown(offload, form))
            write_form_row(page, form, speed_up_text(at, form, WITH_START_UP),
                           speed_up_text(at, form, WITHOUT_START_UP));
    }
    table_end(page, 0);
    html(page, "<p>%s %s</p>\n", ceiling_text, gain);
    free(size);
    free(gain);
}

static void write_difficulty(struct page *page, const struct offload *offload)
{
    const struct difficulty *difficulty = &offload->difficulty;
    char *size = answer_size_text(offload, offload->answers.items);
    html(page, "<h2>Difficulty at %s: %s, on %zu of %d attributes</h2>\n", size,
         grade_name(difficulty->overall), difficulty->measured_count, ATTRIBUTE_COUNT);
    free(size);
    table_begin(page, "attribute|grade|why");
    for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++)
        html(page, "<tr><td>%s</td><td class=\"word\">%s</td><td>%s</td></tr>\n", attribute_name(i),
             grade_name(difficulty->ratings[i].grade), difficulty->ratings[i].evidence);
    table_end(page, 0);
}

static void write_ladder(struct page *page, const ladder *rungs)
{
    size_t rows = page_rows(rungs->count, MOST_PAGE_ROWS);
    html(page, "<h2>%s</h2>\n", rows ? "What to try at that size" : "Nothing to try at that size");
    if (!rows)
        return;
    table_begin(page, "level|>saves|what");
    for (const struct rung *rung = rungs->items; rung < rungs->items + rows; rung++) {
        bool is_priced = rung->saving_ns > 0;
        html(page,
             "<tr><td class=\"word\">%s</td><td class=\"n\">%s %s</td>"
             "<td><code>%s</code>%s%s</td></tr>\n",
             tier_name(rung->tier), is_priced ? "about" : "up to",
             duration_text(is_priced ? rung->saving_ns : rung->most_ns).text,
             rung->where ? rung->where : "", rung->where ? ": " : "", rung->advice);
    }
    table_end(page, rungs->count - rows);
    html(page, "<p class=\"faint\">The savings overlap.</p>\n");
}

bool write_offload_page(const char *path, const struct offload *offload,
                        const struct size_curve *curve)
{
    const struct run *run = offload->contest->gpu.predictor->pattern.report->run;
    struct page page;
    if (!page_open(&page, path, "Offload", run))
        return false;
    page_run_status(&page, run);
    char *verdict = offload_verdict(offload);
    html(&page, "<p class=\"verdict\">%s</p>\n", verdict);
    free(verdict);
    write_contest(&page, offload, curve);
    if (curve->points.count) {
        html(&page, "<h2>The %s program's time by class</h2>\n", device_word(offload->contest));
        struct chart chart =
            draw_size_curve(&page, curve, "wall time, with its 90% range", "measured");
        mark_break_even(&chart, offload, WITH_START_UP);
        chart_end(&chart);
    }
    size_t count = page_rows(offload->answers.count, MOST_ANSWERS);
    for (size_t i = 0; i < count; i++)
        write_answer(&page, offload, &offload->answers.items[i]);
    page_left_out(&page, offload->answers.count - count);
    write_difficulty(&page, offload);
    write_ladder(&page, &offload->ladder);
    page_notes(&page, "Notes", &offload->notes);
    return page_close(&page);
}
