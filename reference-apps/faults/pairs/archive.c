/* Looks at a few records of a large archive, which is in memory before the clock starts.
 * Slow: registers all of the archive. Fixed: copies the records from ordinary memory. */
#include "reference-apps/faults/harness.h"

enum { ARCHIVE_BYTES = 1024 * MIB, ARCHIVE_WORDS = ARCHIVE_BYTES / WORD_BYTES };
enum { RECORDS = 8, RECORD_BYTES = 2 * MIB, WORDS = RECORD_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    uint32_t *archive = app_allocate(ARCHIVE_WORDS, WORD_BYTES);
    read_input(archive, ARCHIVE_WORDS, 0);
    bool fixed = start_pair(argc, argv);
    uint32_t *record = device_words(WORDS);
    uint32_t *total = device_words(WORDS);
    if (!fixed) {
        /* fault: pinning-overhead */
        CUDA_CHECK(cudaHostRegister(archive, ARCHIVE_BYTES, cudaHostRegisterDefault));
    }

    for (size_t at = 0; at < ARCHIVE_WORDS; at += ARCHIVE_WORDS / RECORDS) {
        CUDA_CHECK(cudaMemcpy(record, archive + at, RECORD_BYTES, cudaMemcpyHostToDevice));
        LAUNCH(accumulate, WORDS, 0, .in = record, .out = total);
    }

    if (!fixed) {
        /* fault: pinning-overhead */
        CUDA_CHECK(cudaHostUnregister(archive));
    }
    uint32_t result = device_checksum(total, WORDS);
    CUDA_CHECK(cudaFree(record));
    CUDA_CHECK(cudaFree(total));
    int status = finish(result);
    free(archive);
    return status;
}
