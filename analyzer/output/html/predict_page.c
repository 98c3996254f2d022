#include "analyzer/output/html/pages.h"

#include "analyzer/output/html/pictures.h"
#include "analyzer/output/predict_output.h"
#include "analyzer/run/names.h"

enum { MOST_ANSWERS = 12, MOST_FINDINGS = 3, KERNEL_NAME_WIDTH = 96 };

static void write_verdict(struct page *page, const struct prediction *prediction)
{
    struct estimate ns = prediction->times.wall_ns;
    char *size = params_text(&prediction->params);
    html(page, "<p class=\"verdict\">At %s: about %s (%s to %s)%s.</p>\n", size,
         duration_text(ns.value).text, duration_text(ns.low).text, duration_text(ns.high).text,
         prediction->fits_device      ? ""
         : prediction->is_fit_certain ? ", but it DOES NOT FIT the device's memory"
                                      : ", but it probably DOES NOT FIT the device's memory");
    free(size);
}

static void write_target(struct page *page, const struct target *target)
{
    const struct hardware *to = &target->to;
    html(page, "<p class=\"warning\">Target: ");
    if (changes_card(target))
        html(page, "%s (%s)", to->card.name, to->card.is_measured ? "measured" : "data sheet");
    else
        html(page, "the recorded device");
    if (changes_link(target))
        html(page, " on a link of %s (%s)", rate_text(to->link.upload_rate).text,
             to->link.is_measured ? "measured" : "data sheet");
    html(page, ", with the same host, start-up and cost of calls.</p>\n");
}

static void write_basis(struct page *page, const struct predict_result *result)
{
    const struct predictor *predictor = result->predictor;
    const struct study *study = predictor->study;
    html(page, "<p>From %zu run%s at %zu size%s. Size: %s. Times are without the recorder.",
         study->samples.count, plural((double)study->samples.count), study->levels.count,
         plural((double)study->levels.count), size_source_text(study->source));
    const struct back_test *test = result->back_test;
    char *memory_error = memory_error_text(test);
    if (test->is_done)
        html(page,
             " Predicted from the others, the largest size is off by %.1f%% in wall time, %.1f%% "
             "in kernels and %.1f%% in copies%s.",
             100 * fabs(test->wall_error), 100 * fabs(test->kernel_error),
             100 * fabs(test->copy_error), memory_error);
    free(memory_error);
    html(page, "</p>\n");
    if (predictor->assumes)
        html(page,
             "<p class=\"warning\">With one size, growth is assumed: kernel work as n^%.2f and "
             "host code as n^%.2f. <code>gpuanalyze sweep</code> measures it instead.</p>\n",
             predictor->assumed.work_power, predictor->assumed.host_power);
}

static void mark_size(struct chart *chart, const struct params *params, const char *text)
{
    double size = params->items[0].value;
    chart_mark(chart, (struct estimate){size, size, size}, text);
}

static void draw_answers(struct page *page, const struct predict_result *result,
                         const struct size_curve *curve, size_t count)
{
    html(page, "<h2>Time against size</h2>\n");
    struct chart chart =
        draw_size_curve(page, curve, "wall time, with its 90% range",
                        result->target ? "measured, on the recorded machine" : "measured");
    for (size_t i = 0; i < count; i++) {
        const struct prediction *prediction = &result->answers.items[i].prediction;
        struct chart_point point = {prediction->params.items[0].value, prediction->times.wall_ns};
        if (size_curve_passes(curve, prediction->params.items[1].value))
            chart_dot(&chart, "wall hollow", point, 5, duration_text(point.y.value).text);
    }
    const struct prediction *first = &result->answers.items[0].prediction;
    FOR_EACH (change, first->changes) {
        char *text = format_string("%s leads", class_name(change->to));
        mark_size(&chart, &change->params, text);
        free(text);
    }
    if (first->runs_out)
        mark_size(&chart, &first->runs_out_at, "device memory full");
    chart_end(&chart);
    html(page, "<p class=\"faint\">Rings are the sizes asked for. Whiskers on measured points span "
               "the repeats.</p>\n");
}

static void write_estimate(struct page *page, const char *name, struct estimate ns,
                           const struct estimate *recorded_ns)
{
    html(page, "<tr><td>%s</td>", name);
    cell_duration(page, ns.value);
    html(page, "<td>%s to %s</td>", duration_text(ns.low).text, duration_text(ns.high).text);
    if (recorded_ns)
        cell_duration(page, recorded_ns->value);
    html(page, "</tr>\n");
}

/* `source` is NULL without a target. */
static void write_times(struct page *page, const struct times *times, const struct times *source)
{
    draw_class_bars(page, times->classes, times->wall_ns.value);
    table_begin(page, source ? "|>predicted|90% range|>on the recorded machine"
                             : "|>predicted|90% range");
    write_estimate(page, "wall time", times->wall_ns, source ? &source->wall_ns : NULL);
    write_estimate(page, "kernels, summed", times->kernel_ns, source ? &source->kernel_ns : NULL);
    write_estimate(page, "copies, summed", times->copy_ns, source ? &source->copy_ns : NULL);
    table_end(page, 0);
}

