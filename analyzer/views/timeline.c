#include "analyzer/views/timeline.h"

#include <string.h>

#include "analyzer/base/merge_sort.h"

enum { MOST_THREAD_LANES = 12, MOST_STREAM_LANES = 32, MOST_NAME_BYTES = 200 };

struct timeline *timeline_create(const char *title, int64_t length_ns, size_t most_slices)
{
    struct timeline *timeline = allocate(1, sizeof *timeline);
    timeline->title = title;
    timeline->length_ns = max_i64(length_ns, 1);
    timeline->most_slices = most_slices;
    return timeline;
}

static void drop_lanes(struct timeline *timeline)
{
    FOR_EACH (lane, timeline->lanes) {
        free((*lane)->slices.items);
        free(*lane);
    }
    timeline->lanes.count = timeline->all_slices = timeline->kept_slices = 0;
}

void timeline_destroy(struct timeline *timeline)
{
    drop_lanes(timeline);
    free(timeline->lanes.items);
    free(timeline->stops.items);
    free(timeline->summarised.items);
    interner_destroy(&timeline->texts);
    interner_destroy(&timeline->labels);
    free(timeline);
}

const char *timeline_text(struct timeline *timeline, const char *text)
{
    size_t size = strnlen(text, MOST_NAME_BYTES);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    AUTO_FREE char *shown = printable(text, size);
    append_text(&shown, "%s", text[size] ? "…" : "");
    return intern_string(&timeline->texts, shown);
}

uint32_t timeline_label(struct timeline *timeline, struct slice_label label)
{
    label.name = timeline_text(timeline, label.name);
    label.where = timeline_text(timeline, label.where ? label.where : "");
    return intern(&timeline->labels, &label, sizeof label);
}

static struct lane *lane_of(struct timeline *timeline, enum lane_kind kind, uint32_t number)
{
    size_t alike = 0;
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        struct lane *lane = timeline->lanes.items[i];
        if (lane->kind == kind && lane->number == number)
            return lane;
        alike += lane->kind == kind;
    }
    if (number != NONE && alike >= (kind == LANE_WORK ? MOST_STREAM_LANES : MOST_THREAD_LANES))
        return lane_of(timeline, kind, NONE);
    struct lane *lane = APPEND(timeline->lanes) = allocate(1, sizeof *lane);
    lane->kind = kind;
    lane->number = number;
    return lane;
}

/* Where a time lies if the timeline is cut into so many parts. */
static double position_of(const struct timeline *timeline, int64_t time_ns, int parts)
{
    return clamp((double)time_ns / (double)timeline->length_ns, 0, 1) * parts;
}

static size_t cell_of(const struct timeline *timeline, int64_t time_ns)
{
    return (size_t)clamp(position_of(timeline, time_ns, TIMELINE_CELLS), 0, TIMELINE_CELLS - 1);
}

/* An instant counts once, however many slices cover it. */
static void paint(const struct timeline *timeline, struct lane *lane, const struct slice *slice)
{
    double from = position_of(timeline, max_i64(slice->start_ns, lane->painted_ns), SUMMARY_BINS);
    lane->painted_ns = max_i64(lane->painted_ns, slice->start_ns + slice->duration_ns);
    double to = position_of(timeline, lane->painted_ns, SUMMARY_BINS);
    for (int bin = (int)from; bin < to; bin++)
        lane->bins[bin] = lane->kind == LANE_MEMORY ? fmax(lane->bins[bin], (double)slice->amount)
                                                    : lane->bins[bin] + clamp(to, bin, bin + 1) -
                                                          clamp(from, bin, bin + 1);
}

static bool is_wanted(const struct timeline *timeline, const struct slice *slice)
{
    return !timeline->summarised.count ||
           timeline->kept_before[cell_of(timeline, slice->start_ns + slice->duration_ns) + 1] >
               timeline->kept_before[cell_of(timeline, slice->start_ns)];
}

