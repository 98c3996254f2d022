/* Answers requests with a small model whose weights are in pinned memory.
 * Slow: each request uploads the weights and allocates its activations.
 * Fixed: both happen once, and the weights are copied on the device. */
#include "reference-apps/faults/harness.h"

enum { REQUESTS = 480, WEIGHT_BYTES = 16 * MIB, WEIGHTS = WEIGHT_BYTES / WORD_BYTES };
enum { LAYER_BYTES = 2 * MIB, NEURONS = LAYER_BYTES / WORD_BYTES, CLASSES = 256 };

static uint32_t classify(uint32_t request, uint32_t *layer, const uint32_t *weights)
{
    uint32_t scores[CLASSES];
    LAUNCH(generate, NEURONS, 0, .out = layer, .seed = request * NEURONS);
    LAUNCH(look_up, NEURONS, 0, .in = layer, .out = layer, .table = weights,
           .table_words = WEIGHTS);
    CUDA_CHECK(cudaMemcpy(scores, layer, sizeof scores, cudaMemcpyDeviceToHost));
    return use_output(0, scores, CLASSES);
}

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *model = pinned_words(WEIGHTS);
    uint32_t *weights = device_words(WEIGHTS);
    uint32_t *original = fixed ? device_words(WEIGHTS) : weights;
    uint32_t *layer = NULL;
    uint32_t result = 0;
    read_input(model, WEIGHTS, 0);

    for (uint32_t request = 0; request < REQUESTS; request++) {
        if (!fixed || request == 0) {
            /* fault: alloc-in-loop */
            CUDA_CHECK(cudaMalloc((void **)&layer, LAYER_BYTES));
            /* fault: repeated-upload */
            CUDA_CHECK(cudaMemcpyAsync(original, model, WEIGHT_BYTES, cudaMemcpyHostToDevice, 0));
        }
        if (fixed)
            COPY_ON_DEVICE(weights, original, WEIGHT_BYTES);
        result += classify(request, layer, weights);
        if (!fixed || request == REQUESTS - 1) {
            /* fault: alloc-in-loop */
            CUDA_CHECK(cudaFree(layer));
        }
    }

    CUDA_CHECK(cudaFreeHost(model));
    CUDA_CHECK(cudaFree(weights));
    if (fixed)
        CUDA_CHECK(cudaFree(original));
    return finish(result);
}
