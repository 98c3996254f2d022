"""The replay follows CUDA's and OpenCL's rules of order and blocking, and keeps the recorder's
hashing out of every price."""

import pytest

from support import analyzer
from support.paths import ROOT
from support.simulate import MB, MS, Program
from support.tracefile import pb

CASES = ROOT.parent / "shared/cases/traces"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="../shared/cases is not at hand")


def report_of(program, tmp_path):
    return analyzer.data(program.save(tmp_path / "trace.pb"))


def hash_for(program, ns):
    program.calls[-1]["recorder_ns"] = ns
    program.block_until(program.now + ns)


HASHED_CALLS = {
    "blocking upload": lambda program: program.upload(20 * MB),
    "blocking download": lambda program: program.download(20 * MB),
    "queued upload": lambda program: program.upload(20 * MB, memory=pb.PINNED, stream=1),
    "stream wait": lambda program: program.synchronize(1),
    "device wait": lambda program: program.synchronize(device_id=0),
}


@pytest.mark.parametrize("call", HASHED_CALLS)
def test_hashing_changes_neither_the_time_without_the_recorder_nor_a_saving(call, tmp_path):
    def report(hashing_ns):
        program = Program()
        for _ in range(20):
            program.upload(50 * MB, line=2)
            program.launch("step", MS, stream=1)
            program.synchronize(1)
            HASHED_CALLS[call](program)
            hash_for(program, hashing_ns)
        program.synchronize()
        result = report_of(program, tmp_path)
        assert result["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.001)
        return result["replay"]["without_recorder_ns"], result["findings"][0]["saving_ns"]

    assert report(9 * MS) == pytest.approx(report(0), rel=0.002)


@needs_cases
def test_full_hashes_of_a_real_run_are_the_recorders():
    replay = analyzer.data(CASES / "sparse_edit-full-hash.pb")["replay"]
    assert replay["wall_ns"] - replay["without_recorder_ns"] == pytest.approx(810 * MS, rel=0.05)
