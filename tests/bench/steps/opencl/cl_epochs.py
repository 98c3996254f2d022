"""Trains a layer with pyopencl for some epochs, validating with the same forward kernels."""

import numpy as np
import pyopencl as cl
from truth import Steps, report

EPOCHS, TRAINING_BATCHES, VALIDATION_BATCHES, BATCH, WIDTH = 4, 24, 6, 64, 256
SOURCE = """
#define N 256
kernel void forward(global const float *x, global const float *w, global float *y) {
    int row = get_global_id(0) / N, column = get_global_id(0) % N; float sum = 0;
    for (int k = 0; k < N; k++) sum += x[row * N + k] * w[column * N + k];
    y[row * N + column] = sum; }
kernel void subtract(global const float *x, global float *y) {
    y[get_global_id(0)] -= x[get_global_id(0)]; }
kernel void backward(global const float *x, global const float *error, global float *gradient) {
    int column = get_global_id(0) / N, k = get_global_id(0) % N; float sum = 0;
    for (int row = 0; row < 64; row++) sum += error[row * N + column] * x[row * N + k];
    gradient[column * N + k] = sum / 64; }
kernel void update(global const float *gradient, global float *w) {
    w[get_global_id(0)] -= 0.02f * gradient[get_global_id(0)]; }
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()
forward, subtract, backward, update = (
    cl.Kernel(program, name) for name in ("forward", "subtract", "backward", "update")
)
shape = (TRAINING_BATCHES + VALIDATION_BATCHES, BATCH, WIDTH)
data = np.random.default_rng(0).standard_normal(shape, np.float32)
inputs, errors, weights, gradient = (
    cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros((rows, WIDTH), np.float32))
    for rows in (BATCH, BATCH, WIDTH, WIDTH)
)


def run(batch, training):
    cl.enqueue_copy(queue, inputs, batch)
    forward(queue, (BATCH * WIDTH,), (64,), inputs, weights, errors)
    subtract(queue, (BATCH * WIDTH,), (64,), inputs, errors)
    if training:
        backward(queue, (WIDTH * WIDTH,), (64,), inputs, errors, gradient)
        update(queue, (WIDTH * WIDTH,), (64,), gradient, weights)
    result = np.empty_like(batch)
    cl.enqueue_copy(queue, result, errors)
    return float(np.square(result).mean())


steps = Steps("training batch")
for epoch in range(EPOCHS):
    for batch in data[:TRAINING_BATCHES]:
        steps.begin()
        run(batch, training=True)
    loss = np.mean([run(batch, training=False) for batch in data[TRAINING_BATCHES:]])
    print(f"epoch {epoch}: validation loss {loss:.4f}")

# On a CPU, two matrix products of several ms, against four launches and 128 KiB of copies.
report(steps, bounds=["kernels"])
