"""Scores `gpuanalyze predict --steps` on recordings of runs that were also timed without the
recorder. Each is cut after a tenth of its steps, and the rest is predicted from that."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.ask import ask, holds, verdict

TRACES = Path(__file__).parents[3] / "traces"
REACH = 10
FEWEST_STEPS = 100


@dataclass
class Score:
    name: str
    steps: int
    loop_error: float
    wall_error: float
    is_in_range: bool
    half_width: float


def timed_recordings() -> Iterator[tuple[str, Path, float]]:
    for path in sorted(TRACES.glob("savings/*.json")):
        for name, form in json.loads(path.read_text()).get("forms", {}).items():
            if "trace" in form and "runs" in form:
                wall_ns = median(run["wall_ns"] for run in form["runs"])
                yield f"{path.stem} {name}", path.parent / form["trace"], wall_ns
    for path in sorted(TRACES.glob("validation/*/timings.json")):
        run = max(json.loads(path.read_text())["unprofiled"], key=lambda run: run["scale"])
        trace = next(
            trace
            for trace in sorted(path.parent.glob("target/*.pb"))
            if all(f"{name}-{size}" in trace.name for name, size in run["params"].items())
        )
        yield f"{path.parent.name} {run['scale']}x", trace, median(run["wall_ns"])


def score(name: str, trace: Path, wall_ns: float) -> Score | None:
    """A cut cannot show what follows the loop, so that is taken from the whole recording."""
    steps = ask(trace)["steps"]
    if not steps or steps["count"] < FEWEST_STEPS:
        return None
    loop_ns = steps["steady_ns"] + steps["opening_ns"]
    cut = f"--to={steps['before_ns'] + steps['warm_up_ns'] + loop_ns // REACH}ns"
    question = ("predict", f"--steps={steps['count']}", trace)
    if not ask(cut, trace)["steps"]:
        print(f"{name:24} has no loop in its first tenth")
        return None
    whole, part = (ask(*question, *span)["predictions"][0] for span in ([], [cut]))
    wall = {end: ns + steps["after_ns"] for end, ns in part["wall_ns"].items()}
    return Score(
        name,
        steps["count"],
        part["step_time_ns"]["value"] / whole["step_time_ns"]["value"] - 1,
        wall["value"] / wall_ns - 1,
        holds(wall, wall_ns),
        (wall["high"] - wall["low"]) / 2 / wall["value"],
    )


def main() -> int:
    scores = [found for recording in timed_recordings() if (found := score(*recording))]
    print(f"\n{'':24}{'steps':>8}{'mean step':>11}{'wall time':>11}")
    for row in scores:
        print(
            f"{row.name:24}{row.steps:8}{row.loop_error:+11.1%}{row.wall_error:+11.1%}"
            + ("" if row.is_in_range else "  outside the range")
        )
    loops = sorted(abs(row.loop_error) for row in scores)
    walls = sorted(abs(row.wall_error) for row in scores)
    for label, place in (("median", 0.5), ("90th percentile", 0.9), ("worst", 1)):
        index = round(place * (len(scores) - 1))
        print(f"{label:32}{loops[index]:11.1%}{walls[index]:11.1%}")
    held = sum(row.is_in_range for row in scores)
    width = median(row.half_width for row in scores)
    print(f"Ranges hold {held} of {len(scores)}, with a median half-width of {width:.1%}.")
    return verdict([] if held >= 0.8 * len(scores) else ["80% of the ranges hold"])


if __name__ == "__main__":
    sys.exit(main())
