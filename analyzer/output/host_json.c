#include "analyzer/output/json.h"

#include "analyzer/run/host_samples.h"

static json_t *json_line(int64_t line)
{
    return line ? json_integer(line) : json_null();
}

static json_t *json_part(const struct host *host, const struct idle_part *part)
{
    return json_pack("{so ss? ss ss? ss? so}", "line", json_line(part->line), "within",
                     part->within, "activity", activity_key(part->activity), "awaited_through",
                     part->awaited_by == NONE ? NULL : activity_key(part->awaited_by), "waiter",
                     part->waiter == NONE ? NULL : host->functions.items[part->waiter].name,
                     "idle_ns", json_rounded(part->ns));
}

static json_t *json_function(const struct host *host, const struct idle_function *idle,
                             double loop_ns)
{
    static const char *const kinds[] = {[HOST_CODE] = "code",
                                        [HOST_IMPORT] = "import",
                                        [HOST_COMPILATION] = "compilation",
                                        [HOST_INTERPRETER] = "interpreter"};
    const struct host_function *function = &host->functions.items[idle->function];
    return json_pack("{ss ss? so so so ss so so}", "function", function->name, "file",
                     function->file, "line", json_line(idle->line), "idle_ns",
                     json_rounded(idle->ns), "in_steps_ns", json_rounded(loop_ns), "kind",
                     kinds[function->kind], "samples", json_rounded(idle->looks), "parts",
                     JSON_FOR_EACH(part, idle->parts, json_part(host, part)));
}

static json_t *json_operator(const struct run *run, const struct operator_time *row)
{
    return json_pack("{ss? ss ss sI sI sI}", "module", row->module, "operator", row->operation,
                     "site", run->sites.items[row->site].where, "count", row->operations,
                     "total_ns", row->device_ns, "dispatch_ns", row->dispatch_ns);
}

json_t *json_host_functions(const struct report *report)
{
    const struct host *host = &report->run->sampled;
    const struct idle *idle = &report->accounting.idle;
    double *loop_ns = allocate(host->functions.count, sizeof *loop_ns);
    FOR_EACH (function, idle->scopes[IDLE_IN_LOOP].functions)
        loop_ns[function->function] = function->ns;
    json_t *functions = JSON_FOR_EACH(function, idle->whole.functions,
                                      json_function(host, function, loop_ns[function->function]));
    free(loop_ns);
    return json_pack("{so so}", "host_functions", functions, "operators",
                     JSON_FOR_EACH(row, report->operators.rows, json_operator(report->run, row)));
}
