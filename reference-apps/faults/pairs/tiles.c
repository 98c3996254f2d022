/* Serves map tiles from buffers that it maps itself.
 * Slow: a new mapping for each reply. Fixed: one mapping for all, pinned. */
#include "reference-apps/faults/harness.h"

#include <sys/mman.h>

enum { TILES = 100, TILE_BYTES = 4 * MIB, PIXELS = TILE_BYTES / WORD_BYTES };

static uint32_t *map_reply(void)
{
    void *reply = mmap(NULL, TILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (reply == MAP_FAILED) {
        perror("mmap");
        exit(APP_EXIT_FAILED);
    }
    return reply;
}

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *tile = device_words(PIXELS);
    uint32_t *kept = fixed ? map_reply() : NULL;
    uint32_t result = 0;
    if (fixed)
        CUDA_CHECK(cudaHostRegister(kept, TILE_BYTES, cudaHostRegisterDefault));

    for (uint32_t number = 0; number < TILES; number++) {
        LAUNCH(generate, PIXELS, 0, .out = tile, .seed = number * PIXELS, .rounds = 100);
        uint32_t *reply = fixed ? kept : map_reply();
        /* fault: first-touch + pageable-transfer */
        CUDA_CHECK(cudaMemcpy(reply, tile, TILE_BYTES, cudaMemcpyDeviceToHost));
        result = use_output(result, reply, PIXELS);
        if (!fixed)
            munmap(reply, TILE_BYTES);
    }

    if (fixed) {
        CUDA_CHECK(cudaHostUnregister(kept));
        munmap(kept, TILE_BYTES);
    }
    CUDA_CHECK(cudaFree(tile));
    return finish(result);
}
