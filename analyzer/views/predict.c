/* Predictions, for other sizes and other hardware. */
#include "analyzer/views/parts.h"

#include <string.h>

enum { SITE_ROWS = 6, MOST_FINDINGS = 3 };

const char *figures_source_name(bool is_measured)
{
    return is_measured ? "measured" : "data sheet";
}

static const char *link_text(struct view *view, const struct target *target)
{
    const struct link *link = &target->to.link;
    if (!changes_link(target))
        return "the recorded link";
    if (link->generation == 0 || link->width == 0)
        return say(view, "a link of %s (measured)", rate_text(link->upload_rate).text);
    return say(view, "PCIe %.0f x%.0f (%s)", link->generation, link->width,
               figures_source_name(link->is_measured));
}

static void add_target(struct view *view, const struct target *target)
{
    const struct card *card = &target->to.card;
    add_text(view, VIEW_WARNING,
             "Target: %s on %s, with the same host, start-up and cost of calls.",
             changes_card(target)
                 ? say(view, "%s (%s)", card->name, figures_source_name(card->is_measured))
                 : "the recorded device",
             link_text(view, target));
}

static const char *power_text(struct view *view, double power)
{
    return power == 0   ? "stays as it is"
           : power == 1 ? "grows as n"
                        : say(view, "grows as n^%g", power);
}

static void add_basis(struct view *view, const struct predictor *predictor)
{
    const struct study *study = predictor->study;
    struct params ends[] = {study_params(study, study->levels.items[0].size),
                            study_params(study, predictor->level->size)};
    const char *smallest = keep(view, params_text(&ends[0]));
    const char *unit = study->source < SIZE_FROM_UPLOADS && study->axes.items[0].in_bytes
                           ? ", in bytes of the file"
                           : "";
    add_text(view, VIEW_PARAGRAPH, "Measured %s. The size is %s%s.",
             predictor->assumes
                 ? say(view, "only at %s", smallest)
                 : say(view, "from %s to %s", smallest, keep(view, params_text(&ends[1]))),
             size_source_text(study->source), unit);
    if (predictor->assumes)
        add_text(view, VIEW_WARNING,
                 "One size cannot show growth. Assumed, for n times the data: %s; kernel work %s "
                 "(--work); host code %s (--host); start-up, imports and compilation stay as they "
                 "are. In formulas, scale is that n. gpuanalyze sweep measures all this instead.",
                 works_in_batches(level_typical(predictor->level))
                     ? "the program works in batches, so its loops go round n times as often on "
                       "the same buffers"
                     : "the same calls are made, on buffers and grids n times as large",
                 power_text(view, predictor->assumed.work_power),
                 power_text(view, predictor->assumed.host_power));
}

static void add_back_test(struct view *view, const struct back_test *test)
{
    if (test->is_done)
        add_text(view, VIEW_PARAGRAPH,
                 "Check: predicted from the smaller sizes, the largest is off by %+.1f%% in wall "
                 "time, %+.1f%% in kernels and %+.1f%% in copies%s.",
                 100 * test->wall_error, 100 * test->kernel_error, 100 * test->copy_error,
                 isnan(test->peak_device_error) ? ""
                                                : say(view, ", and by %+.1f%% in device memory",
                                                      100 * test->peak_device_error));
}

static void mark_limits(struct view *view, struct chart *chart, const struct prediction *prediction)
{
    FOR_EACH (change, prediction->thresholds.changes)
        add_mark(chart, exactly(change->params.items[0].value),
                 say(view, "%s leads", class_name(change->to)));
    if (prediction->thresholds.runs_out)
        add_mark(chart, exactly(prediction->thresholds.runs_out_at.items[0].value),
                 "device memory full");
}

