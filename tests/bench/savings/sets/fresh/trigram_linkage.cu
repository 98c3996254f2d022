// Links incoming address rows to the nearest row of a master table.
// Rows are compared by the Hamming distance of 128-bit trigram signatures.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define OR_DIE(call)                                                                               \
    do {                                                                                           \
        cudaError_t why = call;                                                                    \
        if (why != cudaSuccess) {                                                                  \
            fprintf(stderr, "%s at %d\n", cudaGetErrorString(why), __LINE__);                      \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static constexpr int MASTER_ROWS = 65536;
static constexpr int CHUNK_ROWS = 32768;
static constexpr int CHUNKS = 72;
static constexpr int TEXT_LEN = 48;
static constexpr int TILE = 256;

// The distance goes in the high half and the master row in the low half.
__global__ void nearest_master(const uint4 *master, const uint4 *rows, uint32_t *links)
{
    __shared__ uint4 tile[TILE];
    const int r = blockIdx.x * TILE + threadIdx.x;
    const uint4 me = rows[r];
    uint32_t best = ~0u;
    for (int base = 0; base < MASTER_ROWS; base += TILE) {
        tile[threadIdx.x] = master[base + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (int k = 0; k < TILE; k++) {
            const uint4 m = tile[k];
            uint32_t d =
                __popc(m.x ^ me.x) + __popc(m.y ^ me.y) + __popc(m.z ^ me.z) + __popc(m.w ^ me.w);
            best = min(best, d << 16 | (base + k));
        }
        __syncthreads();
    }
    links[r] = best;
}

// The text of a row comes from its id. One letter may be mistyped.
static uint4 signature(uint32_t id, int typo_at)
{
    uint32_t bits[4] = {0, 0, 0, 0};
    uint32_t text = id * 2246822519u + 1, window = 0;
    for (int i = 0; i < TEXT_LEN; i++) {
        text = text * 1664525u + 1013904223u;
        uint32_t letter = i == typo_at ? 31 : text >> 27;
        window = (window << 5 | letter) & 0x7fff;
        uint32_t h = window * 2654435761u >> 25;
        bits[h >> 5] |= 1u << (h & 31);
    }
    return make_uint4(bits[0], bits[1], bits[2], bits[3]);
}

static void parse_chunk(int chunk, uint4 *rows)
{
    for (int r = 0; r < CHUNK_ROWS; r++) {
        uint32_t pick = (uint32_t)(chunk * CHUNK_ROWS + r) * 3266489917u;
        rows[r] = signature((pick >> 8) % (MASTER_ROWS + 8000), chunk % TEXT_LEN);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: trigram_linkage slow|fixed\n");
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    OR_DIE(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    std::vector<uint4> master(MASTER_ROWS);
    for (int id = 0; id < MASTER_ROWS; id++)
        master[id] = signature(id, -1);
    const size_t row_bytes = CHUNK_ROWS * sizeof(uint4), link_bytes = CHUNK_ROWS * sizeof(uint32_t);
    uint4 *gpu_master, *gpu_rows, *rows[2];
    uint32_t *gpu_links, *links;
    cudaStream_t queue;
    OR_DIE(cudaStreamCreate(&queue));
    OR_DIE(cudaMalloc(&gpu_master, MASTER_ROWS * sizeof(uint4)));
    OR_DIE(cudaMalloc(&gpu_rows, row_bytes));
    OR_DIE(cudaMalloc(&gpu_links, link_bytes));
    OR_DIE(cudaMallocHost(&rows[0], row_bytes));
    OR_DIE(cudaMallocHost(&rows[1], row_bytes));
    OR_DIE(cudaMallocHost(&links, link_bytes));
    OR_DIE(
        cudaMemcpy(gpu_master, master.data(), MASTER_ROWS * sizeof(uint4), cudaMemcpyHostToDevice));

    unsigned long long ledger = 0;
    parse_chunk(0, rows[0]);
    for (int c = 0; c < CHUNKS; c++) {
        OR_DIE(cudaMemcpyAsync(gpu_rows, rows[c % 2], row_bytes, cudaMemcpyHostToDevice, queue));
        nearest_master<<<CHUNK_ROWS / TILE, TILE, 0, queue>>>(gpu_master, gpu_rows, gpu_links);
        OR_DIE(cudaGetLastError());
        OR_DIE(cudaMemcpyAsync(links, gpu_links, link_bytes, cudaMemcpyDeviceToHost, queue));
        if (slow) {
            OR_DIE(cudaStreamSynchronize(queue));
        }
        if (c + 1 < CHUNKS)
            parse_chunk(c + 1, rows[(c + 1) % 2]);
        if (!slow) {
            OR_DIE(cudaStreamSynchronize(queue));
        }
        // Rows more than eight bits away are new addresses.
        for (int r = 0; r < CHUNK_ROWS; r++)
            ledger = ledger * 33 + (links[r] >> 16 <= 8 ? links[r] + 1 : 0);
    }

    OR_DIE(cudaFreeHost(rows[0]));
    OR_DIE(cudaFreeHost(rows[1]));
    OR_DIE(cudaFreeHost(links));
    OR_DIE(cudaFree(gpu_master));
    OR_DIE(cudaFree(gpu_rows));
    OR_DIE(cudaFree(gpu_links));
    OR_DIE(cudaStreamDestroy(queue));
    const std::chrono::duration<double> open_for = std::chrono::steady_clock::now() - opened;
    printf("checksum %llu\nloop_s %.4f\n", ledger, open_for.count());
    return 0;
}
