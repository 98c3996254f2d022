"""Serves requests from another thread with CuPy, and times what keeps the GPU waiting."""

import queue
import threading
import time
import zlib

import numpy as np
from truth import SMOKE, Idle, Steps, report, size

if SMOKE:
    xp = np
else:
    import cupy as xp

REQUESTS, SIDE = size((90, 5120), (5, 8))
PAYLOAD = np.random.default_rng(0).integers(16, size=200_000, dtype=np.uint8).tobytes()


def client(requests, replies):
    for number in range(REQUESTS):
        time.sleep(0.014)
        requests.put(number)
        replies.get()


class Server:
    def __init__(self):
        self.requests, self.replies = queue.Queue(), queue.Queue()
        self.matrix = xp.full((SIDE, SIDE), 1 / SIDE, np.float32)
        self.checksum = 0

    def next_request(self):
        return self.requests.get()

    def validate(self, number):
        for byte in PAYLOAD:
            number = (number * 33 + byte) & 0xFFFF
        self.checksum = number

    def update_statistics(self):
        for i in range(40_000):
            self.checksum = (self.checksum + i * i) % 65521

    def compress_reply(self, value):
        return zlib.compress(PAYLOAD + repr(value).encode(), 6)


server = Server()
threading.Thread(target=client, args=(server.requests, server.replies), daemon=True).start()
steps, idle = Steps("request"), Idle(hidden=[server.update_statistics])
for _ in range(REQUESTS):
    steps.begin()
    with idle.during(server.next_request):
        number = server.next_request()
    with idle.during(server.validate):
        server.validate(number)
    product = (server.matrix * np.float32(number)) @ server.matrix @ server.matrix
    # About 3 ms, behind 11 ms of matrix products in single precision.
    server.update_statistics()
    idle.overruns += not SMOKE and xp.cuda.get_current_stream().done
    value = float(product[0, 0])
    with idle.during(server.compress_reply):
        reply = server.compress_reply(value)
    server.replies.put(reply)

# The GPU is idle for over 30 ms of each step, and works for 11 ms.
report(steps, bounds=["host"], idle=idle)
