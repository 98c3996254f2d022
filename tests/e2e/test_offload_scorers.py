"""The scorers of offload and predict --target. They judge accuracy on fixed files, not speed."""

import pytest

from bench.offload import bench as offload
from bench.target import bench as target


@pytest.fixture(autouse=True)
def no_arguments(monkeypatch):
    monkeypatch.setattr("sys.argv", ["bench"])


@pytest.mark.parametrize("scorer", [offload, target], ids=["offload", "target"])
def test_the_bundled_recordings_miss_no_target(scorer):
    assert scorer.main() == 0


@pytest.mark.parametrize("scorer", [offload, target], ids=["offload", "target"])
def test_no_recordings_is_a_failure(scorer, tmp_path, monkeypatch):
    (tmp_path / "manifest.json").write_text('{"workloads": []}')
    (tmp_path / "h200.json").write_text('{"kernel_ns": {}}')
    monkeypatch.setattr(offload, "TRACES", tmp_path)
    monkeypatch.setattr(target, "CARDS", tmp_path)
    with pytest.raises(SystemExit, match="no recordings"):
        scorer.main()
