/* Steps a heat equation whose state lives in pinned host memory.
 * Slow: each step uploads the state and the heat sources, and downloads the state.
 * Fixed: both are uploaded before the first step, and the sources are copied on the device. */
#include "reference-apps/faults/harness.h"

enum { STEPS = 480, STATE_BYTES = 8 * MIB, CELLS = STATE_BYTES / WORD_BYTES };
enum { SOURCE_BYTES = 4 * MIB, SOURCES = SOURCE_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *host_state = pinned_words(CELLS);
    uint32_t *host_sources = pinned_words(SOURCES);
    uint32_t *state = device_words(CELLS);
    uint32_t *half_step = device_words(CELLS);
    uint32_t *sources = device_words(SOURCES);
    uint32_t *original = fixed ? device_words(SOURCES) : sources;
    read_input(host_state, CELLS, 0);
    read_input(host_sources, SOURCES, 1);

    for (uint32_t step = 0; step < STEPS; step++) {
        if (!fixed || step == 0) {
            /* fault: round-trip */
            CUDA_CHECK(cudaMemcpy(state, host_state, STATE_BYTES, cudaMemcpyHostToDevice));
            /* fault: repeated-upload */
            CUDA_CHECK(cudaMemcpy(original, host_sources, SOURCE_BYTES, cudaMemcpyHostToDevice));
        }
        if (fixed)
            COPY_ON_DEVICE(sources, original, SOURCE_BYTES);
        LAUNCH(diffuse, CELLS, 0, .in = state, .out = half_step, .table = sources,
               .table_words = SOURCES);
        LAUNCH(diffuse, CELLS, 0, .in = half_step, .out = state, .table = sources,
               .table_words = SOURCES);
        CUDA_CHECK(cudaMemcpy(host_state, state, STATE_BYTES, cudaMemcpyDeviceToHost));
    }

    uint32_t result = use_output(0, host_state, CELLS);
    CUDA_CHECK(cudaFreeHost(host_state));
    CUDA_CHECK(cudaFreeHost(host_sources));
    CUDA_CHECK(cudaFree(state));
    CUDA_CHECK(cudaFree(half_step));
    CUDA_CHECK(cudaFree(sources));
    if (fixed)
        CUDA_CHECK(cudaFree(original));
    return finish(result);
}
