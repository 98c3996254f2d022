"""Scores JSON records with pyopencl, and times what the host does between their batches."""

import json
import queue
import tempfile
import threading
import time

import numpy as np
import pyopencl as cl
from truth import Idle, Steps, report

BATCHES, RECORDS = 40, 4096
SOURCE = """
kernel void score(global float *values) {
    float x = values[get_global_id(0)];
    for (int j = 0; j < 700; j++) x = 0.999f * x + 0.01f / (1 + x * x);
    values[get_global_id(0)] = x; }
"""


def load_records(path):
    with open(path) as file:
        return json.load(file)


def extract_features(records):
    features = []
    for record in records:
        code = 0
        for letter in record["name"]:
            code = (code * 31 + ord(letter)) % 1009
        features.append(record["amount"] + code / 1009)
    return np.array(features, np.float32)


def summarize(records):
    total = 0.0
    for _ in range(10):
        for record in records:
            total += record["amount"] ** 2
    return total


def store_scores(scores):
    writes.put(scores)
    return acknowledgements.get()


def back_off():
    time.sleep(0.003)


def database():
    while True:
        scores = writes.get()
        time.sleep(0.006)
        acknowledgements.put(len(scores))


def exposed_ns(event, queued, begin, end):
    """How much of the host's time lay outside a kernel, which may start late on a busy CPU."""
    offset = queued - event.profile.queued
    hidden = min(end, event.profile.end + offset) - max(begin, event.profile.start + offset)
    return end - begin - max(hidden, 0)


context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
commands = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
score = cl.Kernel(cl.Program(context, SOURCE).build(), "score")
values = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * RECORDS)
score.set_args(values)
writes, acknowledgements = queue.Queue(), queue.Queue()
threading.Thread(target=database, daemon=True).start()

steps, idle = Steps("batch"), Idle()
with tempfile.NamedTemporaryFile("w") as file:
    json.dump([{"name": f"customer-{i:018}", "amount": i / 7e3} for i in range(RECORDS)], file)
    file.flush()
    for _ in range(BATCHES):
        steps.begin()
        with idle.during(load_records):
            records = load_records(file.name)
        with idle.during(extract_features):
            features = extract_features(records)
        cl.enqueue_copy(commands, values, features)
        queued = time.perf_counter_ns()
        scoring = cl.enqueue_nd_range_kernel(commands, score, (RECORDS,), (64,))
        commands.flush()
        begin = time.perf_counter_ns()
        summarize(records)
        end = time.perf_counter_ns()
        cl.enqueue_copy(commands, features, values)
        idle.ns["summarize"] += exposed_ns(scoring, queued, begin, end)
        with idle.during(store_scores):
            store_scores(features)
        with idle.during(back_off):
            back_off()

# How the kernel compares with the host's work depends on the device, so no answer is scored.
report(steps, bounds=[], idle=idle)
