#include "analyzer/output/export_formats.h"

#include <string.h>

#include "analyzer/output/json.h"

static const char root[] = "program";

static void put_line(FILE *stream, const struct study *study, const struct sample *sample,
                     const char *callpath, const char *metric, double value)
{
    struct params params = study_params(study, sample->size);
    json_t *line = json_pack("{so ss ss so}", "params", json_params(&params), "callpath", callpath,
                             "metric", metric, "value", json_rounded(value));
    if (!line)
        out_of_memory();
    /* Extra-P reads the file in the locale's encoding. */
    json_dumpf(line, stream, JSON_ENSURE_ASCII);
    putc('\n', stream);
    json_decref(line);
}

static void write_totals(FILE *stream, const struct study *study, const struct sample *sample)
{
    const struct totals *totals = &sample->totals;
    put_line(stream, study, sample, root, "wall_ns", sample->wall_ns);
    put_line(stream, study, sample, root, "kernel_ns", (double)totals->kernel_ns);
    put_line(stream, study, sample, root, "copy_ns", (double)totals->copy_ns);
    put_line(stream, study, sample, root, "copy_bytes", (double)totals->copy_bytes);
}

/* An arrow inside a name would begin another level. The caller frees the result. */
static char *without_arrows(const char *name)
{
    char *text = format_string("%s", name);
    for (char *arrow = text; (arrow = strstr(arrow, "->"));)
        arrow[0] = arrow[1] = ':';
    return text;
}

static uint32_t callpath_of(struct interner *callpaths, const struct group *group)
{
    AUTO_FREE char *where = without_arrows(group->where), *action = without_arrows(group->action);
    AUTO_FREE char *path = format_string("%s->%s->%s", root, where, action);
    return intern(callpaths, path, strlen(path));
}

/* Extra-P takes two lines for one callpath and size as repeats, so groups that read the same are
 * summed. And it wants a series at every size, so one that is not zero throughout has its zeros. */
static void write_metric(FILE *stream, const struct study *study, const struct interner *callpaths,
                         const uint32_t *callpath_of_group, enum quantity quantity,
                         const char *metric)
{
    size_t sample_count = study->samples.count;
    AUTO_FREE double *sums = allocate(callpaths->entries.count * sample_count, sizeof *sums);
    AUTO_FREE bool *is_used = allocate(callpaths->entries.count, sizeof *is_used);
    for (uint32_t group = 0; group < study->table.groups.count; group++) {
        for (size_t i = 0; i < sample_count; i++) {
            double amount = usage_at(&study->samples.items[i].usage, group)->amounts[quantity];
            sums[callpath_of_group[group] * sample_count + i] += amount;
            is_used[callpath_of_group[group]] |= amount != 0;
        }
    }
    for (uint32_t path = 0; path < callpaths->entries.count; path++) {
        for (size_t i = 0; is_used[path] && i < sample_count; i++)
            put_line(stream, study, &study->samples.items[i], interner_key(callpaths, path), metric,
                     sums[path * sample_count + i]);
    }
}

void extrap_write(FILE *stream, const struct study *study)
{
    static const struct {
        enum quantity quantity;
        const char *name;
    } metrics[] = {{QUANTITY_COUNT, "visits"},        {QUANTITY_BYTES, "bytes"},
                   {QUANTITY_DEVICE_NS, "device_ns"}, {QUANTITY_CALL_NS, "call_ns"},
                   {QUANTITY_HOST_NS, "host_ns"},     {QUANTITY_SET_UP_NS, "start_up_ns"}};
    FOR_EACH (sample, study->samples)
        write_totals(stream, study, sample);
    AUTO(interner_destroy) struct interner callpaths = {0};
    AUTO_FREE uint32_t *callpath_of_group =
        allocate(study->table.groups.count, sizeof *callpath_of_group);
    for (size_t i = 0; i < study->table.groups.count; i++)
        callpath_of_group[i] = callpath_of(&callpaths, &study->table.groups.items[i]);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        write_metric(stream, study, &callpaths, callpath_of_group, metrics[i].quantity,
                     metrics[i].name);
}
