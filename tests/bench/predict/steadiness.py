"""How far a prediction of wall time moves when one size other than the largest is left out of its
sweep. It takes every bundled sweep of one parameter, and any folders that are named."""

import sys
from pathlib import Path
from statistics import median

from bench.ask import ask, verdict
from support.paths import TRACES

SCALES = (4, 10)
LIMIT = 0.15


def bundled_sweeps():
    folders = [*TRACES.glob("validation/*/train"), *TRACES.glob("offload/*/*/g*")]
    folders += TRACES.glob("growth/*/*/train")
    return sorted(folder for folder in folders if folder.is_dir())


def largest_move(folder, ask=ask):
    """The move, as a fraction, and the size whose absence causes it; or None for two parameters."""
    whole = ask("predict", *(f"--scale={scale}" for scale in SCALES), folder)
    measured = [size["params"] for size in whole["size"]["measured"]]
    if len(measured[0]) > 1:
        return None
    (name,) = measured[0]
    questions = [f"--at={name}={answer['params'][name]}" for answer in whole["predictions"]]
    moves = []
    for size in measured[:-1]:
        kept = [path for path in folder.glob("*.pb") if f"-{size[name]}." not in path.name]
        assert len(kept) < len(list(folder.glob("*.pb"))), f"no trace of {folder} names {size}"
        answers = ask("predict", *questions, *kept)["predictions"]
        for answer, usual in zip(answers, whole["predictions"], strict=True):
            moves.append(
                (abs(answer["wall_ns"]["value"] / usual["wall_ns"]["value"] - 1), size[name])
            )
    return max(moves)


def main():
    moves = {}
    for folder in [*bundled_sweeps(), *map(Path, sys.argv[1:])]:
        if found := largest_move(folder):
            name = "/".join(folder.parts[-3:])
            moves[name] = found[0]
            print(f"{name:40}{found[0]:7.1%} without {found[1]}")
    print(
        f"{len(moves)} sweeps: median {median(moves.values()):.1%}, worst {max(moves.values()):.1%}"
    )
    return verdict([f"{name} moves by over {LIMIT:.0%}" for name in moves if moves[name] > LIMIT])


if __name__ == "__main__":
    sys.exit(main())
