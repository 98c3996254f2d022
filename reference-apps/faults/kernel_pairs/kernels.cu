#include "reference-apps/faults/kernel_pairs/kernels.h"

#define COLUMN (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)

KERNEL blur(operands on)
{
    uint32_t x = COLUMN, y = ROW, side = on.count, i = y * side + x;
    if (x && y && x + 1 < side && y + 1 < side)
        on.out[i] = on.in[i] + on.in[i - 1] + on.in[i + 1] + on.in[i - side] + on.in[i + side];
}

KERNEL multiply(operands on)
{
    uint32_t x = COLUMN, y = ROW, side = on.count, sum = 0;
    for (uint32_t k = 0; k < side; k++)
        sum += on.in[y * side + k] * on.table[k * side + x];
    on.out[y * side + x] = sum;
}

template <int tile> static __device__ void multiply_in_tiles(operands on)
{
    __shared__ uint32_t left[tile][tile], right[tile][tile];
    uint32_t x = COLUMN, y = ROW, side = on.count, sum = 0;
    for (uint32_t first = 0; first < side; first += tile) {
        left[threadIdx.y][threadIdx.x] = on.in[y * side + first + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = on.table[(first + threadIdx.y) * side + x];
        __syncthreads();
        for (int k = 0; k < tile; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    on.out[y * side + x] = sum;
}

KERNEL multiply_in_small_tiles(operands on)
{
    multiply_in_tiles<SMALL_TILE>(on);
}

KERNEL multiply_in_large_tiles(operands on)
{
    multiply_in_tiles<LARGE_TILE>(on);
}

KERNEL escape(operands on)
{
    float c_real = 3.0f * COLUMN / on.count - 2, c_imaginary = 3.0f * ROW / on.count - 1.5f;
    float real = 0, imaginary = 0;
    uint32_t round = 0;
    for (; round < on.rounds && real * real + imaginary * imaginary < 4; round++) {
        float next = real * real - imaginary * imaginary + c_real;
        imaginary = 2 * real * imaginary + c_imaginary;
        real = next;
    }
    on.out[ROW * on.count + COLUMN] = round;
}

static __device__ void add_from_warp(uint32_t *to, uint32_t sum)
{
    for (int distance = warpSize / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(to, sum);
}

KERNEL total(operands on)
{
    uint32_t sum = 0;
    for (uint32_t i = COLUMN; i < on.count; i += gridDim.x * blockDim.x)
        sum += on.in[i];
    add_from_warp(on.out, sum);
}

KERNEL sum_rows(operands on)
{
    uint32_t row = blockIdx.x * blockDim.y + threadIdx.y, sum = 0;
    for (uint32_t i = threadIdx.x; i < on.table_words; i += blockDim.x)
        sum += on.in[row * on.table_words + i];
    atomicAdd(&on.out[row], sum);
}

KERNEL attract(operands on)
{
    uint32_t own = on.in[COLUMN], pull = 0, share = on.count / gridDim.y;
    for (uint32_t other = blockIdx.y * share; other < (blockIdx.y + 1) * share; other++) {
        float distance = (float)(on.in[other] >> 16) - (float)(own >> 16);
        pull += (uint32_t)(1e6f * rsqrtf(distance * distance + 1));
    }
    atomicAdd(&on.out[COLUMN], pull);
}

static __device__ uint32_t scaled(uint32_t word)
{
    return 3 * word + 1;
}

static __device__ uint32_t clipped(uint32_t word)
{
    return min(word, 0xf0000000u);
}

KERNEL scale(operands on)
{
    on.out[COLUMN] = scaled(on.in[COLUMN]);
}

KERNEL add(operands on)
{
    on.out[COLUMN] = on.in[COLUMN] + on.table[COLUMN];
}

KERNEL clip(operands on)
{
    on.out[COLUMN] = clipped(on.in[COLUMN]);
}

KERNEL square(operands on)
{
    on.out[COLUMN] = on.in[COLUMN] * on.in[COLUMN];
}

KERNEL grade(operands on)
{
    uint32_t word = clipped(scaled(on.in[COLUMN]));
    on.out[COLUMN] = scaled(word * word);
}

KERNEL drift(operands on)
{
    uint32_t pushed = scaled(on.in[COLUMN] * on.in[COLUMN]) + on.table[COLUMN];
    on.out[COLUMN] = clipped(on.out[COLUMN] + pushed);
}

KERNEL live(operands on)
{
    uint32_t x = COLUMN, y = ROW, side = on.count, alive = 0;
    for (uint32_t i = 0; i < 9; i++)
        alive += on.in[(y + side + i / 3 - 1) % side * side + (x + side + i % 3 - 1) % side] & 1;
    on.out[y * side + x] = alive == 3 || (alive == 4 && on.in[y * side + x] & 1);
}

KERNEL dilate(operands on)
{
    uint32_t x = COLUMN, y = ROW, last = on.count - 1, most = 0;
    for (uint32_t down = 0; down < 7; down++) {
        for (uint32_t across = 0; across < 7; across++)
            most = max(most, on.in[min(y + down, last) * on.count + min(x + across, last)]);
    }
    on.out[y * on.count + x] = most;
}

KERNEL crack(operands on)
{
    for (uint32_t key = COLUMN; key < on.count; key += gridDim.x * blockDim.x) {
        uint32_t a = key, b = ~key;
        for (int round = 0; round < 16; round++) {
            a += __funnelshift_l(b, b, 5) ^ 0x9e3779b9u;
            b ^= __funnelshift_l(a, a, 13) + round;
        }
        if (a < 4096)
            atomicAdd(on.out, b);
    }
}

KERNEL peak(operands on)
{
    uint32_t most = 0;
    for (uint32_t row = blockIdx.y; row < on.table_words; row += gridDim.y)
        most = max(most, on.in[row * on.count + COLUMN]);
    atomicMax(&on.out[COLUMN], most);
}

KERNEL assign(operands on)
{
    for (uint32_t i = COLUMN; i < on.count; i += gridDim.x * blockDim.x) {
        uint32_t nearest = ~0u;
        for (uint32_t centre = 0; centre < on.table_words; centre++)
            nearest = min(nearest, __popc(on.in[i] ^ on.table[centre]) << 16 | centre);
        on.out[i] = nearest;
    }
}

KERNEL count_bins(operands on)
{
    atomicAdd(&on.out[on.in[COLUMN] >> 16], 1);
}

KERNEL bisect(operands on)
{
    uint32_t low = 0;
    for (uint32_t half = on.table_words / 2; half; half /= 2)
        low += on.table[low + half] < on.in[COLUMN] ? half : 0;
    on.out[COLUMN] = low;
}

KERNEL expose(operands on)
{
    on.out[COLUMN] = clipped(scaled(on.in[COLUMN] + on.table[COLUMN]));
}

KERNEL descend(operands on)
{
    uint32_t *speed = const_cast<uint32_t *>(&on.table[COLUMN]);
    *speed = scaled(*speed) + on.in[COLUMN];
    on.out[COLUMN] = clipped(on.out[COLUMN] + *speed);
}
