// Re-keys a set of vaults: stretches each record's secret with an iterated ChaCha permutation,
// then encrypts the record under the stretched key.
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

static void must(cudaError_t e, const char *what)
{
    if (e != cudaSuccess) {
        std::fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(e));
        std::exit(1);
    }
}

constexpr int Vaults = 48;
constexpr int RecordsPerVault = 512;
constexpr int BlocksPerRecord = 32;
constexpr int Lanes = 4;
constexpr size_t KeyWords = size_t(RecordsPerVault) * 8;
constexpr size_t DataWords = size_t(RecordsPerVault) * BlocksPerRecord * 16;

struct Vault {
    u32 salt;
    u32 work_factor;
    u32 *keys;
    u32 *data;
};

__device__ __forceinline__ void quarter(u32 &a, u32 &b, u32 &c, u32 &d)
{
    a += b, d ^= a, d = __funnelshift_l(d, d, 16);
    c += d, b ^= c, b = __funnelshift_l(b, b, 12);
    a += b, d ^= a, d = __funnelshift_l(d, d, 8);
    c += d, b ^= c, b = __funnelshift_l(b, b, 7);
}

__device__ __forceinline__ void chacha(const u32 (&k)[8], u32 ctr, u32 n0, u32 n1, u32 (&x)[16])
{
    const u32 in[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, k[0], k[1], k[2], k[3],
                        k[4],       k[5],       k[6],       k[7],       ctr,  0,    n0,   n1};
    for (int i = 0; i < 16; ++i)
        x[i] = in[i];
    for (int r = 0; r < 10; ++r) {
        quarter(x[0], x[4], x[8], x[12]);
        quarter(x[1], x[5], x[9], x[13]);
        quarter(x[2], x[6], x[10], x[14]);
        quarter(x[3], x[7], x[11], x[15]);
        quarter(x[0], x[5], x[10], x[15]);
        quarter(x[1], x[6], x[11], x[12]);
        quarter(x[2], x[7], x[8], x[13]);
        quarter(x[3], x[4], x[9], x[14]);
    }
    for (int i = 0; i < 16; ++i)
        x[i] += in[i];
}

__global__ void stretch(Vault v)
{
    const u32 record = blockIdx.x * blockDim.x + threadIdx.x;
    u32 key[8], out[16];
    for (int i = 0; i < 8; ++i)
        key[i] = v.keys[record * 8 + i];
    for (u32 round = 0; round < v.work_factor; ++round) {
        chacha(key, round, v.salt, record, out);
        for (int i = 0; i < 8; ++i)
            key[i] = out[i] ^ out[i + 8];
    }
    for (int i = 0; i < 8; ++i)
        v.keys[record * 8 + i] = key[i];
}

__global__ void seal(Vault v)
{
    const u32 block = blockIdx.x * blockDim.x + threadIdx.x;
    const u32 record = block / BlocksPerRecord;
    u32 key[8], pad[16];
    for (int i = 0; i < 8; ++i)
        key[i] = v.keys[record * 8 + i];
    chacha(key, block % BlocksPerRecord, ~v.salt, record, pad);
    for (int i = 0; i < 16; ++i)
        v.data[block * 16 + i] ^= pad[i];
}

static u32 draw(u64 &s)
{
    s ^= s << 13, s ^= s >> 7, s ^= s << 17;
    return u32(s >> 16);
}

static u64 rekey_all(bool use_lanes)
{
    constexpr int SealGrid = RecordsPerVault * BlocksPerRecord / 256;
    u64 seed = 0x5eed0fca11ab1e5ull;
    std::vector<u32> secrets(Vaults * KeyWords), data(Vaults * DataWords);
    for (u32 &w : secrets)
        w = draw(seed);
    for (u32 &w : data)
        w = draw(seed);

    u32 *keys_d, *data_d;
    must(cudaMalloc(&keys_d, secrets.size() * 4), "key allocation");
    must(cudaMalloc(&data_d, data.size() * 4), "data allocation");
    must(cudaMemcpy(keys_d, secrets.data(), secrets.size() * 4, cudaMemcpyHostToDevice), "keys in");
    must(cudaMemcpy(data_d, data.data(), data.size() * 4, cudaMemcpyHostToDevice), "data in");

    std::array<cudaStream_t, Lanes> lanes{};
    if (use_lanes) {
        for (auto &lane : lanes)
            must(cudaStreamCreate(&lane), "stream creation");
    }

    for (int i = 0; i < Vaults; ++i) {
        const Vault v{draw(seed), 8000 + 250 * (draw(seed) % 5), keys_d + i * KeyWords,
                      data_d + i * DataWords};
        if (use_lanes) {
            stretch<<<RecordsPerVault / 128, 128, 0, lanes[i % Lanes]>>>(v);
            seal<<<SealGrid, 256, 0, lanes[i % Lanes]>>>(v);
        } else {
            stretch<<<RecordsPerVault / 128, 128>>>(v);
            seal<<<SealGrid, 256>>>(v);
        }
        must(cudaGetLastError(), "launch");
    }
    must(cudaDeviceSynchronize(), "re-keying");
    must(cudaMemcpy(data.data(), data_d, data.size() * 4, cudaMemcpyDeviceToHost), "data out");

    u64 digest = 0xcbf29ce484222325ull;
    for (u32 w : data)
        digest = (digest ^ w) * 0x100000001b3ull;

    if (use_lanes) {
        for (auto lane : lanes)
            must(cudaStreamDestroy(lane), "stream release");
    }
    must(cudaFree(keys_d), "key release");
    must(cudaFree(data_d), "data release");
    return digest;
}

int main(int argc, char **argv)
{
    const std::string_view arg = argc == 2 ? argv[1] : "";
    if (arg != "slow" && arg != "fixed") {
        std::fputs("usage: vault_rekey slow|fixed\n", stderr);
        return 2;
    }
    must(cudaFree(nullptr), "initialisation");
    using Clock = std::chrono::steady_clock;
    const auto begin = Clock::now();
    const u64 digest = rekey_all(arg == "fixed");
    const double took = std::chrono::duration<double>(Clock::now() - begin).count();
    std::printf("checksum %llu\n", static_cast<unsigned long long>(digest));
    std::printf("loop_s %.6f\n", took);
    return 0;
}