static void write_moved_kernels(struct page *page, const struct move *move)
{
    size_t rows = page_rows(move->kernels.count, DEFAULT_PAGE_ROWS);
    if (!rows)
        return;
    table_begin(page, "kernel|>recorded|>target|range, which --bound narrows");
    for (size_t i = 0; i < rows; i++) {
        const struct moved_kernel *kernel = &move->kernels.items[i];
        html(page, "<tr><td>%s</td>", shortened(kernel->name, KERNEL_NAME_WIDTH).text);
        cell_duration(page, kernel->source_ns);
        cell_duration(page, kernel->ns.value);
        html(page, "<td>%s to %s</td></tr>\n", duration_text(kernel->ns.low).text,
             duration_text(kernel->ns.high).text);
    }
    table_end(page, move->kernels.count - rows);
}

static void write_contributions(struct page *page, const struct prediction *prediction)
{
    size_t rows = page_rows(prediction->contributions.count, DEFAULT_PAGE_ROWS);
    if (!rows)
        return;
    table_begin(page, "what|>time|growth|where");
    for (size_t i = 0; i < rows; i++) {
        const struct contribution *item = &prediction->contributions.items[i];
        html(page, "<tr><td>%s%s</td>",
             item->kind == CONTRIBUTION_HOST ? "host code before the line" : item->action,
             item->kind == CONTRIBUTION_CALL ? " (host side)" : "");
        cell_duration(page, item->ns);
        html(page, "<td>%s</td><td><code>%s</code></td></tr>\n", item->formula, item->where);
    }
    table_end(page, prediction->contributions.count - rows);
}

static void write_limits(struct page *page, const struct prediction *prediction)
{
    FOR_EACH (change, prediction->changes) {
        char *size = params_text(&change->params);
        html(page, "<p>Bottleneck: %s gives way to %s at about %s.</p>\n", class_name(change->from),
             class_name(change->to), size);
        free(size);
    }
    char *device = device_memory_text(prediction);
    html(page, "<p>Memory: %s", device);
    free(device);
    if (prediction->runs_out) {
        char *size = params_text(&prediction->runs_out_at);
        html(page, "; the device is full at about %s", size);
        free(size);
    }
    if (prediction->peak_host_bytes > 0)
        html(page, "; %s on the host", bytes_text(prediction->peak_host_bytes).text);
    html(page, ".</p>\n<p>Safe time limit for a batch job: %s min.</p>\n",
         count_text(prediction->time_limit_ns / 60e9).text);
}

static void write_answer(struct page *page, const struct answer *answer, bool has_target)
{
    const struct prediction *prediction = &answer->prediction;
    char *size = params_text(&prediction->params);
    html(page, "<h2>At %s, %sx the data</h2>\n", size,
         axis_text(&(struct axis){.unit = AXIS_COUNT}, prediction->reach).text);
    free(size);
    write_times(page, &prediction->times, has_target ? &answer->move.source : NULL);
    write_moved_kernels(page, &answer->move);
    write_contributions(page, prediction);
    write_limits(page, prediction);
    for (size_t i = 0; i < page_rows(answer->findings.count, MOST_FINDINGS); i++) {
        const struct projected_saving *finding = &answer->findings.items[i];
        html(page,
             "<p><b>Worth fixing:</b> %s at <code>%s</code> saves about %s at this size (%s now).%s"
             "</p>\n",
             finding->id, finding->where, duration_text(finding->saving_ns).text,
             duration_text(finding->recorded_saving_ns).text, projected_saving_basis_text(finding));
    }
    page_notes(page, NULL, &prediction->cautions);
}

bool write_predict_page(const char *path, const struct predict_result *result,
                        const struct size_curve *curve)
{
    const struct run *run = result->predictor->pattern.report->run;
    struct page page;
    if (!page_open(&page, path, "Prediction", run))
        return false;
    page_run_status(&page, run);
    size_t count = page_rows(result->answers.count, MOST_ANSWERS);
    for (size_t i = 0; i < count; i++)
        write_verdict(&page, &result->answers.items[i].prediction);
    page_left_out(&page, result->answers.count - count);
    if (result->target)
        write_target(&page, result->target);
    write_basis(&page, result);
    if (curve->points.count)
        draw_answers(&page, result, curve, count);
    for (size_t i = 0; i < count; i++)
        write_answer(&page, &result->answers.items[i], result->target != NULL);
    if (result->target)
        page_notes(&page, "Notes on the target", &result->target->notes);
    page_notes(&page, "Notes", &result->predictor->study->notes);
    return page_close(&page);
}
