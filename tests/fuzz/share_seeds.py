"""Writes the messages of some shares into a folder, for share_fuzzer.c to start from."""

import subprocess
import sys
import tempfile
from pathlib import Path

import zstandard

from support.jobs import compute, fault, meet, process, save_all, upload_pageable
from support.paths import BUILD
from support.simulate import MS


def main(corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    ranks = [upload_pageable(process(0, 4, job_id="7")), process(1, 4), process(2, 4, at_ns=None)]
    for step in range(10):
        ranks[1].host(step * MS)
        meet(ranks, stream=20 + step % 5 // 4)
    with tempfile.TemporaryDirectory() as name:
        folder = save_all(Path(name), [*ranks, fault(compute(process()))])
        for number, options in enumerate([[], ["--from", "1ms"]]):
            subprocess.run([BUILD / "asan/bin/gpuanalyze", "summarize", name, *options], check=True)
            for path in folder.glob(".*.share"):
                (corpus / f"{number}{path.name}").write_bytes(
                    zstandard.decompress(path.read_bytes())
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
