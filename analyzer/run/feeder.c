#include "analyzer/run/feeder.h"

#include "analyzer/base/progress.h"
#include "analyzer/base/task.h"
#include "analyzer/run/join.h"

enum {
    SEGMENTS_AHEAD = 3,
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

/* An entry on its way to the join. */
struct fetch {
    struct feeder *feeder;
    struct batch *batch; /* NULL before it is begun, and once the join has it */
    struct task_group task;
    bool is_decoded, is_needed;
};

struct decoder {
    struct translator *translator;
    byte_list room;
};

struct feeder {
    struct ids *ids;
    const struct source *source;
    size_t segment_rows;
    struct queue by_time, by_correlation[MOST_SERIES];
    struct fetch *fetches;         /* one for each entry */
    ARRAY(size_t) begun, needed;   /* the entries that the join has yet to get, and must get now */
    size_t planned, segment_count; /* entries by time that the segments so far begin */
    int64_t lost_calls;

    /* What the tasks have in hand. */
    struct task_group joining;
    struct join *join;
    struct segment segment;
    int64_t until_ns;
    bool has_origins;
    struct decoder decoders[MOST_WORKERS];
};

static int by_key(const void *left_order, const void *right_order)
{
    const struct order *left = left_order, *right = right_order;
    int order = COMPARE(left->key, right->key);
    return order ? order : COMPARE(left->entry, right->entry);
}

static int by_entry(const void *left, const void *right)
{
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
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
    struct feeder *feeder = allocate(1, sizeof *feeder);
    *feeder = (struct feeder){ids, source, segment_rows, .join = join_create(ids),
                              .fetches = allocate(source->entries.count, sizeof(struct fetch))};
    feeder->by_time = queue_of(source, MOST_SERIES);
    for (size_t i = 0; i < MOST_SERIES; i++)
        feeder->by_correlation[i] = queue_of(source, i);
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

static void decode(struct fetch *fetch, bool may_add)
{
    struct feeder *feeder = fetch->feeder;
    struct decoder *decoder = &feeder->decoders[this_worker()];
    const struct batch_entry *entry = &feeder->source->entries.items[fetch - feeder->fetches];
    if (!decoder->translator)
        decoder->translator = translator_create(feeder->ids);
    translator_begin(decoder->translator, fetch->batch, entry->known, may_add);
    feeder->source->decode(entry, decoder->translator, &decoder->room);
    translator_end(decoder->translator);
    fetch->is_decoded = !translator_is_stuck(decoder->translator);
}

static void decode_known(void *fetch)
{
    decode(fetch, false);
}

static void join_next(void *context)
{
    struct feeder *feeder = context;
    join_segment(feeder->join, feeder->until_ns, &feeder->segment);
    feeder->has_origins = join_origins(feeder->join, &feeder->segment, false);
}

/* The catalogue may be added to after this. */
static void await_decoders(struct feeder *feeder)
{
    FOR_EACH (entry, feeder->begun)
        tasks_await(&feeder->fetches[*entry].task);
}

static void begin_fetch(struct feeder *feeder, size_t entry, bool decodes)
{
    struct fetch *fetch = &feeder->fetches[entry];
    if (fetch->feeder)
        return;
    fetch->feeder = feeder;
    fetch->batch = join_spare_batch(feeder->join);
    APPEND(feeder->begun) = entry;
    if (decodes)
        task_start_later(&fetch->task, decode_known, fetch);
}

static size_t rows_of(const struct feeder *feeder, size_t entry)
{
    return feeder->source->entries.items[entry].calls + feeder->source->entries.items[entry].work;
}

/* Lists the queue's entries up to and with `last_key` that the join lacks. */
static void need_until(struct feeder *feeder, struct queue *queue, int64_t last_key)
{
    size_t rows = join_waiting_rows(feeder->join);
    for (; queue->next < feeder->source->entries.count && queue->items[queue->next].key <= last_key;
         queue->next++) {
        size_t entry = queue->items[queue->next].entry;
        if (feeder->fetches[entry].is_needed)
            continue;
        feeder->fetches[entry].is_needed = true;
        if ((rows += rows_of(feeder, entry)) > MOST_WAITING_ROWS)
            feeder->ids->passed_limit =
                "more than the limit of 1,000,000,000 of its records would have to be held at once";
        if (!feeder->ids->passed_limit)
            APPEND(feeder->needed) = entry;
    }
}

/* What names something new is decoded here, in the order of the file, so that the catalogue is the
 * same however the threads have run. */
static void add_needed(struct feeder *feeder)
{
    SORT(feeder->needed, by_entry);
    FOR_EACH (entry, feeder->needed) {
        struct fetch *fetch = &feeder->fetches[*entry];
        begin_fetch(feeder, *entry, false);
        tasks_await(&fetch->task);
        if (!fetch->is_decoded) {
            await_decoders(feeder);
            decode(fetch, true);
        }
        feeder_add(feeder, fetch->batch);
        fetch->batch = NULL;
    }
    size_t left = feeder->needed.count = 0;
    FOR_EACH (entry, feeder->begun) {
        if (feeder->fetches[*entry].batch)
            feeder->begun.items[left++] = *entry;
    }
    feeder->begun.count = left;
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
    need_until(feeder, &feeder->by_time, until_ns);
    add_needed(feeder);
    if (until_ns < INT64_MAX) {
        int64_t last[MOST_SERIES] = {0};
        join_last_correlations(feeder->join, until_ns, last);
        for (size_t i = 0; i < MOST_SERIES; i++)
            need_until(feeder, &feeder->by_correlation[i], last[i]);
        add_needed(feeder);
        size_t ahead = feeder->planned;
        skip_rows(feeder, &ahead, SEGMENTS_AHEAD * feeder->segment_rows);
        for (size_t i = feeder->planned; i < ahead; i++)
            begin_fetch(feeder, feeder->by_time.items[i].entry, true);
    }
    task_start(&feeder->joining, join_next, feeder);
}

void feeder_next(struct feeder *feeder, struct segment *segment)
{
    if (!feeder->segment_count++)
        start_segment(feeder);
    tasks_await(&feeder->joining);
    if (!feeder->has_origins) {
        await_decoders(feeder);
        join_origins(feeder->join, &feeder->segment, true);
    }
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
    tasks_await(&feeder->joining);
    await_decoders(feeder);
    progress_clear();
    FOR_EACH (entry, feeder->begun)
        batch_destroy(feeder->fetches[*entry].batch);
    for (size_t i = 0; i < MOST_WORKERS; i++) {
        free(feeder->decoders[i].translator);
        free(feeder->decoders[i].room.items);
    }
    join_destroy(feeder->join);
    segment_destroy(&feeder->segment);
    free(feeder->begun.items);
    free(feeder->needed.items);
    free(feeder->by_time.items);
    for (size_t i = 0; i < MOST_SERIES; i++)
        free(feeder->by_correlation[i].items);
    free(feeder->fetches);
    free(feeder);
}
