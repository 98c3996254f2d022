/* Data that a script sends to the host and back in each step, where the framework's own terms say
 * what it is: a PyTorch module that is parked on the CPU, and an array that JAX downloads just
 * before it uploads one of that size. The module's fix keeps it on the device, and needs no
 * comparison of the data. The array's is only a note: nothing shows that the two are one. */
#include "analyzer/findings/merging.h"
#include "analyzer/findings/repair.h"
#include "analyzer/run/names.h"

enum { MOVES = 1, FOLLOWS_MOVE };

enum {
    LEAST_TRIPS = 3,
    SMALLEST_ARRAY_BYTES = 256 << 10,
    LONGEST_MODULE_GAP_NS = 5000000, /* to make or free a tensor on the host */
};

struct state {
    uint8_t *moves_module; /* by origin: 1 more than whether it does, once that is known */
    enum engine engine;    /* of a module's latest copy, until the next launch */
    bool was_moving;       /* in the call before */
    double trip_bytes;

    struct step download; /* JAX's latest since a launch, by its origin and bytes alone */
    int64_t download_call;
    double download_ns;
};

struct facts {
    double trips, returns;
};

static bool moves_module(struct search *search, uint32_t origin)
{
    static const char *const file[] = {"*/torch/nn/modules/module.py", NULL};
    static const char *const function[] = {"_apply", "*._apply", NULL};
    struct state *state = search->state;
    const struct run *run = search->run;
    if (!state->moves_module)
        state->moves_module = allocate(run->origins.count, sizeof *state->moves_module);
    if (!state->moves_module[origin]) {
        bool moves = false;
        for (struct stack_walk walk = stack_walk(run, &run->origins.items[origin]);
             !moves && stack_next(&walk);)
            moves = matches_any(walk.position.function, function) &&
                    matches_any(walk.position.file, file);
        state->moves_module[origin] = 1 + moves;
    }
    return state->moves_module[origin] > 1;
}

/* Until it has first left the device, a module is only being put there. */
static void observe_module(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    bool is_copy = step->engine == ENGINE_UPLOADS || step->engine == ENGINE_DOWNLOADS;
    bool was_moving = state->was_moving;
    state->was_moving = (is_copy || is_wait(step->call->operation)) &&
                        caller_of(search->scripts, step->origin) == CALLER_SCRIPT &&
                        moves_module(search, step->origin);
    if (!state->was_moving || (!search->findings.count && step->engine != ENGINE_DOWNLOADS))
        return;
    struct finding *finding =
        finding_at(search, step->origin, search->findings.count ? search->findings.items[0] : NULL);
    struct facts *facts = finding->facts;
    if (is_copy && step->engine != state->engine) {
        facts->trips += step->engine == ENGINE_DOWNLOADS;
        facts->returns += step->engine == ENGINE_UPLOADS;
        state->engine = step->engine;
        state->trip_bytes = 0;
    }
    state->trip_bytes += step->bytes;
    finding->device_bytes = fmax(finding->device_bytes, state->trip_bytes);
    mark_call(search, finding, step->call->number, was_moving ? FOLLOWS_MOVE : MOVES);
    charge_call(search, finding, step, own_ns(step) + (was_moving ? step->gap_ns : 0));
}

static void conclude(struct search *search)
{
    free(((struct state *)search->state)->moves_module);
    FOR_EACH (finding, search->findings) {
        if (((const struct facts *)(*finding)->facts)->returns < LEAST_TRIPS)
            (*finding)->bound_ns = 0;
        (*finding)->may_lose = true;
    }
}

static void repair_module(struct repair *repair, struct step *step, unsigned role)
{
    if (role == FOLLOWS_MOVE)
        step->gap_ns -= min_ns(step->gap_ns, LONGEST_MODULE_GAP_NS);
    drop_call(step);
    emit(repair, step);
}

static const char *describe_module(const struct search *search, struct finding *finding)
{
    (void)search;
    finding->evidence =
        format_string("A model is moved to the CPU and back %s times, up to %s each way",
                      count_text(((const struct facts *)finding->facts)->returns).text,
                      bytes_text(finding->device_bytes).text);
    finding->fix = format_string("Leave the model on the GPU");
    finding->precondition =
        "it is not run on the CPU meanwhile, and nothing else needs that memory";
    notes_add(&finding->arithmetic,
              "Both copies of each tensor go, and so does the host's time to make and free it.");
    return "stay-on-gpu";
}

static uint32_t array_ns(const struct search *search, const struct step *step)
{
    const struct scripts *scripts = search->scripts;
    return (uint32_t)clamp(
        fmin(scripts->span_ns, fmax(scripts->transfer_ns, SLOWEST_ARRAY_NS * step->bytes)), 0,
        UINT32_MAX);
}

static void observe_array(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (!is_of_xla(search, step->origin))
        return;
    if (step->engine == ENGINE_KERNELS)
        state->download.bytes = 0;
    state->download_ns += search->scripts->collecting_ns;
    if (step->bytes < SMALLEST_ARRAY_BYTES || !is_plain_transfer(search->run, step))
        return;
    if (step->engine == ENGINE_DOWNLOADS) {
        state->download = (struct step){.origin = step->origin, .bytes = step->bytes};
        state->download_call = step->call->number;
        state->download_ns = array_ns(search, step);
    } else if (step->bytes == state->download.bytes) {
        struct finding *finding = finding_at(search, state->download.origin, NULL);
        if (!((struct facts *)finding->facts)->returns++)
            finding->lacks_proof = format_string(
                "only their sizes suggest that each upload is made from the download before it. If "
                "it is, keep the data a jax.Array, and change it with jax.numpy");
        mark_call_with(search, finding, state->download_call, MOVES, (uint32_t)state->download_ns);
        charge_call(search, finding, &state->download, state->download_ns + array_ns(search, step));
        mark_call_with(search, finding, step->call->number, MOVES, array_ns(search, step));
        charge_call(search, finding, step, own_ns(step));
        state->download.bytes = 0;
    }
}

/* At worst a quarter of the host's time is work that has to be done on the device instead. */
static void repair_array(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    repair->spared_host_ns +=
        operand_of(repair->finding->search, step) * (optimism_of(repair) == PESSIMISTIC ? 0.75 : 1);
    drop_call(step);
    emit(repair, step);
}

#define TRIP_FAULT                                                                                 \
    .id = "round-trip", .tier = TIER_BASIC, .is_of_scripts = true, .is_tried_first = true,         \
    .variation = COPY_VARIATION, .search_bytes = sizeof(struct state),                             \
    .facts_bytes = sizeof(struct facts), .conclude = conclude

const struct fault parked_module_fault = {TRIP_FAULT, .observe = observe_module,
                                          .repair = repair_module, .describe = describe_module};

/* It lacks proof, so it is priced for a note and never described. */
const struct fault array_trip_fault = {TRIP_FAULT, .observe = observe_array,
                                       .repair = repair_array};
