# Ranks a pool of candidates against open vacancies by skills, pay and location, and draws up
# a shortlist for each vacancy.
import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

CANDIDATES = 200_000
SKILLS = 128
REGIONS = 24
AGENCIES = 112
VACANCIES_PER_AGENCY = 64
SHORTLIST = 8
LOCAL_BONUS = 25
ID_BITS = 18
DEVICE = "cuda"


@dataclass
class TalentPool:
    skills: torch.Tensor
    asking_pay: torch.Tensor
    region: torch.Tensor
    ids: torch.Tensor


@dataclass
class Vacancies:
    weights: torch.Tensor
    budget: torch.Tensor
    region: torch.Tensor


def random_levels(rng, rows):
    """Levels from 0 (none) to 3 (expert), one column for each skill."""
    raw = np.frombuffer(rng.bytes(rows * SKILLS), dtype=np.uint8)
    return torch.from_numpy((raw & 3).reshape(rows, SKILLS))


def random_column(rng, low, high, rows):
    return torch.from_numpy(rng.integers(low, high, rows, dtype=np.int32)).to(DEVICE)


def load_pool(rng):
    return TalentPool(
        skills=random_levels(rng, CANDIDATES),
        asking_pay=random_column(rng, 28_000, 140_000, CANDIDATES),
        region=random_column(rng, 0, REGIONS, CANDIDATES),
        ids=torch.arange(CANDIDATES, dtype=torch.int32, device=DEVICE),
    )


def load_vacancies(rng):
    return Vacancies(
        weights=random_levels(rng, VACANCIES_PER_AGENCY).to(DEVICE),
        budget=random_column(rng, 40_000, 130_000, VACANCIES_PER_AGENCY),
        region=random_column(rng, 0, REGIONS, VACANCIES_PER_AGENCY),
    )


def rank(skills, pool, vacancies):
    """Returns the scores and ids of the best candidates. Ties go to the newest profile."""
    # The sums are whole numbers below 2048, which half precision holds exactly.
    score = (vacancies.weights.half() @ skills.half().T).int()
    local = vacancies.region[:, None] == pool.region[None, :]
    score.add_(local.int(), alpha=LOCAL_BONUS)
    score.masked_fill_(pool.asking_pay[None, :] > vacancies.budget[:, None], 0)
    keys = score.mul_(1 << ID_BITS).add_(pool.ids)
    best = torch.topk(keys, SHORTLIST, dim=1).values.cpu().numpy()
    return best >> ID_BITS, best & ((1 << ID_BITS) - 1)


def match_all(mode):
    rng = np.random.default_rng(4417)
    pool = load_pool(rng)
    invitations = Counter()
    digest = 0

    if mode == "fixed":
        resident_skills = pool.skills.to(DEVICE)

    for _ in range(AGENCIES):
        vacancies = load_vacancies(rng)
        if mode == "slow":  # noqa: SIM108
            skills = pool.skills.to(DEVICE)
        else:
            skills = resident_skills
        scores, people = rank(skills, pool, vacancies)
        invitations.update(people.ravel().tolist())
        digest = (digest * 1_000_003 + int(scores.sum()) + int(people.sum())) % (2**61 - 1)

    return digest, invitations


def warm_up():
    rng = np.random.default_rng(0)
    pool = load_pool(rng)
    rank(pool.skills.to(DEVICE), pool, load_vacancies(rng))
    torch.cuda.synchronize()


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    warm_up()

    start = time.perf_counter()
    digest, invitations = match_all(sys.argv[1])
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    person, count = invitations.most_common(1)[0]
    print(f"{len(invitations):,} candidates shortlisted; #{person} is on {count} lists")
    print(f"checksum {digest}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
