#include "analyzer/predict/host_usage.h"

#include "analyzer/run/host_samples.h"
#include "analyzer/run/stack.h"
#include "analyzer/summary/spans.h"

/* A slow disk or a parser. The time before an upload, up to this, may have made its bytes. */
#define SLOWEST_MAKING_NS_PER_BYTE 10.0
/* Another profiler's events have exact times. They count as looks this far apart. */
#define EXACT_LOOK_NS 1e6

struct host_tally {
    const struct run *run;
    uint32_t *functions; /* the table's, for each of the run's */
    span_list set_up;
    struct host_reader reader;
    bool is_script, has_worked;

    /* Of the current gap. */
    struct host_usage *usages[2];
    uint32_t last_function;
    double looked_ns, interpreters_ns;
};

static struct function_time *find(const struct host_usage *usage, uint32_t function)
{
    FOR_EACH (time, usage->functions) {
        if (time->function == function)
            return time;
    }
    return NULL;
}

const struct function_time *host_usage_of(const struct host_usage *usage, uint32_t function)
{
    return find(usage, function);
}

void host_usage_add(struct host_usage *usage, struct function_time added)
{
    struct function_time *time = find(usage, added.function);
    if (time)
        *time = (struct function_time){added.function, time->ns + added.ns,
                                       time->looks + added.looks, time->visits + added.visits};
    else
        APPEND(usage->functions) = added;
}

char *function_text(const struct host_function *function)
{
    return *function->file && function->kind == HOST_CODE
               ? format_string("%s (%s)", function->name, function->file)
               : format_string("%s", function->name);
}

static void add_look(void *context, const struct host_look *look)
{
    struct host_tally *tally = context;
    const struct host *host = &tally->run->sampled;
    const struct host_function *seen = host_function_of(host, look->frame);
    uint32_t function = look->frame == NONE ? NONE : tally->functions[seen - host->functions.items];
    struct function_time time = {function, look->ns,
                                 look->own->look_count ? look->count : look->ns / EXACT_LOOK_NS,
                                 tally->looked_ns == 0 || function != tally->last_function};
    for (size_t i = 0; i < COUNT_OF(tally->usages) && tally->usages[i]; i++)
        host_usage_add(tally->usages[i], time);
    tally->last_function = function;
    tally->looked_ns += look->ns;
    tally->interpreters_ns += seen->kind == HOST_CODE && !seen->is_users ? look->ns : 0;
}

struct host_tally *host_tally_create(const struct run *run, struct function_table *table,
                                     struct interner *texts)
{
    struct host_tally *tally = allocate(1, sizeof *tally);
    *tally = (struct host_tally){run,
                                 allocate(run->sampled.functions.count, sizeof(uint32_t)),
                                 spans_of(run, SPANS_START_UP | SPANS_RECORDER),
                                 {run, add_look, .context = tally},
                                 .is_script = run_is_interpreted(run)};
    for (size_t i = 0; i < run->sampled.functions.count; i++) {
        struct host_function function = run->sampled.functions.items[i];
        function.name = intern_string(texts, function.name ? function.name : "");
        function.file = intern_string(texts, function.file ? file_name_of(function.file) : "");
        uintptr_t key[] = {(uintptr_t)function.name, (uintptr_t)function.file, function.kind};
        if ((tally->functions[i] = intern(&table->keys, key, sizeof key)) == table->items.count)
            APPEND(table->items) = function;
    }
    return tally;
}

void host_tally_destroy(struct host_tally *tally)
{
    free(tally->functions);
    free(tally->set_up.items);
    free(tally);
}

/* A gap is the time before its step that is not start-up or the recorder's. Returns how much of it
 * the samples cover. */
static double read_gap(struct host_tally *tally, const struct step *step)
{
    int64_t to_ns = step->call   ? step->call->start_ns
                    : step->seam ? step->seam->start_ns
                                 : tally->run->exiting_ns;
    int64_t left_ns = (int64_t)step->gap_ns, covered_ns = 0;
    for (size_t count = COUNT_UP_TO(tally->set_up, start_ns, to_ns); left_ns > 0; count--) {
        const struct span *span = count ? &tally->set_up.items[count - 1] : NULL;
        int64_t from_ns = clamp_i64(span ? span->end_ns : INT64_MIN, to_ns - left_ns, to_ns);
        covered_ns += host_read(&tally->reader, step->thread, from_ns, to_ns);
        left_ns -= to_ns - from_ns;
        to_ns = span ? span->start_ns : to_ns;
    }
    return fmin((double)covered_ns, step->gap_ns);
}

/* Imports start CUDA as they go, compilation ends in loading what it made, and the interpreter's
 * shutdown releases what the script held. */
static bool is_one_off(const struct host_tally *tally, const struct step *step)
{
    const struct call *call = step->call;
    if (!call)
        return !step->seam;
    return !tally->has_worked || call->number < tally->run->loop.steady_call ||
           call->number > tally->run->census.last_working_call || is_setup(call->operation);
}

bool host_tally_add(struct host_tally *tally, const struct step *step, struct host_usage *all,
                    struct host_usage *first)
{
    bool is_once = tally->is_script && is_one_off(tally, step);
    tally->has_worked |= step->work != NULL;
    tally->usages[0] = all;
    tally->usages[1] = first;
    tally->looked_ns = tally->interpreters_ns = 0;
    double sampled_ns = tally->run->sampled.samples.count ? read_gap(tally, step) : 0;
    double assumed_ns = 0;
    if (is_once) {
        double making_ns =
            step->engine == ENGINE_UPLOADS ? SLOWEST_MAKING_NS_PER_BYTE * step->bytes : 0;
        assumed_ns = fmax(step->gap_ns - sampled_ns - making_ns, 0) +
                     sampled_ns * ratio_or(tally->interpreters_ns, tally->looked_ns, 0);
    }
    for (size_t i = 0; i < COUNT_OF(tally->usages) && tally->usages[i]; i++) {
        tally->usages[i]->sampled_ns += sampled_ns;
        tally->usages[i]->assumed_ns += assumed_ns;
    }
    return is_once;
}

void host_usage_settle(struct host_usage *usage, const struct function_table *table,
                       double usual_ns)
{
    double looked_ns = 0;
    FOR_EACH (time, usage->functions)
        looked_ns += time->ns;
    size_t count = 0;
    FOR_EACH (time, usage->functions) {
        time->ns *= ratio_or(usage->sampled_ns, looked_ns, 0);
        if (time->function == NONE)
            continue;
        usage->fixed_ns += table->items.items[time->function].kind == HOST_CODE ? 0 : time->ns;
        usage->functions.items[count++] = *time;
    }
    usage->functions.count = count;
    usage->assumed_ns = fmax(usage->assumed_ns - usual_ns, 0);
}