void timeline_add(struct timeline *timeline, enum lane_kind kind, uint32_t number,
                  struct slice slice)
{
    struct lane *lane = lane_of(timeline, kind, number);
    slice.duration_ns = max_i64(slice.duration_ns, 0);
    paint(timeline, lane, &slice);
    timeline->all_slices++;
    bool is_refill = timeline->summarised.count;
    timeline->cell_slices[cell_of(timeline, slice.start_ns)] += !is_refill;
    /* Slices that only reach into a kept cell were not counted when it was chosen. */
    if (timeline->kept_slices < (1 + is_refill) * timeline->most_slices &&
        is_wanted(timeline, &slice)) {
        APPEND(lane->slices) = slice;
        timeline->kept_slices++;
    }
}

/* Each later stop reaches less far. */
static int64_t remoteness(const struct timeline *timeline, int64_t cell)
{
    int64_t least = INT64_MAX, rank = 0;
    FOR_EACH (stop, timeline->stops) {
        int64_t first = (int64_t)cell_of(timeline, stop->start_ns);
        int64_t last = (int64_t)cell_of(timeline, stop->end_ns);
        int64_t distance = max_i64(max_i64(first - cell, cell - last), 0);
        least = min_i64(least, distance * (1 + rank) + rank);
        rank++;
    }
    return least;
}

static int64_t cell_start_ns(const struct timeline *timeline, size_t cell)
{
    return round_i64((double)timeline->length_ns * (double)cell / TIMELINE_CELLS);
}

struct candidate {
    int64_t remoteness, cell;
};

static void choose_cells(struct timeline *timeline)
{
    AUTO_FREE ARRAY(struct candidate) candidates = {0};
    for (int64_t cell = 0; cell < TIMELINE_CELLS; cell++)
        APPEND(candidates) = (struct candidate){remoteness(timeline, cell), cell};
    SORT_BY_TWO(candidates, remoteness, RISING, cell, RISING);
    uint32_t *kept = memset(timeline->kept_before, 0, sizeof timeline->kept_before);
    size_t slices = 0;
    FOR_EACH (candidate, candidates) {
        slices += timeline->cell_slices[candidate->cell];
        kept[candidate->cell + 1] = slices < timeline->most_slices;
    }
    timeline->summarised.count = 0;
    for (size_t cell = 0; cell < TIMELINE_CELLS; cell++) {
        /* A cell of a very short timeline may hold no instant. */
        int64_t start_ns = cell_start_ns(timeline, cell);
        if (!kept[cell + 1])
            spans_add(&timeline->summarised, start_ns,
                      max_i64(cell_start_ns(timeline, cell + 1), start_ns + 1));
        kept[cell + 1] += kept[cell];
    }
}

static int lane_order(const void *left, const void *right)
{
    const struct lane *lanes[] = {*(struct lane *const *)left, *(struct lane *const *)right};
    uint64_t keys[2];
    for (size_t i = 0; i < 2; i++) {
        uint64_t kind = lanes[i]->kind;
        uint64_t band = kind == LANE_SAMPLES || kind == LANE_CALLS ? LANE_RANGES : kind;
        keys[i] = (band << 32 | lanes[i]->number) * LANE_KIND_COUNT + kind;
    }
    return COMPARE(keys[0], keys[1]);
}

/* What encloses comes first. */
static int slice_order(const void *left, const void *right)
{
    const struct slice *first = left, *second = right;
    return first->start_ns != second->start_ns ? COMPARE(first->start_ns, second->start_ns)
                                               : COMPARE(second->duration_ns, first->duration_ns);
}

bool timeline_settle(struct timeline *timeline)
{
    if (timeline->kept_slices < timeline->all_slices && !timeline->summarised.count) {
        choose_cells(timeline);
        drop_lanes(timeline);
        return false;
    }
    SORT(timeline->lanes, lane_order);
    FOR_EACH (lane, timeline->lanes)
        merge_sort((*lane)->slices.items, (*lane)->slices.count, sizeof(struct slice), slice_order);
    return true;
}

void timeline_reduce(struct timeline *timeline, size_t most_slices)
{
    timeline->most_slices = most_slices;
    choose_cells(timeline);
    timeline->kept_slices = 0;
    FOR_EACH (lane, timeline->lanes) {
        size_t count = 0;
        FOR_EACH (slice, (*lane)->slices) {
            if (is_wanted(timeline, slice))
                (*lane)->slices.items[count++] = *slice;
        }
        timeline->kept_slices += (*lane)->slices.count = count;
    }
}
