"""Random programs are recorded, and then played with and without their advice, followed to the
letter. Kernels and the host must see the same data either way."""

import random
from collections import Counter

from e2e.test_shim_content import record_steps
from support import analyzer, standin

pytestmark = standin.needs_recorder

RESENDS = ("repeated-upload", "round-trip", "mostly-unchanged-upload")
TURNS = [
    "EDIT upload launch",
    "EDIT upload launch download",
    "launch download EDIT upload",
    "download launch EDIT upload launch",
    "download EDIT upload launch upload launch",
]


def random_program(seed):
    """The host changes one byte: never, once in the run, now and then, or on every turn."""
    rng = random.Random(seed)
    size, turns = int(2 ** rng.uniform(12, 22.5)), rng.randrange(30, 90)
    edited = rng.sample(range(turns), [0, 1, turns // 8, turns][seed % 4])
    steps = [(rng.choice(["pageable", "pinned"]), size)]
    for turn in range(turns):
        for word in TURNS[seed // 4 % len(TURNS)].split():
            if word != "EDIT":
                steps.append((word, ""))
            elif turn in edited:
                steps.append(("edit", rng.randrange(size)))
    return steps


def play(steps, finding=None):
    """What each kernel and download sees. Data is the sum of the changes made to it."""
    fix = finding["fix"] if finding else ""
    host, device, kept = Counter(), Counter({"uninitialised": 1}), None
    changes, seen = Counter(), []
    is_return = bool(finding) and " returns " in finding["evidence"]
    for step, argument in steps:
        if step == "edit":
            host[argument] += 1
            changes[argument] += 1
        elif step == "launch":
            seen.append(device.copy())
            device["kernel"] += 1
        elif step == "download":
            seen.append(device.copy())
            if is_return:
                kept, changes = device.copy(), Counter()
            else:
                changes.update(device)
                changes.subtract(host)
            host = device.copy()
        elif step == "upload":
            has_changed = any(changes.values())
            if not fix or kept is None or ("only when" in fix and has_changed):
                kept = device = host.copy()
            else:
                if "on the device (" not in fix:
                    kept = device
                if "only the changes" in fix:
                    kept = kept + changes
            device, changes = kept.copy(), Counter()
    return seen


def test_the_model_notices_advice_that_loses_a_change():
    once = dict(fix="Upload it once; keep the original on the device (1 MB more)", evidence="")
    stays = dict(fix="Drop the upload; it is still on the device", evidence="1 MB returns same")
    for seed, finding, is_safe in [(0, once, 1), (3, once, 0), (8, stays, 1), (12, stays, 0)]:
        steps = random_program(seed)
        assert (play(steps, finding) == play(steps)) == is_safe


def test_no_advice_loses_a_change(tmp_path):
    advised = Counter()
    for seed in range(60):
        steps, folder = random_program(seed), tmp_path / str(seed)
        folder.mkdir()
        text = " ".join(f"{step} {argument}" for step, argument in steps)
        variables = dict(GPUPROF_HASH="full") if seed < 20 else {}
        report = analyzer.data(record_steps(standin.machine(folder), text, **variables))
        for finding in report["findings"] + report["minor_findings"]:
            if finding["id"] in RESENDS:
                assert play(steps, finding) == play(steps), (seed, finding["fix"])
                advised[finding["id"]] += 1
    assert set(advised) == set(RESENDS), advised
