/* What the fault programs share: their command line, their clock and their checksums.
 *
 * A comment of the form "fault: ID" marks the statement below it as a place where that finding
 * should point; "ID + ID" marks it for two. traces/savings/record.py reads these marks. */
#ifndef REFERENCE_APPS_FAULTS_HARNESS_H
#define REFERENCE_APPS_FAULTS_HARNESS_H

#include <stdbool.h>

#include "reference-apps/common/app.h"
#include "reference-apps/faults/kernels.h"

enum { KIB = 1 << 10, MIB = 1 << 20, WORD_BYTES = sizeof(uint32_t) };

/* Runs `kernel` on `words` words; the rest are members of struct operands. It is a macro so that
 * the launch stands on the program's own line, as <<<>>> would in a .cu file. */
#define LAUNCH(kernel, words, stream, ...)                                                         \
    CUDA_CHECK(cudaLaunchKernel(                                                                   \
        (const void *)(kernel), (dim3){((words) + BLOCK_THREADS - 1) / BLOCK_THREADS, 1, 1},       \
        (dim3){BLOCK_THREADS, 1, 1},                                                               \
        (void *[]){&(struct operands){.count = (words), __VA_ARGS__}}, 0, (stream)))

/* Whether the only argument is "fixed" and not "slow". Creates the context and then starts the
 * clock, because start-up varies by more between runs than many a fix saves. */
bool start_pair(int argc, char **argv);

/* Starts the clock of a program with one form and no arguments. Makes no CUDA call. */
void start_single(int argc, char **argv);

/* Prints the result and the time since the start as one line of JSON. Returns main's status. */
int finish(uint32_t result);

/* Zeroed device memory, for cudaFree. */
uint32_t *device_words(size_t count);

/* Pinned host memory, for cudaFreeHost. */
uint32_t *pinned_words(size_t count);

/* Copies within the device, on the default stream. */
#define COPY_ON_DEVICE(to, from, bytes)                                                            \
    CUDA_CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice))

/* Stands for reading input: writes every word, differently for each seed. `count` is a multiple
 * of 16. */
void read_input(uint32_t *words, size_t count, uint32_t seed);

/* Stands for using output: folds about 64 evenly spread words, and the last, into `checksum`. */
uint32_t use_output(uint32_t checksum, const uint32_t *words, size_t count);

/* A checksum of all of a device array, after the default stream's work. */
uint32_t device_checksum(const uint32_t *words, uint32_t count);

#endif
