# Tracks the pitch of each singer in a choir and tells who sings flat or sharp.
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

SAMPLE_RATE = 32_000
WINDOW = 768
SHORTEST, LONGEST = 48, 320
FRAME = WINDOW + LONGEST
FRAMES_PER_NOTE = 10
MELODY = np.array([0, 2, 4, 5, 7, 5, 4, 2, 0, 4, 7, 9, 7, 5, 4, 2, 4, 2, 2, 0])
SECTIONS = {"bass": 48, "tenor": 53, "alto": 57, "soprano": 62}
DESKS = 3


def written_pitch(section):
    notes = np.repeat(MELODY + SECTIONS[section], FRAMES_PER_NOTE)
    return 440.0 * 2.0 ** ((notes - 69) / 12)


def record(section, rng):
    """Make one take, already cut into frames."""
    target = written_pitch(section)
    cents = rng.normal(0, 14) + rng.normal(0, 6, target.size)
    step = (2 * np.pi / SAMPLE_RATE * target * 2 ** (cents / 1200)).astype(np.float32)
    phase = step[:, None] * np.arange(FRAME, dtype=np.float32)
    tone = 9000 * np.sin(phase) + 3000 * np.sin(2 * phase)
    breath = rng.integers(-200, 200, tone.shape, dtype=np.int16)
    return tone.astype(np.int16) + breath


def period_of(frame):
    """Return the period in sixteenths of a sample, by the average magnitude difference."""
    x = frame.astype(jnp.int32)
    lags = jnp.arange(SHORTEST, LONGEST)
    shifted = x[lags[:, None] + jnp.arange(WINDOW)]
    mismatch = jnp.abs(shifted - x[:WINDOW]).sum(axis=1)
    before, here, after = mismatch[:-2], mismatch[1:-1], mismatch[2:]
    # The first deep dip is the period. Later dips are its multiples.
    deep = here < mismatch.min() + (mismatch.max() >> 3)
    dip = jnp.argmax(deep & (here <= before) & (here <= after))
    slope = jnp.maximum(jnp.maximum(before[dip], after[dip]) - here[dip], 1)
    nudge = (8 * (before[dip] - after[dip]) + slope // 2) // slope
    return 16 * (SHORTEST + 1 + dip) + nudge


one_frame = jax.jit(period_of)
whole_take = jax.jit(jax.vmap(period_of))


def track(take, mode):
    if mode == "slow":
        return np.array([int(one_frame(frame)) for frame in take])
    return np.asarray(whole_take(take)).astype(np.int64)


def rehearse(singers, mode):
    rng = np.random.default_rng(415)
    cards = []
    for section, desk in singers:
        periods = track(record(section, rng), mode)
        sung = 16 * SAMPLE_RATE / periods
        error = 1200 * np.log2(sung / written_pitch(section))
        cards.append((f"{section} {desk}", float(np.median(error)), int(periods.sum())))
    return cards


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("choose slow or fixed")
    mode = sys.argv[1]
    choir = [(section, desk) for section in SECTIONS for desk in range(1, DESKS + 1)]
    rehearse(choir[:1], mode)

    downbeat = time.perf_counter()
    cards = rehearse(choir, mode)
    length = time.perf_counter() - downbeat

    for name, cents, _ in cards:
        if abs(cents) > 12:
            print(f"{name} is {abs(cents):.0f} cents {'flat' if cents < 0 else 'sharp'}")
    print(f"checksum {sum(seat * card[2] for seat, card in enumerate(cards, 1))}")
    print(f"loop_s {length:.4f}")


if __name__ == "__main__":
    main()
