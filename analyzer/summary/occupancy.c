#include "analyzer/summary/occupancy.h"

/* The figures are those of the Toolkit's cuda_occupancy.h, which the tests compare with. */
enum { REGISTER_GRANULE = 256, AMPERE = 8, RESERVED_SHARED_BYTES = 1024 };

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* PyTorch's traces give only the compute capability. */
static int64_t block_limit(const struct device *device)
{
    if (device->blocks_per_multiprocessor)
        return device->blocks_per_multiprocessor;
    int64_t major = device->compute_major, capability = major * 10 + device->compute_minor;
    if (capability == 89 || capability == 101 || capability == 110 || major == 12)
        return 24;
    return major == 3 || capability == 75 || (major == AMPERE && capability != 80) ? 16 : 32;
}

/* The registers are split among the warp schedulers, and a warp takes its own from one of them. */
static int64_t warps_with_registers(const struct device *device, int64_t thread_registers)
{
    int64_t schedulers = device->compute_major == 6 && device->compute_minor == 0 ? 2 : 4;
    int64_t warp_registers = round_up(thread_registers * WARP_THREADS, REGISTER_GRANULE);
    return device->registers_per_multiprocessor / schedulers / warp_registers * schedulers;
}

static int64_t block_shared_bytes(const struct device *device, const struct shape *shape)
{
    return device->compute_major >= AMPERE
               ? round_up(shape->shared_bytes + RESERVED_SHARED_BYTES, 128)
               : round_up(shape->shared_bytes, 256);
}

int64_t resident_blocks(const struct device *device, const struct shape *shape)
{
    if (!shape->block_threads || !device->multiprocessors || !device->threads_per_multiprocessor)
        return 0;
    int64_t warps = round_up(shape->block_threads, WARP_THREADS) / WARP_THREADS;
    int64_t blocks = device->threads_per_multiprocessor / WARP_THREADS / warps;
    blocks = min_i64(blocks, block_limit(device));
    if (shape->registers && device->registers_per_multiprocessor)
        blocks = min_i64(blocks, warps_with_registers(device, shape->registers) / warps);
    int64_t shared_bytes = block_shared_bytes(device, shape);
    if (shared_bytes && device->shared_bytes_per_multiprocessor)
        blocks = min_i64(blocks, device->shared_bytes_per_multiprocessor / shared_bytes);
    return max_i64(blocks, 1);
}

double occupancy_of(const struct device *device, const struct shape *shape)
{
    return ratio_or((double)resident_blocks(device, shape) * (double)shape->block_threads,
                    (double)device->threads_per_multiprocessor, 0);
}

double launch_waves(const struct device *device, const struct shape *shape)
{
    return ratio_or((double)shape->blocks,
                    (double)resident_blocks(device, shape) * (double)device->multiprocessors, 0);
}

double launch_threads(const struct shape *shape)
{
    return (double)shape->blocks * (double)max_i64(shape->block_threads, 1);
}

double memory_bytes_per_ns(const struct device *device)
{
    enum { H100_BYTES_PER_MULTIPROCESSOR_NS = 25 };
    return device->memory_bytes_per_second
               ? (double)device->memory_bytes_per_second / 1e9
               : (double)device->multiprocessors * H100_BYTES_PER_MULTIPROCESSOR_NS;
}
