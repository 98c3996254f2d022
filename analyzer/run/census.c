#include "analyzer/run/census.h"

#include "analyzer/run/error_codes.h"

enum {
    CHUNK_STEPS = 1280, /* more than a device's queue holds */
    MOST_HOLDINGS = 200000,
};

struct census_taker {
    struct run *run;
    struct census *census;
    size_t chunk_steps;
    int64_t end_ns;
    struct interner holdings;
    uint64_t held;    /* a sum of hashes, one for each block */
    uint32_t holding; /* the latest, or NONE */
};

struct census_taker *census_begin(struct run *run)
{
    census_destroy(&run->census);
    run->census = (struct census){.last_timed_call = ABSENT,
                                  .last_working_call = ABSENT,
                                  .last_failure = ABSENT,
                                  .first_after_reset = INT64_MAX};
    FOR_EACH (device, run->devices)
        device->busy_ns = 0;
    struct census_taker *taker = allocate(1, sizeof *taker);
    *taker = (struct census_taker){run, &run->census, CHUNK_STEPS, .holding = NONE};
    return taker;
}

static void extend_chunk(struct census_taker *taker, const struct call *call, bool is_new_origin)
{
    struct census *census = taker->census;
    if (taker->chunk_steps >= CHUNK_STEPS) {
        APPEND(census->chunks) = (struct chunk){.first_call = call->number};
        taker->chunk_steps = 0;
    }
    struct chunk *chunk = &census->chunks.items[census->chunks.count - 1];
    taker->end_ns = max_i64(taker->end_ns, call_end_ns(call));
    if (call->work_count) {
        const struct work *last = call->work[call->work_count - 1];
        taker->end_ns = max_i64(taker->end_ns, work_end_ns(last));
        chunk->moving_ns += call->operation == OP_COPY ? max_i64(last->duration_ns, 0) : 0;
    } else if (is_memory_management(call->operation)) {
        chunk->moving_ns += call->duration_ns;
    }
    taker->chunk_steps += call->work_count ? call->work_count : 1;
    chunk->end_call = call->number + 1;
    chunk->end_ns = taker->end_ns;
    chunk->has_new_origin |= is_new_origin;
}

static void follow_holdings(struct census_taker *taker, const struct call *call)
{
    struct census *census = taker->census;
    int64_t bytes = run_handled_bytes(taker->run, call);
    census->has_more_holdings |= census->holdings.count == MOST_HOLDINGS;
    if (!bytes || call->detail->allocator == NONE || census->has_more_holdings)
        return;
    uint64_t hash = ((uint64_t)bytes * 0x9e3779b97f4a7c15) ^ call->detail->allocator;
    hash = (hash ^ hash >> 31) * 0xff51afd7ed558ccd;
    hash = (hash ^ hash >> 29) * 0xc4ceb9fe1a85ec53;
    bool frees = is_release(call->operation);
    taker->held += frees ? -hash : hash;
    uint32_t holding = intern(&taker->holdings, &taker->held, sizeof taker->held);
    if (holding == census->holdings.count)
        APPEND(census->holdings) =
            (struct holding){taker->holding, call->detail->allocator, frees ? -bytes : bytes};
    taker->holding = holding;
}

static void sample_copy(struct census_taker *taker, const struct call *call)
{
    const struct shape *shape = run_shape(taker->run, call->work[0]);
    bool is_pageable = shape->memory == MEMORY_PAGEABLE;
    if (call->detail->bytes < LARGE_COPY_BYTES || call->detail->page_faults > 0 ||
        !is_transfer(shape->direction) || (!is_pageable && shape->memory != MEMORY_PINNED) ||
        (is_pageable && shape->bytes < 4 * LARGE_COPY_BYTES))
        return;
    struct large_copies *copies =
        &taker->census->large_copies[shape->direction == DIRECTION_UPLOAD][is_pageable];
    copies->count++;
    copies->bytes += (double)shape->bytes;
    copies->ns += (double)call->work[0]->duration_ns;
}

static bool is_poll(const struct run *run, const struct call *call)
{
    int32_t code = call->detail->error;
    return call->operation == OP_QUERY && !is_about_work(run, call) &&
           (code == ABSENT ||
            error_kind_of(run->origins.items[call->origin].api, code) == ERROR_HARMLESS);
}

