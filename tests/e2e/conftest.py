"""Fixtures that several files use."""

import signal

import pytest

from browser import chromium
from support import analyzer, standin


@pytest.fixture(scope="session", autouse=True)
def children_obey_signals():
    """Children inherit an ignored signal, as under nohup, but not a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def machine(tmp_path):
    """tests/gpu runs some of these tests again, with a real GPU in its place."""
    return standin.machine(tmp_path)


@pytest.fixture
def report_of(tmp_path):
    return lambda program, *options: analyzer.data(program.save(tmp_path / "trace.pb"), *options)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not chromium.PROGRAM:
        pytest.skip("Chromium is not installed")
    started = chromium.Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()
