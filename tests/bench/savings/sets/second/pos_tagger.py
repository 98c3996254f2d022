# Tags a synthetic treebank with a hidden Markov model (Viterbi decoding on integer log scores)
# and counts tagging errors and the most frequent tag trigrams.
import sys
import time
import zlib
from collections import Counter

import numpy as np
import torch

N_TAGS = 48
WORDS_PER_TAG = 250
VOCAB = N_TAGS * WORDS_PER_TAG
MAX_LEN = 40
BATCH = 192
N_BATCHES = 7


def to_score(prob):
    return np.round(100.0 * np.log(prob)).astype(np.int32)


def make_grammar(rng):
    trans = rng.dirichlet(np.full(N_TAGS, 0.15), size=N_TAGS) + 1e-4
    trans /= trans.sum(axis=1, keepdims=True)
    zipf = 1.0 / np.arange(1, WORDS_PER_TAG + 1)
    emit = np.full((N_TAGS, VOCAB), 1e-5)
    for tag in range(N_TAGS):
        emit[tag, tag * WORDS_PER_TAG : (tag + 1) * WORDS_PER_TAG] += zipf
        homographs = rng.choice(VOCAB, WORDS_PER_TAG, replace=False)
        emit[tag, homographs] += 0.5 * zipf
    emit /= emit.sum(axis=1, keepdims=True)
    return trans, emit


def sample_batch(rng, trans, emit):
    lengths = rng.integers(6, MAX_LEN + 1, size=BATCH)
    trans_cdf = trans.cumsum(axis=1)
    tags = np.empty((BATCH, MAX_LEN), dtype=np.int64)
    previous = np.zeros(BATCH, dtype=np.int64)
    for pos in range(MAX_LEN):
        drawn = (trans_cdf[previous] < rng.random((BATCH, 1))).sum(axis=1)
        previous = np.minimum(drawn, N_TAGS - 1)
        tags[:, pos] = previous
    words = np.empty_like(tags)
    for tag in range(N_TAGS):
        slots = tags == tag
        words[slots] = rng.choice(VOCAB, size=int(slots.sum()), p=emit[tag])
    return words, tags, lengths


class Tagger:
    def __init__(self, trans, emit):
        self.trans = torch.from_numpy(to_score(trans)).cuda()
        self.emit = torch.from_numpy(np.ascontiguousarray(to_score(emit).T)).cuda()
        self.stay = torch.arange(N_TAGS).cuda()

    def decode(self, words, lengths):
        words = torch.from_numpy(words).cuda()
        lengths = torch.from_numpy(lengths).cuda()
        lexical = self.emit[words]
        score = self.trans[0] + lexical[:, 0]
        pointers = []
        for pos in range(1, MAX_LEN):
            best, came_from = (score.unsqueeze(2) + self.trans).max(dim=1)
            inside = (lengths > pos).unsqueeze(1)
            score = torch.where(inside, best + lexical[:, pos], score)
            pointers.append(torch.where(inside, came_from, self.stay))
        tag = score.argmax(dim=1, keepdim=True)
        path = [tag]
        for came_from in reversed(pointers):
            tag = came_from.gather(1, tag)
            path.append(tag)
        return torch.cat(path[::-1], dim=1)


def tag_sentences(tagger, words, lengths, mode):
    paths = tagger.decode(words, lengths)
    sentences = []
    if mode == "slow":
        for row, length in enumerate(lengths.tolist()):
            sentences.append([paths[row, pos].item() for pos in range(length)])
    else:
        rows = paths.tolist()
        for row, length in enumerate(lengths.tolist()):
            sentences.append(rows[row][:length])
    return sentences


def evaluate(tagger, treebank, mode):
    confusions = Counter()
    trigrams = Counter()
    for words, gold, lengths in treebank:
        for guess, truth in zip(tag_sentences(tagger, words, lengths, mode), gold.tolist()):
            confusions.update((t, g) for t, g in zip(truth, guess) if t != g)
            trigrams.update(zip(guess, guess[1:], guess[2:]))
    return confusions, trigrams


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("usage: pos_tagger.py slow|fixed")
    mode = sys.argv[1]
    rng = np.random.default_rng(1957)
    trans, emit = make_grammar(rng)
    treebank = [sample_batch(rng, trans, emit) for _ in range(N_BATCHES)]

    Tagger(trans, emit).decode(treebank[0][0], treebank[0][2]).cpu()

    start = time.perf_counter()
    tagger = Tagger(trans, emit)
    confusions, trigrams = evaluate(tagger, treebank, mode)
    del tagger
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    tokens = sum(int(lengths.sum()) for _, _, lengths in treebank)
    print(f"{sum(confusions.values())} errors in {tokens} tokens")
    print("commonest trigrams", trigrams.most_common(3))
    summary = repr((sorted(confusions.items()), sorted(trigrams.items())))
    print("checksum", zlib.crc32(summary.encode()))
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
