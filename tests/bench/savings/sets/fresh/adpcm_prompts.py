# Encodes packs of telephone voice prompts as 4-bit ADPCM and measures the coding noise.
import math
import sys
import time
import zlib

import cupy as cp
import numpy as np

PACKS = 28
PROMPTS = 64
SAMPLES = 160_000
WORDS = SAMPLES // 8
LANES = 8

speak = cp.ElementwiseKernel(
    "int32 pack, int32 length",
    "int16 pcm",
    """
    int prompt = i / length, t = i % length;
    float pitch = 0.03f + 0.0007f * prompt + 0.0011f * pack;
    float syllable = fmaxf(0.05f, sinf(0.0013f * t + prompt));
    float voice = sinf(pitch * t) + 0.5f * sinf(3.0f * pitch * t) + 0.2f * sinf(7.0f * pitch * t);
    unsigned hiss = (unsigned)i * 2654435761u;
    hiss = (hiss ^ (hiss >> 15)) * 2246822519u;
    pcm = (short)(12000.0f * syllable * voice + (float)(hiss >> 25) - 64.0f);
    """,
    "speak",
)

encode = cp.RawKernel(
    r"""
struct __align__(16) Group { short s[8]; };

extern "C" __global__ void encode(const Group* pcm, const int* steps, int prompts, int words,
                                  unsigned* packed, long long* power) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= prompts) return;
    int guess = 0, index = 0;
    long long signal = 0, noise = 0;
    for (int w = 0; w < words; ++w) {
        Group group = pcm[p * words + w];
        unsigned word = 0;
        #pragma unroll
        for (int k = 0; k < 8; ++k) {
            int x = group.s[k], step = steps[index];
            int diff = x - guess, rest = diff < 0 ? -diff : diff;
            int code = 0, move = step >> 3;
            if (rest >= step) { code = 4; rest -= step; move += step; }
            if (rest >= step >> 1) { code |= 2; rest -= step >> 1; move += step >> 1; }
            if (rest >= step >> 2) { code |= 1; move += step >> 2; }
            guess = max(-32768, min(32767, diff < 0 ? guess - move : guess + move));
            index = max(0, min(88, index + (code < 4 ? -1 : 2 * code - 6)));
            word |= (unsigned)(code | (diff < 0 ? 8 : 0)) << (4 * k);
            signal += x * x;
            noise += (long long)(x - guess) * (x - guess);
        }
        packed[p * words + w] = word;
    }
    power[2 * p] = signal;
    power[2 * p + 1] = noise;
}
""",
    "encode",
)


class Pack:
    """The prompts of one language, with room for their coded form."""

    def __init__(self, number):
        self.pcm = cp.empty(PROMPTS * SAMPLES, dtype=cp.int16)
        self.packed = cp.empty((PROMPTS, WORDS), dtype=cp.uint32)
        self.power = cp.empty((PROMPTS, 2), dtype=cp.int64)
        speak(np.int32(number), np.int32(SAMPLES), self.pcm)

    def arguments(self, steps):
        return self.pcm, steps, np.int32(PROMPTS), np.int32(WORDS), self.packed, self.power

    def summary(self):
        signal, noise = self.power.get().sum(axis=0).tolist()
        greeting = self.packed[0].get()
        return signal, noise, zlib.crc32(greeting)


def encode_all(count, mode):
    # Each step is about a tenth larger than the one before.
    steps = cp.asarray(np.geomspace(7, 32767, 89).round().astype(np.int32))
    packs = [Pack(number) for number in range(count)]
    grid, block = (PROMPTS // 32,), (32,)
    if mode == "slow":
        for pack in packs:
            encode(grid, block, pack.arguments(steps))
    else:
        ready = cp.cuda.get_current_stream().record()
        lanes = [cp.cuda.Stream(non_blocking=True) for _ in range(LANES)]
        for lane in lanes:
            lane.wait_event(ready)
        for number, pack in enumerate(packs):
            with lanes[number % LANES]:
                encode(grid, block, pack.arguments(steps))
    cp.cuda.runtime.deviceSynchronize()
    return [pack.summary() for pack in packs]


def main():
    mode = sys.argv[1] if len(sys.argv) == 2 else None
    if mode not in {"slow", "fixed"}:
        sys.exit("usage: adpcm_prompts.py slow|fixed")
    encode_all(1, mode)

    started = time.perf_counter()
    results = encode_all(PACKS, mode)
    cp.get_default_memory_pool().free_all_blocks()
    finished = time.perf_counter()

    ratios = [10 * math.log10(signal / max(noise, 1)) for signal, noise, _ in results]
    print(f"signal to noise: {min(ratios):.1f} to {max(ratios):.1f} dB")
    print(f"checksum {sum(noise + crc for _, noise, crc in results)}")
    print(f"loop_s {finished - started:.4f}")


if __name__ == "__main__":
    main()
