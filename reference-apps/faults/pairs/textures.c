/* Textures a series of images from an atlas.
 * Slow: downloads each image row by row, and uploads the atlas for each image.
 * Fixed: one download for each image, and one upload in all, which is copied on the device. */
#include "reference-apps/faults/harness.h"

enum { IMAGES = 26, ROWS = 512, ROW_WORDS = 256, PIXELS = ROWS * ROW_WORDS };
enum { ATLAS_BYTES = 16 * MIB, ATLAS_WORDS = ATLAS_BYTES / WORD_BYTES };

static void fetch_image(uint32_t *copy, const uint32_t *image, bool fixed)
{
    size_t row_bytes = ROW_WORDS * WORD_BYTES;
    if (fixed) {
        CUDA_CHECK(cudaMemcpy(copy, image, ROWS * row_bytes, cudaMemcpyDeviceToHost));
        return;
    }
    for (size_t at = 0; at < PIXELS; at += ROW_WORDS) {
        /* fault: small-transfers */
        CUDA_CHECK(cudaMemcpy(copy + at, image + at, row_bytes, cudaMemcpyDeviceToHost));
    }
}

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *host_atlas = app_allocate(ATLAS_WORDS, WORD_BYTES);
    uint32_t *host_image = app_allocate(PIXELS, WORD_BYTES);
    uint32_t *atlas = device_words(ATLAS_WORDS);
    uint32_t *original = fixed ? device_words(ATLAS_WORDS) : atlas;
    uint32_t *image = device_words(PIXELS);
    uint32_t result = 0;
    read_input(host_atlas, ATLAS_WORDS, 0);
    LAUNCH(generate, PIXELS, 0, .out = image);

    for (uint32_t number = 0; number < IMAGES; number++) {
        if (!fixed || number == 0) {
            /* fault: repeated-upload */
            CUDA_CHECK(cudaMemcpy(original, host_atlas, ATLAS_BYTES, cudaMemcpyHostToDevice));
        }
        if (fixed)
            COPY_ON_DEVICE(atlas, original, ATLAS_BYTES);
        LAUNCH(look_up, PIXELS, 0, .in = image, .out = image, .table = atlas,
               .table_words = ATLAS_WORDS);
        fetch_image(host_image, image, fixed);
        result = use_output(result, host_image, PIXELS);
    }

    free(host_atlas);
    free(host_image);
    CUDA_CHECK(cudaFree(atlas));
    if (fixed)
        CUDA_CHECK(cudaFree(original));
    CUDA_CHECK(cudaFree(image));
    return finish(result);
}
