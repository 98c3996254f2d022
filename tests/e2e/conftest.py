"""Fixtures that several files use."""

import pytest

from support import analyzer, standin


@pytest.fixture
def machine(tmp_path):
    """tests/gpu runs some of these tests again, with a real GPU in its place."""
    return standin.machine(tmp_path)


@pytest.fixture
def report_of(tmp_path):
    return lambda program, *options: analyzer.data(program.save(tmp_path / "trace.pb"), *options)
