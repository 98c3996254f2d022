"""PyTorch: small jobs that each lean on another kind of library kernel."""

import argparse
import sys
from collections.abc import Callable

import torch
from torch.nn import functional

STEPS = 10
WIDTH = 4096

Step = Callable[[], torch.Tensor]


def noise(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype)


def adam(rows: int) -> Step:
    weights = [noise(rows // 8, WIDTH).requires_grad_() for _ in range(8)]
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    optimiser = torch.optim.Adam(weights)

    def step() -> torch.Tensor:
        optimiser.step()
        return weights[0].detach()

    return step


def softmax(rows: int) -> Step:
    logits = noise(rows, WIDTH)
    return lambda: functional.layer_norm(logits, [WIDTH]).softmax(1)


def embedding(rows: int) -> Step:
    table = noise(32 * rows, 128)
    bags = torch.randint(len(table), (2 * rows, 16), device="cuda")
    return lambda: functional.embedding(bags, table).sum(1)


def matvec(rows: int) -> Step:
    matrix, vector = noise(rows, WIDTH), noise(WIDTH)
    return lambda: matrix.T @ (matrix @ vector)


def convolution(rows: int) -> Step:
    images, filters = noise(rows // 128, 128, 56, 56), noise(128, 128, 5, 5)
    return lambda: functional.conv2d(images, filters, padding=2).relu()


def transformer(rows: int) -> Step:
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True, device="cuda")
    tokens = noise(rows // 256, 256, 512)

    def step() -> torch.Tensor:
        loss = layer(tokens).square().mean()
        loss.backward()
        return loss.detach()

    return step


def relaxation(rows: int) -> Step:
    grid = noise(rows, WIDTH)

    def step() -> torch.Tensor:
        grid[1:-1, 1:-1] = (grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2]) / 4
        return grid

    return step


def pooling(rows: int) -> Step:
    images = noise(rows // 128, 128, 64, 64)
    return lambda: functional.avg_pool2d(
        functional.batch_norm(images, None, None, training=True).relu(), 2
    )


def transpose(rows: int) -> Step:
    matrix = noise(rows, WIDTH)
    return lambda: torch.cat([matrix.T.contiguous(), matrix.view(WIDTH, rows)])


def selection(rows: int) -> Step:
    values = noise(rows * WIDTH)
    return lambda: values[values > 0].cumsum(0)


def decoding(rows: int) -> Step:
    layers = [noise(WIDTH, WIDTH, dtype=torch.bfloat16) / WIDTH**0.5 for _ in range(rows // 1024)]
    tokens = noise(4, WIDTH, dtype=torch.bfloat16)

    def step() -> torch.Tensor:
        state = tokens
        for layer in layers:
            state = functional.linear(state, layer).tanh()
        return state

    return step


def moments(rows: int) -> Step:
    samples = noise(rows, WIDTH, dtype=torch.float64)
    return lambda: ((samples - samples.mean(0)) / samples.std(0)).pow(3).mean(0)


def attention(rows: int) -> Step:
    heads = noise(rows // 2048, 16, 2048, 128, dtype=torch.bfloat16)
    return lambda: functional.scaled_dot_product_attention(heads, heads, heads)


def neighbours(rows: int) -> Step:
    points, centres = noise(rows, 512), noise(WIDTH, 512)
    return lambda: torch.cdist(points, centres).min(1).values


JOBS = [adam, softmax, embedding, matvec, convolution, transformer, relaxation]
JOBS += [pooling, transpose, selection, decoding, moments, attention, neighbours]


def main() -> int:
    jobs = {job.__name__: job for job in JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("rows", type=int, help="of 4,096 numbers, or about as much data")
    options = parser.parse_args()
    if options.rows < 2048:
        parser.error("rows must be at least 2048")

    torch.manual_seed(1)
    step = jobs[options.job](options.rows)
    for _ in range(STEPS - 1):
        step()
    is_right = bool(step().flatten()[:WIDTH].isfinite().all())
    print(f"{options.job}: {'ok' if is_right else 'WRONG'}")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
