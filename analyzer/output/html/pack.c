/* Timelines as the page's script reads them (unpack.js): one zlib stream, in base64, so that no
 * name can end the element that holds it. The stream has JSON, a NUL, and then each lane's slices
 * as five columns of numbers. */
#include "analyzer/output/html/markup.h"

#include <jansson.h>
#include <string.h>
#include <zlib.h>

typedef ARRAY(uint8_t) byte_list;

void write_base64(FILE *page, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc_unlocked(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', page);
    }
}

/* The sign goes in the lowest bit. A byte has seven bits, and the eighth says that more follow. */
static void put_number(byte_list *bytes, int64_t number)
{
    uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    for (; bits >= 0x80; bits >>= 7)
        APPEND(*bytes) = (uint8_t)(bits | 0x80);
    APPEND(*bytes) = (uint8_t)bits;
}

struct packing {
    const struct timeline *timeline;
    json_t *labels;          /* those that are used */
    uint32_t *label_numbers; /* among those, plus 1; or 0 */
    byte_list *numbers;
};

static uint32_t label_number(struct packing *packing, uint32_t index)
{
    if (!packing->label_numbers[index]) {
        struct slice_label label;
        memcpy(&label, interner_key(&packing->timeline->labels, index), sizeof label);
        json_array_append_new(packing->labels,
                              json_pack("{ss ss ss si sI}", "name", label.name, "where",
                                        label.where, "ink", ink_classes[label.ink], "amount",
                                        label.amount, "findings", (json_int_t)label.findings));
        packing->label_numbers[index] = (uint32_t)json_array_size(packing->labels);
    }
    return packing->label_numbers[index] - 1;
}

static void put_slices(struct packing *packing, const struct lane *lane)
{
    int64_t end_ns = 0, link = 0;
    FOR_EACH (slice, lane->slices) {
        put_number(packing->numbers, slice->start_ns - end_ns);
        end_ns = slice->start_ns + slice->duration_ns;
    }
    FOR_EACH (slice, lane->slices)
        put_number(packing->numbers, slice->duration_ns);
    FOR_EACH (slice, lane->slices)
        put_number(packing->numbers, label_number(packing, slice->label));
    FOR_EACH (slice, lane->slices)
        put_number(packing->numbers, slice->amount);
    FOR_EACH (slice, lane->slices) {
        put_number(packing->numbers, slice->link - link);
        link = slice->link;
    }
}

/* Its bins follow its slices: bytes of memory, or else percent. */
static json_t *pack_lane(struct packing *packing, const struct lane *lane)
{
    static const char *const kinds[LANE_KIND_COUNT] = {"steps", "phases", "ranges", "samples",
                                                       "calls", "work",   "memory", "stacks"};
    put_slices(packing, lane);
    int bins = packing->timeline->summarised.count ? SUMMARY_BINS : 0;
    for (int i = 0; i < bins; i++)
        put_number(packing->numbers,
                   round_i64(ceil(lane->bins[i] * (lane->kind == LANE_MEMORY ? 1 : 100) - 1e-6)));
    return json_pack("{ss ss sI si}", "name", lane->name, "kind", kinds[lane->kind], "count",
                     (json_int_t)lane->slices.count, "binCount", bins);
}

static json_t *pack_timeline(const struct timeline *timeline, byte_list *numbers)
{
    AUTO_FREE uint32_t *used = allocate(timeline->labels.entries.count, sizeof *used);
    struct packing packing = {timeline, json_array(), used, numbers};
    json_t *lanes = json_array(), *stops = json_object(), *summarised = json_array();
    FOR_EACH (lane, timeline->lanes)
        json_array_append_new(lanes, pack_lane(&packing, *lane));
    FOR_EACH (stop, timeline->stops) {
        if (stop->name)
            json_object_set_new(stops, stop->name, json_pack("[II]", stop->start_ns, stop->end_ns));
    }
    FOR_EACH (span, timeline->summarised)
        json_array_append_new(summarised, json_pack("[II]", span->start_ns, span->end_ns));
    return json_pack("{ss sb sI sI sI so so so so}", "title",
                     timeline->title ? timeline->title : "", "opensWhole", timeline->opens_whole,
                     "lengthNs", timeline->length_ns, "originNs", timeline->origin_ns, "allSlices",
                     (json_int_t)timeline->all_slices, "labels", packing.labels, "lanes", lanes,
                     "stops", stops, "summarised", summarised);
}

static byte_list packed(const struct chart *chart)
{
    AUTO_FREE byte_list numbers = {0}, plain = {0};
    json_t *timelines = json_array();
    FOR_EACH (timeline, chart->timelines)
        json_array_append_new(timelines, pack_timeline(*timeline, &numbers));
    AUTO_FREE char *text = json_dumps(timelines, JSON_COMPACT);
    json_decref(timelines);
    if (!text)
        out_of_memory();
    size_t text_size = strlen(text) + 1;
    RESERVE(plain, text_size + numbers.count);
    memcpy(plain.items, text, text_size);
    if (numbers.count)
        memcpy(plain.items + text_size, numbers.items, numbers.count);
    uLongf size = compressBound(text_size + numbers.count);
    uint8_t *bytes = allocate(size, 1);
    if (compress(bytes, &size, plain.items, text_size + numbers.count) != Z_OK)
        out_of_memory();
    return (byte_list){bytes, size, size};
}

/* False if there was nothing left to take out. */
static bool reduce(const struct chart *chart, double share)
{
    bool had_slices = false;
    FOR_EACH (timeline, chart->timelines) {
        size_t count =
            (size_t)min_i64((int64_t)(*timeline)->kept_slices, (int64_t)(*timeline)->most_slices);
        had_slices |= count > 0;
        timeline_reduce(*timeline, (size_t)(share * (double)count));
    }
    return had_slices;
}

void write_explorer(FILE *page, const struct chart *chart)
{
    static const char *const classes[] = {
        [EXPLORER_RUN] = "run", [EXPLORER_FIX] = "fix", [EXPLORER_FLAME] = "flame"};
    const double margin = 0.95;
    AUTO_FREE byte_list bytes = packed(chart);
    while (bytes.count > chart->most_bytes &&
           reduce(chart, margin * (double)chart->most_bytes / (double)bytes.count)) {
        free(bytes.items);
        bytes = packed(chart);
    }
    html(page,
         "<div class=\"explorer %s\" data-fix=\"%d\"><noscript>This chart needs JavaScript."
         "</noscript><script type=\"text/plain\">",
         classes[chart->explorer], chart->fix_number);
    write_base64(page, bytes.items, bytes.count);
    html(page, "</script></div>\n");
}
