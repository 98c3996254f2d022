# Spells place names in another script with a small attention decoder.
# The output is an index of spellings for a gazetteer.
import random
import sys
import time
import zlib

import torch
import torch.nn as nn
import torch.nn.functional as F

SOURCE = " abcdefghijklmnopqrstuvwxyz"
TARGET = [chr(0x0430 + i) for i in range(32)]
START = len(TARGET)
ONSETS = ["b", "br", "d", "g", "k", "kr", "l", "m", "n", "p", "r", "s", "st", "t", "v", "z"]
RHYMES = ["a", "an", "e", "el", "i", "in", "o", "or", "ov", "u", "ur"]
MAX_LEN = 24
BATCH = 96
DIM = 512


def invent_names(count):
    rnd = random.Random(1931)
    names = []
    for _ in range(count):
        parts = [rnd.choice(ONSETS) + rnd.choice(RHYMES) for _ in range(rnd.randint(3, 7))]
        names.append("".join(parts)[:MAX_LEN])
    return names


class Speller(nn.Module):
    def __init__(self, dev):
        super().__init__()
        self.src = nn.Embedding(len(SOURCE), DIM, device=dev)
        self.pos = nn.Parameter(torch.randn(MAX_LEN, DIM, device=dev))
        self.mix = nn.Linear(DIM, DIM, device=dev)
        self.tgt = nn.Embedding(len(TARGET) + 1, DIM, device=dev)
        self.cell = nn.GRUCell(2 * DIM, DIM, device=dev)
        self.out = nn.Linear(2 * DIM, len(TARGET), device=dev)

    def encode(self, letters):
        return torch.tanh(self.mix(self.src(letters) + self.pos))

    def step(self, prev, state, memory, padding):
        scores = torch.bmm(memory, state.unsqueeze(2)).squeeze(2)
        weights = F.softmax(scores.masked_fill(padding, -1e9), dim=1)
        context = torch.bmm(weights.unsqueeze(1), memory).squeeze(1)
        state = self.cell(torch.cat([self.tgt(prev), context], 1), state)
        return self.out(torch.cat([state, context], 1)).argmax(1), state


def spell_batch(model, names, dev, mode):
    rows = [[SOURCE.index(c) for c in name.ljust(MAX_LEN)] for name in names]
    letters = torch.tensor(rows, device=dev)
    padding = letters == 0
    memory = model.encode(letters)
    state = memory.mean(1)
    tokens = torch.full((len(names),), START, device=dev)
    spelled = [[] for _ in names]

    for t in range(MAX_LEN):
        tokens, state = model.step(tokens, state, memory, padding)
        if mode == "slow":  # noqa: SIM108
            picks = [tokens[i].item() for i in range(len(names))]
        else:
            picks = tokens.tolist()
        for name, chars, pick in zip(names, spelled, picks):
            # A spelling is never longer than its source.
            if t < len(name):
                chars.append(TARGET[pick])
    return ["".join(chars) for chars in spelled]


@torch.no_grad()
def build_index(count, mode):
    dev = torch.device("cuda")
    torch.manual_seed(5)
    model = Speller(dev).eval()
    names = invent_names(count)
    index = {}
    for at in range(0, count, BATCH):
        chunk = names[at : at + BATCH]
        index.update(zip(chunk, spell_batch(model, chunk, dev, mode)))
    return index


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        raise SystemExit("give one argument: slow or fixed")
    form = sys.argv[1]
    build_index(BATCH, form)
    torch.cuda.synchronize()

    tic = time.perf_counter()
    gazetteer = build_index(12 * BATCH, form)
    listing = "\n".join(f"{k}\t{v}" for k, v in sorted(gazetteer.items()))
    crc = zlib.crc32(listing.encode("utf-8"))
    torch.cuda.synchronize()
    toc = time.perf_counter()
    print(f"checksum {crc}")
    print(f"loop_s {toc - tic:.4f}")
