/* Matches packets from a receive buffer against a set of rules.
 * Slow: registers the buffer and uploads the rules for each packet.
 * Fixed: does both once, and copies the rules on the device. */
#include "reference-apps/faults/harness.h"

enum { PACKETS = 800, PACKET_BYTES = 256 * KIB, WORDS = PACKET_BYTES / WORD_BYTES };
enum { RULE_BYTES = 512 * KIB, RULES = RULE_BYTES / WORD_BYTES };

int main(int argc, char **argv)
{
    bool fixed = start_pair(argc, argv);
    uint32_t *received = app_allocate(WORDS, WORD_BYTES);
    uint32_t *host_rules = app_allocate(RULES, WORD_BYTES);
    uint32_t *packet = device_words(WORDS);
    uint32_t *rules = device_words(RULES);
    uint32_t *original = fixed ? device_words(RULES) : rules;
    uint32_t *matches = device_words(WORDS);
    read_input(host_rules, RULES, PACKETS);

    for (uint32_t number = 0; number < PACKETS; number++) {
        read_input(received, WORDS, number);
        if (!fixed || number == 0) {
            /* fault: repeated-upload */
            CUDA_CHECK(cudaMemcpy(original, host_rules, RULE_BYTES, cudaMemcpyHostToDevice));
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaHostRegister(received, PACKET_BYTES, cudaHostRegisterDefault));
        }
        if (fixed)
            COPY_ON_DEVICE(rules, original, RULE_BYTES);
        CUDA_CHECK(cudaMemcpy(packet, received, PACKET_BYTES, cudaMemcpyHostToDevice));
        if (!fixed || number == PACKETS - 1) {
            /* fault: pinning-overhead */
            CUDA_CHECK(cudaHostUnregister(received));
        }
        LAUNCH(look_up, WORDS, 0, .in = packet, .out = packet, .table = rules,
               .table_words = RULES);
        LAUNCH(accumulate, WORDS, 0, .in = packet, .out = matches);
    }

    uint32_t result = device_checksum(matches, WORDS);
    free(received);
    free(host_rules);
    CUDA_CHECK(cudaFree(packet));
    CUDA_CHECK(cudaFree(rules));
    if (fixed)
        CUDA_CHECK(cudaFree(original));
    CUDA_CHECK(cudaFree(matches));
    return finish(result);
}
