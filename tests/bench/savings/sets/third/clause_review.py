# Due-diligence review: matches every contract clause in a data room to the closest approved
# precedent and lists the clauses that have drifted far enough to need a lawyer's attention.
import argparse
import time
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

SKETCH_BYTES = 32
SKETCH_BITS = 8 * SKETCH_BYTES
PRECEDENTS = 65536
BUNDLES = 120
CLAUSES_PER_BUNDLE = 2048
CLAUSES_PER_CONTRACT = 64
MAX_DRIFT = 38
RISK_WEIGHT = {
    "indemnity": 9,
    "limitation of liability": 9,
    "change of control": 8,
    "termination": 6,
    "assignment": 5,
    "confidentiality": 3,
    "governing law": 2,
    "notices": 1,
}
HEADINGS = list(RISK_WEIGHT)


@dataclass(frozen=True)
class Finding:
    bundle: int
    clause: int
    precedent: int
    drift: int

    @property
    def contract(self):
        return self.bundle, self.clause // CLAUSES_PER_CONTRACT

    @property
    def heading(self):
        return HEADINGS[self.precedent % len(HEADINGS)]


def random_sketches(rng, count):
    return rng.integers(0, 256, (count, SKETCH_BYTES), dtype=np.uint8)


def draft_bundle(rng, precedents):
    """Clauses start from a precedent; most get light edits and a few are renegotiated."""
    n = CLAUSES_PER_BUNDLE
    clauses = precedents[rng.integers(0, len(precedents), n)]
    heavy = random_sketches(rng, n) & random_sketches(rng, n)
    light = heavy & random_sketches(rng, n) & random_sketches(rng, n)
    renegotiated = rng.random(n) < 0.033
    return clauses ^ np.where(renegotiated[:, None], heavy, light)


class PrecedentBank:
    def __init__(self, sketches, device):
        self.device = device
        self.shifts = torch.arange(8, device=device, dtype=torch.uint8)
        self.signs = self.to_signs(sketches)

    def to_signs(self, sketches):
        packed = torch.from_numpy(sketches).to(self.device)
        bits = (packed.unsqueeze(-1) >> self.shifts) & 1
        return bits.reshape(len(sketches), SKETCH_BITS).half() * 2 - 1

    def closest(self, sketches):
        """Index of the closest precedent and the Hamming distance to it."""
        agreement, index = (self.to_signs(sketches) @ self.signs.T).max(dim=1)
        return index, (SKETCH_BITS - agreement.long()) // 2


def collect_each(bundle, flagged, nearest, drift):
    findings = []
    for position in flagged:
        clause = position.item()
        precedent = nearest[clause].item()
        distance = drift[clause].item()
        findings.append(Finding(bundle, clause, precedent, distance))
    return findings


def collect_table(bundle, flagged, nearest, drift):
    rows = torch.stack([flagged, nearest[flagged], drift[flagged]], dim=1).tolist()
    return [Finding(bundle, *row) for row in rows]


def review(bundles, collect, device):
    rng = np.random.default_rng(1893)
    precedents = random_sketches(rng, PRECEDENTS)
    bank = PrecedentBank(precedents, device)
    findings = []
    for bundle in range(bundles):
        nearest, drift = bank.closest(draft_bundle(rng, precedents))
        flagged = torch.nonzero(drift > MAX_DRIFT).flatten()
        findings.extend(collect(bundle, flagged, nearest, drift))
    return findings


def memorandum(findings):
    exposure = Counter()
    for finding in findings:
        exposure[finding.contract] += RISK_WEIGHT[finding.heading] * finding.drift
    lines = [f"{f.bundle}/{f.clause} {f.heading} P{f.precedent} {f.drift}" for f in findings]
    for (bundle, contract), score in exposure.most_common(50):
        lines.append(f"escalate {bundle}-{contract}: {score}")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    collect = collect_each if parser.parse_args().mode == "slow" else collect_table
    device = torch.device("cuda")

    review(1, collect, device)
    torch.cuda.synchronize()

    started = time.perf_counter()
    memo = memorandum(review(BUNDLES, collect, device))
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - started

    print("checksum", zlib.crc32(memo.encode()))
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
