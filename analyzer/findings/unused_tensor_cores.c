/* cuBLAS multiplies matrices of floats on the ordinary cores, unless it is allowed less precision.
 * The fix allows that, in the mildest form that gains on this card. */
#include "analyzer/findings/repair.h"

#include <string.h>

#include "analyzer/run/kernel_kinds.h"

enum { ALLOW_TF32 = 1, MIX_PRECISION };

/* What a product takes however fast its arithmetic: to start, and to load and store its tiles. */
enum { LEAST_PRODUCT_NS = 10000 };

/* The share of the data sheets' ratio that products reach: at worst, typically and at best. */
static const double efficiencies[] = {0.3, 0.8, 1};

/* cuBLAS takes narrower tiles for thin or small products, which do less for each byte that they
 * load. Memory holds those back, in proportion. */
enum { FULL_TILE_SIDE = 128 };

struct product {
    bool is_known;
    enum float_product kind;
    uint32_t tile_side;
};

struct state {
    struct product *products; /* by origin */
    bool has_tf32;
};

struct facts {
    double kernel_ns;
};

struct tensor_cores {
    int remedy;
    double ratio; /* of their dense rate with fp32 sums, to the card's fp32 rate */
};

/* On consumer cards TF32 is no faster than fp32. */
static struct tensor_cores tensor_cores_of(const struct device *device)
{
    static const char *const turing_with_them[] = {"*RTX*", "*T4", "*T4G", NULL};
    bool is_consumers = device->name && strstr(device->name, "GeForce");
    int64_t capability = 10 * device->compute_major + device->compute_minor;
    if (capability < 70 || device->is_opencl ||
        (capability == 75 && !matches_any(device->name, turing_with_them)))
        return (struct tensor_cores){0};
    if (capability < 80)
        return (struct tensor_cores){MIX_PRECISION, is_consumers ? 4 : 8};
    if (is_consumers)
        return (struct tensor_cores){MIX_PRECISION, 2};
    bool is_flagship =
        capability == 80 || device->compute_major == 9 || device->compute_major == 10;
    return (struct tensor_cores){ALLOW_TF32, is_flagship ? 7.4 : 2};
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    const struct run *run = search->run;
    if (step->engine != ENGINE_KERNELS || step->duration_ns <= LEAST_PRODUCT_NS)
        return;
    if (!state->products)
        state->products = allocate(run->origins.count, sizeof *state->products);
    struct product *product = &state->products[step->origin];
    const char *kernel = run_shape(run, step->work)->kernel;
    if (!product->is_known && kernel)
        *product = (struct product){true, float_product_of(kernel), product_tile_side(kernel)};
    state->has_tf32 |= product->kind == PRODUCT_IN_TF32;
    if (product->kind != PRODUCT_IN_FP32 || step->call->work_count > 1)
        return;
    /* It is one setting, whatever the line. */
    struct finding *finding =
        finding_at(search, step->origin, search->findings.count ? search->findings.items[0] : NULL);
    ((struct facts *)finding->facts)->kernel_ns += step->duration_ns;
    mark_call_with(search, finding, step->call->number, 1, product->tile_side);
    charge_call(search, finding, step, step->duration_ns - LEAST_PRODUCT_NS);
}

/* Where some products use TF32, the others were kept from it by the program or by their shape. */
static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->products);
    FOR_EACH (finding, search->findings) {
        (*finding)->remedy = tensor_cores_of(run_main_device(search->run)).remedy;
        if (state->has_tf32 || !(*finding)->remedy)
            (*finding)->bound_ns = 0;
    }
}

static double speed_up(const struct run *run, enum optimism optimism, uint32_t tile_side)
{
    bool is_thin = tile_side && tile_side < FULL_TILE_SIDE && optimism != OPTIMISTIC;
    return fmax(efficiencies[optimism - PESSIMISTIC] * tensor_cores_of(run_main_device(run)).ratio *
                    (is_thin ? (double)tile_side / FULL_TILE_SIDE : 1),
                1);
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    uint32_t tile_side = operand_of(repair->finding->search, step);
    double ns = fmax(step->duration_ns / speed_up(repair->run, optimism_of(repair), tile_side),
                     LEAST_PRODUCT_NS);
    step->duration_ns = fmin(step->duration_ns, ns);
    step->hold_ns = fmin(step->hold_ns, ns);
    repair->tally.prices |= NOMINAL_FIGURE;
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    bool is_tf32 = finding->remedy == ALLOW_TF32;
    finding->evidence =
        format_string("%s of fp32 matrix products use no tensor cores",
                      duration_text(((const struct facts *)finding->facts)->kernel_ns).text);
    finding->fix = format_string("%s, which changes results by rounding the inputs to 3 digits",
                                 is_tf32 ? "Allow TF32" : "Multiply in fp16 and add in fp32");
    finding->precondition =
        is_tf32 ? "that is accurate enough" : "that is accurate enough and no input is over 65,504";
    notes_add(&finding->arithmetic,
              "By the data sheets of such cards, tensor cores are %.1f times as fast. Products are "
              "taken to get %.1f times faster (%.1f to %.1f), but to take at least %s. "
              "Thin ones, whose tiles are under %d wide, gain less in proportion.",
              tensor_cores_of(run_main_device(search->run)).ratio,
              speed_up(search->run, TYPICAL, FULL_TILE_SIDE),
              speed_up(search->run, PESSIMISTIC, FULL_TILE_SIDE),
              speed_up(search->run, OPTIMISTIC, FULL_TILE_SIDE),
              duration_text(LEAST_PRODUCT_NS).text, FULL_TILE_SIDE);
    return is_tf32 ? "allow-tf32" : "mix-precision";
}

const struct fault unused_tensor_cores_fault = {.id = "unused-tensor-cores",
                                                .tier = TIER_BASIC,
                                                .is_trade = true,
                                                .variation = KERNEL_VARIATION,
                                                .search_bytes = sizeof(struct state),
                                                .facts_bytes = sizeof(struct facts),
                                                .observe = observe,
                                                .conclude = conclude,
                                                .repair = repair,
                                                .describe = describe};
