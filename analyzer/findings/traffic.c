#include "analyzer/findings/traffic.h"

#include "analyzer/findings/fault.h"
#include "analyzer/findings/ranges.h"

enum { REMEMBERED_DOWNLOADS = 16 };

struct download {
    const struct call *call; /* NULL in an empty slot */
    int64_t host_address, device_address;
    double bytes;
    size_t rank;
    const struct call *next_work; /* the first call to queue an upload or a kernel after it */
};

struct survey {
    const struct predictor *predictor;
    const struct run *run;
    const struct schedule *schedule;
    struct traffic traffic;
    range_set pinned;
    struct download downloads[REMEMBERED_DOWNLOADS];
    size_t download_count;
    size_t *ranks, rank_count; /* of each group, in order of first appearance, from 1 */
    size_t ported_until;
    struct interner samples;
    ARRAY(bool) has_repeated; /* by entry of `samples` */
};

static void note_buffer(struct survey *survey, const struct step *step, struct buffers *buffers)
{
    int64_t address = host_address(step);
    double new_bytes = step->bytes;
    if (address != ABSENT)
        new_bytes = (double)ranges_add(
            &survey->pinned, (struct range){address, address + round_i64(step->bytes), NULL});
    double bytes = step->bytes * step_weight(step);
    buffers->bytes += step->fresh_pages ? bytes : new_bytes * fmax(step_weight(step), 1);
    buffers->fresh_bytes += step->fresh_pages ? bytes : 0;
    buffers->copied_bytes += bytes;
}

/* Copies that grow with the data carry all of it. Batches only become more. */
static bool carries_all_data(const struct predictor *predictor, uint32_t group)
{
    const struct level *levels[] = {predictor->study->levels.items, predictor->level};
    double each[COUNT_OF(levels)];
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        each[i] = ratio_or(level_amount(levels[i], group, QUANTITY_BYTES),
                           level_amount(levels[i], group, QUANTITY_COUNT), 0);
    return each[0] > 0 && each[1] > 1.2 * each[0] &&
           level_amount(levels[1], group, QUANTITY_COUNT) <
               1.2 * level_amount(levels[0], group, QUANTITY_COUNT) * sqrt(each[1] / each[0]);
}

static bool sends_back(const struct download *download, const struct step *upload)
{
    int64_t host = host_address(upload), device = device_address(upload);
    return (host != ABSENT && host >= download->host_address &&
            (double)(host - download->host_address) < download->bytes) ||
           (device != ABSENT && device == download->device_address &&
            upload->bytes == download->bytes);
}

/* The host's stage lasts from the download to the call `until`. */
static void mark_exchange(struct survey *survey, const struct call *download,
                          const struct call *until)
{
    struct traffic *traffic = &survey->traffic;
    size_t from = (size_t)schedule_place(survey->schedule, download->number);
    size_t to = (size_t)schedule_place(survey->schedule, until->number);
    traffic->roles[from] |= ROLE_EXCHANGES;
    for (size_t i = from > survey->ported_until ? from : survey->ported_until; i < to; i++)
        traffic->roles[i + 1] |= ROLE_FOLLOWS_PORTED_CODE;
    survey->ported_until = to > survey->ported_until ? to : survey->ported_until;
    if (traffic->exchanges++ == 0)
        traffic->exchange_where = site_of(survey->run, download->origin)->where;
}

/* The next batch of a loop also goes through the buffers that the last result came back in. So an
 * upload that comes before the download in the loop counts only if the loop is not over batches.
 * Data that returns unchanged is left to the round-trip finding. */
static void note_upload(struct survey *survey, const struct step *step, uint32_t group)
{
    int64_t hash = step->call->detail->content_hash;
    for (size_t back = 1; back <= REMEMBERED_DOWNLOADS; back++) {
        struct download *download =
            &survey->downloads[(survey->download_count - back) % REMEMBERED_DOWNLOADS];
        if (!download->call || !sends_back(download, step))
            continue;
        bool changed = hash == ABSENT || hash != download->call->detail->content_hash;
        if (changed &&
            (download->rank < survey->ranks[group] || carries_all_data(survey->predictor, group))) {
            mark_exchange(survey, download->call, step->call);
            survey->traffic.roles[step_place(step)] |= ROLE_EXCHANGES;
        }
        download->call = NULL;
        return;
    }
}

