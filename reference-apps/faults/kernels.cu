#include "reference-apps/faults/kernels.h"

__device__ uint32_t coefficients[COEFFICIENT_WORDS];

const void *coefficients_symbol(void)
{
    return &coefficients;
}

static __device__ uint32_t word_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* One round more than asked, so that the default of 0 still changes the word. */
static __device__ uint32_t stir(uint32_t word, uint32_t rounds)
{
#pragma unroll 8
    for (uint32_t round = 0; round <= rounds; round++)
        word = (word ^ word >> 15) * 0x9e3779b1u + 1;
    return word;
}

KERNEL generate(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[i] = stir(on.seed + i, on.rounds);
}

KERNEL transform(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[i] = stir(on.in[i] + on.seed, on.rounds);
}

KERNEL accumulate(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[i] += stir(on.in[i] + on.seed, on.rounds);
}

KERNEL look_up(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[i] = on.in[i] + on.table[stir(on.in[i] + on.seed, on.rounds) % on.table_words];
}

KERNEL diffuse(operands on)
{
    uint32_t i = word_index();
    if (i >= on.count)
        return;
    uint32_t left = on.in[i ? i - 1 : i];
    uint32_t right = on.in[i + 1 < on.count ? i + 1 : i];
    on.out[i] = left / 4 + on.in[i] / 2 + right / 4 + on.table[i % on.table_words];
}

KERNEL halve(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[i] = on.in[2 * i] / 2 + on.in[2 * i + 1] / 2;
}

KERNEL relax(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[i] = stir(on.out[i] + i, on.rounds);
    if (i == 0)
        on.out[on.count]++;
}

KERNEL scatter(operands on)
{
    uint32_t i = word_index();
    if (i < on.count)
        on.out[on.in[2 * i]] = on.in[2 * i + 1];
}

KERNEL digest(operands on)
{
    uint32_t i = word_index();
    uint32_t sum = i < on.count ? stir(on.in[i] + i, 1) : 0;
    for (int distance = warpSize / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(on.out, sum);
}
