"""Scores gpuanalyze's findings against the measurements in traces/savings/.

score = evaluate(TRACES / "savings", with_profile=True)
assert all(target.holds for target in targets(score))
"""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from support.paths import BUILD, TRACES

MANIFEST = json.loads((TRACES / "savings/manifest.json").read_text())
FINDINGS = list(dict.fromkeys(faults[0] for faults in MANIFEST["pairs"].values()))
NO_SAVING = {"value": 0, "low": 0, "high": 0}
# The median absolute deviation of normal noise is this much smaller than its standard deviation.
DEVIATIONS_PER_MAD = 1.4826
CLEAR_OF_NOISE = 5


@dataclass
class Difference:
    """Between two forms, round by round: the median, and the deviation of a single round."""

    ns: float
    noise_ns: float


@dataclass
class Comparison:
    predicted: dict
    measured: Difference

    @property
    def error(self):
        """Signed, as a share of the measured saving."""
        return (self.predicted["value"] - self.measured.ns) / max(abs(self.measured.ns), 1)

    @property
    def half_width(self):
        """Of the range, as a share of the prediction."""
        low, high, value = (self.predicted[key] for key in ("low", "high", "value"))
        return (high - low) / 2 / max(value, 1)

    @property
    def in_range(self):
        return self.predicted["low"] <= self.measured.ns <= self.predicted["high"]


@dataclass
class Pair(Comparison):
    name: str
    faults: list
    whole_process: Difference
    first: str  # the finding that ranks first, and its site
    right_first: bool
    finds_all: bool  # each fault on its line, and none with more than the fixes save together
    others: list  # advice that is not for a listed fault


@dataclass
class Seqscan(Comparison):
    first: str
    remedy: str
    gains: dict
    gains_without_reading: dict  # far less noisy, but blind to a remedy's effect on reading

    @property
    def without_reading(self):
        return Comparison(self.predicted, self.gains_without_reading[self.remedy])


@dataclass
class Score:
    pairs: list = field(default_factory=list)
    # By trace: the findings that should not be there.
    unwanted: dict = field(default_factory=dict)
    # By program: what cudaMallocHost lost, and whether it was advised all the same.
    pinning: dict = field(default_factory=dict)
    seqscan: Seqscan | None = None
    missing: list = field(default_factory=list)
    gpus: set = field(default_factory=set)


@dataclass
class Target:
    text: str
    holds: bool
    observed: str


def run_analyzer(trace, profile):
    machine = ["--machine", profile] if profile else []
    command = [BUILD / "bin/gpuanalyze", "--json", *machine, trace]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def difference(entry, before, after, clock, less=None):
    runs = zip(entry["forms"][before]["runs"], entry["forms"][after]["runs"], strict=True)
    differences = [a[clock] - b[clock] - (a[less] - b[less] if less else 0) for a, b in runs]
    middle = median(differences)
    return Difference(middle, DEVIATIONS_PER_MAD * median(abs(d - middle) for d in differences))


def describe(finding):
    return f"{finding['id']} at {finding['site']}"


def points_at(finding, fault):
    site = re.match(r"(?:\S*/)?([^/\s]+):(\d+)\b", finding["site"])
    on_line = site is not None and site[1] == fault["file"] and int(site[2]) in fault["lines"]
    return finding["id"] == fault["id"] and on_line


def advises_allocating(finding):
    """Pinning advice with no `fix` to read counts as such, so that this cannot pass unseen."""
    fix = finding.get("fix")
    says_so = fix is None or re.search("cudaMallocHost|cudaHostAlloc", json.dumps(fix))
    return finding["id"] == "pageable-transfer" and bool(says_so)


def score_pair(name, entry, report):
    findings, faults = report["findings"], entry["faults"]
    own = [finding["saving_ns"] for finding in findings if finding["id"] == faults[0]["id"]]
    predicted = NO_SAVING
    if own:
        predicted = report["combined_saving_ns"] if len(faults) > 1 else own[0]
    most_ns = 1.01 * report["combined_saving_ns"]["value"]
    sound = [finding for finding in findings if finding["saving_ns"]["value"] <= most_ns]
    return Pair(
        predicted=predicted,
        measured=difference(entry, "slow", "fixed", "work_ns"),
        name=name,
        faults=[fault["id"] for fault in faults],
        whole_process=difference(entry, "slow", "fixed", "wall_ns"),
        first=describe(findings[0]) if findings else "nothing",
        right_first=bool(findings) and points_at(findings[0], faults[0]),
        finds_all=all(any(points_at(finding, fault) for finding in sound) for fault in faults),
        others=[describe(f) for f in findings if not any(points_at(f, each) for each in faults)],
    )


