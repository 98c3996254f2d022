/* Values orders against a price list, of which each tick changes a few entries.
 * Slow: allocates and uploads the whole list on each tick.
 * Fixed: allocates it once, sends the changes to an original on the device, and copies that. */
#include "reference-apps/faults/harness.h"

enum { TICKS = 200, LIST_BYTES = 32 * MIB, PRICES = LIST_BYTES / WORD_BYTES };
enum { CHANGES = 3, ORDERS = 65536 };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *host_list = pinned_words(PRICES);
    uint32_t *list = NULL, *original = fixed ? device_words(PRICES) : NULL;
    uint32_t *changes = device_words(2 * CHANGES);
    uint32_t *orders = device_words(ORDERS);
    uint32_t result = 0;
    read_input(host_list, PRICES, 0);
    LAUNCH(generate, ORDERS, 0, .out = orders);

    for (uint32_t tick = 0; tick < TICKS; tick++) {
        uint32_t changed[CHANGES][2];
        for (uint32_t i = 0; i < CHANGES; i++) {
            changed[i][0] = (tick * CHANGES + i + 1) * 2654435761U % PRICES;
            changed[i][1] = host_list[changed[i][0]] = tick;
        }
        if (!fixed || tick == 0) {
            /* fault: alloc-in-loop */
            CUDA_CHECK(cudaMalloc((void **)&list, LIST_BYTES));
            uint32_t *to = fixed ? original : list;
            /* fault: mostly-unchanged-upload */
            CUDA_CHECK(cudaMemcpy(to, host_list, LIST_BYTES, cudaMemcpyHostToDevice));
        } else {
            CUDA_CHECK(cudaMemcpy(changes, changed, sizeof changed, cudaMemcpyHostToDevice));
            LAUNCH(scatter, CHANGES, 0, .in = changes, .out = original);
        }
        if (fixed)
            COPY_ON_DEVICE(list, original, LIST_BYTES);
        LAUNCH(look_up, ORDERS, 0, .in = orders, .out = orders, .table = list,
               .table_words = PRICES);
        if (tick == TICKS - 1)
            result = device_checksum(orders, ORDERS) + device_checksum(list, PRICES);
        if (!fixed || tick == TICKS - 1) {
            /* fault: alloc-in-loop */
            CUDA_CHECK(cudaFree(list));
        }
    }

    CUDA_CHECK(cudaFreeHost(host_list));
    if (fixed)
        CUDA_CHECK(cudaFree(original));
    CUDA_CHECK(cudaFree(changes));
    CUDA_CHECK(cudaFree(orders));
    return finish(result);
}