static void note_outcome(struct census_taker *taker, const struct call *call)
{
    struct census *census = taker->census;
    if (call->flags & CALL_FAILED) {
        census->last_failure = is_poll(taker->run, call) ? census->last_failure : call->number;
        return;
    }
    census->succeeds_until[call->operation] = call->number + 1;
    if (call->operation == OP_TEAR_DOWN)
        census->first_after_reset = call->number + 1;
    else if (is_device_work(call->operation))
        census->first_after_reset = INT64_MAX;
}

static void count_recording(struct recording_census *recording, struct origin_count *origin,
                            const struct call *call)
{
    enum {
        LONGEST_NOTING_NS = 200000, /* beyond it, the thread had lost its core */
        LONGEST_NODE_NS = 5000,     /* beyond it, the launch was waiting */
        LONGEST_HANDOVER_NS = 3000, /* beyond it, the runtime had work of its own */
        LONG_SETUP_NS = 100000,
    };
    const struct call_detail *detail = call->detail;
    recording->hashing_ns += (double)max_i64(detail->recorder_ns, 0);
    if (call->operation == OP_GRAPH_LAUNCH)
        recording->node_tracing_ns +=
            (double)min_i64(call->duration_ns, LONGEST_NODE_NS * (int64_t)call->work_count);
    if (is_setup(call->operation) && call->duration_ns > LONG_SETUP_NS)
        spans_add(&recording->setup, call->start_ns, call_end_ns(call));
    if (detail->noting_ns == ABSENT || detail->noting_ns > LONGEST_NOTING_NS)
        return;
    struct measured_calls measured = {1, detail->noting_ns, fmax(detail->callback_count, 0)};
    measured_calls_add(&origin->measured, measured);
    measured_calls_add(&recording->measured, measured);
    recording->callback_ns += fmax(detail->callback_ns, 0);
    recording->timed_callbacks += detail->callback_ns != ABSENT;
    if (call->operation != OP_LAUNCH || detail->noting_ns == 0)
        return;
    recording->noting_logs += log(detail->noting_ns);
    recording->launches++;
    if (detail->handover_ns > 0 && detail->handover_ns < LONGEST_HANDOVER_NS) {
        recording->handover_logs += log((double)detail->handover_ns / detail->noting_ns);
        recording->handovers++;
    }
}

static void count_call(struct census_taker *taker, const struct call *call)
{
    struct census *census = taker->census;
    struct origin_count *origin = &census->origins.items[call->origin];
    origin->last_call = call->number;
    if (!census->calls++) {
        census->first_origin = call->origin;
        census->first_call_ns = call->start_ns;
    }
    extend_chunk(taker, call, !origin->calls++);
    note_outcome(taker, call);
    count_recording(&census->recording, origin, call);
    if (can_beat(call))
        tape_add(&census->tape, call, run_call_device(taker->run, call));
    if (call->work_count) {
        origin->has_had_work = true;
        census->last_working_call = call->number;
        census->joined_work += call->work_count;
    }
    if (call_has_timed_work(call)) {
        census->last_timed_call = call->number;
        if (call->operation == OP_COPY && call->work_count == 1)
            sample_copy(taker, call);
    }
    if (call->operation == OP_ALLOCATE_DEVICE || call->operation == OP_FREE_DEVICE)
        follow_holdings(taker, call);
}

void census_add(struct census_taker *taker, const struct segment *segment)
{
    struct run *run = taker->run;
    struct census *census = taker->census;
    EXTEND(census->origins, run->origins.count);
    EXTEND(census->tape.origins, run->origins.count);
    FOR_EACH (call, segment->calls)
        count_call(taker, call);
    census->work += (int64_t)segment->work.count;
    FOR_EACH (work, segment->work) {
        const struct shape *shape = run_shape(run, work);
        struct origin_count *origin = &census->origins.items[work->origin];
        origin->work++;
        origin->untimed_work += !work_is_timed(work);
        origin->shares_memory |= shape->shared_bytes > 0;
        run->devices.items[shape->device].busy_ns += max_i64(work->duration_ns, 1);
        census->last_work_end_ns = max_i64(census->last_work_end_ns, work_end_ns(work));
    }
}

void census_end(struct census_taker *taker)
{
    interner_destroy(&taker->holdings);
    free(taker);
}