static void add_answers_chart(struct view *view, const struct predict_result *result)
{
    struct chart *chart =
        add_size_chart(view, &result->curve, "wall time, with its 90% range",
                       result->target ? "measured, on the recorded machine" : "measured");
    struct chart_series *asked = add_series(chart, INK_ASKED, SHAPE_DOTS, "asked for");
    FOR_EACH (answer, result->answers) {
        const struct param *size = answer->prediction.params.items;
        struct estimate ns = answer->prediction.times.wall_ns;
        if (size_curve_passes(&result->curve, size[1].value))
            add_dot(asked, size[0].value, ns, 0.4, estimate_text(view, ns));
        if (answer == result->answers.items)
            mark_limits(view, chart, &answer->prediction);
    }
    add_part(view, VIEW_CAPTION, "Whiskers on measured points span the repeats.");
}

static struct cell range_cell(struct view *view, struct estimate ns)
{
    return CELL(say(view, "(%s to %s)", duration_text(ns.low).text, duration_text(ns.high).text));
}

static void add_times(struct view *view, const struct times *times)
{
    const char *const names[] = {"wall time", "GPU time in kernels", "GPU time in copies"};
    const struct estimate ns[] = {times->wall_ns, times->kernel_ns, times->copy_ns};
    struct view *table = ADD_TABLE(add_section(view, NULL), ALL_ROWS, {NULL, COLUMN_WORD, 21},
                                   {NULL, COLUMN_NUMBER, 9}, {NULL, COLUMN_TEXT, 0});
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ADD_ROW(table, CELL(names[i]), CELL_NS(ns[i].value), range_cell(view, ns[i]));
    struct view *bars = add_bars(add_section(view, NULL));
    for (size_t i = 0; i < CLASS_COUNT; i++)
        add_bar(bars, class_display_order[i], times->classes[class_display_order[i]],
                times->wall_ns.value, CELL(""));
}

static const char *bound_text(const struct moved_kernel *kernel)
{
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (kernel->bounds == 1u << bound)
            return bound_names[bound];
    }
    return kernel->bounds            ? "as given"
           : kernel->is_launch_bound ? "launch"
           : kernel->is_counted      ? "measured"
                                     : "unknown";
}

/* A library's kernels differ only far into their names, so those are kept whole. */
static void add_move(struct view *view, const struct move *move, double wall_ns)
{
    double speed = ratio_or(move->source.wall_ns.value, wall_ns, 1);
    add_text(view, VIEW_PARAGRAPH,
             "On the recorded machine it would take %s, with %s in kernels and %s in copies. The "
             "target %s.",
             duration_text(move->source.wall_ns.value).text,
             duration_text(move->source.kernel_ns.value).text,
             duration_text(move->source.copy_ns.value).text,
             speed >= 1 ? say(view, "is %.2fx as fast", speed)
                        : say(view, "takes %.2fx as long", 1 / speed));
    struct view *section = add_section(view, NULL);
    struct view *table = ADD_TABLE(
        section, SITE_ROWS, {"kernel", COLUMN_WHOLE, 24}, {"recorded", COLUMN_NUMBER, 9},
        {"target", COLUMN_NUMBER | COLUMN_SUMMED, 9}, {"range", COLUMN_WORD | COLUMN_IF_ROOM, 20},
        {"bound", COLUMN_WORD, 8}, {"if memory", COLUMN_NUMBER, 9}, {"if int32", COLUMN_NUMBER, 9},
        {"if fp32", COLUMN_NUMBER, 9}, {"if fp64", COLUMN_NUMBER, 9});
    bool is_open = false;
    FOR_EACH (kernel, move->kernels) {
        const double *ns = kernel->case_ns;
        is_open |= table->table->row_count < SITE_ROWS && !kernel->bounds && !kernel->is_counted &&
                   !kernel->is_launch_bound;
        ADD_ROW(table, {kernel->name, .is_symbol = true}, CELL_NS(kernel->source_ns),
                CELL_NS(kernel->ns.value), range_cell(view, kernel->ns), CELL(bound_text(kernel)),
                CELL_NS(ns[BOUND_MEMORY]), CELL_NS(ns[BOUND_INT32]), CELL_NS(ns[BOUND_FP32]),
                CELL_NS(ns[BOUND_FP64]));
    }
    add_part(section, VIEW_REMARK,
             "Bound: what limits the kernel's speed. If memory, if int32 and so on: its time on "
             "the target, if that is the bound.");
    if (is_open)
        add_part(section, VIEW_REMARK,
                 "A trace does not say what bounds a kernel. Narrow the range with --bound "
                 "KERNEL=fp32, or record with --counters.");
}

