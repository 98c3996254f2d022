#include "analyzer/run/feeder.h"

#include <stdatomic.h>

#include "analyzer/base/progress.h"
#include "analyzer/base/task.h"
#include "analyzer/run/join.h"

enum {
    /* One thread uses the segments, and a few decoders keep up with it. */
    MOST_DECODERS = 4,
    SEGMENTS_AHEAD = 2,
    SEGMENTS_BETWEEN_RESTS = 16,
    MOST_WAITING_ROWS = 1000000000,
};

struct order {
    int64_t key;
    size_t entry;
};

/* The entries in some order, and how far that has been fetched. */
struct queue {
    struct order *items;
    size_t next;
};

struct fetch {
    size_t entry;
    struct batch *batch;
    bool is_decoded;
};

struct decoder {
    struct feeder *feeder;
    struct translator *translator;
    byte_list room;
};

struct feeder {
    struct ids *ids;
    const struct source *source;
    size_t segment_rows;
    struct queue by_time, by_correlation[MOST_SERIES];
    bool *is_fetched;
    size_t planned, segment_count; /* entries by time that the segments so far begin */
    int64_t lost_calls;

    /* What the tasks have in hand. */
    task_list tasks;
    struct join *join;
    struct segment segment;
    int64_t until_ns;
    bool has_origins;
    ARRAY(struct fetch) fetches;
    atomic_size_t next_fetch;
    struct decoder decoders[MOST_DECODERS];
    size_t decoder_count;
};

static int by_key(const void *left_order, const void *right_order)
{
    const struct order *left = left_order, *right = right_order;
    int order = COMPARE(left->key, right->key);
    return order ? order : COMPARE(left->entry, right->entry);
}

static int by_entry(const void *left, const void *right)
{
    return COMPARE(((const struct fetch *)left)->entry, ((const struct fetch *)right)->entry);
}

/* By the first correlation of a series or, for MOST_SERIES, by time. */
static struct queue queue_of(const struct source *source, size_t series)
{
    struct order *items = allocate(source->entries.count, sizeof *items);
    for (size_t i = 0; i < source->entries.count; i++) {
        const struct batch_entry *entry = &source->entries.items[i];
        items[i] = (struct order){
            series < MOST_SERIES ? entry->first_correlations[series] : entry->first_ns, i};
    }
    qsort(items, source->entries.count, sizeof *items, by_key);
    return (struct queue){items, 0};
}

struct feeder *feeder_create(struct ids *ids, const struct source *source, size_t segment_rows)
{
    size_t count = source->entries.count;
    struct feeder *feeder = allocate(1, sizeof *feeder);
    *feeder =
        (struct feeder){ids,
                        source,
                        segment_rows,
                        .is_fetched = allocate(count, sizeof(bool)),
                        .join = join_create(ids),
                        .decoder_count = (size_t)min_i64((int64_t)usable_cores(), MOST_DECODERS)};
    feeder->by_time = queue_of(source, MOST_SERIES);
    for (size_t i = 0; i < MOST_SERIES; i++)
        feeder->by_correlation[i] = queue_of(source, i);
    for (size_t i = 0; i < feeder->decoder_count; i++)
        feeder->decoders[i] = (struct decoder){.feeder = feeder};
    return feeder;
}

void feeder_add(struct feeder *feeder, struct batch *batch)
{
    feeder->lost_calls += batch->lost_calls;
    join_add(feeder->join, batch);
}

int64_t feeder_lost_calls(const struct feeder *feeder)
{
    return feeder->lost_calls;
}

static void decode(struct decoder *decoder, struct fetch *fetch, bool may_add)
{
    const struct source *source = decoder->feeder->source;
    const struct batch_entry *entry = &source->entries.items[fetch->entry];
    if (!decoder->translator)
        decoder->translator = translator_create(decoder->feeder->ids);
    translator_begin(decoder->translator, fetch->batch, entry->known, may_add);
    source->decode(entry, decoder->translator, &decoder->room);
    translator_end(decoder->translator);
    fetch->is_decoded = !translator_is_stuck(decoder->translator);
}

static void *decode_fetches(void *context)
{
    struct decoder *decoder = context;
    struct feeder *feeder = decoder->feeder;
    for (size_t i; (i = feeder->next_fetch++) < feeder->fetches.count;)
        decode(decoder, &feeder->fetches.items[i], false);
    return NULL;
}

static void *join_next(void *context)
{
    struct feeder *feeder = context;
    join_segment(feeder->join, feeder->until_ns, &feeder->segment);
    feeder->has_origins = join_origins(feeder->join, &feeder->segment, false);
    return NULL;
}

