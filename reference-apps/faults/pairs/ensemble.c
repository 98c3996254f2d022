/* Advances two models in turn, each by one step.
 * Slow: they share one device array, and wait their turn on the host.
 * Fixed: they wait on the device, and the host only gets a copy. */
#include "reference-apps/faults/harness.h"

enum { MODELS = 2, STEPS = 180, STATE_BYTES = 32 * MIB, WORDS = STATE_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *parked[MODELS], *kept[MODELS];
    uint32_t *state = device_words(WORDS);
    uint32_t result = 0;
    for (int model = 0; model < MODELS; model++) {
        parked[model] = pinned_words(WORDS);
        read_input(parked[model], WORDS, (uint32_t)model);
        kept[model] = fixed ? device_words(WORDS) : NULL;
    }

    for (uint32_t step = 0; step < STEPS; step++) {
        uint32_t *host = parked[step % MODELS];
        if (!fixed || step < MODELS) {
            /* fault: round-trip */
            CUDA_CHECK(cudaMemcpy(state, host, STATE_BYTES, cudaMemcpyHostToDevice));
        } else {
            COPY_ON_DEVICE(state, kept[step % MODELS], STATE_BYTES);
        }
        LAUNCH(transform, WORDS, 0, .in = state, .out = state, .seed = step, .rounds = 10);
        CUDA_CHECK(cudaMemcpy(host, state, STATE_BYTES, cudaMemcpyDeviceToHost));
        if (fixed)
            COPY_ON_DEVICE(kept[step % MODELS], state, STATE_BYTES);
    }

    for (int model = 0; model < MODELS; model++) {
        result = use_output(result, parked[model], WORDS);
        CUDA_CHECK(cudaFreeHost(parked[model]));
        if (fixed)
            CUDA_CHECK(cudaFree(kept[model]));
    }
    CUDA_CHECK(cudaFree(state));
    return finish(result);
}
