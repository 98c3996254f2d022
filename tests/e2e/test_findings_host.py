"""input-bound, host-overlap and what the top host function costs, on made-up traces."""

import pytest

from browser import packed
from e2e.test_findings_rules import DOWN, PINNED, UP, advice, explained, near, saving
from support import analyzer
from support.simulate import MB, MS, SECOND, SITE_PACKAGES, US, Program
from support.tracefile import pb

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
LOADER = SITE_PACKAGES + "torch/utils/data/dataloader.py"
FETCH = SITE_PACKAGES + "torch/utils/data/_utils/fetch.py"
TRAIN = (("train.py", 50, "<module>"), ("train.py", 20, "train"))
IN_LOADER = (*TRAIN, (LOADER, 700, "_BaseDataLoaderIter.__next__"))
FETCHING = (*IN_LOADER, (FETCH, 52, "fetch"))
BY_INDEX = (*FETCHING, ("data.py", 12, "Images.__getitem__"))
AWAITING = (*IN_LOADER, (LOADER, 1200, "_MultiProcessingDataLoaderIter._try_get_data"))
STEPS = 40


def script(cores=16):
    program = Program(("python3", "train.py"))
    program.header.cores = cores
    program.start_up(300 * MS)
    program.host(5 * SECOND, program.python_stack(("train.py", 1, "<module>")))
    return program


def train(program, kernel_ns=40 * MS):
    def at(line):
        return dict(stack=program.python_stack(TRAIN[0], ("train.py", line, "train")))

    program.upload(MB, **PINNED, **at(21))
    program.launch("forward", kernel_ns, blocks=1, threads=1, **at(22))
    program.download(4, **PINNED, **at(23))


def loading(frames=BY_INDEX, cores=16, load_ns=320 * MS, steps=STEPS, **doing):
    program = script(cores)
    for _ in range(steps):
        program.host(load_ns, program.python_stack(*frames), **doing)
        train(program)
    return program