static void add_contributions(struct view *view, const struct prediction *prediction)
{
    struct view *table = ADD_TABLE(view, SITE_ROWS, {"time", COLUMN_NUMBER | COLUMN_SUMMED, 8},
                                   {"growth", COLUMN_TEXT, 22}, {"what", COLUMN_TEXT, 26},
                                   {"where", COLUMN_PLACE, 0});
    FOR_EACH (item, prediction->contributions)
        ADD_ROW(
            table, CELL_NS(item->ns), CELL(item->formula),
            item->function ? CELL(item->function)
            : item->kind == CONTRIBUTION_KERNEL && item->kernel
                ? (struct cell){item->kernel, .is_symbol = true}
            : item->kind == CONTRIBUTION_HOST ? CELL("host code leading up to")
            : item->kind == CONTRIBUTION_CALL ? CELL(say(view, "%s, on the CPU", item->action))
                                              : CELL(item->action),
            CELL(item->function ? say(view, "host, %s", class_name(item->class)) : item->where));
}

static const char *fit_text(const struct prediction *prediction)
{
    static const char *const fits[2][2] = {
        {", which probably DOES NOT FIT", ", which DOES NOT FIT"}, {", which may not fit", ""}};
    return fits[prediction->fits_device][prediction->is_fit_certain];
}

static const char *device_memory_text(struct view *view, const struct prediction *prediction)
{
    struct estimate bytes = prediction->peak_device_bytes;
    struct label low = bytes_text(bytes.low), high = bytes_text(bytes.high);
    if (bytes.value <= 0)
        return "not measured on the device";
    return say(view, "%s%s on the device%s", bytes_text(bytes.value).text,
               strcmp(low.text, high.text) != 0 ? say(view, " (%s to %s)", low.text, high.text)
                                                : "",
               fit_text(prediction));
}

static void add_limits(struct view *view, const struct prediction *prediction, int64_t memory_bytes)
{
    FOR_EACH (change, prediction->thresholds.changes)
        add_text(view, VIEW_PARAGRAPH, "Bottleneck: from about %s, %s takes the most time, not %s.",
                 keep(view, params_text(&change->params)), class_words(change->to),
                 class_words(change->from));
    if (!prediction->thresholds.changes.count)
        add_part(view, VIEW_PARAGRAPH,
                 "Bottleneck: the same part takes the most time, from the measured sizes to well "
                 "past this one.");
    const char *capacity =
        prediction->thresholds.never_runs_out ? " The device does not run out." : "";
    if (prediction->thresholds.runs_out)
        capacity = say(view, " The device's %s run out at about %s.",
                       bytes_text((double)memory_bytes).text,
                       keep(view, params_text(&prediction->thresholds.runs_out_at)));
    double host_bytes = prediction->peak_host_bytes;
    add_text(view, prediction->fits_device ? VIEW_PARAGRAPH : VIEW_WARNING,
             "Memory: %s on the host, %s.%s",
             host_bytes > 0 ? bytes_text(host_bytes).text : "not measured",
             device_memory_text(view, prediction), capacity);
}

static void add_advice(struct view *view, const struct times *times,
                       const projected_savings *findings, bool is_for_steps)
{
    long long minutes = round_i64(time_limit_ns(times) / 60e9);
    add_text(view, VIEW_PARAGRAPH, "Safe time limit for a batch job: %02lld:%02lld:00.",
             minutes / 60, minutes % 60);
    for (size_t i = 0; i < findings->count && i < MOST_FINDINGS; i++) {
        const struct projected_saving *finding = &findings->items[i];
        add_labelled(view, "Worth fixing: ", "%s at %s saves about %s at this size (%s now).%s",
                     finding->id, finding->where, duration_text(finding->saving_ns).text,
                     duration_text(finding->recorded_saving_ns).text,
                     is_for_steps ? "" : projected_saving_basis_text(finding));
    }
}

