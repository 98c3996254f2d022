"""Made-up traces with known answers: a Program plays calls against an idealised GPU.

    program = Program()
    program.start_up(200 * MS)
    program.upload(80 * MB, line=10)
    program.launch("scale", 5 * MS, line=11)
    program.download(4, line=12)
    program.save(path)

Every call takes `line`, its line in app.c, and any further columns of its row by name.

Host samples are taken, as a sampler would, of what each thread is said to do:

    program.host(3 * MS, stack=program.c_stack(("main", 9), ("parse", 40)))
    program.host(8 * MS, stack=waiting, activity=pb.WAITS_FOR_LOCK)
    program.beside(thread=2, ns=8 * MS, stack=decoding)  # what thread 2 did in those 8 ms
"""

import random
from collections import defaultdict
from contextlib import contextmanager

from support.tracefile import ABSENT, batch_packet, packet, pb

US, MS, SECOND = 10**3, 10**6, 10**9
KB, MB, GB = 10**3, 10**6, 10**9
START_NS = 1000 * SECOND
CALL_NS = 5 * US
LATENCY_NS = 2 * US
BYTES_PER_NS = {pb.PAGEABLE: 10, pb.PINNED: 50}
DEFAULT_STREAM = 7
SITE_PACKAGES = "/venv/lib/python3.12/site-packages/"
DEVICE = dict(
    name=b"Simulated GPU",
    multiprocessors=100,
    threads_per_multiprocessor=2048,
    blocks_per_multiprocessor=32,
    registers_per_multiprocessor=65536,
    shared_bytes_per_multiprocessor=228 * 1024,
    l2_bytes=50 * MB,
    memory_bytes=80 * GB,
    memory_bytes_per_second=3000 * GB,
    link_generation_max=5,
    link_width_max=16,
)

COUNTERS = pb.Reading.DESCRIPTOR.file.enum_types_by_name["Counter"].values_by_name.keys()


