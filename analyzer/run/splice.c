#include "analyzer/run/splice.h"

#include "analyzer/run/join.h"

/* In less time between two pieces, the host has done nothing but go round its loop. */
enum { NOTABLE_ABSENCE_NS = 10000 };

struct splicer {
    struct run *run;
    const struct splice *splice;
    __typeof__(((struct run *)NULL)->calls) calls;
    uint32_t seam_origin;
    size_t next_seam;
    int64_t calls_end_ns, work_end_ns; /* of what was kept so far, as moved */
    uint8_t hidden;                    /* the seam flags for what was dropped since the last seam */
};

static int64_t moved_ns(const struct splicer *splicer, int64_t time_ns)
{
    return splicer->run->start_ns + spans_before_ns(&splicer->splice->kept, time_ns);
}

static void move(const struct splicer *splicer, int64_t *start_ns, int64_t *duration_ns)
{
    int64_t end_ns = moved_ns(splicer, *start_ns + *duration_ns);
    *start_ns = moved_ns(splicer, *start_ns);
    *duration_ns = end_ns - *start_ns;
}

static void add_seam(struct splicer *splicer, int64_t from_ns, int64_t to_ns, bool is_last)
{
    int64_t end_ns = moved_ns(splicer, to_ns);
    int64_t start_ns = clamp_i64(splicer->calls_end_ns, moved_ns(splicer, from_ns), end_ns);
    uint8_t flags = splicer->hidden | (to_ns - from_ns > NOTABLE_ABSENCE_NS ? SEAM_HIDES : 0);
    splicer->hidden = 0;
    if (!splicer->calls.count || (start_ns == end_ns && (is_last || !flags)))
        return;
    bool drains = splicer->work_end_ns > start_ns && splicer->work_end_ns <= end_ns;
    struct call seam = {.start_ns = start_ns,
                        .duration_ns = end_ns - start_ns,
                        .origin = splicer->seam_origin,
                        .detail = NONE,
                        .thread = splicer->calls.items[splicer->calls.count - 1].thread,
                        .operation = drains ? OP_WAIT_DEVICE : OP_OTHER,
                        .flags = CALL_SEAM | flags};
    APPEND(splicer->calls) = seam;
}

static void add_seams_until(struct splicer *splicer, int64_t time_ns)
{
    const span_list *active = &splicer->splice->active;
    for (; splicer->next_seam < active->count; splicer->next_seam++) {
        const struct span *span = &active->items[splicer->next_seam];
        bool is_last = splicer->next_seam + 1 == active->count;
        int64_t to_ns = is_last ? INT64_MAX : span[1].start_ns;
        if (to_ns > time_ns)
            return;
        add_seam(splicer, span->end_ns, to_ns, is_last);
    }
}

static void drop(struct splicer *splicer, const struct call *call)
{
    splicer->hidden |= SEAM_HIDES | (call->operation == OP_COPY ? call->flags & CALL_ASYNC : 0);
    if (is_wait(call->operation))
        splicer->hidden &= ~CALL_ASYNC;
}

static void keep(struct splicer *splicer, const struct call *call)
{
    struct run *run = splicer->run;
    for (size_t i = 0, count = run_work_count(run, call); i < count; i++) {
        uint32_t index = run->work_by_call.items[call->first_work + i];
        struct work *work = &run->work.items[index];
        work->call = (uint32_t)splicer->calls.count;
        if (splicer->splice->keeps_work[index] && work_is_timed(work))
            splicer->work_end_ns =
                max_i64(splicer->work_end_ns, moved_ns(splicer, work_end_ns(work)));
    }
    struct call moved = *call;
    move(splicer, &moved.start_ns, &moved.duration_ns);
    int64_t hashing_ns = run_detail(run, call)->recorder_ns;
    if (hashing_ns > 0)
        run->details.items[call->detail].recorder_ns =
            call_end_ns(&moved) - moved_ns(splicer, call_end_ns(call) - hashing_ns);
    splicer->calls_end_ns = max_i64(splicer->calls_end_ns, call_end_ns(&moved));
    APPEND(splicer->calls) = moved;
}

static void splice_calls(struct splicer *splicer)
{
    struct run *run = splicer->run;
    for (size_t i = 0; i < run->calls.count; i++) {
        add_seams_until(splicer, run->calls.items[i].start_ns);
        (splicer->splice->keeps_call[i] ? keep : drop)(splicer, &run->calls.items[i]);
    }
    add_seams_until(splicer, INT64_MAX);
    free(run->calls.items);
    run->calls = splicer->calls;
}

static void splice_work(const struct splicer *splicer)
{
    struct run *run = splicer->run;
    size_t count = 0;
    for (size_t i = 0; i < run->work.count; i++) {
        struct work work = run->work.items[i];
        if (!splicer->splice->keeps_work[i])
            continue;
        if (work_is_timed(&work))
            move(splicer, &work.start_ns, &work.duration_ns);
        run->work.items[count++] = work;
    }
    run->work.count = count;
    join_index_work(run);
}

static void splice_times(const struct splicer *splicer)
{
    struct run *run = splicer->run;
    size_t count = 0;
    FOR_EACH (phase, run->phases) {
        move(splicer, &phase->start_ns, &phase->duration_ns);
        if (phase->duration_ns && phase->kind != PHASE_PAUSED)
            run->phases.items[count++] = *phase;
    }
    run->phases.count = count;
    FOR_EACH (sample, run->cpu_samples)
        sample->time_ns = moved_ns(splicer, sample->time_ns);
    run->loaded_ns = moved_ns(splicer, run->loaded_ns);
    run->exiting_ns = moved_ns(splicer, run->exiting_ns);
    run->end_ns = moved_ns(splicer, run->end_ns);
}

static uint32_t add_seam_origin(struct run *run)
{
    struct origin origin = {.operation = OP_OTHER,
                            .direction = ABSENT,
                            .memory = ABSENT,
                            .frame = NONE,
                            .site = (uint32_t)run->sites.count};
    const char *where = run->narrowing.range ? "the range's end" : "a pause";
    APPEND(run->sites) = (struct site){.operation = OP_OTHER,
                                       .direction = ABSENT,
                                       .memory = ABSENT,
                                       .where = intern_string(&run->texts, where)};
    APPEND(run->origins) = origin;
    return (uint32_t)run->origins.count - 1;
}

static void drop_unused_sites(struct run *run)
{
    bool *used = allocate(run->origins.count, sizeof *used);
    FOR_EACH (call, run->calls)
        used[call->origin] = true;
    FOR_EACH (work, run->work)
        used[work->origin] = true;
    struct site *old_sites = run->sites.items;
    struct interner numbers = {0};
    run->sites = (__typeof__(run->sites)){0};
    for (uint32_t i = 0; i < run->origins.count; i++) {
        uint32_t old = run->origins.items[i].site;
        run->origins.items[i].site = used[i] ? intern(&numbers, &old, sizeof old) : NONE;
        if (run->origins.items[i].site == run->sites.count) {
            old_sites[old].origin = i;
            APPEND(run->sites) = old_sites[old];
        }
    }
    interner_destroy(&numbers);
    free(old_sites);
    free(used);
}

void splice_run(struct run *run, const struct splice *splice)
{
    struct splicer splicer = {.run = run, .splice = splice, .seam_origin = add_seam_origin(run)};
    splice_calls(&splicer);
    splice_work(&splicer);
    splice_times(&splicer);
    drop_unused_sites(run);
}