static void add_answer(struct view *view, const struct predict_result *result,
                       const struct answer *answer)
{
    const struct prediction *prediction = &answer->prediction;
    add_text(view, VIEW_HEADING, "At %s (%.3gx the data), without the recorder, with 90%% ranges",
             keep(view, params_text(&prediction->params)), prediction->reach);
    add_times(view, &prediction->times);
    if (result->target)
        add_move(add_section(view, NULL), &answer->move, prediction->times.wall_ns.value);
    add_contributions(add_section(view, NULL), prediction);
    add_limits(view, prediction, result->predictor->memory_bytes);
    add_advice(view, &prediction->times, &answer->findings, false);
    add_notes(view, NULL, &prediction->cautions);
}

/* On a page, the chart stands between the title and the answers. */
static void add_preview(struct view *view, const struct prediction *prediction)
{
    only(ON_PAGE, add_text(view, VIEW_VERDICT, "At %s: about %s%s.",
                           keep(view, params_text(&prediction->params)),
                           estimate_text(view, prediction->times.wall_ns),
                           prediction->fits_device
                               ? ""
                               : say(view, ", with %s", device_memory_text(view, prediction))));
}

struct view *predict_view(const struct predict_result *result, struct view_options options)
{
    const struct study *study = result->predictor->study;
    struct view *view = view_create("Prediction", options);
    add_title(view, result->predictor->pattern.report->run,
              say(view, "%zu run%s, %zu size%s", study->samples.count,
                  plural((double)study->samples.count), study->levels.count,
                  plural((double)study->levels.count)));
    struct view *head = add_section(view, NULL);
    FOR_EACH (answer, result->answers)
        add_preview(head, &answer->prediction);
    if (result->target)
        add_target(head, result->target);
    add_basis(head, result->predictor);
    add_back_test(head, result->back_test);
    if (result->curve.points.count)
        add_answers_chart(add_section(view, "Time against size"), result);
    FOR_EACH (answer, result->answers)
        add_answer(add_section(view, NULL), result, answer);
    if (result->target)
        add_notes(view, "Notes on the target", &result->target->notes);
    add_notes(view, "Notes", &study->notes);
    return view;
}

static void add_recorded_steps(struct view *view, const struct run_model *model)
{
    const struct pace *pace = &model->pace.process->pace;
    const char *rounds = pace->opening_ns > 0
                             ? say(view, ", with their share of the %s that comes every %s steps",
                                   duration_text(model->pace.share * pace->opening_ns).text,
                                   count_text(pace->round_turns).text)
                             : "";
    add_text(
        view, VIEW_PARAGRAPH,
        "Recorded: %s steps in %s. After warm-up they take %s each%s. The other %s is taken to "
        "happen once.",
        count_text(pace->turns).text, duration_text(model->wall_ns).text,
        duration_text(model->pace.step_ns).text, rounds, duration_text(model->once_ns).text);
}

struct view *steps_view(const struct steps_result *result, struct view_options options)
{
    const struct run_model *model = &result->model;
    const struct run *run = model->diagnosis->report->run;
    struct view *view = view_create("Prediction", options);
    add_title(view, run, run_status_text(run));
    struct view *head = add_section(view, NULL);
    FOR_EACH (answer, result->answers)
        add_text(head, VIEW_VERDICT, "With %s steps: about %s.", count_text(answer->turns).text,
                 estimate_text(view, answer->times.wall_ns));
    add_recorded_steps(head, model);
    if (result->curve.points.count)
        add_size_chart(add_section(view, "Time against steps"), &result->curve,
                       "wall time, with its 90% range", "recorded");
    FOR_EACH (answer, result->answers) {
        struct view *section = add_section(view, NULL);
        add_text(section, VIEW_HEADING, "With %s steps of %s, %s the recorder, with 90%% ranges",
                 count_text(answer->turns).text, duration_text(answer->step_ns.value).text,
                 model->keeps_recorder ? "with" : "without");
        add_times(section, &answer->times);
        add_advice(section, &answer->times, &answer->findings, true);
        add_notes(section, NULL, &answer->cautions);
    }
    add_notes(view, "Notes", &model->notes);
    return view;
}