static void note_download(struct survey *survey, const struct step *step, uint32_t group)
{
    struct download added = {step->call,  host_address(step),   device_address(step),
                             step->bytes, survey->ranks[group], NULL};
    for (size_t i = 0; i < REMEMBERED_DOWNLOADS && added.host_address != ABSENT; i++) {
        struct download *earlier = &survey->downloads[i];
        if (!earlier->call || earlier->host_address != added.host_address)
            continue;
        if (earlier->next_work && earlier->rank == added.rank &&
            carries_all_data(survey->predictor, group))
            mark_exchange(survey, earlier->call, earlier->next_work);
        earlier->call = NULL;
    }
    survey->downloads[survey->download_count++ % REMEMBERED_DOWNLOADS] = added;
}

static void note_work(struct survey *survey, const struct step *step)
{
    for (size_t i = 0; i < REMEMBERED_DOWNLOADS; i++) {
        if (!survey->downloads[i].next_work)
            survey->downloads[i].next_work = step->call;
    }
}

static void note_samples(struct survey *survey, const struct step *step, uint32_t group)
{
    const struct call_detail *detail = step->call->detail;
    struct originals *originals = &survey->traffic.originals[group];
    originals->is_compared |= detail->full_hash != ABSENT;
    if (detail->content_hash == ABSENT || step->bytes < SMALLEST_BULK_BYTES)
        return;
    int64_t key[] = {detail->content_hash, round_i64(step->bytes), step->device};
    uint32_t content = intern(&survey->samples, key, sizeof key);
    if (content == survey->has_repeated.count) {
        APPEND(survey->has_repeated) = false;
        return;
    }
    survey->traffic.roles[step_place(step)] |= ROLE_MAY_REPEAT;
    originals->count += !survey->has_repeated.items[content];
    originals->bytes += survey->has_repeated.items[content] ? 0 : step->bytes;
    survey->has_repeated.items[content] = true;
}

static void settle_repeats(struct survey *survey)
{
    struct traffic *traffic = &survey->traffic;
    struct schedule_walk *walk = schedule_walk(survey->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);) {
        if (!step.call || step.continues_call)
            continue;
        uint8_t *roles = &traffic->roles[step_place(&step)];
        if (traffic->originals[survey->predictor->pattern.groups[step.origin]].is_compared)
            *roles &= (uint8_t)~ROLE_MAY_REPEAT;
        if (*roles & ROLE_MAY_REPEAT && !traffic->repeat_where)
            traffic->repeat_where = site_of(survey->run, step.origin)->where;
    }
}

static void note_transfer(struct survey *survey, const struct step *step)
{
    uint32_t group = survey->predictor->pattern.groups[step->origin];
    if (!survey->ranks[group])
        survey->ranks[group] = ++survey->rank_count;
    *(step->pageable ? &survey->traffic.pageable_bytes : &survey->traffic.pinned_bytes) +=
        step->bytes;
    if (step->pageable)
        note_buffer(survey, step, &survey->traffic.buffers[group]);
    if (step->engine == ENGINE_UPLOADS)
        note_samples(survey, step, group);
    if (step->bytes <= SCALAR_BYTES)
        return;
    if (step->engine == ENGINE_UPLOADS)
        note_upload(survey, step, group);
    else
        note_download(survey, step, group);
}

struct traffic traffic_of(const struct predictor *predictor, const struct finding *only)
{
    const struct report *report = predictor->pattern.report;
    size_t group_count = predictor->study->table.groups.count;
    struct survey survey = {
        .predictor = predictor,
        .run = report->run,
        .schedule = report->schedule,
        .traffic = {.buffers = allocate(group_count, sizeof(struct buffers)),
                    .originals = allocate(group_count, sizeof(struct originals)),
                    .roles = allocate((size_t)schedule_places(report->schedule), 1)},
        .ranks = allocate(group_count, sizeof(size_t))};
    struct schedule_walk *walk = schedule_walk(report->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);) {
        if (step.engine == ENGINE_UPLOADS || step.engine == ENGINE_KERNELS)
            note_work(&survey, &step);
        if (is_plain_transfer(report->run, &step) && (!only || role_in_fix(only, &step)))
            note_transfer(&survey, &step);
    }
    settle_repeats(&survey);
    interner_destroy(&survey.samples);
    free(survey.has_repeated.items);
    free(survey.pinned.items);
    free(survey.ranks);
    return survey.traffic;
}

void traffic_destroy(struct traffic *traffic)
{
    free(traffic->buffers);
    free(traffic->originals);
    free(traffic->roles);
}
