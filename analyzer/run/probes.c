#include "analyzer/run/probes.h"

#include "analyzer/run/cursor.h"
#include "analyzer/run/error_codes.h"
#include "analyzer/run/names.h"
#include "analyzer/run/sites.h"
#include "analyzer/run/stack.h"

/* Functions whose error is their answer: is this pointer the device's, is there such a device, can
 * these two reach each other? cudaGetLastError only repeats another call's. */
static const char *const questions[] = {"*PointerGet*",
                                        "*HostGet*",
                                        "*MemGetAddressRange*",
                                        "*MemRangeGet*",
                                        "*MemRetain*",
                                        "*GetDevice*",
                                        "*DeviceGet*",
                                        "*CtxGet*",
                                        "*FuncGet*",
                                        "*Occupancy*",
                                        "*PeerAccess",
                                        "*CanAccessPeer",
                                        "*IsCapturing",
                                        "*GetCaptureInfo",
                                        "*GetProcAddress",
                                        "*GetDriverEntryPoint*",
                                        "*GetExportTable",
                                        "*LastError",
                                        "clGet*",
                                        NULL};

/* What is known of an origin once one of its calls has failed. */
struct traits {
    bool is_known, is_question, is_in_library;
    uint64_t path;
};

/* An allocation that failed, and what its thread went on to. */
struct refusal {
    int64_t number, bytes;
    uint32_t origin;
    uint32_t earlier; /* its thread's refusal before it that is still open, plus one */
    uint8_t operation;
    enum { GIVEN_UP, MADE_SMALLER, RETRIED } outcome;
};

struct probes {
    const struct run *run;
    struct traits *traits; /* by origin */
    ARRAY(struct refusal) refusals;
    int64_t last_wrong; /* a call, or ABSENT */
};

/* Whether code other than the program's and the GPU's runtime made the call. */
static bool is_in_library(const struct run *run, const struct origin *origin)
{
    static const char *const runtimes[] = {"libcuda.so*", "libcudart*", "libcupti*", "libOpenCL*",
                                           "libgpuprof*", "libc.so*",   NULL};
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk) && !walk.is_users;) {
        if (walk.module && walk.module->is_library && !matches_any(walk.module->name, runtimes))
            return true;
    }
    return false;
}

static const struct traits *traits_of(struct probes *probes, uint32_t index)
{
    const struct origin *origin = &probes->run->origins.items[index];
    struct traits *traits = &probes->traits[index];
    if (!traits->is_known)
        *traits = (struct traits){true, matches_any(origin->api, questions),
                                  is_in_library(probes->run, origin),
                                  sites_path_hash(probes->run, origin, true)};
    return traits;
}

static bool is_allocation(int64_t operation)
{
    return is_memory_management(operation) && !is_release(operation);
}

/* An allocator that backs off keeps at least this share of its last request; most halve it. */
#define LEAST_BACK_OFF_SHARE 0.25

/* The same lines may as well have gone on to their next buffer, unless they are a library's, which
 * checks each result: cuDNN's next choice of a workspace can have any size. */
static bool asks_again(struct probes *probes, const struct refusal *refusal, uint32_t next_origin,
                       int64_t bytes)
{
    const struct traits *traits = traits_of(probes, refusal->origin);
    if (traits->path != traits_of(probes, next_origin)->path)
        return false;
    return traits->is_in_library || bytes == ABSENT || refusal->bytes == ABSENT ||
           (bytes <= refusal->bytes &&
            (double)bytes >= LEAST_BACK_OFF_SHARE * (double)refusal->bytes);
}

/* Caching allocators free what they hold and ask again, and XLA's asks for less. A program may also
 * settle for less on another line. If that was just its next buffer, the one that it lacks makes
 * something go wrong later. `next` is the thread's next allocation or work that succeeded, and
 * `asked_bytes` the first of the requests that led to it. Returns that for the refusal before. */
static int64_t settle_refusal(struct probes *probes, struct refusal *refusal,
                              const struct call *next, int64_t asked_bytes)
{
    if (next->operation != refusal->operation)
        return asked_bytes;
    int64_t bytes = next->detail->bytes;
    if ((bytes != ABSENT && bytes == refusal->bytes) ||
        asks_again(probes, refusal, next->origin, asked_bytes))
        refusal->outcome = RETRIED;
    else if (bytes != ABSENT && bytes < refusal->bytes &&
             traits_of(probes, refusal->origin)->path != traits_of(probes, next->origin)->path)
        refusal->outcome = MADE_SMALLER;
    return refusal->outcome == RETRIED ? refusal->bytes : asked_bytes;
}

static bool succeeds_later(const struct probes *probes, const struct call *call, int operation)
{
    return call->number < probes->run->census.succeeds_until[operation];
}

