"""PyTorch loops with chains of elementwise kernels, and the same after the advice."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from harness import Forms, Step, chosen, measure, taking_turns
from torch import Tensor, nn

torch.set_float32_matmul_precision("high")


def compiled(function: Callable[..., object], *inputs: Tensor) -> Forms:
    fused = torch.compile(function)
    return {"slow": lambda: function(*inputs), "fixed": lambda: fused(*inputs)}


def smooth_step(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.tanh(0.7978846 * (x + 0.044715 * x**3)))


def activation() -> Forms:
    return compiled(smooth_step, torch.randn(8192, 4096))


def distance() -> Forms:
    def between(north: Tensor, east: Tensor, other_north: Tensor, other_east: Tensor) -> Tensor:
        up = torch.sin((other_north - north) / 2) ** 2
        across = torch.sin((other_east - east) / 2) ** 2
        chord = up + torch.cos(north) * torch.cos(other_north) * across
        return 12742 * torch.asin(torch.sqrt(chord))

    return compiled(between, *(torch.rand(20_000_000) for _ in range(4)))


def normalise() -> Forms:
    def by_root_mean_square(x: Tensor, weight: Tensor, residual: Tensor) -> Tensor:
        wide = (x + residual).float()
        scale = torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
        return weight * (wide * scale).to(x.dtype)

    x, residual = (torch.randn(8192, 4096, dtype=torch.bfloat16) for _ in range(2))
    return compiled(by_root_mean_square, x, x[0].clone(), residual)


def blend() -> Forms:
    def over(front: Tensor, back: Tensor, alpha: Tensor) -> Tensor:
        return front * alpha + back * (1 - alpha)

    return compiled(over, *(torch.rand(64, 3, 512, 512) for _ in range(3)))


def training() -> Forms:
    up, down, x = nn.Linear(256, 2048), nn.Linear(2048, 256), torch.randn(16384, 256)

    def loss(x: Tensor) -> Tensor:
        return torch.mean(down(smooth_step(up(x))))

    return trained(loss, x)


def optimizer() -> Forms:
    def stepping(fused: bool | None) -> Step:
        weights = [torch.randn(2048, 2048, requires_grad=True) for _ in range(24)]
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        adam = torch.optim.AdamW(weights, fused=fused)
        return lambda: adam.step()

    return {"slow": stepping(None), "fixed": stepping(True)}


def energy() -> Forms:
    def add_squares(x: tl.tensor, out: tl.tensor, count: tl.tensor) -> None:
        total = tl.zeros([1024], tl.float32)
        for first in range(1024 * tl.program_id(0), count, 1024 * tl.num_programs(0)):
            values = tl.load(x + first + tl.arange(0, 1024))
            total += values * values
        tl.atomic_add(out, tl.sum(total))

    kernel, x, out = triton.jit(add_squares), torch.rand(1 << 26), torch.zeros(1)

    def launching(programs: int) -> Step:
        return lambda: kernel[(programs,)](x, out, x.numel())

    return {"slow": launching(32), "fixed": launching(1056)}


def in_precisions(step: Step) -> Forms:
    def at(precision: str) -> None:
        torch.set_float32_matmul_precision(precision)
        step()
        torch.set_float32_matmul_precision("high")

    return {"slow": lambda: at("highest"), "fixed": lambda: at("high")}


def perceptron() -> Forms:
    layers = [part for _ in range(4) for part in (nn.Linear(1024, 1024), nn.ReLU())]
    model, x = nn.Sequential(*layers), torch.randn(4096, 1024)
    return in_precisions(lambda: model(x).mean().backward())


def retrieval() -> Forms:
    """A thin product, which memory holds back once it is in TF32."""
    queries, keys = torch.randn(64, 256), torch.randn(2_000_000, 256)
    return in_precisions(lambda: queries @ keys.T)


def batches() -> Forms:
    left, right = torch.randn(256, 512, 64), torch.randn(256, 64, 512)
    return in_precisions(lambda: left @ right)


def options() -> Forms:
    def call_price(spot: Tensor, strike: Tensor, years: Tensor) -> Tensor:
        spread = 0.3 * years.sqrt()
        upper = ((spot / strike).log() + 0.065 * years) / spread
        held, paid = (0.5 + 0.5 * torch.erf(0.7071 * d) for d in (upper, upper - spread))
        return spot * held - strike * torch.exp(-0.02 * years) * paid

    return compiled(call_price, *(1 + torch.rand(16_000_000) for _ in range(3)))


def cell() -> Forms:
    def advance(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        enter, forget, candidate, leave = gates.chunk(4, 1)
        memory = forget.sigmoid() * memory + enter.sigmoid() * candidate.tanh()
        return leave.sigmoid() * memory.tanh(), memory

    return compiled(advance, torch.randn(8192, 8192), torch.randn(8192, 2048))


def trained(loss: Callable[..., Tensor], *inputs: Tensor) -> Forms:
    fused = torch.compile(loss)
    return {"slow": lambda: loss(*inputs).backward(), "fixed": lambda: fused(*inputs).backward()}


def focal() -> Forms:
    def loss(logits: Tensor, targets: Tensor) -> Tensor:
        chance = logits.sigmoid()
        right = chance * targets + (1 - chance) * (1 - targets)
        return torch.mean(-((1 - right) ** 2) * right.log())

    return trained(loss, torch.randn(200_000, 80, requires_grad=True), torch.rand(200_000, 80))


def decoder() -> Forms:
    """The gated half of a language model's layer."""
    gate, up, down = (
        nn.Linear(*sizes, bias=False, dtype=torch.bfloat16)
        for sizes in [(1024, 2816), (1024, 2816), (2816, 1024)]
    )

    def loss(x: Tensor) -> Tensor:
        wide = x.float()
        normal = (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)
        return torch.mean(x + down(nn.functional.silu(gate(normal)) * up(normal)))

    return trained(loss, torch.randn(16384, 1024, dtype=torch.bfloat16, requires_grad=True))


