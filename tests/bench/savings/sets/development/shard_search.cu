// Nearest-document search over int8 embeddings. Eight shards each score every query batch,
// and their best hits are merged at the end.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <random>
#include <string>
#include <vector>

#define CUDA_OK(expr)                                                                              \
    do {                                                                                           \
        cudaError_t status = (expr);                                                               \
        if (status != cudaSuccess) {                                                               \
            std::fprintf(stderr, "%s failed: %s\n", #expr, cudaGetErrorName(status));              \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

using Hit = unsigned long long; // biased score in the high word, document id in the low word

constexpr int SHARDS = 8, DOCS = 65536, WORDS = 32, BATCH = 16, BATCHES = 270;
constexpr size_t INDEX_BYTES = size_t(DOCS) * WORDS * sizeof(int);
constexpr size_t QUERY_BYTES = BATCH * WORDS * sizeof(int);

__global__ void best_match(const int *index, const int *queries, int first_doc, Hit *best)
{
    __shared__ Hit top;
    if (threadIdx.x == 0)
        top = 0;
    __syncthreads();
    const int *query = queries + blockIdx.y * WORDS;
    Hit mine = 0;
    for (int doc = blockIdx.x * blockDim.x + threadIdx.x; doc < DOCS;
         doc += gridDim.x * blockDim.x) {
        int score = 1 << 24;
        for (int w = 0; w < WORDS; ++w)
            score = __dp4a(index[w * DOCS + doc], query[w], score);
        mine = max(mine, Hit(score) << 32 | Hit(first_doc + doc));
    }
    for (int d = 16; d; d /= 2)
        mine = max(mine, __shfl_down_sync(~0u, mine, d));
    if (threadIdx.x % 32 == 0)
        atomicMax(&top, mine);
    __syncthreads();
    if (threadIdx.x == 0)
        atomicMax(best + blockIdx.y, top);
}

class Shard
{
  public:
    Shard(int id, bool resident) : id_(id), resident_(resident)
    {
        CUDA_OK(cudaStreamCreate(&stream_));
        CUDA_OK(cudaMallocHost(&index_, INDEX_BYTES));
        CUDA_OK(cudaMalloc(&d_index_, INDEX_BYTES));
        CUDA_OK(cudaMalloc(&d_queries_, QUERY_BYTES));
        CUDA_OK(cudaMalloc(&d_best_, BATCH * sizeof(Hit)));
        Hit state = 977 + id;
        for (int i = 0; i < DOCS * WORDS; ++i) {
            state = state * 6364136223846793005ull + 1442695040888963407ull;
            index_[i] = int(state >> 32);
        }
        if (resident_) {
            CUDA_OK(cudaMemcpyAsync(d_index_, index_, INDEX_BYTES, cudaMemcpyDefault, stream_));
        }
    }

    ~Shard()
    {
        CUDA_OK(cudaFree(d_best_));
        CUDA_OK(cudaFree(d_queries_));
        CUDA_OK(cudaFree(d_index_));
        CUDA_OK(cudaFreeHost(index_));
        CUDA_OK(cudaStreamDestroy(stream_));
    }

    void search(const int *queries, Hit *hits)
    {
        CUDA_OK(cudaMemcpyAsync(d_queries_, queries, QUERY_BYTES, cudaMemcpyDefault, stream_));
        if (!resident_) {
            CUDA_OK(cudaMemcpyAsync(d_index_, index_, INDEX_BYTES, cudaMemcpyDefault, stream_));
        }
        CUDA_OK(cudaMemsetAsync(d_best_, 0, BATCH * sizeof(Hit), stream_));
        best_match<<<dim3(64, BATCH), 256, 0, stream_>>>(d_index_, d_queries_, id_ * DOCS, d_best_);
        CUDA_OK(cudaGetLastError());
        CUDA_OK(cudaMemcpyAsync(hits, d_best_, BATCH * sizeof(Hit), cudaMemcpyDefault, stream_));
        CUDA_OK(cudaStreamSynchronize(stream_));
    }

  private:
    int id_;
    bool resident_;
    cudaStream_t stream_;
    int *index_, *d_index_, *d_queries_;
    Hit *d_best_;
};

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: shard_search slow|fixed\n");
        return 2;
    }
    CUDA_OK(cudaFree(nullptr));
    const auto t0 = std::chrono::steady_clock::now();

    std::mt19937 rng(2024);
    std::vector<int> queries(BATCHES * BATCH * WORDS);
    for (int &word : queries)
        word = int(rng());

    std::vector<std::future<std::vector<Hit>>> pending;
    for (int s = 0; s < SHARDS; ++s) {
        pending.push_back(std::async(std::launch::async, [&, s] {
            Shard shard(s, mode == "fixed");
            std::vector<Hit> hits(BATCHES * BATCH);
            for (int b = 0; b < BATCHES; ++b)
                shard.search(&queries[b * BATCH * WORDS], &hits[b * BATCH]);
            return hits;
        }));
    }
    std::vector<Hit> merged(BATCHES * BATCH, 0);
    for (auto &result : pending) {
        const std::vector<Hit> hits = result.get();
        for (size_t q = 0; q < hits.size(); ++q)
            merged[q] = std::max(merged[q], hits[q]);
    }
    Hit checksum = 0;
    for (Hit hit : merged)
        checksum = checksum * 131 + hit;

    const auto t1 = std::chrono::steady_clock::now();
    std::printf("checksum %llu\n", checksum);
    std::printf("loop_s %.4f\n", std::chrono::duration<double>(t1 - t0).count());
}
