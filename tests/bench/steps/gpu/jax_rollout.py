"""Rolls out a flax policy in environments that are simulated in plain Python."""

import math

import flax.linen as nn
import jax
import numpy as np
from truth import Steps, report, size

STEPS, ENVIRONMENTS = size((200, 256), (5, 4))


class Pendulum:
    def __init__(self, angle):
        self.angle, self.speed = angle, 0.0

    def observe(self):
        return math.cos(self.angle), math.sin(self.angle), self.speed

    def advance(self, torque):
        for _ in range(600):
            self.speed += 1e-4 * (torque - 9.8 * math.sin(self.angle) - 0.1 * self.speed)
            self.angle += 1e-4 * self.speed


class Policy(nn.Module):
    @nn.compact
    def __call__(self, x):
        for _ in range(2):
            x = nn.tanh(nn.Dense(128)(x))
        return nn.Dense(1)(x)[:, 0]


policy = Policy()
parameters = jax.jit(policy.init)(jax.random.key(0), np.zeros((ENVIRONMENTS, 3), np.float32))
act = jax.jit(policy.apply)
environments = [Pendulum(0.01 * i) for i in range(ENVIRONMENTS)]

steps = Steps("environment step")
for _ in range(STEPS):
    steps.begin()
    observations = np.array([each.observe() for each in environments], np.float32)
    torques = np.asarray(act(parameters, observations)).tolist()
    for environment, torque in zip(environments, torques, strict=True):
        environment.advance(torque)

# The simulation takes over 10 ms a step with the GPU idle; the policy takes under 0.5 ms.
report(steps, bounds=["host"])
