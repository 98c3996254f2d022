#include "analyzer/output/json.h"

#include "analyzer/run/footprint.h"
#include "analyzer/run/names.h"
#include "analyzer/summary/families.h"
#include "analyzer/summary/occupancy.h"

static json_t *json_gaps(const struct gaps *gaps)
{
    json_t *stopped = gaps->tracing_stopped_by
                          ? json_pack("{sI ss}", "at_ns", gaps->tracing_stopped_ns, "by",
                                      gaps->tracing_stopped_by)
                          : json_null();
    return json_pack("{sb sb sb sb sb sI sI sI sI sI sI sI sI sI so}", "header", gaps->no_header,
                     "end", gaps->no_end, "cut", gaps->cut, "flush_timeout", gaps->flush_timeout,
                     "size_limit", gaps->size_limit, "damaged_bytes", gaps->damaged_bytes,
                     "lost_calls", gaps->lost_calls, "lost_work", gaps->lost_work, "lost_stacks",
                     gaps->lost_stacks, "unwritten_rows", gaps->unwritten_rows, "untimed_work",
                     gaps->untimed_work, "work_without_call", gaps->work_without_call,
                     "calls_without_work", gaps->calls_without_work, "calls_missing_work",
                     gaps->calls_missing_work, "tracing_stopped", stopped);
}

static json_t *json_place(const struct site *site)
{
    return JSON_JOIN(json_position(site),
                     json_pack("{ss ss? ss*}", "operation", operation_name(site->operation), "api",
                               site->api, "name", site->kernel));
}

static json_t *json_copy_keys(const struct site *site, const struct site_time *time)
{
    return json_pack("{ss ss so}", "direction", direction_name(site->direction), "memory",
                     memory_name(site->memory), "bytes_per_second",
                     time->rated_ns ? json_rounded(1e9 * site_copy_rate(time)) : json_null());
}

static json_t *json_site(const struct site *site, const struct site_time *time)
{
    return JSON_JOIN(json_place(site),
                     json_pack("{sI sI sI sI sI sI sI sI sI}", "calls", time->calls, "call_ns",
                               time->call_ns, "blocked_by_kernels_ns", time->blocked_by_kernels_ns,
                               "count", time->operations, "total_ns", time->device_ns, "exposed_ns",
                               time->exposed_ns, "call_exposed_ns", time->call_exposed_ns,
                               "host_before_ns", time->host_before_ns, "bytes", time->bytes),
                     site->operation == OP_COPY ? json_copy_keys(site, time) : NULL);
}

static json_t *json_sites(const struct report *report, const site_ranking *ranking)
{
    return JSON_FOR_EACH(
        site, *ranking,
        json_site(&report->run->sites.items[*site], &report->accounting.sites[*site]));
}

static json_t *json_shape(const struct run *run, const struct shape *shape)
{
    if (!shape)
        return json_null();
    const struct device *device = &run->devices.items[shape->device];
    bool is_known = resident_blocks(device, shape);
    return json_pack("{sI sI so so}", "blocks", shape->blocks, "block_threads",
                     shape->block_threads, "occupancy",
                     is_known ? json_real(occupancy_of(device, shape)) : json_null(), "waves",
                     is_known ? json_real(launch_waves(device, shape)) : json_null());
}

static json_t *json_kernel(const struct report *report, uint32_t index)
{
    const struct site *site = &report->run->sites.items[index];
    return JSON_JOIN(
        json_site(site, &report->accounting.sites[index]),
        json_pack("{ss so}", "family",
                  family_name(site->kernel ? kernel_family(site->kernel) : FAMILY_OTHER), "shape",
                  json_shape(report->run, usual_shape(report->run, &report->accounting, index))));
}

static json_t *json_families(const struct report *report)
{
    struct family_times times = family_times_of(report->run, &report->accounting);
    json_t *families = json_array();
    for (size_t i = 0; i < FAMILY_COUNT && times.rows[i].ns > 0; i++)
        json_array_append_new(
            families, json_pack("{ss sI sI}", "family", family_name(times.rows[i].family), "count",
                                times.rows[i].launches, "total_ns", times.rows[i].ns));
    return families;
}

static json_t *json_unfinished(const struct run *run, const struct unfinished_site *row)
{
    return JSON_JOIN(json_place(&run->sites.items[row->site]),
                     json_pack("{sI sI}", "calls", row->calls, "first_before_end_ns",
                               run->end_ns - row->first_start_ns));
}

