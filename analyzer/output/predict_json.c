#include "analyzer/output/json.h"

static json_t *json_contributions(const struct prediction *prediction)
{
    static const char *const kinds[] = {[CONTRIBUTION_KERNEL] = "kernel",
                                        [CONTRIBUTION_COPY] = "copy",
                                        [CONTRIBUTION_CALL] = "call",
                                        [CONTRIBUTION_HOST] = "host"};
    return JSON_FOR_EACH(item, prediction->contributions,
                         json_pack("{ss ss ss so ss ss? ss?}", "site", item->where, "kind",
                                   kinds[item->kind], "what", item->action, "total_ns",
                                   json_rounded(item->ns), "formula", item->formula, "function",
                                   item->function, "class",
                                   item->class == CLASS_HOST ? NULL : class_name(item->class)));
}

static json_t *json_changes(const struct prediction *prediction)
{
    return JSON_FOR_EACH(change, prediction->thresholds.changes,
                         json_pack("{so ss ss}", "params", json_params(&change->params), "from",
                                   class_name(change->from), "to", class_name(change->to)));
}

static json_t *json_projected_saving(const struct projected_saving *finding)
{
    return json_pack("{ss ss so so so}", "id", finding->id, "site", finding->where,
                     "saving_at_size_ns", json_rounded(finding->saving_ns), "saving_as_recorded_ns",
                     json_rounded(finding->recorded_saving_ns), "device_bytes",
                     json_rounded(finding->device_bytes));
}

static json_t *json_times(const struct times *times, const projected_savings *findings,
                          const note_list *cautions)
{
    int64_t classes[CLASS_COUNT], others_ns = 0;
    for (enum cost_class class = CLASS_LINEAR; class < CLASS_COUNT; class ++)
        others_ns += classes[class] = round_i64(floor(times->classes[class]));
    classes[CLASS_CONSTANT] = round_i64(times->wall_ns.value) - others_ns;
    return json_pack("{so so so so so so so so}", "wall_ns", json_estimate(times->wall_ns),
                     "kernel_ns", json_estimate(times->kernel_ns), "copy_ns",
                     json_estimate(times->copy_ns), "device_ns", json_estimate(times->device_ns),
                     "classes", json_classes(classes), "time_limit_ns",
                     json_rounded(time_limit_ns(times)), "findings",
                     JSON_FOR_EACH(finding, *findings, json_projected_saving(finding)), "notes",
                     json_notes(cautions));
}

static json_t *json_answer(const struct answer *answer)
{
    const struct prediction *prediction = &answer->prediction;
    struct estimate device_bytes = prediction->peak_device_bytes;
    return JSON_JOIN(json_pack("{so sf so}", "params", json_params(&prediction->params), "scale",
                               prediction->reach, "rank", json_unless_absent(prediction->rank)),
                     json_times(&prediction->times, &answer->findings, &prediction->cautions),
                     json_pack("{so so so so so sb so}", "sites", json_contributions(prediction),
                               "bottleneck_changes", json_changes(prediction), "peak_host_bytes",
                               json_if_positive(prediction->peak_host_bytes), "peak_device_bytes",
                               json_if_positive(device_bytes.value), "peak_device_range",
                               device_bytes.value > 0 ? json_estimate(device_bytes) : json_null(),
                               "fits_device", prediction->fits_device, "device_full_at",
                               prediction->thresholds.runs_out
                                   ? json_params(&prediction->thresholds.runs_out_at)
                                   : json_null()));
}

json_t *json_longer_runs(const struct steps_result *result)
{
    const struct run_model *model = &result->model;
    const struct process_summary *process = model->pace.process;
    json_t *answers = JSON_FOR_EACH(
        answer, result->answers,
        JSON_JOIN(json_pack("{s{so} sf so so}", "params", "steps", json_rounded(answer->turns),
                            "scale", answer->turns / process->pace.turns, "rank",
                            json_unless_absent(process->rank), "step_time_ns",
                            json_estimate(answer->step_ns)),
                  json_times(&answer->times, &answer->findings, &answer->cautions)));
    return json_pack("{si so so so so sb}", "schema", JSON_SCHEMA, "predictions", answers, "steps",
                     json_steps(&process->turns), "once_ns", json_rounded(model->once_ns), "notes",
                     json_notes(&model->notes), "device_is_cpu",
                     run_main_device(model->diagnosis->report->run)->is_cpu);
}

