"""The recorder and the scorer of a set of programs that played no part in the rules."""

import json
import subprocess
import sys

import pytest

from bench.savings import record_set, score_set
from e2e.test_replay_threads import check_promise
from support import analyzer
from support.paths import TRACES

PROGRAM = """import sys
print("checksum", 7)
print("loop_s", {"slow": 0.5, "fixed": 0.4, "pinned": 0.45}[sys.argv[1]])
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    (folder / "good.py").write_text(PROGRAM)
    (folder / "broken.py").write_text("import json\nraise SystemExit(3)")
    (folder / "recorder").write_text('#!/bin/sh\nshift 4\nexec "$@"\n')
    (folder / "recorder").chmod(0o755)
    names = ("broken", "good")
    entries = [dict(name=name, file=f"{name}.py", language="python", lines=[2]) for name in names]
    entries[1]["advised"] = {"pageable-transfer": "pinned"}
    (folder / "manifest.json").write_text(json.dumps(entries))
    command = [sys.executable, record_set.__file__, folder / "recorder", folder, folder / "out"]
    done = subprocess.run([*command, "--rounds", "2"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "broken: no checksum" in done.stderr
    return folder / "out"


def missed(recorded, value, low, high, line=2, finding="launch-bound"):
    saving = {"value": value * 1e6, "low": low * 1e6, "high": high * 1e6}
    elsewhere = dict(
        id=finding, fix="", file="/app/good.py", line=9, saving_ns=saving, saving_alone_ns=None
    )
    report = {"findings": [elsewhere | {"other_sites": [{"file": "/app/good.py", "line": line}]}]}
    cases, missing = score_set.evaluate([recorded] * 16, lambda trace, profile: report)
    assert set(missing) == {"broken"}
    return [target.observed for target in score_set.targets(cases) if not target.holds]


def test_each_figure_can_miss(recorded):
    assert missed(recorded, 103, 80, 120) == []
    assert missed(recorded, 107, 80, 120) == ["+7.0%"]
    assert missed(recorded, 120, 110, 130) == ["20.0%", "+20.0%", "0 of 16"]
    assert missed(recorded, 100, 50, 120) == ["2.40"]


def test_a_promise_is_compared_with_the_form_that_follows_its_advice(recorded):
    assert missed(recorded, 50, 40, 60, finding="pageable-transfer") == []
    assert missed(recorded, 50, 40, 60) == ["50.0%", "-50.0%", "0 of 16"]


def test_a_gain_that_is_not_found_is_a_miss(recorded):
    assert missed(recorded, 100, 80, 120, line=3) == ["100.0%", "-100.0%", "0 of 16", "inf"]


def test_a_librarys_call_for_each_item_becomes_one_batched_call():
    check_promise("ofdm_uplink", "launch-bound")
    finding = analyzer.data(TRACES / "savings/development/ofdm_uplink-slow.pb")["findings"][0]
    assert finding["fix"].startswith("Make one batched call for all the items")


def test_a_fix_that_others_overtake_says_what_it_saves_by_itself():
    path = TRACES / "savings/development/piano_transcribe-slow.pb"
    first, _, wait = analyzer.data(path)["findings"]
    assert first["saving_alone_ns"] is None and wait["after"]
    measured_ns = 213e6
    assert wait["saving_ns"]["high"] < wait["saving_alone_ns"]["low"] < measured_ns
    assert measured_ns < wait["saving_alone_ns"]["high"]
    assert "By itself it saves 173 ms" in analyzer.prose(path)


@pytest.mark.parametrize(("name", "gain_ns"), [("food_chain", 1714e6), ("mastery_year", 950e6)])
def test_the_arrays_that_jax_fills_count_as_part_of_its_transfers(name, gain_ns):
    """The gains are from doing without nearly all of their transfers."""
    report = analyzer.data(TRACES / f"savings/development/{name}-slow.pb")
    assert gain_ns < report["free_transfers_saving_ns"] < 1.25 * gain_ns


def test_pinning_also_speeds_up_the_edits_that_another_fix_still_sends():
    check_promise("dust_bust", "pageable-transfer")
    report = analyzer.data(TRACES / "savings/development/dust_bust-slow.pb")
    pinning, edits = report["findings"]
    assert edits["id"] == "mostly-unchanged-upload"
    assert report["combined_saving_ns"]["value"] >= pinning["saving_alone_ns"]["value"]


def test_a_loop_of_three_steps_that_all_compile():
    check_promise("balloon_drift", "recompilation", within=0.2)


def test_a_main_function_that_is_called_to_warm_up_hides_no_loop():
    report = analyzer.data(TRACES / "savings/development/sleep_staging-slow.pb")
    assert report["steps"]["count"] == 85
    check_promise("sleep_staging", "alloc-in-loop", within=0.25)


def test_a_script_writes_an_array_no_faster_than_its_host_allows():
    """It works 1.4 ms between two uploads of 34 MB, which take JAX 5 ms to copy."""
    check_promise("language_router", "pageable-transfer", within=0.25)


@pytest.mark.parametrize("name", ["tram_bunching", "kiln_firing"])
def test_the_lead_of_a_thread_outside_the_loop_is_no_gain_of_its_steps(name):
    """That thread has ended before the steady steps, which are all kernels."""
    finding = analyzer.data(TRACES / f"savings/development/{name}-slow.pb")["findings"][0]
    assert finding["id"] == "sync-in-loop"
    assert abs(finding["step_saving_ns"]["value"]) < 5000


def test_imports_hide_no_cost_between_a_loops_rounds():
    findings = analyzer.data(TRACES / "savings/development/emg_gestures-slow.pb")["findings"]
    assert ("first-touch", 74) in [(each["id"], each["line"]) for each in findings]


def test_launches_of_a_small_grid_may_run_side_by_side():
    check_promise("tread_wear", "small-blocks", within=0.03)


def test_an_array_that_the_script_had_no_time_to_make_is_not_made_from_its_results():
    (finding,) = analyzer.data(TRACES / "savings/development/overbooking-slow.pb")["findings"]
    assert (finding["id"], finding["line"]) == ("pageable-transfer", 78)