static size_t rows_of(const struct feeder *feeder, size_t entry)
{
    return feeder->source->entries.items[entry].calls + feeder->source->entries.items[entry].work;
}

/* Lists the queue's entries up to and with `last_key` that are yet to be read. */
static void fetch_until(struct feeder *feeder, struct queue *queue, int64_t last_key)
{
    size_t rows = join_waiting_rows(feeder->join);
    for (; queue->next < feeder->source->entries.count && queue->items[queue->next].key <= last_key;
         queue->next++) {
        size_t entry = queue->items[queue->next].entry;
        if (feeder->is_fetched[entry])
            continue;
        feeder->is_fetched[entry] = true;
        if ((rows += rows_of(feeder, entry)) > MOST_WAITING_ROWS)
            feeder->ids->passed_limit =
                "more than the limit of 1,000,000,000 of its records would have to be held at once";
        if (!feeder->ids->passed_limit)
            APPEND(feeder->fetches) = (struct fetch){entry, join_spare_batch(feeder->join), false};
    }
}

/* What names something new is decoded here, in the order of the file, so that the catalogue is the
 * same however the threads have run. */
static void finish_fetches(struct feeder *feeder)
{
    SORT(feeder->fetches, by_entry);
    FOR_EACH (fetch, feeder->fetches) {
        if (!fetch->is_decoded)
            decode(feeder->decoders, fetch, true);
        feeder_add(feeder, fetch->batch);
    }
    feeder->fetches.count = 0;
}

/* Moves `*next` on through the entries by time, over `rows`. Returns when the one after begins. */
static int64_t skip_rows(const struct feeder *feeder, size_t *next, size_t rows)
{
    const struct order *items = feeder->by_time.items;
    size_t count = feeder->source->entries.count;
    for (size_t skipped = 0; *next < count && skipped < rows; ++*next)
        skipped += rows_of(feeder, items[*next].entry);
    return *next < count && !feeder->ids->passed_limit ? items[*next].key : INT64_MAX;
}

static void start_segment(struct feeder *feeder)
{
    int64_t until_ns = feeder->until_ns = skip_rows(feeder, &feeder->planned, feeder->segment_rows);
    fetch_until(feeder, &feeder->by_time, until_ns);
    finish_fetches(feeder);
    if (until_ns < INT64_MAX) {
        int64_t last[MOST_SERIES] = {0};
        join_last_correlations(feeder->join, until_ns, last);
        for (size_t i = 0; i < MOST_SERIES; i++)
            fetch_until(feeder, &feeder->by_correlation[i], last[i]);
        finish_fetches(feeder);
        size_t ahead = feeder->planned;
        fetch_until(feeder, &feeder->by_time,
                    skip_rows(feeder, &ahead, SEGMENTS_AHEAD * feeder->segment_rows));
    }
    task_start(&feeder->tasks, join_next, feeder);
    feeder->next_fetch = 0;
    for (size_t i = 0; i < feeder->decoder_count && i < feeder->fetches.count; i++)
        task_start(&feeder->tasks, decode_fetches, &feeder->decoders[i]);
}

void feeder_next(struct feeder *feeder, struct segment *segment)
{
    if (!feeder->segment_count++)
        start_segment(feeder);
    tasks_await(&feeder->tasks);
    if (!feeder->has_origins)
        join_origins(feeder->join, &feeder->segment, true);
    finish_fetches(feeder);
    struct segment used = *segment;
    *segment = feeder->segment;
    feeder->segment = used;
    progress_show("reading", feeder->planned, feeder->source->entries.count);
    if (feeder->segment_count % SEGMENTS_BETWEEN_RESTS == 0)
        feeder->source->rest(feeder->source->file);
    if (!segment_is_last(segment))
        start_segment(feeder);
}

void feeder_destroy(struct feeder *feeder)
{
    tasks_await(&feeder->tasks);
    progress_clear();
    FOR_EACH (fetch, feeder->fetches)
        batch_destroy(fetch->batch);
    for (size_t i = 0; i < feeder->decoder_count; i++) {
        free(feeder->decoders[i].translator);
        free(feeder->decoders[i].room.items);
    }
    join_destroy(feeder->join);
    segment_destroy(&feeder->segment);
    free(feeder->fetches.items);
    free(feeder->by_time.items);
    for (size_t i = 0; i < MOST_SERIES; i++)
        free(feeder->by_correlation[i].items);
    free(feeder->is_fetched);
    free(feeder);
}