def momentum() -> Forms:
    def stepping(fused: bool | None) -> Step:
        weights = [torch.randn(1024, size, requires_grad=True) for size in 30 * (1024, 4096)]
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        descent = torch.optim.SGD(weights, momentum=0.9, weight_decay=0.01, fused=fused)
        return lambda: descent.step()

    return {"slow": stepping(None), "fixed": stepping(True)}


def encoder() -> Forms:
    layer = nn.TransformerEncoderLayer(768, 12, 3072, dropout=0, batch_first=True)
    x = torch.randn(32, 196, 768)
    return in_precisions(lambda: layer(x).mean().backward())


def clustering() -> Forms:
    points, centres = torch.randn(200_000, 128), torch.randn(1024, 128)
    return in_precisions(lambda: (points @ centres.T).argmax(1))


def library() -> Forms:
    """Library kernels with small grids, which the user cannot change."""
    matrix, rows = torch.randn(256, 256) + 256 * torch.eye(256), torch.rand(4, 1_000_000)
    return {"healthy": lambda: (torch.linalg.inv(matrix), rows.cumsum(1), rows.softmax(1))}


def averaging() -> Forms:
    """Each tensor is updated on its own, in one kernel."""
    pairs = [(torch.rand(size << 20), torch.rand(size << 20)) for size in 4 * (16, 16, 4)]
    return {"healthy": lambda: [mean.lerp_(weight, 0.01) for mean, weight in pairs]}


LOOPS = [activation, distance, normalise, blend, training, optimizer]
LOOPS += [energy, perceptron, retrieval, batches, library, averaging]
LOOPS += [options, cell, focal, decoder, momentum, encoder, clustering]
with taking_turns() as lock:
    with torch.device("cuda"):
        forms = chosen(LOOPS)
    measure(forms, lock, torch.cuda.synchronize, torch.cuda.nvtx.range)
