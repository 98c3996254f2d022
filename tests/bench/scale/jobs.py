"""Times the report on a large summarised job. Exits with 1 if a target is missed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench.scale.bench import ANALYZER, generate, verdict

MOST_SECONDS = 5
# A thousand sites and a full sample of collectives take about 90 kB, and arrays have room to spare.
MOST_RANK_BYTES = 200_000


def summarize(folder, task, tasks):
    variables = {"PMI_RANK": str(task), "PMI_SIZE": str(tasks)}
    subprocess.run([ANALYZER, "summarize", folder], env=os.environ | variables, check=True)


def report(*traces):
    """The elapsed and the CPU seconds, and the peak resident bytes."""
    command = ["/usr/bin/time", "-f", "%e %U %S %M", ANALYZER, *traces]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    elapsed, user, system, kibibytes = map(float, done.stderr.split())
    return elapsed, user + system, 1024 * kibibytes


def make_job(folder, ranks, operations):
    """Returns the traces, and the seconds that summarising them took on all cores."""
    tasks = len(os.sched_getaffinity(0))
    paths = [folder / f"trace.rank{rank}.pb" for rank in range(ranks)]
    with ThreadPoolExecutor(tasks) as pool:
        list(pool.map(lambda n: generate(paths[n], operations, rank=(n, ranks)), range(ranks)))
        start = time.monotonic()
        list(pool.map(lambda task: summarize(folder, task, tasks), range(tasks)))
    return paths, time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--operations", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        paths, summarising = make_job(Path(name), options.ranks, options.operations)
        share_bytes = max(path.stat().st_size for path in Path(name).glob(".*.share"))
        elapsed, cpu, peak = map(median, zip(*(report(name) for _ in range(3)), strict=True))
        rank_bytes = (peak - report(*paths[:4])[2]) / (options.ranks - 4)
        found = json.loads(subprocess.check_output([ANALYZER, "--json", name]))
    job = f"{found['job']['ranks']:,} ranks of {options.operations:,} operations"
    print(f"        {job} summarised in {summarising:.0f} s, into {share_bytes / 1e3:.0f} kB each")
    matched = found["collectives"]["matched_share"]
    results = [
        verdict(f"reported in {elapsed:.2f} s ({cpu:.2f} s of CPU)", elapsed < MOST_SECONDS),
        verdict(
            f"{peak / 1e6:.0f} MB: {rank_bytes / 1e3:.0f} kB a rank", rank_bytes < MOST_RANK_BYTES
        ),
        verdict(f"{matched:.0%} of the time in collectives is matched", matched > 0.9),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
