# Renders the patch of coloured light that a leaded window throws on a wall as the sun moves,
# frame by frame, and takes a colour reading and a thumbnail of each frame.
import argparse
import time
import zlib

import cupy as cp
import cupyx
import numpy as np

WIDTH, HEIGHT = 2048, 3072
PANE = 128
FRAMES = 140

POT_METALS = {
    "cobalt": (30, 60, 220),
    "ruby": (215, 25, 45),
    "silver stain": (245, 200, 50),
    "copper green": (40, 170, 90),
    "manganese": (140, 60, 160),
    "grisaille": (200, 205, 190),
}

PROJECT = r"""
extern "C" __global__ void project(const int* panes, unsigned char* out, int width, int height,
                                   int pitch, int shear, int brightness)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int cols = width / pitch, rows = height / pitch;
    int u = x + (y - height / 2) * shear / 256;
    uchar4 colour = make_uchar4(12, 11, 10, 255);

    if (u >= 0 && u < width) {
        int nearest = 1 << 30, second = 1 << 30, pick = 0;
        for (int r = max(y / pitch - 1, 0); r <= min(y / pitch + 1, rows - 1); ++r) {
            for (int c = max(u / pitch - 1, 0); c <= min(u / pitch + 1, cols - 1); ++c) {
                int id = 5 * (r * cols + c);
                int dx = c * pitch + panes[id] - u, dy = r * pitch + panes[id + 1] - y;
                int d = dx * dx + dy * dy;
                if (d < nearest) { second = nearest; nearest = d; pick = id; }
                else if (d < second) second = d;
            }
        }
        if (second - nearest > 900) {
            int streak = 224 + (((u * 7 + y * 3) >> 4) & 31);
            colour.x = (panes[pick + 2] * streak * brightness) >> 16;
            colour.y = (panes[pick + 3] * streak * brightness) >> 16;
            colour.z = (panes[pick + 4] * streak * brightness) >> 16;
        }
    }
    reinterpret_cast<uchar4*>(out)[y * width + x] = colour;
}
"""


def cut_panes():
    rng = np.random.default_rng(1194)
    count = (WIDTH // PANE) * (HEIGHT // PANE)
    palette = np.array(list(POT_METALS.values()))
    centres = rng.integers(16, PANE - 16, (count, 2))
    tints = palette[rng.integers(len(palette), size=count)]
    return np.hstack([centres, tints]).astype(np.int32)


def sun_at(frame):
    from_noon = frame - FRAMES // 2
    return np.int32(from_noon * 2), np.int32(255 - from_noon * from_noon // 32)


class Renderer:
    def __init__(self, kernel, pinned):
        self.kernel = kernel
        self.pinned = pinned
        self.panes = cp.asarray(cut_panes())
        self.canvas = cp.empty((HEIGHT, WIDTH, 4), dtype=cp.uint8)
        if pinned:
            self.staging = cupyx.empty_pinned(self.canvas.shape, dtype=np.uint8)
        else:
            self.picture = np.empty(self.canvas.shape, dtype=np.uint8)

    def draw(self, frame):
        sizes = (np.int32(WIDTH), np.int32(HEIGHT), np.int32(PANE))
        arguments = (self.panes, self.canvas, *sizes, *sun_at(frame))
        self.kernel((WIDTH // 32, HEIGHT // 8), (32, 8), arguments)
        if self.pinned:
            self.canvas.get(out=self.staging)
            return self.staging
        self.canvas.get(out=self.picture)
        return self.picture


def film(kernel, frames, pinned):
    renderer = Renderer(kernel, pinned)
    crc = 0
    for frame in range(frames):
        picture = renderer.draw(frame)
        thumbnail = np.ascontiguousarray(picture.view(np.uint32)[::24, ::16])
        reading = picture[HEIGHT // 2, :, :3].sum(axis=0, dtype=np.int64)
        crc = zlib.crc32(thumbnail.tobytes() + reading.tobytes(), crc)
    return crc


def release_memory():
    cp.cuda.Device().synchronize()
    cp.get_default_memory_pool().free_all_blocks()
    cp.get_default_pinned_memory_pool().free_all_blocks()


if __name__ == "__main__":
    options = argparse.ArgumentParser()
    options.add_argument("form", choices=["slow", "fixed"])
    use_pinned = options.parse_args().form == "fixed"

    project = cp.RawKernel(PROJECT, "project")
    film(project, 1, use_pinned)
    release_memory()

    clock = time.perf_counter()
    signature = film(project, FRAMES, use_pinned)
    release_memory()
    clock = time.perf_counter() - clock

    print(f"checksum {signature}")
    print(f"loop_s {clock:.4f}")
