"""Random programs are recorded, and then played with and without their advice, followed to the
letter. Kernels and the host must see the same data either way."""

import random
import re
from collections import Counter, defaultdict

import pytest

from e2e.test_shim_content import record_steps
from support import analyzer, standin

pytestmark = standin.needs_recorder

RESENDS = ("repeated-upload", "round-trip", "mostly-unchanged-upload")
# A `launch` or `patch` writes to the data and a `spin` does not. After `report`, which has no wait
# of its own, the host will `read` what that downloads. Numbers choose a host buffer.
TURNS = [
    "EDIT upload launch",
    "EDIT upload launch download",
    "launch download EDIT upload",
    "download launch EDIT upload launch",
    "download EDIT upload launch upload launch",
    "0 upload RARELY 1 download",
    "SOMETIMES_1 EDIT upload launch 0 download",
    "LATER_1 upload launch",
    "launch report EDIT upload read",
    "launch download report EDIT upload read",
]


def random_program(seed):
    """The host, or a kernel, changes one byte: never, once, now and then, or on every turn."""
    rng = random.Random(seed)
    words = TURNS[seed // 4 % len(TURNS)].split()
    # A small upload waits for nothing, or costs no more than the wait that would replace it.
    size = int(2 ** rng.uniform(20 if "read" in words else 12, 22.5))
    turns = rng.randrange(30, 90)
    edited = rng.sample(range(turns), [0, 1, turns // 8, turns][seed % 4])
    steps = [(rng.choice(["pageable", "pinned"]), size)]
    if "RARELY" not in words:
        steps += [("use", 1), ("fill", ""), ("use", 0)]
    for turn in range(turns):
        special = {
            "EDIT": [("edit", rng.randrange(size))] * (turn in edited),
            "RARELY": [("patch", "") if turn in edited else ("spin", 0)],
            "SOMETIMES_1": [("use", int(turn % 10 == 9))],
            "LATER_1": [("use", int(turn > turns // 2))],
            "0": [("use", 0)],
            "1": [("use", 1)],
        }
        for word in words:
            steps += special.get(word, [(word, "")])
    return steps


class Player:
    """Data is the sum of the changes made to it. `seen` is what each kernel and the host get."""

    def __init__(self, finding):
        self.fix = finding["fix"] if finding else ""
        self.is_return = bool(finding) and RETURNS in finding["evidence"]
        self.hosts, self.changes = defaultdict(Counter), defaultdict(Counter)
        self.device, self.kept = Counter({"uninitialised": 1}), {}
        self.source, self.last_source, self.is_reporting, self.seen = 0, None, False, []

    @property
    def slot(self):
        return self.source if "each" in self.fix else 0

    def use(self, number):
        self.source = number

    def edit(self, at):
        self.hosts[self.source][at] += 1
        self.changes[self.source][at] += 1

    def fill(self, _):
        """Before the loop, so the advice does not see it as a change."""
        self.hosts[self.source]["filled"] += 1

    def spin(self, _):
        self.seen.append(self.device.copy())

    def launch(self, _):
        self.spin(0)
        self.device["kernel"] += 1

    patch = launch

    def report(self, _):
        self.is_reporting = True

    def read(self, _):
        self.seen.append("too early" if self.is_reporting else "report")

    def download(self, _):
        self.spin(0)
        changes = self.changes[self.source]
        if self.is_return:
            self.kept[self.slot], self.last_source = self.device.copy(), self.source
            changes.clear()
        else:
            changes.update(self.device)
            changes.subtract(self.hosts[self.source])
        self.hosts[self.source], self.is_reporting = self.device.copy(), False

    def upload(self, _):
        fix, changes = self.fix, self.changes[self.source]
        is_other = self.source != self.last_source
        if (
            not fix
            or self.slot not in self.kept
            or ("only when" in fix and any(changes.values()))
            or (is_other and re.search("other data|another buffer|whichever buffer", fix))
        ):
            data, self.is_reporting = self.hosts[self.source].copy(), False
        else:
            data = self.kept[self.slot] if "on the device (" in fix else self.device
            data = data + changes if "only the changes" in fix else data
            self.is_reporting &= "keep the upload's wait" not in fix
        self.kept[self.slot], self.device, self.last_source = data, data.copy(), self.source
        changes.clear()


def play(steps, finding=None):
    player = Player(finding)
    for step, argument in steps[1:]:
        getattr(player, step)(argument)
    return player.seen


RETURNS = "is downloaded and uploaded again"
ORIGINAL = "; keep the original on the device (1 MB more)"
STAYS = "; it is still on the device"
WHEN_CHANGED = "Upload it only when the host has changed it"


@pytest.mark.parametrize(
    ("seed", "verb", "fix", "is_safe"),
    [
        (0, "is uploaded again", "Upload it once" + ORIGINAL, True),
        (3, "is uploaded again", "Upload it once" + ORIGINAL, False),
        (8, RETURNS, "Drop the upload" + STAYS, True),
        (12, RETURNS, "Drop the upload" + STAYS, False),
        (22, RETURNS, WHEN_CHANGED + STAYS, False),
        (24, RETURNS, WHEN_CHANGED + STAYS, False),
        (24, RETURNS, WHEN_CHANGED + " or sends other data" + STAYS, True),
        (32, "is uploaded again", "Upload it once" + ORIGINAL, False),
        (
            32,
            "is uploaded again",
            "Upload it once" + ORIGINAL + " (but keep the upload's wait)",
            True,
        ),
    ],
)
def test_the_model_notices_advice_that_changes_a_result(seed, verb, fix, is_safe):
    steps = random_program(seed)
    assert (play(steps, dict(fix=fix, evidence=f"1 MB {verb} same")) == play(steps)) == is_safe


@pytest.mark.parametrize("kind", range(len(TURNS)), ids=TURNS)
def test_no_advice_changes_a_result(tmp_path, kind):
    advised = 0
    for seed in [4 * (kind + len(TURNS) * lap) + rate for lap in range(2) for rate in range(4)]:
        steps, folder = random_program(seed), tmp_path / str(seed)
        folder.mkdir()
        text = " ".join(f"{step} {argument}" for step, argument in steps if step != "read")
        variables = dict(GPUPROF_HASH="full") if seed < 4 * len(TURNS) else {}
        variables["STANDIN_QUIRKS"] = "slow-copies"
        report = analyzer.data(record_steps(standin.machine(folder), text, **variables))
        for finding in report["findings"] + report["minor_findings"]:
            if finding["id"] in RESENDS:
                assert play(steps, finding) == play(steps), (seed, finding["fix"])
                advised += 1
    assert advised
