"""The Python frames that the recorder reads, against what each interpreter says itself."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import pythons, samples, standin
from support.pythons import BINARIES, FRAMEWORK, PROGRAMS, VERSIONS, launch_stacks
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder
every_version = pytest.mark.parametrize("version", VERSIONS)
ENGINE = BINARIES / "libtorch_cpu.so"


def run_script(folder, version, script):
    files = {"site-packages/torch/autograd/graph.py": FRAMEWORK, "main.py": script}
    pythons.write(folder, files | {"site-packages/jax/_src/array.py": FRAMEWORK})
    return pythons.record(folder, [pythons.executable(version), "main.py"])


def script_lines(trace):
    """For each launch, its lines in main.py."""
    return [
        [line for file, _, line in stack if Path(file).name == "main.py"]
        for stack in launch_stacks(trace)
    ]


def assert_stacks_as_printed(run):
    printed = [json.loads(line) for line in run.stdout.splitlines()]
    for stack in printed:
        for frame in stack:
            frame[0] = os.fsencode(frame[0]).decode(errors="replace")
    assert len(printed) > 800
    assert launch_stacks(run.trace) == printed
    assert not run.trace.losses and not run.trace.header.HasField("unknown_interpreter")


@pytest.mark.parametrize("version", [None, *VERSIONS])
def test_every_frame_is_as_python_sees_it(tmp_path, version):
    command = [pythons.executable(version), PROGRAMS / "shapes.py"]
    assert_stacks_as_printed(pythons.record(tmp_path, command))


@every_version
def test_a_stripped_shared_libpython(tmp_path, version):
    home, library = pythons.home(version), tmp_path / "libpython.so"
    subprocess.run(["strip", "-o", library, home / f"lib/libpython{version}.so"], check=True)
    command = [BINARIES / "embedder", library, PROGRAMS / "shapes.py"]
    assert_stacks_as_printed(pythons.record(tmp_path, command, PYTHONHOME=home))


@pytest.mark.parametrize(("version", "ending"), [("3.9", ""), ("3.14t", " free-threaded")])
def test_an_unknown_interpreter_gets_native_frames_and_is_named(tmp_path, version, ending):
    script = "import gpu, platform; gpu.launch(0, None); print(platform.python_version())"
    run = run_script(tmp_path, version, script)
    assert run.trace.header.unknown_interpreter.decode() == f"Python {run.stdout.strip()}{ending}"
    assert launch_stacks(run.trace) == [[]]
    assert len(run.trace.frames) > 5


@every_version
def test_autograds_thread_takes_the_line_of_backward(tmp_path, version):
    script = f"""\
import gpu, threading
from torch.autograd.graph import wait
def hook():
    gpu.launch(0, None)
for _ in range(40):
    wait("{ENGINE}", 2)
    wait("{ENGINE}", 1)
wait("{ENGINE}", 1, hook)
wait("{ENGINE}", 1, is_backward_pass=False)
def train():
    wait("{ENGINE}", 1)
threading.Thread(target=train).start()
"""
    lines = script_lines(run_script(tmp_path, version, script).trace)
    assert lines == [[6], [6], [7]] * 40 + [[4, 8], [8], [], [11]]


def test_a_backward_pass_keeps_the_frames_that_lead_to_its_node(tmp_path):
    script = f'from torch.autograd.graph import wait; wait("{ENGINE}", 1)'
    trace = run_script(tmp_path, None, script).trace
    (launch,) = (call for call in trace.calls if call.operation == pb.LAUNCH)
    _, names = samples.stacks(trace)[launch.stack_id]
    assert [name for name in names if name in ("dispatch", "work")] == [*["dispatch"] * 5, "work"]


def test_two_different_backward_calls_at_once_give_no_line(tmp_path):
    script = f"""\
import gpu, threading
from torch.autograd.graph import call, wait
lock = threading.Lock()
lock.acquire()
other = threading.Thread(target=call, args=[lock.acquire])
other.start()
while __import__("sys")._current_frames()[other.ident].f_code.co_name != "call":
    pass
wait("{ENGINE}", 1)
lock.release()
other.join()
wait("{ENGINE}", 1)
"""
    assert script_lines(run_script(tmp_path, None, script).trace) == [[], [12]]


def test_jaxs_threads_take_the_line_of_the_thread_that_is_in_jax(tmp_path):
    (tmp_path / "jaxlib").mkdir()
    library = shutil.copy(ENGINE, tmp_path / "jaxlib/_jax.so")
    script = f"""\
import gpu, ctypes, time
from jax._src.array import wait
wait("{library}", 3); time.sleep(0.001)
wait("{library}", 1); time.sleep(0.001)
ctypes.CDLL("{library}").run_on_worker(1, None, False)
"""
    assert script_lines(run_script(tmp_path, None, script).trace) == [[3], [3], [3], [4], []]


def test_jaxs_threads_hash_no_memory_that_queued_work_may_fill(tmp_path):
    """A batch, like a graph or a host function, may write to any pinned memory."""
    (tmp_path / "jaxlib").mkdir()
    library = shutil.copy(ENGINE, tmp_path / "jaxlib/_jax.so")
    script = f"""\
import gpu
from ctypes import CDLL, byref, c_size_t, c_void_p
from jax._src.array import wait
cuda, host, device, size = CDLL(None), c_void_p(), c_void_p(), c_size_t(65536)
cuda.cudaMallocHost(byref(host), size), cuda.cudaMalloc(byref(device), size)
one, zeros = c_size_t(1), bytes(64)
cuda.cudaMemcpyBatchAsync(byref(device), byref(host), byref(one), one, zeros, zeros, one, None)
def upload():
    cuda.cudaMemcpyAsync(device, host, size, 1, None)
upload()
wait("{library}", 0, upload)
"""
    copies = [
        call for call in run_script(tmp_path, None, script).trace.calls if call.bytes == 65536
    ]
    hashed = [
        call.content_hash != ABSENT
        for call in sorted(copies, key=lambda call: call.start_ns)
        if call.operation == pb.COPY
    ]
    assert hashed == [False, False]


@every_version
def test_threads_that_run_end_and_outlive_the_interpreter_do_no_harm(tmp_path, version):
    script = f"""\
import gpu, threading, time
from torch.autograd.graph import wait
def dive(depth):
    return dive(depth - 1) if depth else eval("1")
def churn():
    while True:
        thread = threading.Thread(target=dive, args=[800], daemon=True)
        thread.start()
        thread.join()
def forever():
    while True:
        gpu.launch(0, None)
        time.sleep(0.0005)
for target in churn, churn, forever:
    threading.Thread(target=target, daemon=True).start()
for _ in range(100):
    wait("{ENGINE}", 1)
"""
    lines = script_lines(run_script(tmp_path, version, script).trace)
    assert lines.count([17]) == 100
    assert all(stack in ([17], [12], []) for stack in lines)


@every_version
def test_deep_stacks_keep_both_ends_and_a_small_trace(tmp_path, version):
    script = """\
import gpu
def itself(depth):
    gpu.launch(0, None)
    depth and itself(depth - 1)
def even(depth):
    gpu.launch(0, None)
    depth and odd(depth - 1)
def odd(depth):
    even(depth)
itself(899)
even(449)
"""
    run = run_script(tmp_path, version, script)
    lines = script_lines(run.trace)
    assert lines[:900] == [[3, 10]] * 900
    assert lines[-1] == [6] + [9, 7] * 39 + [9] + [7, 9] * 11 + [7, 11]
    assert (tmp_path / "trace.pb").stat().st_size < 30_000
