/* Exports a history that gets longer each time, through pinned memory.
 * Slow: pins a buffer of the new length for each export. Fixed: one of the final length, once. */
#include "reference-apps/faults/harness.h"

enum { EXPORTS = 6, STEP_WORDS = 24 * MIB / WORD_BYTES, MOST_WORDS = EXPORTS * STEP_WORDS };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *history = device_words(MOST_WORDS);
    uint32_t *exported = fixed ? pinned_words(MOST_WORDS) : NULL;
    uint32_t result = 0;

    for (uint32_t words = STEP_WORDS; words <= MOST_WORDS; words += STEP_WORDS) {
        size_t bytes = (size_t)words * WORD_BYTES;
        LAUNCH(generate, STEP_WORDS, 0, .out = history + words - STEP_WORDS, .seed = words);
        if (!fixed) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaMallocHost((void **)&exported, bytes));
        }
        CUDA_CHECK(cudaMemcpy(exported, history, bytes, cudaMemcpyDeviceToHost));
        result = use_output(result, exported, words);
        if (!fixed || words == MOST_WORDS) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaFreeHost(exported));
        }
    }

    CUDA_CHECK(cudaFree(history));
    return finish(result);
}
