"""Predictions set against what was measured. Errors are fractions of the measured value, positive
when too high. An answer that gpuprof fails to give is an infinite error, never a dropped case."""

import math
from dataclasses import dataclass

import baselines
from recordings import MEMORY, METRICS, Unusable, ask

NO_ANSWER = {"value": math.inf, "low": math.inf, "high": math.inf}


@dataclass
class Case:
    workload: str
    scale: int
    metric: str
    truth: float
    answer: dict  # gpuprof's value, low and high
    baseline_ns: dict

    def error(self, method="gpuprof"):
        """None where the method does not apply."""
        value = self.answer["value"] if method == "gpuprof" else self.baseline_ns.get(method)
        return None if value is None else value / self.truth - 1

    def is_covered(self):
        return self.answer["low"] <= self.truth <= self.answer["high"]

    def half_width(self):
        if not 0 < self.answer["value"] < math.inf:
            return math.inf
        return (self.answer["high"] - self.answer["low"]) / 2 / self.answer["value"]


class Scorer:
    def __init__(self, gpuanalyze, cache):
        self.gpuanalyze = gpuanalyze
        self.cache = cache
        self.problems = []
        self.memory_cases = {}  # of each sweep that was scored, by its name
        self.memory_back_tests = {}

    def predict(self, count, *arguments):
        try:
            return ask(self.gpuanalyze, "predict", "--json", *arguments)
        except Unusable as problem:
            self.problems.append(str(problem))
            return {
                "predictions": [dict.fromkeys([*METRICS, MEMORY], NO_ANSWER)] * count,
                "back_test": {"peak_device_error": math.inf},
            }

    def from_sweep(self, workload):
        options = []
        for point in workload.targets.values():
            options += ["--at", ",".join(f"{name}={size}" for name, size in point.params.items())]
        result = self.predict(len(workload.targets), *options, workload.folder / "train")
        answers = result["predictions"]
        self.memory_back_tests[workload.name] = result["back_test"]["peak_device_error"]
        self.memory_cases[workload.name] = [
            Case(workload.name, scale, MEMORY, point.truth(MEMORY), answer[MEMORY], {})
            for answer, (scale, point) in zip(answers, workload.targets.items(), strict=True)
        ]
        fits = baselines.predict(workload, self.cache)
        return [
            Case(
                workload.name,
                scale,
                metric,
                point.truth(metric),
                answers[index][metric],
                {name: values[index] for name, values in fits[metric].items()},
            )
            for metric in METRICS
            for index, (scale, point) in enumerate(workload.targets.items())
        ]

    def from_one_trace(self, workload, scale):
        """Each repeat of the largest training size, taken alone."""
        cases = []
        for trace in workload.largest.traces:
            (answer,) = self.predict(1, "--scale", str(scale), trace.path)["predictions"]
            for metric in METRICS:
                truth_ns = workload.targets[scale].truth(metric)
                cases.append(Case(trace.path.name, scale, metric, truth_ns, answer[metric], {}))
        return cases


def replay_errors(workloads):
    """(size of the error, trace) for each trace replayed unchanged, smallest first."""
    errors = []
    for trace in (trace for workload in workloads for trace in workload.traces()):
        replayed_ns = trace.report.get("replay", {}).get("wall_ns", math.inf)
        errors.append((abs(replayed_ns / trace.total("wall_ns") - 1), trace.path))
    return sorted(errors)
