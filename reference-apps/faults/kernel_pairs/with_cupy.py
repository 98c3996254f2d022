"""CuPy and Numba loops with unfused kernels or small blocks, and the same after the advice."""

from collections.abc import Callable

import cupy
import numpy
from cupy import ndarray
from cupyx.profiler import time_range
from harness import Forms, Step, chosen, measure, taking_turns


def fused(function: Callable[..., object], *inputs: ndarray) -> Forms:
    kernel = cupy.fuse(function)
    return {"slow": lambda: function(*inputs), "fixed": lambda: kernel(*inputs)}


def uniform(*shape: int, dtype: str = "float32") -> ndarray:
    return cupy.linspace(0.1, 0.9, int(cupy.prod(cupy.array(shape))), dtype=dtype).reshape(shape)


def potential() -> Forms:
    def between_atoms(distance: ndarray) -> ndarray:
        sixth = (0.3 / distance) ** 6
        return 4 * (sixth * sixth - sixth)

    return fused(between_atoms, uniform(24_000_000))


def heat() -> Forms:
    def step(middle: ndarray, up: ndarray, down: ndarray, left: ndarray, right: ndarray) -> ndarray:
        return middle + 0.1 * (up + down + left + right - 4 * middle)

    u = uniform(4096, 4096, dtype="float64")
    return fused(step, u[1:-1, 1:-1], u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:])


def vegetation() -> Forms:
    def index(red: ndarray, infrared: ndarray) -> ndarray:
        return (infrared - red) / (infrared + red)

    return fused(index, uniform(6000, 6000), uniform(6000, 6000))


def raw() -> Forms:
    source = """extern "C" __global__ void orbit(float *x) {
        float value = x[blockIdx.x * blockDim.x + threadIdx.x];
        for (int i = 0; i < 400; i++) value = 3.7f * value * (1 - value);
        x[blockIdx.x * blockDim.x + threadIdx.x] = value; }"""
    kernel, x = cupy.RawKernel(source, "orbit"), uniform(1 << 22)

    def launching(threads: int) -> Step:
        return lambda: kernel((x.size // threads,), (threads,), (x,))

    return {"slow": launching(8), "fixed": launching(256)}


def transpose() -> Forms:
    numpy.row_stack = numpy.vstack  # Numba still needs it, and NumPy 2.5 has dropped it
    from numba import cuda

    def turn(source: ndarray, target: ndarray) -> None:
        x, y = cuda.grid(2)
        target[x, y] = source[y, x]

    kernel = cuda.jit(turn)
    source, target = (cuda.as_cuda_array(uniform(4096, 4096), sync=False) for _ in range(2))

    def launching(tile: int) -> Step:
        return lambda: kernel[(4096 // tile, 4096 // tile), (tile, tile)](source, target)

    return {"slow": launching(4), "fixed": launching(16)}


def reaction() -> Forms:
    def react(u: ndarray, v: ndarray) -> tuple[ndarray, ndarray]:
        meeting = u * v * v
        return u - meeting + 0.04 * (1 - u), v + meeting - 0.1 * v

    return fused(react, uniform(5000, 5000), uniform(5000, 5000))


def brightness() -> Forms:
    def corrected(red: ndarray, green: ndarray, blue: ndarray) -> ndarray:
        return cupy.sqrt(0.299 * red + 0.587 * green + 0.114 * blue)

    return fused(corrected, *(uniform(4320, 7680) for _ in range(3)))


def spectrum() -> Forms:
    source = """extern "C" __global__ void power(const float *x, float *out, int count) {
        float sum = 0, step = (blockIdx.x * blockDim.x + threadIdx.x) * 1e-4f;
        for (int i = blockIdx.y; i < count; i += gridDim.y) sum += x[i] * __cosf(i * step);
        atomicAdd(&out[blockIdx.x * blockDim.x + threadIdx.x], sum); }"""
    kernel, x, out = cupy.RawKernel(source, "power"), uniform(65536), uniform(4096)

    def launching(parts: int) -> Step:
        return lambda: kernel((out.size // 128, parts), (128,), (x, out, numpy.int32(x.size)))

    return {"slow": launching(1), "fixed": launching(32)}


def library() -> Forms:
    """Library kernels with small grids, which the user cannot change."""
    rows = uniform(4, 1_000_000)
    return {"healthy": lambda: (rows.var(axis=1), rows.cumsum(axis=1), rows.argmax(axis=1))}


LOOPS = [potential, heat, vegetation, raw, transpose, library, reaction, brightness, spectrum]
with taking_turns() as lock:
    measure(chosen(LOOPS), lock, cupy.cuda.runtime.deviceSynchronize, time_range)
