// Assigns sequencing reads to the closest allele of an amplicon panel by edit distance
// (bit-parallel, 64-base alleles), with a pool of workers taking chunks of reads.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

using namespace std;

#define gpuCheck(ans) gpuAssert((ans), #ans)
inline void gpuAssert(cudaError_t code, const char *text)
{
    if (code == cudaSuccess)
        return;
    cerr << text << ": " << cudaGetErrorString(code) << endl;
    _Exit(1);
}

const int nWorkers = 16, nChunks = 64, chunkReads = 1024;
const int readLen = 150, nAlleles = 512, alleleLen = 64;
const char bases[] = "ACTG";

__host__ __device__ inline int baseCode(char c)
{
    return (c >> 1) & 3;
}

// A block for each read, a thread for each allele; the call is distance * nAlleles + allele.
__global__ void callAllele(const char *reads, const uint64_t *masks, int *calls)
{
    __shared__ int closest;
    if (threadIdx.x == 0)
        closest = INT32_MAX;
    __syncthreads();
    const char *seq = reads + blockIdx.x * readLen;
    uint64_t pv = ~0ull, mv = 0;
    int dist = alleleLen, lowest = alleleLen;
    for (int i = 0; i < readLen; i++) {
        uint64_t eq = masks[baseCode(seq[i]) * nAlleles + threadIdx.x];
        uint64_t xv = eq | mv, xh = (((eq & pv) + pv) ^ pv) | eq;
        uint64_t ph = mv | ~(xh | pv), mh = pv & xh;
        dist += int(ph >> 63) - int(mh >> 63);
        pv = (mh << 1) | ~(xv | (ph << 1));
        mv = (ph << 1) & xv;
        lowest = min(lowest, dist);
    }
    atomicMin(&closest, lowest * nAlleles + int(threadIdx.x));
    __syncthreads();
    if (threadIdx.x == 0)
        calls[blockIdx.x] = closest;
}

string randomSeq(mt19937 &rng, int len)
{
    string seq(len, 'N');
    for (char &c : seq)
        c = bases[rng() & 3];
    return seq;
}

vector<string> sequenceChunk(int chunk, const vector<string> &panel)
{
    mt19937 rng(500 + chunk);
    vector<string> reads;
    for (int r = 0; r < chunkReads; r++) {
        string seq = randomSeq(rng, readLen);
        int offset = rng() % (readLen - alleleLen);
        seq.replace(offset, alleleLen, panel[rng() % nAlleles]);
        for (int e = 0; e < 4; e++) {
            int pos = rng() % readLen;
            seq[pos] = bases[rng() & 3];
        }
        reads.push_back(seq);
    }
    return reads;
}

void uploadEach(const vector<string> &reads, char *dst, cudaStream_t st)
{
    for (const string &seq : reads) {
        gpuCheck(cudaMemcpyAsync(dst, seq.data(), seq.size(), cudaMemcpyHostToDevice, st));
        dst += seq.size();
    }
}

void uploadPacked(const vector<string> &reads, string &packed, char *dst, cudaStream_t st)
{
    packed.clear();
    for (const string &seq : reads)
        packed += seq;
    gpuCheck(cudaMemcpyAsync(dst, packed.data(), packed.size(), cudaMemcpyHostToDevice, st));
}

int main(int argc, char *argv[])
{
    string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        cerr << "usage: amplicon_typing slow|fixed" << endl;
        return 2;
    }
    gpuCheck(cudaFree(0));
    auto started = chrono::steady_clock::now();

    mt19937 rng(11);
    vector<string> panel;
    vector<uint64_t> masks(4 * nAlleles, 0);
    for (int a = 0; a < nAlleles; a++) {
        panel.push_back(randomSeq(rng, alleleLen));
        for (int i = 0; i < alleleLen; i++)
            masks[baseCode(panel[a][i]) * nAlleles + a] |= 1ull << i;
    }
    uint64_t *devMasks;
    gpuCheck(cudaMalloc(&devMasks, masks.size() * 8));
    gpuCheck(cudaMemcpy(devMasks, masks.data(), masks.size() * 8, cudaMemcpyHostToDevice));
    gpuCheck(cudaDeviceSynchronize());

    vector<int> calls(nChunks * chunkReads);
    atomic<int> nextChunk{0};
    auto worker = [&] {
        cudaStream_t st;
        char *devReads;
        int *devCalls;
        string packed;
        gpuCheck(cudaStreamCreateWithFlags(&st, cudaStreamNonBlocking));
        gpuCheck(cudaMalloc(&devReads, chunkReads * readLen));
        gpuCheck(cudaMalloc(&devCalls, chunkReads * sizeof(int)));
        for (int chunk; (chunk = nextChunk++) < nChunks;) {
            vector<string> reads = sequenceChunk(chunk, panel);
            if (mode == "slow")
                uploadEach(reads, devReads, st);
            else
                uploadPacked(reads, packed, devReads, st);
            callAllele<<<chunkReads, nAlleles, 0, st>>>(devReads, devMasks, devCalls);
            gpuCheck(cudaGetLastError());
            gpuCheck(cudaMemcpyAsync(&calls[chunk * chunkReads], devCalls, chunkReads * sizeof(int),
                                     cudaMemcpyDeviceToHost, st));
            gpuCheck(cudaStreamSynchronize(st));
        }
        gpuCheck(cudaFree(devReads));
        gpuCheck(cudaFree(devCalls));
        gpuCheck(cudaStreamDestroy(st));
    };
    vector<thread> pool;
    for (int w = 0; w < nWorkers; w++)
        pool.emplace_back(worker);
    for (thread &t : pool)
        t.join();
    gpuCheck(cudaFree(devMasks));

    uint64_t checksum = 0;
    for (int call : calls)
        checksum = checksum * 33 + call;
    chrono::duration<double> secs = chrono::steady_clock::now() - started;
    cout << "checksum " << checksum << "\nloop_s " << secs.count() << endl;
}
