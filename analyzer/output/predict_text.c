#include "analyzer/output/predict_output.h"

#include <string.h>

#include "analyzer/output/report_output.h"
#include "analyzer/output/screen.h"

enum { MOST_CONTRIBUTIONS = 6, MOST_FINDINGS = 3 };

char *memory_error_text(const struct back_test *test)
{
    return isnan(test->peak_device_error)
               ? format_string("%s", "")
               : format_string(", and by %+.1f%% in device memory", 100 * test->peak_device_error);
}

char *device_memory_text(const struct prediction *prediction)
{
    static const char *const fits[2][2] = {
        {", which probably DOES NOT FIT", ", which DOES NOT FIT"}, {", which may not fit", ""}};
    struct estimate bytes = prediction->peak_device_bytes;
    const char *fit = fits[prediction->fits_device][prediction->is_fit_certain];
    struct label low = bytes_text(bytes.low), high = bytes_text(bytes.high);
    if (bytes.value <= 0)
        return format_string("not measured on the device");
    if (strcmp(low.text, high.text) == 0)
        return format_string("%s on the device%s", bytes_text(bytes.value).text, fit);
    return format_string("%s (%s to %s) on the device%s", bytes_text(bytes.value).text, low.text,
                         high.text, fit);
}

static void print_basis(const struct predict_result *result)
{
    const struct predictor *predictor = result->predictor;
    const struct study *study = predictor->study;
    struct params ends[] = {study_params(study, study->levels.items[0].size),
                            study_params(study, predictor->level->size)};
    char *smallest = params_text(&ends[0]), *largest = params_text(&ends[1]);
    const char *unit = study->source >= SIZE_FROM_UPLOADS ? ""
                       : study->axes.items[0].in_bytes    ? ", in bytes of the file"
                                                          : ", in the program's own unit";
    print_paragraph("", "Size: %s%s. Measured %s%s%s%s.", size_source_text(study->source), unit,
                    predictor->assumes ? "only at " : "from ", smallest,
                    predictor->assumes ? "" : " to ", predictor->assumes ? "" : largest);
    if (predictor->assumes)
        print_paragraph("",
                        "Assumed, with n the amount of data: %s; kernel work grows as n^%g "
                        "(--work) and host code as n^%g (--host); start-up stays as it is. "
                        "gpuanalyze sweep measures these instead.",
                        works_in_batches(level_typical(predictor->level))
                            ? "the program works in batches, so its loops go round n times as "
                              "often on the same buffers"
                            : "the same calls are made, on buffers and grids n times as large",
                        predictor->assumed.work_power, predictor->assumed.host_power);
    const struct back_test *test = result->back_test;
    char *memory_error = memory_error_text(test);
    if (test->is_done)
        print_paragraph("",
                        "Back-test: the largest size, predicted from the others, is off by %+.1f%% "
                        "in wall time, "
                        "%+.1f%% in kernels and %+.1f%% in copies%s.",
                        100 * test->wall_error, 100 * test->kernel_error, 100 * test->copy_error,
                        memory_error);
    free(memory_error);
    free(smallest);
    free(largest);
}

static void print_estimate(const char *name, struct estimate ns)
{
    printf("  %-21s %9s  (%s to %s)\n", name, duration_text(ns.value).text,
           duration_text(ns.low).text, duration_text(ns.high).text);
}

static void print_times(const struct times *times)
{
    print_estimate("wall time", times->wall_ns);
    print_estimate("kernels, summed", times->kernel_ns);
    print_estimate("copies, summed", times->copy_ns);
    putchar('\n');
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        print_class_bar(class_display_order[i], times->classes[class_display_order[i]],
                        times->wall_ns.value);
        putchar('\n');
    }
}

