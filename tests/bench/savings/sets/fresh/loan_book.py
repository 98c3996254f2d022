# Runs a book of instalment loans through a five-year recession scenario, in whole cents, and
# tracks each branch's exposure, write-offs and arrears month by month.
import sys
from time import perf_counter

import torch

NUM_BRANCHES = 160
LOANS_PER_BRANCH = 10_000
HORIZON_MONTHS = 60
WRITE_OFF_AFTER = 4
RECOVERY_PERCENT = 35
WATCHLIST_ARREARS = 650


class LoanBook:
    def __init__(self, seed: int) -> None:
        self._rng = torch.Generator(device="cuda").manual_seed(seed)
        self.balance = self._uniform(200_000, 4_000_000)
        self.rate_bp = self._uniform(450, 1900)
        self.instalment = self.balance // 66 + self.balance * self.rate_bp // 200_000
        local_risk = torch.arange(NUM_BRANCHES, device="cuda") * 29 % 120
        self.miss_bp = self.rate_bp // 10 + local_risk.unsqueeze(1)
        self.months_late = torch.zeros_like(self.balance)

    def _uniform(self, low: int, high: int) -> torch.Tensor:
        shape = (NUM_BRANCHES, LOANS_PER_BRANCH)
        return torch.randint(low, high, shape, generator=self._rng, device="cuda")

    def close_month(self, stress_percent: int) -> tuple[torch.Tensor, ...]:
        """Books one month. Returns exposure, losses and late loans for each branch."""
        self.balance += self.balance * self.rate_bp // 120_000

        odds = self.miss_bp * stress_percent // 100 + self.months_late * 2200
        missed = (self._uniform(0, 10_000) < odds) & (self.balance > 0)
        self.balance -= torch.minimum(self.instalment, self.balance).masked_fill_(missed, 0)
        self.months_late = (self.months_late + 1).masked_fill_(~missed, 0)

        defaulted = self.months_late >= WRITE_OFF_AFTER
        loss = (self.balance * (100 - RECOVERY_PERCENT) // 100).masked_fill_(~defaulted, 0)
        self.balance.masked_fill_(defaulted, 0)
        self.months_late.masked_fill_(defaulted, 0)

        return self.balance.sum(1), loss.sum(1), (self.months_late > 0).sum(1)


class BranchLedger:
    def __init__(self, number: int) -> None:
        self.code = f"BR{number:03d}"
        self.exposure_months = 0
        self.written_off = 0
        self.months_on_watch = 0

    def post(self, exposure: int, loss: int, late: int) -> None:
        self.exposure_months += exposure
        self.written_off += loss
        if late > WATCHLIST_ARREARS:
            self.months_on_watch += 1

    @property
    def annual_loss_bp(self) -> int:
        return self.written_off * 120_000 // max(self.exposure_months, 1)


def stress_level(month: int) -> int:
    """Missed payments as a percentage of normal. The recession peaks in month 20."""
    return 100 + max(0, 140 - 10 * abs(month - 20))


def run_scenario(mode: str) -> list[BranchLedger]:
    book = LoanBook(seed=2008)
    ledgers = [BranchLedger(n) for n in range(NUM_BRANCHES)]
    for month in range(HORIZON_MONTHS):
        exposure, losses, late = book.close_month(stress_level(month))
        if mode == "slow":
            for n, ledger in enumerate(ledgers):
                ledger.post(exposure[n].item(), losses[n].item(), late[n].item())
        else:
            rows = zip(exposure.tolist(), losses.tolist(), late.tolist())
            for ledger, row in zip(ledgers, rows):
                ledger.post(*row)
    return ledgers


def main(argv: list[str]) -> int:
    if len(argv) != 2 or argv[1] not in {"slow", "fixed"}:
        print(f"usage: {argv[0]} slow|fixed", file=sys.stderr)
        return 2

    LoanBook(seed=0).close_month(100)[0].tolist()
    torch.cuda.synchronize()

    began = perf_counter()
    ledgers = run_scenario(argv[1])
    torch.cuda.synchronize()
    seconds = perf_counter() - began

    checksum = 0
    for ledger in ledgers:
        for figure in (ledger.exposure_months, ledger.written_off, ledger.months_on_watch):
            checksum = (checksum * 131 + figure) % 1_000_000_000_039
    for ledger in sorted(ledgers, key=lambda entry: -entry.annual_loss_bp)[:3]:
        print(f"{ledger.code}: {ledger.written_off / 100:,.2f} lost, {ledger.annual_loss_bp} bp")
    print(f"checksum {checksum}")
    print(f"loop_s {seconds:.4f}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv))
