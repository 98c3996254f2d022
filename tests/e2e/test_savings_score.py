"""`make bench-savings` holds on the bundled recordings, and fails where findings are wrong."""

import copy
import functools

import pytest

from bench.savings.score import evaluate, run_analyzer, targets
from support.paths import TRACES

analyze = functools.cache(run_analyzer)


def missed(spoil=None, with_profile=False):
    def spoiled(trace, profile):
        report = copy.deepcopy(analyze(trace, profile))
        if spoil and report["findings"]:
            spoil(report, report["findings"])
        return report

    score = evaluate(TRACES / "savings", with_profile, spoiled)
    return " ".join(target.text for target in targets(score) if not target.holds)


@pytest.mark.parametrize("with_profile", [False, True])
def test_no_target_is_missed(with_profile):
    assert missed(with_profile=with_profile) == ""


def drop_second(report, findings):
    del findings[1:]


def inflate_first_of_two(report, findings):
    if len(findings) > 1:
        findings[0]["saving_ns"]["value"] *= 100


def widen(report, findings):
    for saving in (report["combined_saving_ns"], *(each["saving_ns"] for each in findings)):
        saving.update(low=0, high=10**15)


def misplace(report, findings):
    findings[0]["site"] = "elsewhere.c:1 main"


@pytest.mark.parametrize(
    ("spoil", "target"),
    [
        (drop_second, "every fault is found"),
        (inflate_first_of_two, "every fault is found"),
        (widen, "the median range"),
        (misplace, "the right finding is first"),
        (misplace, "seqscan is told to pin"),
    ],
)
def test_wrong_findings_miss_a_target(spoil, target):
    assert target in missed(spoil)
