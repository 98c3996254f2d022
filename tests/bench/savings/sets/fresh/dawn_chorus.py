# Searches the pitch tracks of woodland recorders for the songs of eight bird species, by
# subsequence dynamic time warping, and reports at how many sites each species was heard.
import sys
import time

import cupy as cp
import numpy as np

SPECIES = ["wren", "robin", "blackcap", "chiffchaff", "dunnock", "nuthatch", "redstart", "pipit"]
N_SITES = 44
N_FRAMES = 100_000
SONG_LEN = 256
HEARD_BELOW = 60 * SONG_LEN

DTW_SOURCE = (
    f"#define SONG_LEN {SONG_LEN}\n"
    + r"""
#define FAR (1 << 28)

// One block for each species, one thread for each frame of its song.
extern "C" __global__ void find_song(const short* track, int n_frames, const short* songs,
                                     int* matches)
{
    __shared__ int front[2][SONG_LEN];
    const int row = threadIdx.x;
    const int note = songs[blockIdx.x * SONG_LEN + row];
    int left = FAR, corner = FAR, best = FAR, best_end = -1;

    front[0][row] = FAR;
    __syncthreads();
    for (int d = 0; d < n_frames + SONG_LEN - 1; ++d) {
        const int frame = d - row;
        const int above = row == 0 ? 0 : front[d & 1][row - 1];
        int cost = FAR;
        if (frame >= 0 && frame < n_frames) {
            cost = abs(note - (int)track[frame]) + min(above, min(left, corner));
            if (cost < best) {
                best = cost;
                best_end = frame;
            }
        }
        corner = above;
        left = cost;
        front[(d + 1) & 1][row] = cost;
        __syncthreads();
    }
    if (row == SONG_LEN - 1) {
        matches[2 * blockIdx.x] = best;
        matches[2 * blockIdx.x + 1] = best_end;
    }
}
"""
)


def song_book(rng):
    # Sixteen syllables to a song, each a sweep in pitch (Hz).
    onset = rng.integers(2500, 7000, (len(SPECIES), 16, 1))
    sweep = rng.integers(-60, 61, (len(SPECIES), 16, 1))
    songs = onset + sweep * np.arange(SONG_LEN // 16)
    return songs.reshape(len(SPECIES), SONG_LEN).astype(np.int16)


def field_tracks(rng, songs, n_sites, n_frames):
    tracks = rng.integers(1500, 8000, (n_sites, n_frames), dtype=np.int16)
    for track in tracks:
        for bird in np.flatnonzero(rng.random(len(songs)) < 0.45):
            tempo = rng.uniform(0.75, 1.0)
            sung = songs[bird][np.arange(0, SONG_LEN - 1, tempo).astype(int)]
            at = rng.integers(0, n_frames - len(sung))
            track[at : at + len(sung)] = sung + rng.integers(-40, 41, len(sung))
    return tracks


def search(kernel, tracks, songs, mode):
    n_sites, n_frames = tracks.shape
    d_tracks = cp.asarray(tracks)
    d_songs = cp.asarray(songs)
    d_matches = cp.empty((n_sites, len(songs), 2), dtype=cp.int32)
    cp.cuda.get_current_stream().synchronize()

    grid, block = (len(songs),), (SONG_LEN,)
    jobs = [(d_tracks[s], np.int32(n_frames), d_songs, d_matches[s]) for s in range(n_sites)]
    if mode == "slow":
        for job in jobs:
            kernel(grid, block, job)
    else:
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(8)]
        for site, job in enumerate(jobs):
            with streams[site % len(streams)]:
                kernel(grid, block, job)
    cp.cuda.Device().synchronize()
    return d_matches.get()


def main():
    mode = sys.argv[1] if len(sys.argv) == 2 else None
    if mode not in ("slow", "fixed"):
        raise SystemExit(f"usage: {sys.argv[0]} slow|fixed")

    rng = np.random.default_rng(530)
    songs = song_book(rng)
    kernel = cp.RawKernel(DTW_SOURCE, "find_song")
    search(kernel, field_tracks(rng, songs, 1, 1024), songs, mode)

    tic = time.perf_counter()
    matches = search(kernel, field_tracks(rng, songs, N_SITES, N_FRAMES), songs, mode)
    heard = matches[:, :, 0] < HEARD_BELOW
    cp.get_default_memory_pool().free_all_blocks()
    toc = time.perf_counter()

    for name, sites in zip(SPECIES, heard.sum(axis=0)):
        print(f"{name:<11} heard at {sites:2d} of {N_SITES} sites")
    flat = matches.ravel().astype(np.int64)
    print(f"checksum {int((flat * np.arange(1, flat.size + 1)).sum())}")
    print(f"loop_s {toc - tic:.4f}")


if __name__ == "__main__":
    main()
