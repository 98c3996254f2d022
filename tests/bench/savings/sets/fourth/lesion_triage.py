# Segments moles in synthetic dermoscopy images and ranks them for referral by their
# asymmetry, border, colour and diameter.
import sys
import time
from dataclasses import dataclass

import torch

SIDE = 512
BATCH = 16
CLINIC_BATCHES = 96
PIGMENT_THRESHOLD = 150
MICRONS_PER_PIXEL = 30


@dataclass
class Lesion:
    area: int
    mismatch: int
    border: int
    dark: int
    width: int

    def risk(self) -> int:
        area = max(self.area, 1)
        asymmetry = 100 * self.mismatch // area
        raggedness = self.border * self.border // area
        colour = 100 * self.dark // area
        wide = self.width * MICRONS_PER_PIXEL > 6000
        return 13 * asymmetry + raggedness + 5 * colour + (250 if wide else 0)


class Dermatoscope:
    """Draws a pigmented ellipse on noisy skin, one for each image."""

    def __init__(self, seed: int, device: torch.device):
        self.device = device
        self.generator = torch.Generator(device=device).manual_seed(seed)
        axis = torch.arange(SIDE, dtype=torch.int32, device=device) - SIDE // 2
        self.x = axis.view(1, 1, SIDE)
        self.y = axis.view(1, SIDE, 1)

    def draw(self, low: int, high: int, side: int = 1) -> torch.Tensor:
        return torch.randint(
            low,
            high,
            (BATCH, side, side),
            generator=self.generator,
            dtype=torch.int32,
            device=self.device,
        )

    def capture(self) -> torch.Tensor:
        dx = self.x - self.draw(-25, 26)
        dy = self.y - self.draw(-25, 26)
        spread = dx * dx * self.draw(8, 20) + dy * dy * self.draw(8, 20)
        spread += dx * dy * self.draw(-9, 10)
        tone = (spread // self.draw(500, 4000) + self.draw(50, 110)).clamp_(max=215)
        return (tone + self.draw(-24, 25, SIDE)).to(torch.uint8)


def smooth(images: torch.Tensor) -> torch.Tensor:
    values = images.int()
    for _ in range(2):
        rows = values.roll(1, 2) + 2 * values + values.roll(-1, 2)
        values = (rows.roll(1, 1) + 2 * rows + rows.roll(-1, 1)) // 16
    return values


def measure(images: torch.Tensor) -> list[Lesion]:
    tone = smooth(images)
    mask = tone < PIGMENT_THRESHOLD
    interior = mask.roll(1, 1) & mask.roll(-1, 1) & mask.roll(1, 2) & mask.roll(-1, 2)
    features = [
        mask.sum((1, 2)),
        (mask ^ mask.flip(2)).sum((1, 2)),
        (mask & ~interior).sum((1, 2)),
        (tone < 95).sum((1, 2)),
        mask.any(1).sum(1),
    ]
    return [Lesion(*row) for row in torch.stack(features, 1).tolist()]


def screen_clinic(batches: int, mode: str) -> int:
    scope = Dermatoscope(1895, torch.device("cuda"))
    lesions = []
    for _ in range(batches):
        images = scope.capture()
        lesions.extend(measure(images))
        del images
        if mode == "slow":
            torch.cuda.empty_cache()
    del scope
    torch.cuda.empty_cache()

    referrals = sorted(enumerate(lesions), key=lambda entry: (-entry[1].risk(), entry[0]))
    digest = 0
    for patient, lesion in referrals:
        digest = (digest * 131 + patient + lesion.risk() + lesion.area) % 1_000_000_007
    return digest


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    mode = sys.argv[1]
    screen_clinic(1, mode)
    torch.cuda.synchronize()

    began = time.perf_counter()
    digest = screen_clinic(CLINIC_BATCHES, mode)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began
    print(f"checksum {digest}")
    print(f"loop_s {seconds:.4f}")


if __name__ == "__main__":
    main()
