"""timed.py SCENE STEPS does for Python what timed.c does for C."""

import ctypes
import json
import os
import queue
import random
import re
import subprocess
import sys
import threading
import time
import zlib
from collections import Counter

driver = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
driver.cuInit(0)
totals = Counter()
RECORDS = [{"id": number, "text": f"item {number * number}"} for number in range(2000)]
TEXT = json.dumps(RECORDS)


def timed(function, *arguments):
    start = time.monotonic_ns()
    function(*arguments)
    totals[function.__name__] += time.monotonic_ns() - start


def parse():
    json.loads(TEXT)


def tokenize():
    re.findall(r"\w+", TEXT)


def encode():
    json.dumps(RECORDS[:100])


def pack():
    zlib.compress(TEXT.encode())


def count(limit):
    total = 0
    for number in range(limit):
        total += number * number


def pause():
    time.sleep(0.002)


def run_tool():
    subprocess.run(["sleep", "0.004"], check=True)


def allocate():
    bytearray(40 << 20)


def check_files():
    for _ in range(1000):
        os.stat("/usr/bin/env")


def run_kernel(ms):
    driver.launch_spin(ms, None)
    end = time.monotonic() + ms * 0.0007
    while time.monotonic() < end:
        pass
    driver.cudaDeviceSynchronize()


def long_steps(steps):
    for _ in range(steps):
        for function in (parse, tokenize, pause, run_tool):
            timed(function)
        timed(count, 30000)
        run_kernel(3)


def system_calls(steps):
    for _ in range(steps // 3):
        for function in (allocate, parse, check_files, tokenize):
            timed(function)
        run_kernel(3)


def short_gaps(steps):
    for _ in range(10 * steps):
        timed(count, 2000)
        timed(encode)
        run_kernel(1)


def varied_gaps(steps):
    """A loop of one fixed period can fall into step with the kernel's tick. This one cannot."""
    chance = random.Random(1)
    for _ in range(10 * steps):
        timed(count, chance.randrange(500, 3500))
        timed(encode)
        run_kernel(1)


def producer(steps):
    wanted, ready = queue.Queue(), queue.Queue()

    def produce():
        while wanted.get():
            for function in (parse, pack, pause):
                timed(function)
            ready.put(True)

    threading.Thread(target=produce).start()
    for _ in range(steps):
        wanted.put(True)
        ready.get()
        timed(tokenize)
        run_kernel(3)
    wanted.put(False)


run_kernel(1)
globals()[sys.argv[1].replace("-", "_")](int(sys.argv[2]))
for name, ns in totals.items():
    print(name, ns)