static json_t *json_failure(const struct failure *failure, const struct site *cause)
{
    return JSON_JOIN(
        json_place(&failure->site),
        json_pack("{sI ss? sI sb so}", "count", failure->count, "error", failure->error, "first_ns",
                  failure->first_ns, "follows_fault", failure->follows_fault, "probable_cause",
                  failure->met_fault && cause->where ? json_place(cause) : json_null()));
}

static json_t *json_replay(const struct report *report)
{
    bool holds = replay_holds(report);
    return json_pack("{so sb so sb}", "wall_ns", json_rounded(report->replayed_ns), "holds", holds,
                     "without_recorder_ns",
                     holds ? json_rounded(wall_without_recorder_ns(report)) : json_null(),
                     "from_excerpts", report->from_excerpts);
}

static json_t *json_range(const struct named_range *range)
{
    return json_pack("{ss sI sI so so}", "name", range->name, "instances", range->instances,
                     "open_ns", range->open_ns, "kernel_ns", json_unless_absent(range->kernel_ns),
                     "copy_ns", json_unless_absent(range->copy_ns));
}

static json_t *json_narrowing(const struct run *run)
{
    const struct narrowing *narrowing = &run->narrowing;
    if (run_is_whole(run))
        return json_null();
    return json_pack("{ss? sI sI sI sI sI sI}", "range", narrowing->range, "instances",
                     narrowing->instances, "from_ns", narrowing->from_ns, "to_ns", narrowing->to_ns,
                     "whole_ns", narrowing->whole_ns, "other_work_ns", narrowing->other_work_ns,
                     "other_calls", narrowing->other_calls);
}

static json_t *json_host(const struct accounting *accounting)
{
    static const char *const keys[HOST_STATE_COUNT] = {"running_ns", "waiting_for_core_ns",
                                                       "sleeping_ns", "off_core_ns"};
    int64_t unsampled_ns = host_unsampled_ns(accounting);
    bool is_sampled = unsampled_ns < accounting->classes[CLASS_HOST];
    json_t *object = json_pack("{sI}", "unsampled_ns", unsampled_ns);
    for (enum host_state state = 0; state < HOST_STATE_COUNT; state++) {
        int64_t ns = accounting->host_ns[state];
        if (ns || state == HOST_RUNNING || state == HOST_ASLEEP)
            json_object_set_new(object, keys[state], json_unless_absent(is_sampled ? ns : ABSENT));
    }
    return object;
}

json_t *json_steps(const struct turn_figures *figures)
{
    if (!figures->count)
        return json_null();
    int64_t classes[CLASS_COUNT];
    for (size_t i = 0; i < CLASS_COUNT; i++)
        classes[i] = round_i64((double)figures->classes[i] / (double)figures->steady_count);
    return JSON_JOIN(json_pack("{sI sI sI so ss so sI}", "count", figures->count, "median_ns",
                               figures->median_ns, "p99_ns", figures->p99_ns, "mean_ns",
                               json_rounded(turns_mean_ns(figures)), "verdict",
                               verdict_key((enum verdict)figures->verdict), "classes",
                               json_classes(classes), "once_ns", turns_once_ns(figures)),
                     json_pack("{sI sI sI sI sI sI sI sI}", "before_ns", figures->before_ns,
                               "warm_up_count", figures->warm_up_count, "warm_up_ns",
                               figures->warm_up_ns, "steady_count", figures->steady_count,
                               "steady_ns", figures->steady_ns, "rounds",
                               figures->opening_count + 1, "opening_ns", figures->opening_ns,
                               "after_ns", figures->after_ns));
}

static json_t *json_slowdown(const struct report *report)
{
    const struct run *run = report->run;
    const struct slowdown *slowdown = &report->slowdown;
    if (!slowdown->count)
        return json_null();
    json_t *numbers = json_array();
    for (size_t i = 0; i < slowdown->count; i++)
        json_array_append_new(numbers, json_integer(slowdown->numbers[i]));
    return json_pack(
        "{so so so sI ss sI so ss?}", "count", json_rounded(report->turns.slow_count),
        "total_excess_ns", json_rounded(report->turns.slow_excess_ns), "numbers", numbers,
        "longest_ns", slowdown->duration_ns, "part", part_key(slowdown->part), "excess_ns",
        slowdown->part_excess_ns, "rare_site",
        slowdown->rare_site == NONE ? json_null()
                                    : json_place(&run->sites.items[slowdown->rare_site]),
        "host_function",
        slowdown->frame == NONE ? NULL : host_function_of(&run->sampled, slowdown->frame)->name);
}

