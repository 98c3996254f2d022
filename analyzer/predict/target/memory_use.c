#include "analyzer/predict/target/memory_use.h"

#include "analyzer/predict/target/kernel_name.h"

/* Beyond this, a launch is too short to touch all that the run holds, and how much it does touch
 * is unknown. Most such kernels are element-wise or reductions, and nearly fill the bandwidth. */
#define MOST_PASS_SHARE 1.15
#define UNKNOWN_MEMORY_USE 0.93

/* A multiprocessor starts a block no more often, however little the block does: 0.6 ns a block
 * over a whole H100 or H200, with 32 to 256 threads. */
#define CLOCKS_TO_START_BLOCK 157.0

/* What was uploaded is read, and what is downloaded was written. Where the two exceed the
 * footprint, the work is done in place and crosses the memory's bus twice. */
static double pass_bytes(const struct run_memory *memory)
{
    double footprint = memory->footprint_bytes;
    return fmax(footprint,
                fmin(memory->upload_bytes, footprint) + fmin(memory->download_bytes, footprint));
}

double likely_memory_use(const struct card *card, const struct run_memory *memory, const char *name,
                         double launch_ns)
{
    if (names_large_tile(name))
        return 0;
    double rate = card_traffic_rate(card, memory->footprint_bytes);
    double share = ratio_or(pass_bytes(memory), rate * launch_ns, INFINITY);
    return share == 0 || share > MOST_PASS_SHARE ? UNKNOWN_MEMORY_USE : fmin(share, 1);
}

double share_beside_dispatch(const struct card *card, double blocks, double launch_ns)
{
    double clocks = CLOCKS_TO_START_BLOCK * blocks / card->multiprocessors;
    double share = ratio_or(1e6 * clocks, card->clock_khz * launch_ns, 0);
    return sqrt(fmax(1 - share * share, 0));
}