class Program:
    def __init__(self, command=("./app",), params=None, **device):
        self.header = pb.Header(
            magic="gpuprof trace",
            format_version=1,
            command=[word if isinstance(word, bytes) else word.encode() for word in command],
            pid=100,
            start_ns=START_NS,
            params=params and params.encode(),
            hashing=pb.HASHING_SAMPLED,
        )
        self.device = pb.Device(id=0, **DEVICE | device)
        self.now = START_NS
        self.thread = 1
        self.strings, self.stacks, self.modules = {}, {}, []
        self.frames, self.symbols, self.calls, self.work, self.phases = [], [], [], [], []
        self.readings = []
        self.samples = []
        self.doings = defaultdict(list)  # by thread: (start_ns, end_ns, columns of a host sample)
        self.look_ns = 4 * MS
        self.asleep_ns = 0
        self.done = defaultdict(int)  # by stream, engine or event
        self.next_address = 1 << 40

    def string(self, text):
        text = text if isinstance(text, bytes) else text.encode()
        return self.strings.setdefault(text, len(self.strings))

    def stack(self, *frames):
        """Frames outermost first, each (module, (function, file, line), ...), inlined first."""
        caller = ABSENT
        for depth, (module, *positions) in enumerate(frames, 1):
            if frames[:depth] not in self.stacks:
                number = self.stacks[frames[:depth]] = len(self.frames)
                if module not in self.modules:
                    self.modules.append(module)
                module_id = self.modules.index(module)
                self.frames.append(
                    dict(id=number, caller_id=caller, module_id=module_id, offset=16 * number + 16)
                )
                for function, file, line in positions:
                    names = dict(function_id=function, file_id=file)
                    ids = {key: self.string(name) for key, name in names.items() if name}
                    self.symbols.append(dict(frame_id=number, line=line, **ids))
            caller = self.stacks[frames[:depth]]
        return caller

    def c_stack(self, *functions):
        """(function, line) in app.c, outermost first."""
        return self.stack(*(("/home/user/app", (f, "src/app.c", line)) for f, line in functions))

    def python_stack(self, *frames, native=()):
        """(file, line, function), outermost first; then (module, function) for native frames."""
        caller = ABSENT
        for level in (*frames, *native):
            if (caller, level) not in self.stacks:
                number = self.stacks[caller, level] = len(self.frames)
                if len(level) == 3:
                    ids = dict(file_id=self.string(level[0]), function_id=self.string(level[2]))
                    columns = dict(line=level[1], **ids)
                else:
                    if level[0] not in self.modules:
                        self.modules.append(level[0])
                    columns = dict(module_id=self.modules.index(level[0]), offset=16 * number + 16)
                    if level[1]:
                        self.symbols.append(
                            dict(frame_id=number, function_id=self.string(level[1]))
                        )
                self.frames.append(dict(id=number, caller_id=caller, **columns))
            caller = self.stacks[caller, level]
        return caller

    def host(self, ns, stack=None, **doing):
        """With `stack`, the program gets host samples. `doing` is as for beside()."""
        self.now += int(ns)
        if stack is not None:
            self.beside(self.thread, ns, stack, **doing)

    def beside(self, thread, ns, stack, activity=pb.RUNNING, awaited=ABSENT, until=None):
        """Says what a thread did in the `ns` up to `until`, or up to now. It takes no time."""
        end = int(self.now if until is None else until)
        columns = dict(activity=activity, stack_id=stack, awaited_thread_id=awaited)
        self.doings[thread].append((end - int(ns), end, columns))

    def host_samples(self):
        """A look at each thread about every `look_ns`, from its first doing or call to its last.
        In between its doings, a thread runs with no stack. Looks at one wait share a row."""
        rows, chance = [], random.Random(1)
        for thread, doings in self.doings.items():
            calls = [call["start_ns"] for call in self.calls if call["thread_id"] == thread]
            doings = sorted(doings, key=lambda doing: doing[0])
            now, end = min([doings[0][0], *calls]), max([doings[-1][1], *calls])
            at, last = 0, None
            while now < end:
                ns = min(int(self.look_ns * chance.uniform(0.95, 1.05)), end - now)
                now += ns
                while at < len(doings) and doings[at][1] < now:
                    at += 1
                doing = doings[at] if at < len(doings) and doings[at][0] < now else None
                columns = doing[2] if doing else dict(activity=pb.RUNNING)
                if doing is last and columns["activity"] != pb.RUNNING:
                    rows[-1]["duration_ns"] += ns
                    rows[-1]["look_count"] += 1
                else:
                    span = dict(thread_id=thread, start_ns=now - ns, duration_ns=ns, look_count=1)
                    rows.append(span | columns)
                last = doing
        return rows

    def phase(self, kind, ns, **columns):
        self.phases.append(dict(kind=kind, start_ns=self.now, duration_ns=ns, **columns))
        self.now += ns

    @contextmanager
    def range(self, name):
        row = dict(kind=pb.RANGE, start_ns=self.now, thread_id=self.thread)
        yield
        self.phases.append(
            row | dict(duration_ns=self.now - row["start_ns"], name_id=self.string(name))
        )

    def sleep(self, ns):
        """All other time, waits included, is spent on one core."""
        self.now += int(ns)
        self.asleep_ns += int(ns)

    def sample(self, **columns):
        """`columns` are further ones of the row. The cores are `header.cores`."""
        self.samples.append(dict(time_ns=self.now, cpu_ns=self.wall_ns - self.asleep_ns) | columns)

    def start_up(self, ns=200 * MS):
        self.phase(pb.CONTEXT_START, ns, stream_id=DEFAULT_STREAM)

    def call(self, name, operation, ns=CALL_NS, line=1, stack=None, **columns):
        """A call that takes `ns`. Returns its row."""
        if stack is None:
            stack = self.stack(("/home/user/app", ("main", "src/app.c", line)))
        row = dict(
            correlation_id=len(self.calls) + 1,
            thread_id=self.thread,
            start_ns=self.now,
            duration_ns=int(ns),
            operation=operation,
            flags=0,
            name_id=self.string(name),
            stack_id=stack,
        )
        self.calls.append(row | columns)
        self.now += int(ns)
        return self.calls[-1]

    def block_until(self, end_ns):
        """Makes the last call return no earlier."""
        self.now = max(self.now, end_ns)
        self.calls[-1]["duration_ns"] = self.now - self.calls[-1]["start_ns"]

    def queue(self, engine, stream, ns, **columns):
        """Device work for the last call. Returns when it ends."""
        start = max(self.now, self.done[stream], self.done[engine]) + US
        self.done[stream] = self.done[engine] = start + int(ns)
        timing = dict(start_ns=start, duration_ns=int(ns), stream_id=stream, device_id=0)
        self.work.append(dict(correlation_id=len(self.calls), **timing) | columns)
        return start + int(ns)

    def launch(self, name, ns, blocks=8000, threads=256, stream=DEFAULT_STREAM, work=None, **call):
        """`work` has further columns of the kernel's row."""
        self.call("cudaLaunchKernel", pb.LAUNCH, **call)
        shape = dict(grid_x=blocks, grid_y=1, grid_z=1, block_x=threads, block_y=1, block_z=1)
        kernel = dict(operation=pb.LAUNCH, name_id=self.string(name), registers=32)
        self.queue("kernels", stream, ns, **kernel, **shape | (work or {}))

    def read_counters(self, name, ns, blocks=8000, threads=256, launches=1, **values):
        """A reading of one such launch. Values go by the schema's names, and are 0 unless given."""
        given = dict(REPLAY_NS=ns, ACTIVE_SHARE=1) | values
        row = [given.get(key, 0) for key in COUNTERS]
        shape = dict(kernel=name.encode(), blocks=blocks, block_threads=threads)
        self.readings.append(
            pb.Reading(**shape, traced_ns=ns, stands_for_ns=launches * ns, values=row)
        )

    def copy(self, direction, size, memory=pb.PAGEABLE, stream=None, rate=None, data=None, **call):
        """With `stream`, the asynchronous form. `data` is the hash of samples and of all bytes."""
        if data is not None:
            call = dict(content_hash=data, full_hash=data) | call
        name, flags = ("cudaMemcpyAsync", pb.ASYNC) if stream else ("cudaMemcpy", 0)
        self.call(name, pb.COPY, **dict(flags=flags, bytes=size) | call)
        kinds = (memory, pb.DEVICE) if direction == pb.UPLOAD else (pb.DEVICE, memory)
        end = self.queue(
            ("copies", direction),
            stream or DEFAULT_STREAM,
            LATENCY_NS + size / (rate or BYTES_PER_NS[memory]),
            operation=pb.COPY,
            bytes=size,
            direction=direction,
            source_kind=kinds[0],
            destination_kind=kinds[1],
        )
        inlined = direction == pb.UPLOAD and memory == pb.PAGEABLE and size <= 65536
        if not inlined and (not stream or memory == pb.PAGEABLE):
            self.block_until(end + US)

    def upload(self, size, **options):
        self.copy(pb.UPLOAD, size, **options)

    def download(self, size, **options):
        self.copy(pb.DOWNLOAD, size, **options)

    def allocate(self, size, operation=pb.ALLOCATE_DEVICE, ns=100 * US, **call):
        """Returns the address."""
        self.next_address += size
        self.call("cudaMalloc", operation, ns, address=self.next_address, bytes=size, **call)
        return self.next_address

    def free(self, address, operation=pb.FREE_DEVICE, ns=100 * US, **call):
        self.call("cudaFree", operation, 0, address=address, **call)
        self.block_until(max([self.now, *self.done.values()]) + ns)

    def synchronize(self, stream=None, **call):
        if stream:
            self.call("cudaStreamSynchronize", pb.WAIT_STREAM, US, stream_id=stream, **call)
        else:
            self.call("cudaDeviceSynchronize", pb.WAIT_DEVICE, US, **call)
        self.block_until((self.done[stream] if stream else max(self.done.values())) + US)

    def record_event(self, event, stream, **call):
        self.call("cudaEventRecord", pb.EVENT_RECORD, US, event_id=event, stream_id=stream, **call)
        self.done["event", event] = self.done[stream]

    def await_event(self, event, stream, **call):
        ids = dict(event_id=event, stream_id=stream)
        self.call("cudaStreamWaitEvent", pb.STREAM_WAIT_EVENT, US, **ids, **call)
        self.done[stream] = max(self.done[stream], self.done["event", event])

    @property
    def wall_ns(self):
        return self.now - START_NS

    def packets(self, rows=1000, exit_status=0):
        """Header, device, definitions, batches of `rows` calls and operations, and the end."""
        definitions = batch_packet(
            strings=[(number, text) for text, number in self.strings.items()],
            modules=[pb.Module(id=i, path=path.encode()) for i, path in enumerate(self.modules)],
            frames=self.frames,
            symbols=self.symbols,
            phases=self.phases,
            samples=self.samples,
            host_samples=self.host_samples(),
        )
        batches = [
            batch_packet(calls=self.calls[at : at + rows], work=self.work[at : at + rows])
            for at in range(0, max(len(self.calls), len(self.work)), rows)
        ]
        end = packet(end=pb.End(end_ns=self.now, exit_status=exit_status, peak_host_bytes=100 * MB))
        batches += [packet(counters=pb.Counters(readings=self.readings))] * bool(self.readings)
        return [packet(header=self.header), packet(device=self.device), definitions, *batches, end]

    def save(self, path, **options):
        path.write_bytes(b"".join(self.packets(**options)))
        return path
