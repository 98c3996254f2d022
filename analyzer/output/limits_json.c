#include "analyzer/output/json.h"

#include "analyzer/summary/limits.h"

static json_t *json_share(double share)
{
    return isnan(share) ? json_null() : json_real(share);
}

static json_t *json_launch(const struct kernel_limit *row)
{
    static const char *const keys[COUNTER_FIRST_SHARE] = {
        [COUNTER_REPLAY_NS] = "replay_ns",
        [COUNTER_WARP_INSTRUCTIONS] = "warp_instructions",
        [COUNTER_THREAD_INSTRUCTIONS] = "thread_instructions",
        [COUNTER_INTEGER_INSTRUCTIONS] = "integer_instructions",
        [COUNTER_FP32_INSTRUCTIONS] = "fp32_instructions",
        [COUNTER_FP64_INSTRUCTIONS] = "fp64_instructions",
        [COUNTER_TENSOR_INSTRUCTIONS] = "tensor_instructions",
        [COUNTER_DRAM_BYTES] = "dram_bytes",
        [COUNTER_L2_BYTES] = "l2_bytes"};
    return JSON_JOIN(
        json_pack("{so}", "ns", json_rounded(row->launch_ns)),
        JSON_BY_INDEX(i, COUNTER_FIRST_SHARE, keys[i], json_unless_unknown(row->counts.values[i])));
}

static json_t *json_limit(const struct run *run, const struct kernel_limit *row)
{
    static const char *const reasons[LEFT_OUT_COUNT] = {[LEFT_NOT_READ] = "not-read",
                                                        [LEFT_COLLECTIVE] = "collective",
                                                        [LEFT_MAY_WAIT] = "may-wait",
                                                        [LEFT_IN_GRAPH] = "in-graph",
                                                        [LEFT_COOPERATIVE] = "cooperative"};
    bool is_read = row->left_out == ABSENT, is_known = row->limit != LIMIT_UNKNOWN;
    const double *values = row->counts.values;
    json_t *head = json_pack(
        "{ss ss so so ss? ss? so so sI}", "name", row->kernel, "site",
        run->sites.items[row->site].where, "total_ns", json_rounded(row->ns), "exposed_ns",
        json_rounded(row->exposed_ns), "left_out", is_read ? NULL : reasons[row->left_out], "bound",
        is_known ? limit_terms[row->limit].key : NULL, "busy_share",
        json_share(is_known ? row->busy_share : NAN), "most_gain_ns",
        json_unless_unknown(row->most_gain_ns), "readings", (json_int_t)row->reading_count);
    if (!is_read)
        return JSON_JOIN(head, json_pack("{sn sn sn sn}", "busy", "active_share", "resident_share",
                                         "mean_launch"));
    json_t *busy = JSON_BY_INDEX(unit, LIMIT_LATENCY, limit_terms[unit].key,
                                 json_share(values[limit_terms[unit].counter]));
    json_object_set_new(busy, "multiprocessors", json_share(values[COUNTER_BUSY_SM]));
    return JSON_JOIN(head, json_pack("{so so so so}", "busy", busy, "active_share",
                                     json_share(values[COUNTER_ACTIVE_SHARE]), "resident_share",
                                     json_share(values[COUNTER_RESIDENT_SHARE]), "mean_launch",
                                     json_launch(row)));
}

json_t *json_counters(const struct report *report)
{
    const struct run *run = report->run;
    if (!run->readings.count)
        return json_pack("{sn}", "counters");
    AUTO_FREE limit_list limits = kernel_limits(run, &report->accounting);
    return json_pack("{s{so ss?}}", "counters", "kernels",
                     JSON_FOR_EACH(row, limits, json_limit(run, row)), "problem",
                     run->counter_problem);
}
