# Solves a household savings problem under income risk for a range of interest rates.
# Prints the long-run supply of savings at each rate.
import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_enable_x64", True)

N_ASSETS = 192
N_INCOME = 7
RATES = np.linspace(0.0, 0.035, 12)
# Values are fixed-point integers. Probabilities and patience are parts of 4096.
UNIT = 1 << 24
BETA = 3932
TOLERANCE = 32
MAX_SWEEPS = 600
RUIN = -(1 << 36)

ASSETS = 30.0 * np.linspace(0.0, 1.0, N_ASSETS) ** 2
WAGES = np.exp(np.linspace(-0.9, 0.9, N_INCOME))


def income_chain():
    chain = np.zeros((N_INCOME, N_INCOME), dtype=np.int64)
    for level in range(N_INCOME):
        chain[level, max(level - 1, 0)] += 512
        chain[level, level] += 3072
        chain[level, min(level + 1, N_INCOME - 1)] += 512
    return chain


@jax.jit
def rewards(rate):
    cash = (1 + rate) * ASSETS[None, :] + WAGES[:, None]
    spend = cash[:, :, None] - ASSETS[None, None, :]
    utility = jnp.log(jnp.maximum(spend, 1e-9)) * UNIT
    return jnp.where(spend > 0, utility.astype(jnp.int64), RUIN)


def choice_values(value, reward, chain):
    expected = (chain[:, :, None] * value[None, :, :]).sum(axis=1) >> 12
    return reward + ((BETA * expected) >> 12)[:, None, :]


@jax.jit
def sweep(value, reward, chain):
    updated = choice_values(value, reward, chain).max(axis=2)
    return updated, jnp.abs(updated - value).max()


@jax.jit
def policy(value, reward, chain):
    return choice_values(value, reward, chain).argmax(axis=2)


def iterate_on_host(value, reward, chain):
    for _ in range(MAX_SWEEPS):
        value, gap = sweep(value, reward, chain)
        if int(gap) <= TOLERANCE:
            break
    return value


@jax.jit
def iterate_on_device(value, reward, chain):
    def unsettled(state):
        return (state[1] > TOLERANCE) & (state[2] < MAX_SWEEPS)

    def again(state):
        return *sweep(state[0], reward, chain), state[2] + 1

    return lax.while_loop(unsettled, again, (value, jnp.int64(UNIT), jnp.int64(0)))[0]


def mean_assets(rule, chain):
    """Push the population through the saving rule until it settles."""
    mass = np.full((N_INCOME, N_ASSETS), 1 / (N_INCOME * N_ASSETS))
    target = (rule + N_ASSETS * np.arange(N_INCOME)[:, None]).ravel()
    moves = chain.T / 4096
    for _ in range(200):
        mass = moves @ np.bincount(target, mass.ravel(), mass.size).reshape(mass.shape)
    return float(mass.sum(axis=0) @ ASSETS)


def supply_curve(rates, iterate):
    host_chain = income_chain()
    chain = jax.device_put(host_chain)
    guess = jax.device_put(np.zeros((N_INCOME, N_ASSETS), dtype=np.int64))
    points, digest = [], 0
    for rate in rates:
        reward = rewards(rate)
        value = iterate(guess, reward, chain)
        rule = np.asarray(policy(value, reward, chain))
        points.append((rate, mean_assets(rule, host_chain)))
        digest += int(rule.sum()) + int(np.asarray(value).sum())
    return points, digest


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    iterate = iterate_on_host if parser.parse_args().mode == "slow" else iterate_on_device
    supply_curve(RATES[:1], iterate)

    t_start = time.perf_counter()
    points, digest = supply_curve(RATES, iterate)
    t_end = time.perf_counter()

    for rate, assets in points[::3]:
        print(f"rate {rate:.2%}: mean assets {assets:.2f}")
    print(f"checksum {digest}")
    print(f"loop_s {t_end - t_start:.4f}")


if __name__ == "__main__":
    main()
