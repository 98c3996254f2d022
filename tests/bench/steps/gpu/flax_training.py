"""Trains a wide denoising autoencoder with flax and optax."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax.training.train_state import TrainState
from truth import Steps, report, size

STEPS, BATCH, WIDTH = size((160, 16384, 4096), (5, 8, 16))


class Autoencoder(nn.Module):
    @nn.compact
    def __call__(self, x):
        for _ in range(6):
            x = x + nn.gelu(nn.Dense(WIDTH, dtype=jnp.bfloat16)(x))
        return x


@jax.jit
def create_state(key):
    model = Autoencoder()
    parameters = model.init(key, jnp.zeros((1, WIDTH), jnp.bfloat16))
    state = TrainState.create(apply_fn=model.apply, params=parameters, tx=optax.adamw(1e-4))
    return state.replace(step=jnp.zeros((), jnp.int32))


@jax.jit
def train_step(state, key):
    clean = jax.random.uniform(jax.random.fold_in(key, state.step), (BATCH, WIDTH), jnp.bfloat16)

    def loss_of(parameters):
        restored = state.apply_fn(parameters, jnp.where(clean > 0.2, clean, 0))
        return optax.l2_loss(restored.astype(jnp.float32), clean.astype(jnp.float32)).mean()

    loss, gradients = jax.value_and_grad(loss_of)(state.params)
    return state.apply_gradients(grads=gradients), loss


key = jax.random.key(0)
state = create_state(key)
# Logging the loss of the step before keeps the GPU fed, and the host one step ahead of it.
steps = Steps("training step")
history, previous = [], None
for _ in range(STEPS):
    steps.begin()
    state, loss = train_step(state, key)
    if previous is not None:
        history.append(float(previous))
    previous = loss
history.append(float(previous))
print(f"loss {history[0]:.4f} to {history[-1]:.4f}")

# A step is 9 TFLOP, about 18 ms, from one call that is queued while the step before runs.
report(steps, bounds=["kernels"])
