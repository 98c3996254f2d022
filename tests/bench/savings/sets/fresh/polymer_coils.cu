// Grows lattice polymer chains of rising stiffness.
// Finds their close contacts and the Kirkwood sum that gives the hydrodynamic radius.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using u64 = unsigned long long;

static constexpr int n_beads = 6144;
static constexpr int n_chains = 128;
static constexpr int n_ensembles = 80;
static constexpr int tpb = 256;

#define ok(call) assert_cuda(call, #call)
static void assert_cuda(cudaError_t e, const char *text)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "%s -> %s\n", text, cudaGetErrorName(e));
    exit(1);
}

struct moments {
    u64 contacts;
    u64 kirkwood; // Sum of 1/r, in units of 1/1024.
};

struct chain_grower {
    uint64_t state = 88172645463325252ull;

    uint32_t draw()
    {
        state ^= state >> 12;
        state ^= state << 25;
        state ^= state >> 27;
        return (state * 2685821657736338717ull) >> 32;
    }

    // A bond keeps its heading with a chance of stiffness/256. Otherwise it turns.
    void grow(short4 *beads, unsigned stiffness)
    {
        static const short bond[6][3] = {{1, 0, 0},  {0, 1, 0},  {0, 0, 1},
                                         {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}};
        static const unsigned char turn[6][4] = {{1, 2, 4, 5}, {0, 2, 3, 5}, {0, 1, 3, 4},
                                                 {1, 2, 4, 5}, {0, 2, 3, 5}, {0, 1, 3, 4}};
        short x = 0, y = 0, z = 0;
        int heading = 0;
        for (int i = 0; i < n_beads; ++i) {
            beads[i] = make_short4(x, y, z, 0);
            uint32_t r = draw();
            int turned = turn[heading][r >> 30];
            int keep = (r & 255) < stiffness;
            heading = turned + keep * (heading - turned);
            x += bond[heading][0];
            y += bond[heading][1];
            z += bond[heading][2];
        }
    }
};

__global__ void pair_sums(const short4 *beads, moments *out)
{
    __shared__ float4 others[tpb];
    const short4 *chain = beads + blockIdx.y * n_beads;
    short4 own = chain[blockIdx.x * tpb + threadIdx.x];
    float x = own.x, y = own.y, z = own.z, inverse = 0.0f;
    unsigned close = 0;
    for (int first = 0; first < n_beads; first += tpb) {
        short4 b = chain[first + threadIdx.x];
        others[threadIdx.x] = make_float4(b.x, b.y, b.z, 0.0f);
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < tpb; ++j) {
            float4 o = others[j];
            float dx = o.x - x, dy = o.y - y, dz = o.z - z;
            float r2 = dx * dx + dy * dy + dz * dz;
            close += r2 < 2.5f;
            inverse += rsqrtf(r2 + 0.25f);
        }
        __syncthreads();
    }
    unsigned warp_close = __reduce_add_sync(0xffffffffu, close);
    unsigned warp_inverse = __reduce_add_sync(0xffffffffu, (unsigned)(inverse * 1024.0f));
    if (threadIdx.x % 32 == 0) {
        atomicAdd(&out->contacts, (u64)warp_close);
        atomicAdd(&out->kirkwood, (u64)warp_inverse);
    }
}

int main(int argc, char **argv)
{
    bool slow = argc == 2 && !strcmp(argv[1], "slow");
    if (!slow && !(argc == 2 && !strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "polymer_coils slow|fixed\n");
        return 2;
    }
    ok(cudaFree(0));
    using clk = std::chrono::steady_clock;
    clk::time_point t0 = clk::now();

    const size_t bytes = sizeof(short4) * n_beads * n_chains;
    short4 *beads, *beads_gpu;
    moments table[n_ensembles], *table_gpu;
    ok(cudaMallocHost(&beads, bytes));
    ok(cudaMalloc(&beads_gpu, bytes));
    ok(cudaMalloc(&table_gpu, sizeof(table)));
    ok(cudaMemset(table_gpu, 0, sizeof(table)));

    chain_grower grower;
    u64 end_to_end = 0;
    for (int e = 0; e < n_ensembles; ++e) {
        for (int c = 0; c < n_chains; ++c) {
            grower.grow(beads + c * n_beads, 40 + 2 * e);
            short4 tip = beads[(c + 1) * n_beads - 1];
            end_to_end += tip.x * tip.x + tip.y * tip.y + tip.z * tip.z;
        }
        ok(cudaMemcpy(beads_gpu, beads, bytes, cudaMemcpyHostToDevice));
        pair_sums<<<dim3(n_beads / tpb, n_chains), tpb>>>(beads_gpu, table_gpu + e);
        ok(cudaGetLastError());
        if (slow) {
            ok(cudaDeviceSynchronize());
        }
    }

    ok(cudaMemcpy(table, table_gpu, sizeof(table), cudaMemcpyDeviceToHost));
    u64 check = end_to_end;
    for (const moments &m : table)
        check = (check * 613 + m.contacts) * 613 + m.kirkwood;

    ok(cudaFree(table_gpu));
    ok(cudaFree(beads_gpu));
    ok(cudaFreeHost(beads));
    double dt = std::chrono::duration<double>(clk::now() - t0).count();
    printf("checksum %llu\n", check);
    printf("loop_s %.4f\n", dt);
}