static bool launches_later(const struct probes *probes, const struct call *call)
{
    return succeeds_later(probes, call, OP_LAUNCH) || succeeds_later(probes, call, OP_GRAPH_LAUNCH);
}

/* Libraries look for symbols, images and features that may not be there. They check each result,
 * so one that mattered would have stopped the program. */
static bool is_library_probe(struct probes *probes, const struct call *call)
{
    bool went_on = launches_later(probes, call) || probes->run->exit_status == 0;
    return went_on && traits_of(probes, call->origin)->is_in_library;
}

/* Destructors and profilers release, and wait for, what a reset or the exit has taken already. */
static bool is_late_clean_up(const struct probes *probes, const struct call *call,
                             enum error_kind kind)
{
    if (kind == ERROR_NO_CONTEXT)
        return !launches_later(probes, call);
    return kind != ERROR_REFUSAL && call->number >= probes->run->census.first_after_reset;
}

static bool is_excused(struct probes *probes, const struct call *call, enum error_kind kind)
{
    if (is_late_clean_up(probes, call, kind))
        return true;
    switch (call->operation) {
    case OP_QUERY:
        return call->detail->error == ABSENT;
    case OP_START_UP: /* another device, or a queue with fewer properties, will do */
    case OP_STREAM_CREATE:
        return succeeds_later(probes, call, call->operation);
    case OP_LOAD:
    case OP_OTHER:
        return is_library_probe(probes, call);
    default:
        return false;
    }
}

enum judgement { FINE, WRONG, REFUSED };

static enum judgement judge(struct probes *probes, const struct call *call)
{
    const struct run *run = probes->run;
    if (!(call->flags & CALL_FAILED))
        return FINE;
    enum error_kind kind = error_kind_of(run->origins.items[call->origin].api, call->detail->error);
    if (kind == ERROR_FATAL || is_about_work(run, call))
        return WRONG;
    if (kind == ERROR_HARMLESS || traits_of(probes, call->origin)->is_question)
        return FINE;
    return is_allocation(call->operation) ? REFUSED : is_excused(probes, call, kind) ? FINE : WRONG;
}

static void follow_calls(struct probes *probes)
{
    const struct run *run = probes->run;
    AUTO_FREE uint32_t *open = allocate(run->thread_count, sizeof *open); /* like `earlier` */
    size_t open_count = 0;
    struct cursor *cursor = cursor_open(run);
    for (const struct call *call; (call = cursor_next_call(cursor));) {
        if (call->number > run->census.last_failure && !open_count) {
            cursor_close(cursor);
            break;
        }
        enum judgement judgement = judge(probes, call);
        probes->last_wrong = judgement == WRONG ? call->number : probes->last_wrong;
        uint32_t *latest = &open[call->thread];
        if (judgement == REFUSED) {
            APPEND(probes->refusals) =
                (struct refusal){call->number, call->detail->bytes, call->origin,
                                 *latest,      call->operation,     GIVEN_UP};
            *latest = (uint32_t)probes->refusals.count;
            open_count++;
        }
        bool goes_on = !(call->flags & CALL_FAILED) &&
                       (is_allocation(call->operation) || is_device_work(call->operation));
        for (int64_t asked_bytes = call->detail->bytes; goes_on && open_count && *latest;
             open_count--) {
            struct refusal *refusal = &probes->refusals.items[*latest - 1];
            asked_bytes = settle_refusal(probes, refusal, call, asked_bytes);
            *latest = refusal->earlier;
        }
    }
}

struct probes *probes_create(const struct run *run)
{
    if (run->census.last_failure == ABSENT)
        return NULL;
    struct probes *probes =
        NEW(struct probes, run, allocate(run->origins.count, sizeof(struct traits)),
            .last_wrong = ABSENT);
    follow_calls(probes);
    bool program_failed = run->exit_status > 0 || run->signal != ABSENT;
    FOR_EACH (refusal, probes->refusals) {
        if (refusal->outcome == GIVEN_UP || (refusal->outcome == MADE_SMALLER && program_failed))
            probes->last_wrong = max_i64(probes->last_wrong, refusal->number);
    }
    if (probes->last_wrong != ABSENT)
        return probes;
    probes_destroy(probes);
    return NULL;
}

void probes_destroy(struct probes *probes)
{
    free(probes->traits);
    free(probes->refusals.items);
    free(probes);
}

static int by_number(const void *number, const void *refusal)
{
    return COMPARE(*(const int64_t *)number, ((const struct refusal *)refusal)->number);
}

bool went_wrong(struct probes *probes, const struct call *call)
{
    enum judgement judgement = call->number > probes->last_wrong ? FINE : judge(probes, call);
    if (judgement != REFUSED)
        return judgement == WRONG;
    const struct refusal *refusal = bsearch(&call->number, probes->refusals.items,
                                            probes->refusals.count, sizeof *refusal, by_number);
    return refusal->outcome != RETRIED;
}
