/* Advances two models in turn, each by one step.
 * Slow: they share one device array, and wait their turn on the host. Fixed: each has its own. */
#include "reference-apps/faults/harness.h"

enum { MODELS = 2, STEPS = 90, STATE_BYTES = 32 * MIB, WORDS = STATE_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *parked[MODELS], *states[MODELS];
    uint32_t result = 0;
    for (int model = 0; model < MODELS; model++) {
        parked[model] = pinned_words(WORDS);
        read_input(parked[model], WORDS, (uint32_t)model);
        states[model] = fixed || model == 0 ? device_words(WORDS) : states[0];
    }

    for (uint32_t step = 0; step < STEPS; step++) {
        uint32_t *state = states[step % MODELS], *host = parked[step % MODELS];
        if (!fixed || step < MODELS) {
            /* fault: round-trip */
            CUDA_CHECK(cudaMemcpy(state, host, STATE_BYTES, cudaMemcpyHostToDevice));
        }
        LAUNCH(transform, WORDS, 0, .in = state, .out = state, .seed = step, .rounds = 10);
        if (!fixed || step >= STEPS - MODELS) {
            /* fault: round-trip */
            CUDA_CHECK(cudaMemcpy(host, state, STATE_BYTES, cudaMemcpyDeviceToHost));
        }
    }

    for (int model = 0; model < MODELS; model++) {
        result = use_output(result, parked[model], WORDS);
        CUDA_CHECK(cudaFreeHost(parked[model]));
        if (fixed || model == 0)
            CUDA_CHECK(cudaFree(states[model]));
    }
    return finish(result);
}
