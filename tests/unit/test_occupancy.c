/* Occupancy equals that of the Toolkit's own calculator. */
#include "analyzer/summary/occupancy.h"
#include "tests/unit/unit.h"

enum { KIB = 1024, REGISTERS = 65536 };

static struct device device_of(int64_t major, int64_t minor, int64_t threads, int64_t shared_kib)
{
    return (struct device){.compute_major = major,
                           .compute_minor = minor,
                           .multiprocessors = 1,
                           .threads_per_multiprocessor = threads,
                           .registers_per_multiprocessor = REGISTERS,
                           .shared_bytes_per_multiprocessor = shared_kib * KIB};
}

static int64_t blocks_on(struct device device, int64_t threads, int64_t registers, int64_t bytes)
{
    struct shape shape = {.block_threads = threads, .registers = registers, .shared_bytes = bytes};
    return resident_blocks(&device, &shape);
}

TEST(each_limit_is_rounded_as_the_hardware_does)
{
    struct device h100 = device_of(9, 0, 2048, 228);
    assert_int_equal(blocks_on(h100, 32, 96, 0), 20); /* 5 warps a scheduler, not 21 in all */
    assert_int_equal(blocks_on(h100, 128, 32, 57 * KIB), 3); /* the driver takes 1 KiB a block */
    assert_int_equal(blocks_on(device_of(8, 9, 1536, 100), 32, 16, 0), 24);
}

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>

static const struct card {
    int major, minor, threads, shared_kib, block_shared_kib;
} cards[] = {{3, 5, 2048, 48, 48},    {5, 0, 2048, 64, 48},    {5, 2, 2048, 96, 48},
             {5, 3, 2048, 64, 48},    {6, 0, 2048, 64, 48},    {6, 1, 2048, 96, 48},
             {6, 2, 2048, 64, 48},    {7, 0, 2048, 96, 96},    {7, 2, 2048, 96, 96},
             {7, 5, 1024, 64, 64},    {8, 0, 2048, 164, 163},  {8, 6, 1536, 100, 99},
             {8, 7, 1536, 164, 163},  {8, 9, 1536, 100, 99},   {9, 0, 2048, 228, 227},
             {10, 0, 2048, 228, 227}, {10, 1, 1536, 228, 227}, {10, 3, 2048, 228, 227},
             {11, 0, 1536, 228, 227}, {12, 0, 1536, 100, 99},  {12, 1, 1536, 100, 99}};

/* 0 if it cannot be launched, and -1 if the header is older than the card. */
static int calculated_blocks(const struct card *card, int threads, int registers, size_t bytes)
{
    cudaOccDeviceProp device = {.computeMajor = card->major,
                                .computeMinor = card->minor,
                                .maxThreadsPerBlock = 1024,
                                .maxThreadsPerMultiprocessor = card->threads,
                                .regsPerBlock = REGISTERS,
                                .regsPerMultiprocessor = REGISTERS,
                                .warpSize = 32,
                                .sharedMemPerBlock = (size_t)48 * KIB,
                                .sharedMemPerMultiprocessor = (size_t)card->shared_kib * KIB,
                                .numSms = 1,
                                .sharedMemPerBlockOptin = (size_t)card->block_shared_kib * KIB,
                                .reservedSharedMemPerBlock = card->major >= 8 ? KIB : 0};
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                    .numRegs = registers,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = bytes,
                                    .numBlockBarriers = 1};
    cudaOccDeviceState preferences = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    return cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &preferences, threads,
                                                   bytes) == CUDA_OCC_SUCCESS
               ? result.activeBlocksPerMultiprocessor
               : -1;
}

/* From 1 to `most`, with small values as likely as large ones. */
static int draw(unsigned *seed, int most)
{
    int bound = 1 + (most - 1) / (1 << rand_r(seed) % 6);
    return 1 + rand_r(seed) % bound;
}

TEST(seeded_shapes_equal_the_toolkits_calculator)
{
    enum { SHAPES = 20000 };
    unsigned seed = 12;
    for (const struct card *card = cards; card < cards + COUNT_OF(cards); card++) {
        if (calculated_blocks(card, 1, 1, 0) < 0 && card->major > 9) {
            print_message("this Toolkit does not know %d.%d: skipped\n", card->major, card->minor);
            continue;
        }
        struct device device = device_of(card->major, card->minor, card->threads, card->shared_kib);
        int compared = 0;
        for (int i = 0; i < SHAPES; i++) {
            int threads = draw(&seed, 1024), registers = draw(&seed, 255);
            int bytes = i % 2 ? draw(&seed, card->block_shared_kib * KIB) : 0;
            int expected = calculated_blocks(card, threads, registers, (size_t)bytes);
            compared += expected > 0;
            if (expected > 0 && blocks_on(device, threads, registers, bytes) != expected)
                fail_msg("%d.%d holds %d blocks of %d threads, %d registers and %d bytes",
                         card->major, card->minor, expected, threads, registers, bytes);
        }
        assert_true(compared > SHAPES / 2);
    }
}
#else
TEST(seeded_shapes_equal_the_toolkits_calculator)
{
    print_message("no cuda_occupancy.h: it comes with the CUDA Toolkit\n");
    skip();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_is_rounded_as_the_hardware_does),
        cmocka_unit_test(seeded_shapes_equal_the_toolkits_calculator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
