"""The user's own kernels that sketches launch, for CuPy and for Numba."""

SOURCE = """
#define KERNEL extern "C" __global__ void
#define I (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL brighten(float *x, long long size) { if (I < size) x[I] += 1; }
KERNEL scale(const float *x, float *out) { out[I] = 3 * x[I]; }
KERNEL shift(float *out, const float *y) { out[I] += y[I]; }
KERNEL clip(float *out) { out[I] = min(out[I], 12.0f); }
KERNEL sum_rows(const float *x, float *sums, long long width) {
    for (int j = 0; j < width; j++) sums[I] += x[I * width + j];
}
KERNEL sum_rows_in_blocks(const float *x, float *sums, long long width) {
    for (int j = threadIdx.x; j < width; j += blockDim.x)
        atomicAdd(&sums[blockIdx.x], x[blockIdx.x * width + j]);
}
"""


def for_cupy(height, width):
    import cupy

    names = ["brighten", "scale", "shift", "clip", "sum_rows", "sum_rows_in_blocks"]
    kernels = {name: cupy.RawKernel(SOURCE, name) for name in names}
    return kernels | dict(height=height, width=width, blocks=(height,), threads=(width,))


def for_numba(height, width):
    global cuda  # where Numba's simulator looks for it
    from numba import cuda

    def brighten(x):
        column, row = cuda.grid(2)
        if row < height and column < width:
            x[row, column] += 1

    def scale(x, out):
        out[cuda.blockIdx.x, cuda.threadIdx.x] = 3 * x[cuda.blockIdx.x, cuda.threadIdx.x]

    def shift(out, y):
        out[cuda.blockIdx.x, cuda.threadIdx.x] += y[cuda.blockIdx.x, cuda.threadIdx.x]

    def clip(out):
        at = cuda.blockIdx.x, cuda.threadIdx.x
        out[at] = min(out[at], 12)

    def scale_shift_clip(x, y, out):
        at = cuda.blockIdx.x, cuda.threadIdx.x
        out[at] = min(3 * x[at] + y[at], 12)

    def sum_rows(x, sums):
        for column in range(width):
            sums[cuda.grid(1)] += x[cuda.grid(1), column]

    def sum_rows_in_blocks(x, sums):
        for column in range(cuda.threadIdx.x, width, cuda.blockDim.x):
            cuda.atomic.add(sums, cuda.blockIdx.x, x[cuda.blockIdx.x, column])

    functions = [brighten, scale, shift, clip, scale_shift_clip, sum_rows, sum_rows_in_blocks]
    kernels = {function.__name__: cuda.jit(function) for function in functions}
    return kernels | dict(height=height, width=width, blocks=height, threads=width)
