/* Writing and reading visit the members through the same functions, so the two cannot disagree. */
#include "analyzer/summary/share.h"

#include <string.h>
#include <zstd.h>

#include "share.pb-c.h"

struct visitor {
    bool reads, has_failed;
    ARRAY(int64_t) values;
    size_t next; /* of those, when reading */
    ARRAY(const char *) texts;
    struct interner numbers; /* of those, when writing */
};

/* Any run of 64-bit members, whether they are integers or real. */
static void visit_words(struct visitor *visitor, void *words, size_t size)
{
    for (char *word = words; word < (char *)words + size; word += sizeof(int64_t)) {
        if (!visitor->reads)
            memcpy(&APPEND(visitor->values), word, sizeof(int64_t));
        else if (visitor->next < visitor->values.count)
            memcpy(word, &visitor->values.items[visitor->next++], sizeof(int64_t));
        else
            visitor->has_failed = true;
    }
}

#define VISIT(visitor, member) visit_words(visitor, &(member), sizeof(member))

/* Returns the value, as it is or as it was read. One that is not below `limit` is damage. */
static size_t visit_below(struct visitor *visitor, uint64_t value, uint64_t limit)
{
    VISIT(visitor, value);
    visitor->has_failed |= visitor->reads && value >= limit;
    return visitor->has_failed ? 0 : value;
}

static void visit_flag(struct visitor *visitor, bool *flag)
{
    *flag = visit_below(visitor, *flag, 2);
}

static void visit_optional_text(struct visitor *visitor, const char **text)
{
    size_t number = *text ? intern(&visitor->numbers, text, sizeof *text) + 1 : 0;
    if (number > visitor->texts.count)
        APPEND(visitor->texts) = *text;
    number = visit_below(visitor, number, visitor->texts.count + 1);
    *text = number ? visitor->texts.items[number - 1] : NULL;
}

static void visit_text(struct visitor *visitor, const char **text)
{
    visit_optional_text(visitor, text);
    visitor->has_failed |= !*text;
}

/* When reading, the array grows only as far as there are values for it. */
#define VISIT_EACH(visitor, array, visit_item)                                                     \
    for (size_t i = 0, count = visit_below(visitor, (array).count, SHARE_MAX_BYTES);               \
         i < count && !(visitor)->has_failed; i++)                                                 \
    visit_item(visitor, (visitor)->reads ? memset(&APPEND(array), 0, sizeof *(array).items)        \
                                         : &(array).items[i])

/* 64-bit members that stand together are visited as one run. */
_Static_assert(sizeof(struct process_summary) == 1008 && sizeof(struct finding_summary) == 88 &&
                   sizeof(struct site_summary) == 32 && sizeof(struct arrival) == 56,
               "visit the new member below, and then put the new size here");

static void visit_site(struct visitor *visitor, struct site_summary *site)
{
    visit_text(visitor, &site->where);
    visit_text(visitor, &site->action);
    VISIT(visitor, site->cost_ns);
    VISIT(visitor, site->host_before_ns);
}

static void visit_finding(struct visitor *visitor, struct finding_summary *finding)
{
    const char **texts[] = {&finding->id, &finding->where, &finding->places, &finding->scope,
                            &finding->lines};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        visit_text(visitor, texts[i]);
    VISIT(visitor, finding->saving_ns);
}

static void visit_arrival(struct visitor *visitor, struct arrival *arrival)
{
    visit_words(visitor, arrival, offsetof(struct arrival, surprise));
    visit_optional_text(visitor, &arrival->surprise.where);
    visit_flag(visitor, &arrival->surprise.is_host);
    VISIT(visitor, arrival->surprise.ns);
}

static void visit_series(struct visitor *visitor, struct series *series)
{
    visit_text(visitor, &series->kernel);
    VISIT(visitor, series->count);
    VISIT_EACH(visitor, series->arrivals, visit_arrival);
    visitor->has_failed |= !series->arrivals.count;
}