static json_t *json_size(const struct study *study)
{
    static const char *const sources[] = {[SIZE_FROM_ARGUMENT] = "argument",
                                          [SIZE_FROM_TRACE] = "trace",
                                          [SIZE_FROM_COMMAND] = "command-line",
                                          [SIZE_FROM_UPLOADS] = "bytes-uploaded",
                                          [SIZE_UNKNOWN] = "unknown"};
    const struct param *axes = study->axes.items;
    json_t *units = JSON_BY_INDEX(i, study->axes.count, axes[i].name,
                                  json_string(axes[i].in_bytes ? "bytes" : "count"));
    json_t *measured = JSON_FOR_EACH(
        level, study->levels,
        json_pack("{so si so}", "params", json_study_size(study, level->size), "runs",
                  (int)level->count, "wall_ns", json_rounded(level_typical(level)->wall_ns)));
    return json_pack("{ss so so}", "source", sources[study->source], "units", units, "measured",
                     measured);
}

static json_t *json_target(const struct target *target)
{
    const struct card *card = &target->to.card;
    const struct link *link = &target->to.link;
    json_t *device = !changes_card(target)
                         ? json_null()
                         : json_pack("{ss ss so}", "name", card->name, "source",
                                     figures_source_name(card->is_measured), "memory_bytes",
                                     json_if_positive(card->memory_bytes));
    json_t *rates =
        !changes_link(target)
            ? json_null()
            : json_pack("{ss so so}", "source", figures_source_name(link->is_measured),
                        "upload_bytes_per_second", json_rounded(1e9 * link->upload_rate),
                        "download_bytes_per_second", json_rounded(1e9 * link->download_rate));
    return json_pack("{so so so}", "device", device, "link", rates, "notes",
                     json_notes(&target->notes));
}

static json_t *json_kernel(const struct moved_kernel *kernel)
{
    json_t *cases = json_object(), *bounds = json_array();
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        json_object_set_new(cases, bound_names[bound], json_rounded(kernel->case_ns[bound]));
        if (kernel->bounds >> bound & 1)
            json_array_append_new(bounds, json_string(bound_names[bound]));
    }
    return json_pack("{ss ss so so so so sf sb sb}", "name", kernel->name, "site", kernel->where,
                     "recorded_ns", json_rounded(kernel->source_ns), "target_ns",
                     json_estimate(kernel->ns), "case_ns", cases, "bounds", bounds, "memory_use",
                     kernel->memory_use, "launch_bound", kernel->is_launch_bound, "from_counters",
                     kernel->is_counted);
}

static json_t *json_move(const struct move *move)
{
    return json_pack("{s{so so so} so}", "on_recorded_machine", "wall_ns",
                     json_rounded(move->source.wall_ns.value), "kernel_ns",
                     json_rounded(move->source.kernel_ns.value), "copy_ns",
                     json_rounded(move->source.copy_ns.value), "kernels",
                     JSON_FOR_EACH(kernel, move->kernels, json_kernel(kernel)));
}

json_t *json_predictions(const struct predict_result *result)
{
    const struct predictor *predictor = result->predictor;
    const struct back_test *test = result->back_test;
    json_t *answers = JSON_FOR_EACH(
        answer, result->answers,
        JSON_JOIN(json_answer(answer), result->target ? json_move(&answer->move) : NULL));
    json_t *tested =
        !test->is_done
            ? json_null()
            : json_pack("{so sf sf sf so}", "params", json_params(&test->params), "wall_error",
                        test->wall_error, "kernel_error", test->kernel_error, "copy_error",
                        test->copy_error, "peak_device_error",
                        isnan(test->peak_device_error) ? json_null()
                                                       : json_real(test->peak_device_error));
    json_t *assumed = !predictor->assumes
                          ? json_null()
                          : json_pack("{sf sf}", "work_power", predictor->assumed.work_power,
                                      "host_power", predictor->assumed.host_power);
    return json_pack("{si so so so so so sb so*}", "schema", JSON_SCHEMA, "predictions", answers,
                     "size", json_size(predictor->study), "back_test", tested, "assumptions",
                     assumed, "notes", json_notes(&predictor->study->notes), "device_is_cpu",
                     predictor->study->device.is_cpu, "target",
                     result->target ? json_target(result->target) : NULL);
}
