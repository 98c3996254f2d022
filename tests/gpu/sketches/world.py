"""Runs both forms of each sketch of one framework: `world.py pytorch|cupy|numba|jax [NAME...]`.

Each form gets the names that sketches use, made afresh. All numbers are small and whole, so the
checksum does not depend on the order or the precision of the arithmetic.
"""

import functools
import os
import re
import sys
import tempfile
import time
import traceback
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy
import own_kernels

from support import sketches

N, SHAPE = 6, (64, 64)


def array(seed):
    return (numpy.arange(SHAPE[0] * SHAPE[1]).reshape(SHAPE) % 5 + seed % 7).astype("float32")


def update(host, turn):
    host[0] += turn % 3 == 0
    return turn % 3 == 0


def common(on_device, on_host, used):
    def use(value):
        used.append(numpy.array(value.tolist() if hasattr(value, "tolist") else value, "float64"))

    def prepare(host, turn):
        host[:] = on_host(array(turn))

    def changes(turn):
        return on_host(numpy.array([turn, turn + 9])), on_host(array(turn + 3)[:2])

    return dict(
        os=os,
        time=time,
        numpy=numpy,
        deque=deque,
        ThreadPoolExecutor=ThreadPoolExecutor,
        n=N,
        i=0,
        shape=SHAPE,
        dtype="float32",
        other_source=False,
        this_turn_needs_it=True,
        most_turns=100,
        limit=1,
        results=[],
        host=on_host(array(1)),
        batches=[on_host(array(turn)) for turn in range(N)],
        data=on_device(array(2)),
        table=on_device(array(3)[0]),
        left=on_device(array(1)),
        right=on_device(array(2)),
        r=on_device(numpy.full(16, 2, "float32")),
        p=on_device(numpy.ones(16, "float32")),
        q=on_device(numpy.ones(16, "float32")),
        use=use,
        save=use,
        prepare=prepare,
        update=update,
        changes=changes,
        transform=lambda values: 2 * values + 1,
        host_work=lambda: use(17),
        load=array,
        read_batches=lambda: map(array, range(N)),
        process=lambda batch: use(on_device(batch) + 1),
        result_on_host=lambda batch: (on_device(numpy.asarray(batch)) + 1).tolist(),
    )


def mutable(on_device, on_host, pin, used):
    """For frameworks whose kernels write to their arguments."""
    names = common(on_device, on_host, used)
    total, state = on_device(array(0)), on_device(numpy.array([1000], "int32"))

    def step(values):
        nonlocal total
        total *= 2
        total += values
        values += 1
        return total.max()

    def work(values):
        values += 1
        return 2 * values

    def iterate(left):
        left //= 2
        return left.sum()

    path = os.path.join(FOLDER, "table.npy")
    numpy.save(path, numpy.stack([array(turn) for turn in range(N)]))
    return names | dict(
        total=total,
        state=state,
        step=step,
        work=work,
        iterate=iterate,
        other_work=lambda: work(names["data"]),
        path=path,
        pinned=[pin(array(0)), pin(array(1))],
        host_in=pin(array(4)),
        host_out=pin(array(5)),
    )


def pytorch_world(used, code):
    import torch

    def on_device(values):
        return torch.from_numpy(values).cuda()

    torch.compiler.reset()  # or one form would run what the other has compiled
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")
    names = mutable(on_device, torch.from_numpy, lambda a: torch.from_numpy(a).pin_memory(), used)
    names |= dict(torch=torch, DataLoader=torch.utils.data.DataLoader, batch_size=SHAPE[0])
    names["stream"] = torch.cuda.Stream()
    torch.cuda.synchronize()
    names["dataset"] = torch.cat(names["batches"])
    names["model"] = lambda values: 2 * values + 1
    if "module" in code:
        names["module"] = torch.nn.PReLU(init=2)
    if "optimizer" in code:
        weights = on_device(array(1)).requires_grad_()
        names["forward"] = lambda values: (values[:4] @ weights).sum()
        names |= dict(optimizer=torch.optim.SGD([weights], 1), total=weights, parameters=[weights])
    if "language_model" in code:
        import transformers

        sizes = dict(hidden_size=32, intermediate_size=32, vocab_size=64, num_attention_heads=2)
        config = transformers.LlamaConfig(num_hidden_layers=1, pad_token_id=0, **sizes)
        names["language_model"] = transformers.LlamaForCausalLM(config).cuda().eval()
        names["prompt"] = torch.arange(3, 9).view(1, -1).cuda()
    return names


def cupy_world(used, code):
    import cupy
    import cupyx

    def pin(values):
        pinned = cupyx.empty_like_pinned(values)
        pinned[:] = values
        return pinned

    names = mutable(cupy.asarray, numpy.array, pin, used)
    names |= own_kernels.for_cupy(*SHAPE)
    return names | dict(cupy=cupy, cupyx=cupyx, stream=cupy.cuda.Stream())


@functools.cache
def numba_kernel():
    numpy.row_stack = numpy.vstack  # NumPy 2.5 dropped this name, which numba-cuda 0.30 uses
    from numba import cuda

    @cuda.jit
    def kernel(values):
        values[cuda.blockIdx.x, cuda.threadIdx.x] += 1

    return cuda, kernel


def numba_world(used, code):
    cuda, kernel = numba_kernel()
    names = common(cuda.to_device, numpy.array, used) | own_kernels.for_numba(*SHAPE)
    return names | dict(cuda=cuda, kernel=kernel, grid=SHAPE[0], block=SHAPE[1], state=0)


def jax_world(used, code):
    import jax

    def plain_step(state, batch):
        return 2 * state + batch, (state + batch).max()

    return common(jax.device_put, numpy.array, used) | dict(
        jax=jax,
        state=jax.device_put(array(5)),
        plain_step=plain_step,
        step=jax.jit(plain_step),
        iterate=jax.jit(lambda state: (state // 2, (state // 2).max())),
    )


def checksum(world, code):
    used = []
    names = world(used, re.sub("#.*", "", code))
    exec(code, names)
    for value in (*names["results"], names["state"], names.get("total", 0)):
        names["use"](value)
    if hasattr(names["data"], "copy_to_host"):
        names["use"](names["data"].copy_to_host())
    return zlib.crc32(b"".join(value.tobytes() for value in used))


if __name__ == "__main__":
    language, *chosen = sys.argv[1:]
    world = globals()[f"{language}_world"]
    with tempfile.TemporaryDirectory() as FOLDER:
        print("idle", checksum(world, ""), flush=True)
        for label, name, code in sketches.forms(language):
            if chosen and label.partition("+")[0] not in chosen:
                continue
            try:
                print(label, name, checksum(world, code), flush=True)
            except Exception as error:
                print(label, name, repr(error)[:300], flush=True)
                traceback.print_exc()
