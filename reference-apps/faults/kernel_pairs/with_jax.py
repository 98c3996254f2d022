"""JAX loops that run one operation at a time, and the same under jax.jit."""

from collections.abc import Callable

import cupy
import jax
import jax.numpy as jnp
from cupyx.profiler import time_range
from harness import Forms, chosen, measure, taking_turns
from jax import Array


def jitted(function: Callable[..., Array], *inputs: Array) -> Forms:
    fused = jax.jit(function)
    return {
        "slow": lambda: function(*inputs).block_until_ready(),
        "fixed": lambda: fused(*inputs).block_until_ready(),
    }


def density() -> Forms:
    def normal(x: Array, mean: Array) -> Array:
        return 0.4 * jnp.exp(-0.5 * jnp.square(x - mean))

    return jitted(normal, jnp.ones(100_000_000), jnp.zeros(100_000_000))


def huber() -> Forms:
    def loss(guess: Array, truth: Array) -> Array:
        error = jnp.abs(guess - truth)
        return jnp.where(error < 1, 0.5 * error * error, error - 0.5)

    return jitted(loss, jnp.ones((8192, 8192)), jnp.zeros((8192, 8192)))


with taking_turns() as lock:
    measure(chosen([density, huber]), lock, cupy.cuda.runtime.deviceSynchronize, time_range)
