/* Handles small requests, each in a pinned host buffer.
 * Slow: each request gets a new buffer. Fixed: one serves them all. */
#include "reference-apps/faults/harness.h"

enum { REQUESTS = 190, REQUEST_BYTES = 64 * KIB, WORDS = REQUEST_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *work = device_words(WORDS);
    uint32_t *request = NULL;
    uint32_t result = 0;

    for (uint32_t number = 0; number < REQUESTS; number++) {
        if (!fixed || number == 0) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaMallocHost((void **)&request, REQUEST_BYTES));
        }
        read_input(request, WORDS, number);
        CUDA_CHECK(cudaMemcpy(work, request, REQUEST_BYTES, cudaMemcpyHostToDevice));
        LAUNCH(transform, WORDS, 0, .in = work, .out = work, .rounds = 2000);
        CUDA_CHECK(cudaMemcpy(request, work, REQUEST_BYTES, cudaMemcpyDeviceToHost));
        result = use_output(result, request, WORDS);
        if (!fixed || number == REQUESTS - 1) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaFreeHost(request));
        }
    }

    CUDA_CHECK(cudaFree(work));
    return finish(result);
}
