/* Looks up batches of keys in a dictionary that never changes.
 * Slow: uploads the dictionary with each batch. Fixed: uploads it once, and copies it on the
 * device. */
#include "reference-apps/faults/harness.h"

enum { BATCHES = 120, KEYS = 8192, KEY_BYTES = KEYS * WORD_BYTES };
enum { TABLE_BYTES = 16 * MIB, ENTRIES = TABLE_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *host_table = app_allocate(ENTRIES, WORD_BYTES);
    uint32_t *batch = app_allocate(KEYS, WORD_BYTES);
    uint32_t *table = device_words(ENTRIES);
    uint32_t *original = fixed ? device_words(ENTRIES) : table;
    uint32_t *keys = device_words(KEYS);
    uint32_t result = 0;
    read_input(host_table, ENTRIES, BATCHES);

    for (uint32_t number = 0; number < BATCHES; number++) {
        read_input(batch, KEYS, number);
        CUDA_CHECK(cudaMemcpy(keys, batch, KEY_BYTES, cudaMemcpyHostToDevice));
        if (!fixed || number == 0) {
            /* fault: repeated-upload */
            CUDA_CHECK(cudaMemcpy(original, host_table, TABLE_BYTES, cudaMemcpyHostToDevice));
        }
        if (fixed)
            COPY_ON_DEVICE(table, original, TABLE_BYTES);
        LAUNCH(look_up, KEYS, 0, .in = keys, .out = keys, .table = table, .table_words = ENTRIES);
        CUDA_CHECK(cudaMemcpy(batch, keys, KEY_BYTES, cudaMemcpyDeviceToHost));
        result = use_output(result, batch, KEYS);
    }

    free(host_table);
    free(batch);
    CUDA_CHECK(cudaFree(table));
    if (fixed)
        CUDA_CHECK(cudaFree(original));
    CUDA_CHECK(cudaFree(keys));
    return finish(result);
}