static void print_contributions(const struct prediction *prediction)
{
    enum { WHAT_COLUMNS = 26, FORMULA_COLUMNS = 31, WHERE_COLUMNS = 28 };
    if (prediction->contributions.count)
        printf("\n  %8s  %-*s %-*s where\n", "time", WHAT_COLUMNS, "what", FORMULA_COLUMNS,
               "growth");
    for (size_t i = 0; i < prediction->contributions.count && i < MOST_CONTRIBUTIONS; i++) {
        const struct contribution *item = &prediction->contributions.items[i];
        bool is_host = item->kind == CONTRIBUTION_HOST;
        char *what = format_string("%s%s", is_host ? "host code before the line" : item->action,
                                   item->kind == CONTRIBUTION_CALL ? " (host side)" : "");
        printf("  %8s  ", duration_text(item->ns).text);
        print_cell(what, WHAT_COLUMNS);
        putchar(' ');
        print_cell(item->formula, FORMULA_COLUMNS);
        putchar(' ');
        print_last_cell(item->where, WHERE_COLUMNS);
        free(what);
    }
}

static void print_changes(const struct prediction *prediction)
{
    FOR_EACH (change, prediction->changes) {
        char *size = params_text(&change->params);
        print_paragraph("", "Bottleneck: %s gives way to %s at about %s.", class_name(change->from),
                        class_name(change->to), size);
        free(size);
    }
    if (!prediction->changes.count)
        puts("Bottleneck: the same from the measured sizes to well past this one.");
}

static void print_memory(const struct prediction *prediction, int64_t memory_bytes)
{
    char *size = params_text(&prediction->runs_out_at);
    char *device = device_memory_text(prediction);
    char *capacity =
        prediction->runs_out
            ? format_string(" The device's %s run out at about %s.",
                            bytes_text((double)memory_bytes).text, size)
            : format_string("%s",
                            prediction->never_runs_out ? " The device does not run out." : "");
    print_paragraph("", "Memory: %s on the host, %s.%s",
                    prediction->peak_host_bytes > 0 ? bytes_text(prediction->peak_host_bytes).text
                                                    : "not measured",
                    device, capacity);
    free(device);
    free(capacity);
    free(size);
}

static void print_answer(const struct predict_result *result, const struct answer *answer)
{
    const struct prediction *prediction = &answer->prediction;
    char *size = params_text(&prediction->params);
    putchar('\n');
    print_paragraph("", "At %s (%.3gx the data), without the recorder, with 90%% ranges:", size,
                    prediction->reach);
    free(size);
    putchar('\n');
    print_times(&prediction->times);
    if (result->target)
        print_move(&answer->move, prediction->times.wall_ns.value);
    print_contributions(prediction);
    putchar('\n');
    print_changes(prediction);
    print_memory(prediction, result->predictor->memory_bytes);
    int64_t minutes = round_i64(prediction->time_limit_ns / 60e9);
    printf("Safe time limit for a batch job: %02lld:%02lld:00.\n", (long long)minutes / 60,
           (long long)minutes % 60);
    for (size_t i = 0; i < answer->findings.count && i < MOST_FINDINGS; i++) {
        const struct projected_saving *finding = &answer->findings.items[i];
        print_paragraph("Worth fixing: ", "%s at %s saves about %s at this size (%s now).%s",
                        finding->id, finding->where, duration_text(finding->saving_ns).text,
                        duration_text(finding->recorded_saving_ns).text,
                        projected_saving_basis_text(finding));
    }
    print_notes(&prediction->cautions);
}

void print_predictions(const struct predict_result *result)
{
    const struct study *study = result->predictor->study;
    char *status = format_string("%zu run%s, %zu size%s", study->samples.count,
                                 plural((double)study->samples.count), study->levels.count,
                                 plural((double)study->levels.count));
    print_title(result->predictor->pattern.report->run, status);
    free(status);
    putchar('\n');
    if (result->target)
        print_target(result->target);
    print_basis(result);
    FOR_EACH (answer, result->answers)
        print_answer(result, answer);
    if (result->target)
        print_notes(&result->target->notes);
    print_notes(&study->notes);
}
