/* Steps a field, which the host reads after each step and corrects at one probe.
 * Slow: uploads the whole field after the correction. Fixed: uploads the corrected word. */
#include "reference-apps/faults/harness.h"

enum { STEPS = 200, FIELD_BYTES = 32 * MIB, CELLS = FIELD_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *host_field = pinned_words(CELLS);
    uint32_t *field = device_words(CELLS);
    uint32_t result = 0;
    LAUNCH(generate, CELLS, 0, .out = field);

    for (uint32_t step = 0; step < STEPS; step++) {
        LAUNCH(transform, CELLS, 0, .in = field, .out = field, .seed = step);
        CUDA_CHECK(cudaMemcpy(host_field, field, FIELD_BYTES, cudaMemcpyDeviceToHost));
        result = use_output(result, host_field, CELLS);
        uint32_t probe = (step + 1) * 2654435761U % CELLS;
        host_field[probe] = result;
        if (fixed) {
            CUDA_CHECK(cudaMemcpy(field + probe, &result, WORD_BYTES, cudaMemcpyHostToDevice));
        } else {
            /* fault: mostly-unchanged-upload */
            CUDA_CHECK(cudaMemcpy(field, host_field, FIELD_BYTES, cudaMemcpyHostToDevice));
        }
    }

    result += device_checksum(field, CELLS);
    CUDA_CHECK(cudaFreeHost(host_field));
    CUDA_CHECK(cudaFree(field));
    return finish(result);
}
