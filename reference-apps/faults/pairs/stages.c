/* Reconstructs scans in one stage and measures them in another.
 * Slow: the second stage gets each scan from the host, and each report gets new pinned memory.
 * Fixed: it gets the scan within the device, and the report's memory is pinned once. */
#include "reference-apps/faults/harness.h"

enum { REPORTS = 40, SCANS_IN_REPORT = 5, SCAN_BYTES = 32 * MIB, VOXELS = SCAN_BYTES / WORD_BYTES };
enum { REPORT_BYTES = 16 * KIB, REPORT_WORDS = REPORT_BYTES / WORD_BYTES };

static void hand_over(uint32_t *next, uint32_t *host_scan, const uint32_t *scan, bool fixed)
{
    CUDA_CHECK(cudaMemcpy(host_scan, scan, SCAN_BYTES, cudaMemcpyDeviceToHost));
    if (fixed) {
        COPY_ON_DEVICE(next, scan, SCAN_BYTES);
        return;
    }
    /* fault: round-trip */
    CUDA_CHECK(cudaMemcpy(next, host_scan, SCAN_BYTES, cudaMemcpyHostToDevice));
}

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *host_scan = pinned_words(VOXELS);
    uint32_t *scan = device_words(VOXELS);
    uint32_t *input = device_words(VOXELS);
    uint32_t *measures = device_words(REPORT_WORDS);
    uint32_t *report = NULL;
    uint32_t result = 0;

    for (uint32_t number = 0; number < REPORTS; number++) {
        for (uint32_t part = 0; part < SCANS_IN_REPORT; part++) {
            LAUNCH(generate, VOXELS, 0, .out = scan, .seed = (number + part * REPORTS) * VOXELS);
            hand_over(input, host_scan, scan, fixed);
            LAUNCH(look_up, REPORT_WORDS, 0, .in = measures, .out = measures, .table = input,
                   .table_words = VOXELS);
        }
        if (!fixed || number == 0) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaMallocHost((void **)&report, REPORT_BYTES));
        }
        CUDA_CHECK(cudaMemcpy(report, measures, REPORT_BYTES, cudaMemcpyDeviceToHost));
        result = use_output(result, report, REPORT_WORDS);
        if (!fixed || number == REPORTS - 1) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaFreeHost(report));
        }
    }

    CUDA_CHECK(cudaFreeHost(host_scan));
    CUDA_CHECK(cudaFree(input));
    CUDA_CHECK(cudaFree(scan));
    CUDA_CHECK(cudaFree(measures));
    return finish(result);
}
