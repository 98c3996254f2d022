# Plays a four-seat Game of the Goose on thousands of tables to measure the advantage of each seat
# and the length of a game.
import sys
import time

import torch

TABLES = 4096
SEATS = 4
HOME = 63
ROUNDS = 520
REPORT_EVERY = 40

GEESE = (5, 9, 14, 18, 23, 27, 32, 36, 41, 45, 50, 54)
JUMPS = {6: 12, 42: 30, 58: 0}
PENALTIES = {19: 1, 31: 3, 52: 2}


def lay_out_board():
    """Final square for every pair of starting square and throw, and turns lost on each square."""
    moves = []
    for square in range(HOME + 1):
        for throw in range(13):
            to = square + throw
            while throw and to in GEESE:
                to += throw
            if to > HOME:
                to = 2 * HOME - to
            moves.append(JUMPS.get(to, to))
    lost = [PENALTIES.get(square, 0) for square in range(HOME + 1)]
    return torch.tensor(moves, device="cuda"), torch.tensor(lost, device="cuda")


class Hall:
    def __init__(self):
        def blank(*shape):
            return torch.zeros(shape, dtype=torch.int64, device="cuda")

        self.moves, self.lost = lay_out_board()
        self.dice = (torch.arange(1, TABLES + 1, device="cuda") * 2654435761) % 2147483646 + 1
        self.square = blank(SEATS, TABLES)
        self.waiting = blank(SEATS, TABLES)
        self.wins = blank(SEATS, TABLES)
        self.age = blank(TABLES)
        self.longest = blank(TABLES)

    def throw(self):
        self.dice.mul_(48271).remainder_(2147483647)
        pair = self.dice % 36
        return pair // 6 + pair % 6 + 2

    def take_turn(self, seat):
        here, waiting = self.square[seat], self.waiting[seat]
        free = waiting == 0
        landed = torch.take(self.moves, here * 13 + self.throw())
        here.copy_(torch.where(free, landed, here))
        waiting.copy_(torch.where(free, torch.take(self.lost, landed), waiting - 1))

        won = here == HOME
        self.wins[seat].add_(won)
        self.age.add_(1)
        torch.maximum(self.longest, self.age, out=self.longest)
        self.age.masked_fill_(won, 0)
        self.square.masked_fill_(won, 0)
        self.waiting.masked_fill_(won, 0)

    def play_round(self):
        for seat in range(SEATS):
            self.take_turn(seat)

    def standings(self):
        return self.wins.sum(dim=1).tolist() + [int(self.longest.max())]


def tournament(rounds, use_graph):
    hall = Hall()
    if use_graph:
        one_round = torch.cuda.CUDAGraph()
        with torch.cuda.graph(one_round):
            hall.play_round()

    history = []
    for played in range(1, rounds + 1):
        if use_graph:
            one_round.replay()
        else:
            hall.play_round()
        if played % REPORT_EVERY == 0 or played == rounds:
            history.append(hall.standings())
    return history


def main():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        raise SystemExit("usage: goose_race.py slow|fixed")
    use_graph = sys.argv[1] == "fixed"

    tournament(2, False)
    torch.cuda.synchronize()

    tick = time.perf_counter()
    history = tournament(ROUNDS, use_graph)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - tick

    checksum = 0
    for row in history:
        for count in row:
            checksum = (checksum * 131 + count) % 1_000_000_000_039
    print("checksum", checksum)
    print("loop_s", round(seconds, 4))


if __name__ == "__main__":
    main()