def with_workers(workers, cores=16, cpu_share=1, batch_ns=400 * MS):
    """They finish together, so the loop waits once for every `workers` batches."""
    program = script(cores)
    start_ns = program.now
    for step in range(12 * workers):
        ready_ns = start_ns + (step // workers + 1) * batch_ns
        waiting = dict(stack=program.python_stack(*AWAITING), activity=pb.WAITS_FOR_SOCKET)
        program.host(max(ready_ns - program.now, 1), **waiting)
        cpu_ns = int(cpu_share * workers * (program.now - start_ns))
        program.sample(child_count=workers, child_cpu_ns=cpu_ns)
        train(program)
    return program


def input_bound(report):
    return [finding for finding in report["findings"] if finding["id"] == "input-bound"]


def step_saving(finding):
    return finding["step_saving_ns"]["value"]


def test_a_loader_gets_workers_that_keep_up_and_names_the_dataset(tmp_path):
    found = explained(loading(), tmp_path)
    assert (found["id"], found["site"]) == ("input-bound", "data.py:12 Images.__getitem__")
    assert found["workers"] == 11 and "num_workers=11" in found["fix"]
    assert "num_workers=11)" in found["sketch"]["after"]
    assert step_saving(found) == near(320 * MS, 0.04)
    assert found["saving_ns"]["value"] == near((STEPS - 1) * 320 * MS, 0.02)
    assert found["stack"][0]["where"] == found["site"] and not found["other_sites"]


@pytest.mark.parametrize("cores", [2, 4, 6])
def test_workers_never_outnumber_the_cores(tmp_path, cores):
    found = explained(loading(cores=cores), tmp_path)
    assert found["workers"] == cores
    assert 360 * MS - step_saving(found) == near(360 * MS / cores, 0.2)


def test_one_core_has_no_room_for_a_worker_unless_that_waits(report_of):
    assert not input_bound(report_of(loading(cores=1)))
    found = report_of(loading(cores=1, activity=pb.WAITS_FOR_FILE))["findings"][0]
    assert found["workers"] == 1 and step_saving(found) == near(40 * MS, 0.05)


def test_ranks_share_the_cores(tmp_path):
    program = loading()
    program.header.rank, program.header.world_size = 0, 4
    assert explained(program, tmp_path)["workers"] == 4


def test_a_dataset_that_is_iterated_gets_one_worker_since_more_would_repeat_it(tmp_path):
    found = explained(loading((*FETCHING, ("data.py", 30, "Stream.__iter__"))), tmp_path)
    assert found["workers"] == 1 and "repeat the data" in found["fix"]
    assert step_saving(found) == near(40 * MS, 0.05)


def test_a_dataset_that_uses_the_gpu_gets_no_workers(report_of):
    program = script()
    for _ in range(STEPS):
        program.host(320 * MS, program.python_stack(*BY_INDEX))
        program.launch("resize", 10 * US, stack=program.python_stack(*BY_INDEX))
        train(program)
    assert not input_bound(report_of(program))


def test_loading_that_is_shorter_than_a_look_is_priced_too(tmp_path):
    program = script()
    for _ in range(3000):
        program.host(1500 * US, program.python_stack(*BY_INDEX))
        program.host(2 * MS, program.python_stack(*TRAIN))
        train(program, kernel_ns=10 * US)
    found = explained(program, tmp_path)
    assert found["workers"] == 1 and step_saving(found) == near(1100 * US, 0.1)


def test_loading_that_the_gpu_hides_is_left_alone(report_of):
    program = script()
    for _ in range(STEPS):
        program.host(30 * MS, program.python_stack(*BY_INDEX))
        program.launch("forward", 40 * MS, stack=program.python_stack(*TRAIN))
    program.synchronize()
    assert advice(report_of(program)) == []


def test_each_epoch_waits_for_its_first_batch(report_of):
    program = script()
    for _ in range(8):
        for _ in range(5):
            program.host(320 * MS, program.python_stack(*BY_INDEX))
            train(program)
        program.launch("validate", 2 * SECOND, line=30)
        program.synchronize(line=31)
    assert saving(report_of(program)) == near(8 * 4 * 320 * MS)


def test_busy_workers_get_more_of_them(tmp_path):
    found = explained(with_workers(4), tmp_path)
    assert (found["id"], found["site"]) == ("input-bound", "train.py:20 train")
    assert found["evidence"] == "The GPU waits for 4 workers busy on the CPU"
    assert 10 <= found["workers"] <= 14
    assert step_saving(found) == near(60 * MS, 0.1)


def test_the_page_shows_a_step_that_more_workers_shorten(tmp_path):
    page = tmp_path / "page.html"
    analyzer.run(with_workers(4).save(tmp_path / "trace.pb"), "--html", page)
    before, after = packed.explorers(page, "fix")[0]
    assert before["lengthNs"] - after["lengthNs"] == near(4 * 60 * MS, 0.15)


def test_workers_that_wait_for_storage_may_gain_nothing(tmp_path):
    found = explained(with_workers(4, cores=12, cpu_share=0.1), tmp_path)
    assert "storage" in found["evidence"] and "storage" in found["precondition"]
    assert found["workers"] == 12 and step_saving(found) == near(60 * MS, 0.1)
    assert found["saving_ns"]["low"] < 0.2 * found["saving_ns"]["value"]


def test_workers_that_fill_the_cores_get_a_note_and_no_advice(report_of):
    report = report_of(with_workers(4, cores=4))
    assert not input_bound(report)
    assert "Its 4 workers leave no room for more on the 4 cores" in report["caveats"][0]


def in_libc(program, function, *frames):
    callers = (("/home/user/app", (name, "src/app.c", line)) for name, line in frames)
    return program.stack(*callers, (LIBC, (function, None, 0)))


def chunks(host_code, result_bytes=MB, steps=STEPS, **device):
    program = Program(**device)
    program.header.cores = 8
    for step in range(steps):
        host_code(program)
        program.upload(MB, line=11, data=step + 1, **PINNED, **UP)
        program.launch("work", 30 * MS, blocks=1, threads=1, line=12)
        program.download(result_bytes, line=13, data=step + 1000, **PINNED, **DOWN)
    return program


def read_and_parse(program, **doing):
    program.host(12 * MS, in_libc(program, "_IO_fread", ("main", 10), ("load", 40)), **doing)
    program.host(8 * MS, program.c_stack(("main", 10), ("load", 41), ("parse", 60)))


def test_a_reader_moves_to_a_thread_with_its_parsing(tmp_path):
    found = explained(chunks(read_and_parse, result_bytes=4), tmp_path)
    assert (found["id"], found["site"], found["workers"]) == ("input-bound", "app.c:40 load", 1)
    assert step_saving(found) == near(20 * MS, 0.1)
    assert "pthread_create" in found["sketch"]["after"]


def test_only_the_reading_moves_where_the_rest_may_use_results(tmp_path):
    assert step_saving(explained(chunks(read_and_parse), tmp_path)) == near(12 * MS, 0.1)


def test_reading_ahead_gains_no_more_than_the_rest_of_the_step(tmp_path):
    def read(program):
        program.host(90 * MS, in_libc(program, "read", ("main", 10)), activity=pb.WAITS_FOR_FILE)

    assert step_saving(explained(chunks(read), tmp_path)) == near(30 * MS, 0.05)


def test_requests_cannot_be_read_ahead(report_of):
    def receive(program):
        program.host(20 * MS, in_libc(program, "read", ("main", 10)), activity=pb.WAITS_FOR_SOCKET)

    assert advice(report_of(chunks(receive))) == []


def test_a_generator_that_decodes_files_is_read_ahead(tmp_path):
    generator = (*TRAIN, ("train.py", 8, "batches"))
    image = (SITE_PACKAGES + "PIL/ImageFile.py", 300, "ImageFile.load")
    program = script()
    for _ in range(STEPS):
        program.host(20 * MS, program.python_stack(*generator, image))
        program.host(10 * MS, program.python_stack(*TRAIN, ("train.py", 9, "batches")))
        train(program)
    found = explained(program, tmp_path)
    assert (found["id"], found["site"]) == ("input-bound", "train.py:8 batches")
    assert step_saving(found) == near(30 * MS, 0.1)
    assert "ThreadPoolExecutor" in found["sketch"]["after"]


@pytest.mark.parametrize("works_ahead", [True, False])
def test_a_producer_gets_company_but_a_thread_that_is_joined_does_not(report_of, works_ahead):
    def wait_for_thread(program):
        making = program.c_stack(("produce", 70), ("decode", 80))
        waiting = dict(activity=pb.WAITS_FOR_LOCK, awaited=2)
        program.host(60 * MS, in_libc(program, "sem_wait", ("main", 10)), **waiting)
        program.beside(2, 60 * MS, making)
        doing = {} if works_ahead else dict(activity=pb.WAITS_FOR_LOCK)
        program.beside(2, 30 * MS, making, until=program.now + 30 * MS, **doing)

    report = report_of(chunks(wait_for_thread))
    assert advice(report) == ([("input-bound", 80)] if works_ahead else [])
    for found in report["findings"]:
        assert found["workers"] == 4 and step_saving(found) == near(60 * MS, 0.1)


def test_a_producer_that_waits_for_the_loop_in_turn_gets_no_help(report_of):
    def shake_hands(program):
        making = program.c_stack(("producer", 80))
        waiting = dict(activity=pb.WAITS_FOR_LOCK, awaited=2)
        program.host(60 * MS, in_libc(program, "sem_wait", ("main", 10)), **waiting)
        program.beside(2, 30 * MS, making, until=program.now - 30 * MS, activity=pb.WAITS_FOR_LOCK)
        program.beside(2, 30 * MS, making)
        program.beside(2, 30 * MS, making, until=program.now + 30 * MS)

    assert not input_bound(report_of(chunks(shake_hands)))


def prepared(download=None, steps=STEPS):
    program = Program()
    for step in range(steps):
        program.host(20 * MS, program.c_stack(("main", 10), ("prepare", 40)))
        program.upload(MB, stream=7, line=11, data=step + 1, **PINNED, **UP)
        program.launch("work", 30 * MS, blocks=1, threads=1, line=12)
        if download:
            program.download(download, stream=7, line=13, **PINNED, **DOWN)
        program.synchronize(stream=7, line=14)
    return program


def test_work_that_can_see_no_result_is_double_buffered(tmp_path):
    found = explained(prepared(), tmp_path)
    assert (found["id"], found["site"]) == ("host-overlap", "app.c:40 prepare")
    assert found["fix"] == "Do that work before the wait at app.c:14 main, into a second buffer"
    assert found["saving_ns"]["value"] == near((STEPS - 1) * 20 * MS, 0.05)
    assert "pinned[(i + 1) % 2]" in found["sketch"]["after"]


@pytest.mark.parametrize("size", [4, MB])
def test_work_that_may_feed_on_results_is_priced_but_not_advised(report_of, size):
    report = report_of(prepared(download=size))
    assert "host-overlap" not in [f["id"] for f in report["findings"] + report["minor_findings"]]
    (note,) = report["caveats"]
    assert "host-overlap at app.c:40 prepare" in note and "download at app.c:13" in note


def test_kernels_that_can_write_host_memory_leave_no_proof(report_of):
    program = prepared()
    program.allocate(MB, operation=pb.ALLOCATE_MANAGED)
    assert advice(report_of(program)) == []


def test_one_turn_with_a_download_spoils_the_proof_for_all(report_of):
    program = Program()
    for step in range(STEPS):
        program.host(20 * MS, program.c_stack(("main", 10), ("prepare", 40)))
        program.upload(MB, stream=7, line=11, data=step + 1, **PINNED, **UP)
        program.launch("work", 30 * MS, blocks=1, threads=1, line=12)
        program.synchronize(stream=7, line=14)
        if step % 10 == 5:
            program.download(4, line=15, **DOWN)
    assert "host-overlap" not in dict(advice(report_of(program)))


@pytest.mark.parametrize(("module", "found"), [("app", 1), ("libmpi.so.40", 0)])
def test_work_before_the_download_moves_before_the_wait_unless_it_communicates(
    report_of, module, found
):
    program = Program()
    program.launch("work", 300 * MS, line=10)
    program.synchronize(line=11)
    main = ("/home/user/app", ("main", "src/app.c", 12))
    program.host(500 * MS, program.stack(main, (f"/usr/lib/{module}",)))
    program.download(MB, line=13, **PINNED, **DOWN)
    report = report_of(program)
    assert advice(report) == [("host-overlap", 12)] * found
    assert report["combined_saving_ns"]["value"] == near(found * 300 * MS)


def test_results_are_written_behind_the_loop(tmp_path):
    def write(program):
        program.host(20 * MS, in_libc(program, "fwrite", ("main", 14), ("save", 90)))

    found = explained(chunks(write), tmp_path)
    assert (found["id"], found["site"]) == ("host-overlap", "app.c:90 save")
    assert step_saving(found) == near(20 * MS, 0.1)


def solve(program):
    program.host(50 * MS, program.c_stack(("main", 10), ("solve", 40)))
    program.host(10 * MS, program.c_stack(("main", 10), ("check", 50)))


def test_without_a_rule_the_top_function_is_priced(tmp_path):
    trace = chunks(solve).save(tmp_path / "trace.pb")
    top = analyzer.data(trace)["free_host_function"]
    assert (top["function"], top["file"], top["line"]) == ("solve", "src/app.c", 40)
    assert top["saving_ns"] == near(STEPS * 50 * MS) and top["step_saving_ns"] == near(50 * MS)
    assert "If solve (app.c:40) took no time, the run would gain " in analyzer.prose(trace)


def test_the_top_function_gains_only_what_the_gpu_does_not_hide(report_of):
    program = Program()
    for _ in range(STEPS):
        program.launch("work", 30 * MS, line=12)
        program.host(50 * MS, program.c_stack(("main", 10), ("solve", 40)))
    program.synchronize()
    assert report_of(program)["free_host_function"]["saving_ns"] == near(STEPS * 20 * MS, 0.05)


def test_advice_that_gains_most_of_that_stands_alone(tmp_path):
    assert "took no time" not in analyzer.prose(loading().save(tmp_path / "trace.pb"))


def test_without_samples_the_place_is_priced_and_nothing_is_advised(tmp_path):
    trace = chunks(lambda program: program.host(60 * MS)).save(tmp_path / "trace.pb")
    report = analyzer.data(trace)
    top = report["free_host_function"]
    assert advice(report) == [] and (top["function"], top["before_site"]) == (None, "app.c:11 main")
    assert top["step_saving_ns"] == near(60 * MS)
    assert "no host samples" in analyzer.prose(trace)


@pytest.mark.parametrize("frames", [AWAITING, BY_INDEX])
def test_a_loaders_fresh_tensors_are_pinned_by_the_loader(report_of, frames):
    program = script()
    for step in range(STEPS):
        program.host(5 * MS, program.python_stack(*frames))
        stack = program.python_stack(TRAIN[0], ("train.py", 21, "train"))
        fresh = dict(source_address=(step + 1) << 32, address=1 << 44, data=step + 1)
        program.upload(100 * MB, rate=4, stack=stack, **fresh)
        program.launch("forward", MS, blocks=1, threads=1, stack=stack)
    program.synchronize()
    (found,) = [each for each in report_of(program)["findings"] if each["id"].startswith("page")]
    assert found["fix"] == "Give the DataLoader pin_memory=True"
    pinned_gain_ns = 100 * MB / 4 - 100 * MB / 53
    if frames is AWAITING:
        assert step_saving(found) == near(pinned_gain_ns, 0.15)
    else:
        assert 0 < step_saving(found) < 0.8 * pinned_gain_ns


def test_a_loader_that_pins_is_not_told_to(report_of):
    program = script()
    for step in range(STEPS):
        program.host(5 * MS, program.python_stack(*AWAITING))
        stack = program.python_stack(TRAIN[0], ("train.py", 19, "train"))
        program.upload(100 * MB, rate=4, stack=stack, data=step + 1, **UP)
        train(program, MS)
    (found,) = [each for each in report_of(program)["findings"] if each["id"].startswith("page")]
    assert found["fix"].startswith("Keep the buffer in pinned memory")