static json_t *json_run(const struct report *report)
{
    const struct run *run = report->run;
    json_t *command = JSON_FOR_EACH(word, run->command, json_string(*word));
    const struct footprint *footprint = &report->footprint;
    bool is_known = footprint_is_known(run, footprint);
    return json_pack(
        "{so ss? so sb so so so}", "command", command, "device", run_main_device(run)->name,
        "exit_status", json_unless_absent(run->exit_status), "includes_tear_down",
        run->seen_by_parent, "peak_host_bytes", json_unless_absent(run->peak_host_bytes),
        "peak_device_bytes", json_unless_absent(is_known ? footprint->peak_device_bytes : ABSENT),
        "peak_pinned_bytes", json_unless_absent(is_known ? footprint->peak_pinned_bytes : ABSENT));
}

static struct short_name what_of(const struct classified *item, const struct report *report)
{
    enum { NAME_WIDTH = 22 };
    return item->is_host_code   ? (struct short_name){"host code"}
           : item->site == NONE ? (struct short_name){"tear-down"}
                                : site_action(&report->run->sites.items[item->site], NAME_WIDTH);
}

static json_t *json_growth(const struct growth_classes *growth, const struct report *report)
{
    json_t *items = JSON_FOR_EACH(
        item, growth->items,
        json_pack("{ss ss? ss sb ss ss sI}", "site", item->where, "function", item->function,
                  "what", what_of(item, report).text, "host_code", item->is_host_code, "class",
                  class_name(item->class), "growth", item->growth, "exposed_ns", item->exposed_ns));
    return json_pack("{so so so}", "params", json_params(&growth->size), "classes_by_growth",
                     json_classes(growth->classes), "sites_by_growth", items);
}

json_t *json_report(const struct report_result *result)
{
    const struct report *report = result->diagnosis->report;
    const struct run *run = report->run;
    const struct accounting *accounting = &report->accounting;
    json_t *parts = JSON_BY_INDEX(i, PART_COUNT, part_key(i), json_integer(accounting->parts[i]));
    json_t *failures =
        JSON_FOR_EACH(row, run->failures.rows, json_failure(row, &run->failures.cause));
    json_t *notes = JSON_JOIN(json_notes(&report->notes), json_notes(&result->job.notes));
    return JSON_JOIN(
        json_pack("{si ss sI so so sI so sb}", "schema", JSON_SCHEMA, "verdict",
                  verdict_key(report->verdict), "wall_ns", accounting->wall_ns, "classes",
                  json_classes(accounting->classes), "parts", parts, "transfer_ns",
                  accounting->transfer_ns, "failed_calls", failures, "lost_context",
                  run->lost_context),
        json_pack("{so so}", "steps", json_steps(&report->turns.figures), "slowest_steps",
                  json_slowdown(report)),
        json_findings(result->diagnosis), json_run(report), json_host_functions(report),
        json_counters(report),
        json_pack("{so so so so so so so}", "kernels",
                  JSON_FOR_EACH(site, report->kernels, json_kernel(report, *site)),
                  "kernel_families", json_families(report), "copies",
                  json_sites(report, &report->copies), "sites", json_sites(report, &report->sites),
                  "replay", json_replay(report), "missing", json_gaps(&run->gaps), "notes", notes),
        json_pack("{so sI so so so sb so}", "host", json_host(accounting), "paused_ns",
                  run->narrowing.paused_ns, "narrowed", json_narrowing(run), "ranges",
                  JSON_FOR_EACH(range, run->ranges, json_range(range)), "unfinished",
                  JSON_FOR_EACH(row, accounting->unfinished.sites, json_unfinished(run, row)),
                  "device_is_cpu", run_main_device(run)->is_cpu, "wall_ns_at_10x",
                  json_if_positive(result->first_guess_ns)),
        json_whole_job(&result->job), result->growth ? json_growth(result->growth, report) : NULL);
}
