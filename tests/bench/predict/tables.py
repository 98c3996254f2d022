"""The benchmark's tables and verdicts."""

import math
from statistics import mean, median

import baselines
from recordings import METRICS

METHODS = ["gpuprof", *baselines.NAMES]
SCALES = [4, 10]
ROWS = [(metric, scale) for metric in METRICS for scale in SCALES]

MEDIAN_ERROR_LIMITS = {
    "kernel_ns": {4: 0.06, 10: 0.10},
    "device_ns": {4: 0.05, 10: 0.08},
    "wall_ns": {4: 0.05, 10: 0.08},
}
LEAST_COVERAGE, HALF_WIDTH_LIMIT = 0.80, 0.25
SEQSCAN_LIMIT, SEQSCAN_ONE_TRACE_LIMIT = 0.05, 0.10
REPLAY_LIMIT = 0.02

LEGEND = """\
Errors are against the median measured value; wall time is measured without the profiler.
Extra-P fits totals. By part, it fits kernels by name, copies by direction and wall time by class.
The line is straight in bytes moved, and is told how many the target moves.
Range is the half-width of gpuprof's 90% range, with ! where the range misses."""


def percent(fraction, sign=""):
    if fraction is None:
        return "-"
    return "no answer" if math.isinf(fraction) else f"{fraction:{sign}.1%}"


def columns(cells, width):
    return "".join(f"{cell:>{width}}" for cell in cells)


def label(metric, scale):
    return f"{METRICS[metric]} {scale}x"


def errors(cases, row, method="gpuprof"):
    return [abs(case.error(method)) for case in cases if (case.metric, case.scale) == row]


def print_cases(title, cases):
    print(f"\n{title}\n{'':42}{'measured':>13}{'range':>10} {columns(METHODS, 10)}")
    for case in cases:
        print(
            f"{case.workload:23}{label(case.metric, case.scale):19}{case.truth / 1e6:10.3f} ms"
            f"{percent(case.half_width()):>10}{' ' if case.is_covered() else '!'}"
            + columns((percent(case.error(method), "+") for method in METHODS), 10)
        )


def coverage(cases):
    return mean(c.is_covered() for c in cases), median(c.half_width() for c in cases)


def print_summary(title, cases, workloads):
    print(f"\n{title}, {len(workloads)} workloads: median / mean error")
    print(f"{'':18}{columns(METHODS, 17)}{'in range':>10}")
    for row in ROWS:
        samples = [errors(cases, row, method) for method in METHODS]
        cells = [f"{percent(median(sample))} / {percent(mean(sample))}" for sample in samples]
        covered, _ = coverage([case for case in cases if (case.metric, case.scale) == row])
        print(f"{label(*row):18}{columns((' ' + cell for cell in cells), 17)}{covered:10.0%}")
    covered, half_width = coverage(cases)
    print(f"Ranges hold {covered:.0%} of {len(cases)}; median half-width {percent(half_width)}.")
    print_wall_context(cases, workloads)


def print_wall_context(cases, workloads):
    """How much of the wall-time error is noise, and how much of the baselines' is the recorder."""
    deviations = [
        median(abs(run_ns / point.truth("wall_ns") - 1) for run_ns in point.unprofiled_ns)
        for workload in workloads
        for point in workload.targets.values()
    ]
    print(f"A typical unprofiled run is {median(deviations):.1%} from the median of its size.")
    added_ns = {
        workload.name: workload.largest.recorded("wall_ns") - workload.largest.truth("wall_ns")
        for workload in workloads
        if workload.largest.unprofiled_ns
    }
    corrected = {scale: [] for scale in SCALES}
    for case in cases:
        if case.metric == "wall_ns" and case.workload in added_ns:
            line_ns = case.baseline_ns["line"] - added_ns[case.workload]
            corrected[case.scale].append(abs(line_ns / case.truth - 1))
    if added_ns:
        print(
            f"Recording adds a median {median(added_ns.values()) / 1e6:.0f} ms at the largest "
            "training size. Given each workload's\nmeasured addition, the line's wall error is "
            + " and ".join(
                f"{median(sample):.1%} / {mean(sample):.1%} at {scale}x"
                for scale, sample in corrected.items()
            )
            + "."
        )


def print_memory(back_tests, cases):
    """Both are by workload: its signed error, and its cases at SCALES."""
    print(f"\nPeak device memory\n{'':23}{columns(['back-test', *(f'{s}x' for s in SCALES)], 12)}")
    rows = {name: [back_tests[name], *(c.error() for c in own)] for name, own in cases.items()}
    for name, row in rows.items():
        print(f"{name:23}{columns((percent(error, '+') for error in row), 12)}")
    sizes = [list(map(abs, column)) for column in zip(*rows.values(), strict=True)]
    for average in median, mean, max:
        print(f"{average.__name__:23}{columns((percent(average(size)) for size in sizes), 12)}")
    every = [case for own in cases.values() for case in own]
    missed = [f"{case.workload} {case.scale}x" for case in every if not case.is_covered()]
    print(f"Ranges hold {len(every) - len(missed)} of {len(every)}.", *missed, sep="\n  not ")


def verdict(holds, text):
    print(f"  {'holds ' if holds else 'MISSED'}  {text}")


def within(what, error, limit):
    verdict(error <= limit, f"{what}: {percent(error)}, at most {limit:.0%}")


def print_accuracy_verdicts(cases):
    for metric, scale in ROWS:
        error = median(errors(cases, (metric, scale)))
        within(f"median error, {label(metric, scale)}", error, MEDIAN_ERROR_LIMITS[metric][scale])
    for row in ROWS:
        unbeaten = [
            f"{method} ({average.__name__})"
            for method in baselines.NAMES
            for average in (median, mean)
            if average(errors(cases, row)) >= average(errors(cases, row, method))
        ]
        exceptions = f": not {', '.join(unbeaten)}" if unbeaten else ""
        verdict(not unbeaten, f"beats every baseline, {label(*row)}{exceptions}")
    covered, half_width = coverage(cases)
    verdict(covered >= LEAST_COVERAGE, f"in range: {covered:.1%}, at least {LEAST_COVERAGE:.0%}")
    within("median half-width", half_width, HALF_WIDTH_LIMIT)


def print_seqscan_verdicts(name, from_sweep, from_one_trace):
    row = ("wall_ns", 10)
    within(f"{name}, wall 10x", median(errors(from_sweep, row)), SEQSCAN_LIMIT)
    error = median(errors(from_one_trace, row))
    within(f"{name}, wall 10x from one trace (median of repeats)", error, SEQSCAN_ONE_TRACE_LIMIT)


def print_replay_verdict(replays):
    worst, path = replays[-1]
    within(f"unchanged replay, worst of {len(replays)} traces", worst, REPLAY_LIMIT)
    close = sum(error <= REPLAY_LIMIT for error, _ in replays)
    typical = percent(median(error for error, _ in replays))
    print(f"{'':10}{close} are within it; median {typical}; worst {'/'.join(path.parts[-3:])}")
