#include "analyzer/summary/operators.h"

#include "analyzer/run/operator_names.h"
#include "analyzer/summary/accounting.h"

struct dispatcher {
    int64_t ended_ns; /* its last call */
    int64_t spent_ns; /* since its last call with work */
};

struct operator_tally {
    const struct run *run;
    struct operators *result;
    uint32_t *origin_rows;
    struct dispatcher *threads;
};

struct operator_tally *operators_begin(const struct run *run, struct operators *result)
{
    *result = (struct operators){.turns = run->loop.turns - run->loop.warm_up_turns};
    if (!run_may_have_operators(run))
        return NULL;
    uint32_t *origin_rows = allocate(run->origins.count, sizeof *origin_rows);
    struct interner known = {0};
    bool has_framework = false;
    for (uint32_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        if (origin->site == NONE || !is_device_work(origin->operation))
            continue;
        struct operator_name name = operator_name_of(run, origin);
        const char *key[] = {*name.module.text ? intern_string(&result->names, name.module.text)
                                               : NULL,
                             intern_string(&result->names, name.operation.text)};
        origin_rows[i] = 1 + intern(&known, (const void *)key, sizeof key);
        if (origin_rows[i] > result->rows.count)
            APPEND(result->rows) = (struct operator_time){key[0], key[1], .site = NONE};
        has_framework |= name.is_frameworks;
    }
    interner_destroy(&known);
    if (!has_framework) {
        result->rows.count = 0;
        free(origin_rows);
        return NULL;
    }
    struct operator_tally *tally = allocate(1, sizeof *tally);
    *tally = (struct operator_tally){run, result, origin_rows,
                                     allocate(run->thread_count, sizeof *tally->threads)};
    return tally;
}

/* A longer gap is other host code, and a longer call waits for the GPU. */
static int64_t if_short(int64_t ns)
{
    return ns > 0 && ns <= LONGEST_FRAMEWORK_DISPATCH_NS ? ns : 0;
}

void operators_listen(void *context, const struct segment *segment)
{
    struct operator_tally *tally = context;
    const struct loop *loop = &tally->run->loop;
    FOR_EACH (call, segment->calls) {
        if (loop->turns && !is_steady_call(loop, call->number))
            continue;
        struct dispatcher *thread = &tally->threads[call->thread];
        thread->spent_ns += if_short(call->start_ns - thread->ended_ns);
        thread->ended_ns = call_end_ns(call);
        if (!call->work_count || !tally->origin_rows[call->origin]) {
            thread->spent_ns = is_wait(call->operation) || call->operation == OP_QUERY
                                   ? 0
                                   : thread->spent_ns + if_short(call->duration_ns);
            continue;
        }
        struct operator_time *row =
            &tally->result->rows.items[tally->origin_rows[call->origin] - 1];
        row->site = row->operations ? row->site : run_site_of(tally->run, call->origin);
        row->dispatch_ns += thread->spent_ns + if_short(call->duration_ns);
        thread->spent_ns = 0;
        row->operations += call->work_count;
        for (size_t i = 0; i < call->work_count; i++)
            row->device_ns += max_i64(call->work[i]->duration_ns, 0);
    }
}

static void sum_modules(struct operators *result)
{
    struct interner known = {0};
    FOR_EACH (row, result->rows) {
        uint32_t index = intern(&known, (const void *)&row->module, sizeof row->module);
        if (index == result->modules.count)
            APPEND(result->modules) = (struct operator_time){row->module, .site = row->site};
        struct operator_time *sum = &result->modules.items[index];
        sum->operations += row->operations;
        sum->device_ns += row->device_ns;
        sum->dispatch_ns += row->dispatch_ns;
        sum->cost_ns += row->cost_ns;
    }
    SORT_BY(result->modules, cost_ns, FALLING);
    interner_destroy(&known);
}

void operators_end(struct operator_tally *tally)
{
    struct operators *result = tally->result;
    int64_t device_ns = 0, dispatch_ns = 0;
    FOR_EACH (row, result->rows) {
        device_ns += row->device_ns;
        dispatch_ns += row->dispatch_ns;
    }
    size_t count = 0;
    FOR_EACH (row, result->rows) {
        row->cost_ns = device_ns >= dispatch_ns ? row->device_ns : row->dispatch_ns;
        if (row->operations)
            result->rows.items[count++] = *row;
    }
    result->rows.count = count;
    SORT_BY(result->rows, cost_ns, FALLING);
    sum_modules(result);
    free(tally->origin_rows);
    free(tally->threads);
    free(tally);
}

void operators_destroy(struct operators *operators)
{
    free(operators->rows.items);
    free(operators->modules.items);
    interner_destroy(&operators->names);
}
