#include "analyzer/run/host_intake.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/run/host_samples.h"

enum { FIRST_GRAIN_NS = 1000000, MOST_LOOKS = (1 << 24) - 1 };

#define MOST_WEIGHT_NS (INT64_MAX / 4)

/* From 0 to 1, and the same each time that the trace is read. */
static double chance(int64_t seed)
{
    return (double)(XXH3_64bits(&seed, sizeof seed) >> 11) * 0x1p-53;
}

static bool share_a_grain(const struct host_sample *first, const struct host_sample *second,
                          int64_t grain_ns)
{
    return second->end_ns - first->start_ns < 2 * grain_ns &&
           first->end_ns / grain_ns == second->end_ns / grain_ns;
}

static int64_t any_look_ns(const struct host_sample *sample, double at)
{
    if (!sample->look_count)
        return sample->end_ns - (int64_t)(at * (double)(sample->end_ns - sample->start_ns));
    return sample->last_ns - (int64_t)(floor(at * sample->look_count) * look_period_ns(sample));
}

static void merge(struct host_sample *first, const struct host_sample *second)
{
    int64_t weight_ns = first->weight_ns + second->weight_ns;
    struct host_sample drawn =
        chance(second->end_ns) * (double)weight_ns < (double)first->weight_ns ? *first : *second;
    drawn.first_ns = drawn.last_ns = any_look_ns(&drawn, chance(-second->end_ns));
    drawn.look_count = 1;
    drawn.start_ns = first->start_ns;
    drawn.end_ns = second->end_ns;
    drawn.weight_ns = min_i64(weight_ns, MOST_WEIGHT_NS);
    drawn.is_watched = first->is_watched;
    *first = drawn;
}

static void keep(struct host_intake *intake, struct host_sample sample)
{
    struct host *host = &intake->ids->run->sampled;
    uint32_t *latest = &intake->latest.items[sample.thread];
    if (*latest && share_a_grain(&host->samples.items[*latest - 1], &sample, intake->grain_ns)) {
        merge(&host->samples.items[*latest - 1], &sample);
        return;
    }
    APPEND(host->samples) = sample;
    *latest = (uint32_t)host->samples.count;
}

/* With the coarsest grain, one sample is left of each thread. */
static void coarsen(struct host_intake *intake)
{
    struct host *host = &intake->ids->run->sampled;
    size_t count = host->samples.count;
    intake->grain_ns = intake->grain_ns ? 2 * intake->grain_ns : FIRST_GRAIN_NS;
    memset(intake->latest.items, 0, intake->latest.count * sizeof *intake->latest.items);
    host->samples.count = 0;
    for (size_t i = 0; i < count; i++)
        keep(intake, host->samples.items[i]);
}

static uint32_t number_of(struct ids *ids, enum id_kind kind, int64_t id)
{
    return id == ABSENT ? NONE : ids_place(ids, kind, id, kind == ID_SAMPLED_THREAD);
}

static void place_looks(struct host_sample *sample, const struct host_sample_row *row)
{
    int64_t length_ns = sample->end_ns - sample->start_ns;
    bool has_weight = row->weight_ns > 0 && is_plausible_span(0, row->weight_ns);
    sample->weight_ns = has_weight ? row->weight_ns : length_ns;
    sample->last_ns = sample->end_ns - clamp_i64(row->after_looks_ns, 0, length_ns - 1);
    int64_t lead_ns = row->before_looks_ns > 0 ? row->before_looks_ns
                                               : length_ns / max_i64(sample->look_count, 1);
    sample->first_ns =
        sample->look_count > 1
            ? sample->start_ns + clamp_i64(lead_ns, 1, sample->last_ns - sample->start_ns)
            : sample->last_ns;
}

void host_intake_add(struct host_intake *intake, const struct host_sample_row *row)
{
    struct ids *ids = intake->ids;
    struct host *host = &ids->run->sampled;
    if (row->thread_id == ABSENT || !is_plausible_span(row->start_ns, row->duration_ns))
        return;
    uint32_t thread = number_of(ids, ID_SAMPLED_THREAD, row->thread_id);
    EXTEND(intake->latest, (size_t)thread + 1);
    uint32_t latest = intake->latest.items[thread];
    int64_t end_ns = row->start_ns + row->duration_ns;
    int64_t start_ns = max_i64(row->start_ns, latest ? host->samples.items[latest - 1].end_ns : 0);
    if (end_ns <= start_ns)
        return;
    bool is_known = enum_or_absent(row->activity, THREAD_ACTIVITY_COUNT) != ABSENT;
    struct host_sample sample = {
        .start_ns = start_ns,
        .end_ns = end_ns,
        .thread = thread,
        .awaited = number_of(ids, ID_SAMPLED_THREAD, row->awaited_thread_id),
        .frame = number_of(ids, ID_FRAME, row->stack_id),
        .look_count = row->look_count < 0 ? 1 : (uint32_t)min_i64(row->look_count, MOST_LOOKS),
        .activity = is_known ? (uint32_t)row->activity : THREAD_WAITS_OTHERWISE,
        .is_watched = latest && row->is_watched == 1};
    place_looks(&sample, row);
    keep(intake, sample);
    while (host->samples.count >= MOST_HOST_SAMPLES + 2 * intake->latest.count &&
           intake->grain_ns < INT64_MAX / 4)
        coarsen(intake);
}

/* Threads that make no call are numbered after the others, and are not in the run's thread_count.
 * The caller frees the result. */
static uint32_t *final_numbers(const struct ids *ids, size_t *count)
{
    const struct interner *sampled = &ids->known[ID_SAMPLED_THREAD];
    uint32_t *numbers = allocate(sampled->entries.count, sizeof *numbers);
    *count = ids->run->thread_count;
    for (uint32_t i = 0; i < sampled->entries.count; i++) {
        const int64_t *id = interner_key(sampled, i);
        numbers[i] = interner_find(&ids->known[ID_THREAD], id, sizeof *id);
        if (numbers[i] == NONE)
            numbers[i] = (uint32_t)(*count)++;
        if (*id == ids->run->pid)
            ids->run->sampled.main_thread = numbers[i];
    }
    return numbers;
}

void host_intake_finish(const struct ids *ids)
{
    struct host *host = &ids->run->sampled;
    host->main_thread = NONE;
    if (!host->samples.count)
        return;
    size_t thread_count = 0;
    uint32_t *numbers = final_numbers(ids, &thread_count);
    EXTEND(host->first_samples, thread_count + 1);
    size_t *firsts = host->first_samples.items;
    FOR_EACH (sample, host->samples) {
        sample->thread = numbers[sample->thread];
        sample->awaited = sample->awaited == NONE ? NONE : numbers[sample->awaited];
        firsts[sample->thread]++;
    }
    for (size_t i = 1; i <= thread_count; i++)
        firsts[i] += firsts[i - 1];
    struct host_sample *sorted = allocate(host->samples.count, sizeof *sorted);
    for (size_t i = host->samples.count; i-- > 0;)
        sorted[--firsts[host->samples.items[i].thread]] = host->samples.items[i];
    free(host->samples.items);
    host->samples.items = sorted;
    host->samples.capacity = host->samples.count;
    free(numbers);
}