def score_seqscan(entry, report):
    """Following all the advice means --overlap, which also registers, or just registering."""
    remedies = [form for form in entry["forms"] if form != "default"]
    gains = {form: difference(entry, "default", form, "wall_ns") for form in remedies}
    rest = {form: difference(entry, "default", form, "wall_ns", "read_ns") for form in remedies}
    advised = {finding["id"] for finding in report["findings"]}
    remedy = "overlap" if advised & {"missed-overlap", "sync-in-loop"} else "registered"
    predicted = report["combined_saving_ns"] if advised else NO_SAVING
    first = describe(report["findings"][0]) if advised else "nothing"
    return Seqscan(predicted, gains[remedy], first, remedy, gains, rest)


def add_entry(score, name, entry, reports):
    if name in MANIFEST["pairs"]:
        score.pairs.append(score_pair(name, entry, reports["slow"]))
        score.unwanted[f"{name} fixed"] = list(map(describe, reports["fixed"]["findings"]))
    elif name in MANIFEST["negatives"]:
        score.unwanted[name] = list(map(describe, reports["healthy"]["findings"]))
    elif name in MANIFEST["pinning_loses"]:
        advised = any(map(advises_allocating, reports["fixed"]["findings"]))
        score.pinning[name] = (difference(entry, "slow", "fixed", "work_ns"), advised)
    else:
        score.seqscan = score_seqscan(entry, reports["default"])


def evaluate(folder: Path, with_profile: bool, analyze=run_analyzer) -> Score:
    score = Score()
    for name in [*MANIFEST["pairs"], *MANIFEST["negatives"], *MANIFEST["pinning_loses"], "seqscan"]:
        path = folder / f"{name}.json"
        entry = json.loads(path.read_text()) if path.exists() else None
        if not entry or (with_profile and not entry["machine"]["profile"]):
            score.missing.append(name)
            continue
        profile = folder / entry["machine"]["profile"] if with_profile else None
        traces = {form: run["trace"] for form, run in entry["forms"].items() if "trace" in run}
        add_entry(score, name, entry, {f: analyze(folder / t, profile) for f, t in traces.items()})
        score.gpus.add(entry["machine"]["gpu"] or "an unnamed GPU")
    return score


def errors_by_finding(score):
    """The absolute errors of the programs whose main fault is each finding."""
    errors = {}
    for pair in score.pairs:
        errors.setdefault(pair.faults[0], []).append(abs(pair.error))
    return errors


def _share(text, passed, least):
    holds = bool(passed) and sum(passed) >= least * len(passed)
    return Target(text, holds, f"{sum(passed)} of {len(passed)}")


def _at_most(text, error, limit):
    if error is None:
        return Target(text, False, "not recorded")
    return Target(text, error <= limit, f"{error:.1%}")


def _seqscan_targets(case):
    is_right = case.first.startswith("pageable-transfer at engine_cuda.c:")
    return [
        Target("seqscan is told to pin its uploads", is_right, case.first),
        _at_most("seqscan gains what was promised, within 15%", abs(case.error), 0.15),
        _at_most("and so it does outside reading the file", abs(case.without_reading.error), 0.15),
    ]


def targets(score):
    pairs, by_finding = score.pairs, errors_by_finding(score)
    covered = [len(by_finding.get(finding, [])) >= 2 for finding in FINDINGS]
    clear = [pair.measured.ns > CLEAR_OF_NOISE * pair.measured.noise_ns for pair in pairs]
    overall = median(abs(pair.error) for pair in pairs) if pairs else None
    worst = max(map(median, by_finding.values()), default=None)
    quiet = [not findings for findings in score.unwanted.values()]
    unpinned = [loss.ns > 0 and not advised for loss, advised in score.pinning.values()]
    width = median(pair.half_width for pair in pairs) if pairs else None
    return [
        Target("every case is recorded", not score.missing, f"{len(score.missing)} missing"),
        _share("two programs for each finding", covered, 1),
        _share("a third of the programs mix two faults", [len(p.faults) > 1 for p in pairs], 1 / 3),
        _share(f"each difference is over {CLEAR_OF_NOISE} times its noise", clear, 1),
        _at_most("median error at most 15%", overall, 0.15),
        _at_most("no finding's median error over 30%", worst, 0.30),
        _share("80% of the ranges hold the truth", [pair.in_range for pair in pairs], 0.8),
        _at_most("the median range reaches at most 30% each way", width, 0.30),
        _share("every fault is found, on its line", [pair.finds_all for pair in pairs], 1),
        _share("the right finding is first, on the right line", [p.right_first for p in pairs], 1),
        _share("no advice on fixed forms and negative cases", quiet, 1),
        _share("cudaMallocHost is not advised where it loses", unpinned, 1),
        *(_seqscan_targets(score.seqscan) if score.seqscan else []),
    ]
