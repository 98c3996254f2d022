#include "analyzer/run/probes.h"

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

/* The calls are visited from the last to the first, so that what followed each is known. */
struct sequel {
    const struct run *run;
    struct traits *traits;         /* by origin */
    const struct call **next_good; /* by thread: its next allocation or work that succeeded */
    bool succeeds[OP_COUNT];       /* a later call with that operation does */
    bool goes_wrong;               /* a later call does, or the program fails */
    size_t first_after_reset;      /* the calls from here on follow the last context's end */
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

static const struct traits *traits_of(struct sequel *sequel, const struct call *call)
{
    const struct origin *origin = &sequel->run->origins.items[call->origin];
    struct traits *traits = &sequel->traits[call->origin];
    if (!traits->is_known)
        *traits = (struct traits){true, matches_any(origin->api, questions),
                                  is_in_library(sequel->run, origin),
                                  sites_path_hash(sequel->run, origin, true)};
    return traits;
}

static bool is_allocation(int64_t operation)
{
    return is_memory_management(operation) && !is_release(operation);
}

/* Caching allocators free what they hold and ask again, and XLA's and cuDNN's ask for less. A
 * program may also settle for less on another line. If that was just its next buffer, the one that
 * it lacks makes something go wrong later. */
static bool is_retried(struct sequel *sequel, const struct call *call)
{
    const struct call *next = sequel->next_good[call->thread];
    if (!next || next->operation != call->operation)
        return false;
    int64_t bytes = run_detail(sequel->run, call)->bytes;
    int64_t next_bytes = run_detail(sequel->run, next)->bytes;
    bool will_do = next_bytes == bytes || (next_bytes < bytes && !sequel->goes_wrong);
    return (next_bytes != ABSENT && will_do) ||
           traits_of(sequel, call)->path == traits_of(sequel, next)->path;
}

static bool launches_later(const struct sequel *sequel)
{
    return sequel->succeeds[OP_LAUNCH] || sequel->succeeds[OP_GRAPH_LAUNCH];
}

/* Libraries look for symbols, images and features that may not be there. They check each result,
 * so one that mattered would have stopped the program. */
static bool is_library_probe(struct sequel *sequel, const struct call *call)
{
    bool went_on = launches_later(sequel) || sequel->run->exit_status == 0;
    return went_on && traits_of(sequel, call)->is_in_library;
}

/* Destructors and profilers release, and wait for, what a reset or the exit has taken already. */
static bool is_late_clean_up(const struct sequel *sequel, const struct call *call,
                             enum error_kind kind)
{
    if (kind == ERROR_NO_CONTEXT)
        return !launches_later(sequel);
    return kind != ERROR_REFUSAL &&
           (size_t)(call - sequel->run->calls.items) >= sequel->first_after_reset;
}

static bool is_meant_to_fail(struct sequel *sequel, const struct call *call)
{
    const struct run *run = sequel->run;
    int32_t code = run_detail(run, call)->error;
    enum error_kind kind = error_kind_of(run->origins.items[call->origin].api, code);
    if (kind == ERROR_FATAL || is_about_work(run, call))
        return false;
    if (kind == ERROR_HARMLESS || traits_of(sequel, call)->is_question)
        return true;
    if (is_allocation(call->operation))
        return is_retried(sequel, call);
    if (is_late_clean_up(sequel, call, kind))
        return true;
    switch (call->operation) {
    case OP_QUERY:
        return code == ABSENT;
    case OP_START_UP: /* another device, or a queue with fewer properties, will do */
    case OP_STREAM_CREATE:
        return sequel->succeeds[call->operation];
    case OP_LOAD:
    case OP_OTHER:
        return is_library_probe(sequel, call);
    default:
        return false;
    }
}

static size_t first_after_reset(const struct run *run)
{
    for (size_t i = run->calls.count; i > 0; i--) {
        const struct call *call = &run->calls.items[i - 1];
        if (call->flags & CALL_FAILED)
            continue;
        if (call->operation == OP_TEAR_DOWN)
            return i;
        if (is_device_work(call->operation))
            break;
    }
    return run->calls.count;
}

call_list calls_that_went_wrong(const struct run *run)
{
    struct sequel sequel = {.run = run,
                            .traits = allocate(run->origins.count, sizeof(struct traits)),
                            .next_good = allocate(run->thread_count, sizeof(struct call *)),
                            .goes_wrong = run->exit_status > 0 || run->signal != ABSENT,
                            .first_after_reset = first_after_reset(run)};
    call_list wrong = {0};
    for (size_t i = run->calls.count; i-- > 0;) {
        const struct call *call = &run->calls.items[i];
        prefetch_behind(call);
        if (!(call->flags & CALL_FAILED)) {
            sequel.succeeds[call->operation] = true;
            if (is_allocation(call->operation) || is_device_work(call->operation))
                sequel.next_good[call->thread] = call;
        } else if (!is_meant_to_fail(&sequel, call)) {
            APPEND(wrong) = (uint32_t)i;
            sequel.goes_wrong = true;
        }
    }
    for (size_t i = 0; i < wrong.count / 2; i++) {
        uint32_t later = wrong.items[i];
        wrong.items[i] = wrong.items[wrong.count - 1 - i];
        wrong.items[wrong.count - 1 - i] = later;
    }
    free(sequel.traits);
    free((void *)sequel.next_good);
    return wrong;
}
