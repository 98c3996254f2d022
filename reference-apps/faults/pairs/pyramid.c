/* Shrinks each image through a pyramid of levels, and sums the smallest ones.
 * Slow: allocates the levels for each image. Fixed: allocates them once. */
#include "reference-apps/faults/harness.h"

enum { IMAGES = 320, LEVELS = 6, IMAGE_BYTES = 16 * MIB, PIXELS = IMAGE_BYTES / WORD_BYTES };
enum { TOP_PIXELS = PIXELS >> (LEVELS - 1) };

static void create_levels(uint32_t **levels)
{
    for (int level = 0; level < LEVELS; level++) {
        /* fault: alloc-in-loop */
        CUDA_CHECK(cudaMalloc((void **)&levels[level], IMAGE_BYTES >> level));
    }
}

static void destroy_levels(uint32_t **levels)
{
    for (int level = 0; level < LEVELS; level++) {
        /* fault: alloc-in-loop */
        CUDA_CHECK(cudaFree(levels[level]));
    }
}

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *total = device_words(TOP_PIXELS);
    uint32_t *levels[LEVELS];

    for (uint32_t image = 0; image < IMAGES; image++) {
        if (!fixed || image == 0)
            create_levels(levels);
        LAUNCH(generate, PIXELS, 0, .out = levels[0], .seed = image * PIXELS, .rounds = 100);
        for (int level = 1; level < LEVELS; level++)
            LAUNCH(halve, PIXELS >> level, 0, .in = levels[level - 1], .out = levels[level]);
        LAUNCH(accumulate, TOP_PIXELS, 0, .in = levels[LEVELS - 1], .out = total);
        if (!fixed || image == IMAGES - 1)
            destroy_levels(levels);
    }

    uint32_t result = device_checksum(total, TOP_PIXELS);
    CUDA_CHECK(cudaFree(total));
    return finish(result);
}
