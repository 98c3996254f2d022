# Learns a 256-entry codebook for a million quantised embeddings with k-means.
# Reports the distortion and how evenly the codes are used.
import argparse
import math
import time

import torch

VECTORS = 1 << 20
WIDTH = 32
CODES = 256
TOPICS = 400
ROUNDS = 14
CHUNK = 1 << 17


def make_embeddings(device):
    gen = torch.Generator(device=device).manual_seed(1207)
    topics = torch.randint(-70, 71, (TOPICS, WIDTH), generator=gen, device=device)
    owner = torch.randint(TOPICS, (VECTORS,), generator=gen, device=device)
    spread = torch.randint(-45, 46, (VECTORS, WIDTH), generator=gen, device=device)
    return topics[owner] + spread


class Codebook:
    def __init__(self, vectors, mode):
        self.vectors = vectors
        self.as_float = vectors.float()
        self.energy = (vectors * vectors).sum()
        self.centres = vectors[:CODES].clone()
        self.mode = mode

    def assign(self):
        # All values are small integers, so float32 holds the scores exactly.
        centres = self.centres.float()
        norms = (centres * centres).sum(dim=1)
        labels, scores = [], []
        for part in self.as_float.split(CHUNK):
            best = torch.addmm(norms, part, centres.T, alpha=-2).min(dim=1)
            labels.append(best.indices)
            scores.append(best.values)
        distortion = self.energy + torch.cat(scores).long().sum()
        return torch.cat(labels), distortion

    def gather(self, labels):
        sums = torch.zeros_like(self.centres)
        counts = self.centres.new_zeros(CODES)
        if self.mode == "slow":
            for code in range(CODES):
                members = self.vectors[labels == code]
                sums[code] = members.sum(dim=0)
                counts[code].fill_(len(members))
        else:
            sums.index_add_(0, labels, self.vectors)
            counts.index_add_(0, labels, torch.ones_like(labels))
        return sums, counts

    def refine(self):
        labels, distortion = self.assign()
        sums, counts = self.gather(labels)
        size = counts.clamp(min=1)[:, None]
        means = torch.div(2 * sums + size, 2 * size, rounding_mode="floor")
        # A code with no members stays where it is.
        self.centres = torch.where(counts[:, None] > 0, means, self.centres)
        return distortion.item(), counts.tolist()


def perplexity(counts):
    total = sum(counts)
    entropy = -sum(n / total * math.log(n / total) for n in counts if n)
    return math.exp(entropy)


def fit(mode, rounds, device):
    book = Codebook(make_embeddings(device), mode)
    history = [book.refine() for _ in range(rounds)]
    return history, book.centres.flatten().tolist()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode
    device = torch.device("cuda")
    fit(mode, 1, device)
    torch.cuda.synchronize()

    start = time.perf_counter()
    history, centres = fit(mode, ROUNDS, device)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    distortion, counts = history[-1]
    digest = sum(step[0] for step in history)
    for value in centres + counts:
        digest = (digest * 257 + value) % (2**61 - 1)
    print(f"squared error per value {distortion / (VECTORS * WIDTH):.2f}")
    print(f"effective codes {perplexity(counts):.1f} of {CODES}")
    print(f"checksum {digest}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
