# Reads scanned multiple-choice answer sheets and marks them against the key.
# Gives the spread of marks and the share of pupils who got each question right.
import argparse
import time

import cupy as cp
import numpy as np

TRAYS = 44
SHEETS = 1024
QUESTIONS = 64
CHOICES = 4
BUBBLE = 64
TRAY_SHAPE = (SHEETS, QUESTIONS, CHOICES * BUBBLE)
TRAY_BYTES = SHEETS * QUESTIONS * CHOICES * BUBBLE
BLANK = CHOICES

READER = cp.RawKernel(
    r"""
extern "C" __global__ void read_rows(const unsigned char* scan, int rows, int choices,
                                     int pixels, int* answer) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    int filled = 0, pick = choices;
    for (int c = 0; c < choices; ++c) {
        const unsigned char* bubble = scan + (row * choices + c) * pixels;
        int dark = 0;
        for (int p = 0; p < pixels; ++p) dark += bubble[p] < 128;
        if (2 * dark > pixels) { filled += 1; pick = c; }
    }
    answer[row] = filled == 1 ? pick : choices;
}
""",
    "read_rows",
)


class Scanner:
    """Produces grey images of the answer rows, one tray at a time."""

    VARIANTS = 32

    def __init__(self):
        self.rng = np.random.default_rng(1937)
        self.key = self.rng.integers(0, CHOICES, QUESTIONS, dtype=np.int32)
        self.ease = self.rng.uniform(0.35, 0.9, QUESTIONS)
        rows = self.rng.integers(110, 256, (CHOICES + 1, self.VARIANTS, CHOICES, BUBBLE))
        for choice in range(CHOICES):
            rows[choice, :, choice] -= 105
        self.rows = rows.astype(np.uint8).reshape(-1, CHOICES * BUBBLE)

    def scan_into(self, pixels):
        size = (SHEETS, QUESTIONS)
        knows = self.rng.random(size) < self.ease * self.rng.uniform(0.5, 1.2, (SHEETS, 1))
        picks = np.where(knows, self.key, self.rng.integers(0, BLANK + 1, size))
        style = self.rng.integers(0, self.VARIANTS, (SHEETS, 1))
        np.take(self.rows, picks * self.VARIANTS + style, axis=0, out=pixels, mode="clip")


def as_tray(memory):
    pointer = cp.cuda.PinnedMemoryPointer(memory, 0)
    return np.frombuffer(pointer, np.uint8, TRAY_BYTES).reshape(TRAY_SHAPE)


def mark_tray(scanner, staging, image, key):
    scanner.scan_into(staging)
    image.set(staging)
    answers = cp.empty((SHEETS, QUESTIONS), dtype=cp.int32)
    rows = SHEETS * QUESTIONS
    sizes = np.int32(rows), np.int32(CHOICES), np.int32(BUBBLE)
    READER((rows // 128,), (128,), (image, *sizes, answers))
    right = answers == key
    return right.sum(axis=1).get(), right.sum(axis=0).get()


def mark_all(trays, mode):
    scanner = Scanner()
    key = cp.asarray(scanner.key)
    image = cp.empty(TRAY_SHAPE, dtype=cp.uint8)
    spread = np.zeros(QUESTIONS + 1, dtype=np.int64)
    solved = np.zeros(QUESTIONS, dtype=np.int64)
    if mode == "fixed":
        shared = as_tray(cp.cuda.PinnedMemory(TRAY_BYTES))
    for _ in range(trays):
        if mode == "slow":
            staging = as_tray(cp.cuda.PinnedMemory(TRAY_BYTES))
            marks, by_question = mark_tray(scanner, staging, image, key)
            del staging
        else:
            marks, by_question = mark_tray(scanner, shared, image, key)
        spread += np.bincount(marks, minlength=QUESTIONS + 1)
        solved += by_question
    return spread, solved


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    options = parser.parse_args()
    mark_all(1, options.mode)

    opened = time.perf_counter()
    spread, solved = mark_all(TRAYS, options.mode)
    cp.get_default_memory_pool().free_all_blocks()
    closed = time.perf_counter()

    pupils = int(spread.sum())
    median = int(np.searchsorted(spread.cumsum(), pupils / 2))
    print(f"{pupils} sheets, median mark {median} of {QUESTIONS}")
    print(f"hardest question {solved.argmin() + 1}: {solved.min() / pupils:.1%} right")
    tallies = np.concatenate([spread, solved])
    print(f"checksum {int(tallies @ np.arange(1, tallies.size + 1))}")
    print(f"loop_s {closed - opened:.4f}")


if __name__ == "__main__":
    main()