static void visit_process(struct visitor *visitor, struct process_summary *process)
{
    struct process_identity *identity = &process->identity;
    const char **texts[] = {&identity->host,   &identity->job_id,           &identity->run_id,
                            &identity->params, &process->selection_problem, &process->withheld};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        visit_optional_text(visitor, texts[i]);
    for (size_t i = 0; i < TROUBLE_COUNT; i++)
        visit_optional_text(visitor, &process->troubles[i]);
    bool *flags[] = {&identity->is_dated,   &identity->is_idle,   &identity->lacks_header,
                     &identity->is_capture, &process->complete,   &process->is_narrowed,
                     &process->has_pauses,  &process->is_foreign, &process->is_window};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        visit_flag(visitor, flags[i]);
    process->verdict = (enum verdict)visit_below(visitor, process->verdict, VERDICT_COUNT);
    visit_words(visitor, &identity->pid,
                (size_t)((char *)&identity->is_dated - (char *)&identity->pid));
    visit_words(visitor, &process->pid,
                (size_t)((char *)&process->verdict - (char *)&process->pid));
    visitor->has_failed |= (uint64_t)process->turns.verdict >= VERDICT_COUNT;
    visit_words(visitor, &process->summary, offsetof(struct summary, sites));
    VISIT_EACH(visitor, process->summary.sites, visit_site);
    VISIT_EACH(visitor, process->summary.findings, visit_finding);
    VISIT(visitor, process->collectives.total_ns);
    VISIT_EACH(visitor, process->collectives.series, visit_series);
}

static void *compressed(const void *plain, size_t plain_size, size_t *size)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        out_of_memory();
    void *bytes = allocate(ZSTD_compressBound(plain_size), 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    *size = ZSTD_compress2(context, bytes, ZSTD_compressBound(plain_size), plain, plain_size);
    if (ZSTD_isError(*size))
        out_of_memory();
    ZSTD_freeCCtx(context);
    return bytes;
}

void *share_encode(const struct share *share, size_t *size)
{
    struct visitor visitor = {0};
    process_list processes = share->processes;
    VISIT_EACH(&visitor, processes, visit_process);
    Gpuanalyze__Share message = GPUANALYZE__SHARE__INIT;
    message.key = share->key;
    message.binaries = (char **)share->binaries.items;
    message.n_binaries = share->binaries.count;
    message.texts = (char **)visitor.texts.items;
    message.n_texts = visitor.texts.count;
    message.values = visitor.values.items;
    message.n_values = visitor.values.count;
    uint8_t *plain = allocate(gpuanalyze__share__get_packed_size(&message), 1);
    size_t plain_size = gpuanalyze__share__pack(&message, plain);
    void *bytes = plain_size <= SHARE_MAX_BYTES ? compressed(plain, plain_size, size) : NULL;
    free(plain);
    free(visitor.values.items);
    free(visitor.texts.items);
    interner_destroy(&visitor.numbers);
    return bytes;
}

static Gpuanalyze__Share *unpacked(const void *bytes, size_t size)
{
    unsigned long long plain_size = ZSTD_getFrameContentSize(bytes, size);
    if (plain_size > SHARE_MAX_BYTES)
        return NULL;
    uint8_t *plain = allocate(plain_size, 1);
    Gpuanalyze__Share *message = ZSTD_decompress(plain, plain_size, bytes, size) == plain_size
                                     ? gpuanalyze__share__unpack(NULL, plain_size, plain)
                                     : NULL;
    free(plain);
    return message;
}

bool share_decode(const void *bytes, size_t size, struct interner *texts, struct share *share)
{
    Gpuanalyze__Share *message = unpacked(bytes, size);
    if (!message)
        return false;
    share->key = message->key;
    for (size_t i = 0; i < message->n_binaries; i++)
        APPEND(share->binaries) = intern_string(texts, message->binaries[i]);
    struct visitor visitor = {.reads = true, .values = {message->values, message->n_values, 0}};
    for (size_t i = 0; i < message->n_texts; i++) {
        char *text = printable(message->texts[i], strlen(message->texts[i]));
        APPEND(visitor.texts) = intern_string(texts, text);
        free(text);
    }
    VISIT_EACH(&visitor, share->processes, visit_process);
    free(visitor.texts.items);
    gpuanalyze__share__free_unpacked(message, NULL);
    return !visitor.has_failed && visitor.next == visitor.values.count && share->processes.count;
}

void share_destroy(struct share *share)
{
    FOR_EACH (process, share->processes)
        process_summary_destroy(process);
    free(share->processes.items);
    free(share->binaries.items);
}
