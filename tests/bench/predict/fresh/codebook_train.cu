// Trains a 128-entry vector quantiser on n 8-bit embeddings of 64 dimensions by Lloyd's method
// and encodes every embedding with it.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

static constexpr int DIM = 64, CODES = 128, EPOCHS = 24;

inline void ensure(cudaError_t code)
{
    if (code == cudaSuccess)
        return;
    std::fprintf(stderr, "codebook_train: %s\n", cudaGetErrorString(code));
    std::exit(1);
}

template <typename T> struct Tensor {
    T *ptr;
    size_t bytes;
    explicit Tensor(size_t count) : bytes(count * sizeof(T))
    {
        ensure(cudaMalloc(&ptr, bytes));
    }
    Tensor(const Tensor &) = delete;
    ~Tensor()
    {
        ensure(cudaFree(ptr));
    }
    void zero()
    {
        ensure(cudaMemset(ptr, 0, bytes));
    }
};

static std::vector<uint64_t> synth_embeddings(int n)
{
    uint64_t s = 88172645463325252ull, topics[256][DIM / 8];
    auto next = [&s] { return s ^= s << 13, s ^= s >> 7, s ^= s << 17; };
    for (auto &topic : topics)
        for (uint64_t &w : topic)
            w = next() & 0x7f7f7f7f7f7f7f7full;
    std::vector<uint64_t> packed;
    packed.reserve(size_t(n) * DIM / 8);
    for (int i = 0; i < n; ++i)
        for (uint64_t w : topics[next() >> 56])
            packed.push_back(w + (next() & 0x7f7f7f7f7f7f7f7full));
    return packed;
}

__global__ void dequantize(const uint8_t *raw, int n, float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float row[DIM], norm = 1e-9f;
    for (int d = 0; d < DIM; ++d) {
        row[d] = raw[size_t(i) * DIM + d] - 127.f;
        norm += row[d] * row[d];
    }
    for (int d = 0; d < DIM; ++d)
        x[size_t(d) * n + i] = row[d] * rsqrtf(norm);
}

__global__ void seed_codes(const float *x, int n, float *book)
{
    book[blockIdx.x * DIM + threadIdx.x] = x[size_t(threadIdx.x) * n + blockIdx.x];
}

__global__ void encode(const float *x, int n, const float *book, uint8_t *code)
{
    __shared__ float entries[CODES * DIM];
    for (int k = threadIdx.x; k < CODES * DIM; k += blockDim.x)
        entries[k] = book[k];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x, winner = 0;
    if (i >= n)
        return;
    float row[DIM], best = 1e30f;
    for (int d = 0; d < DIM; ++d)
        row[d] = x[size_t(d) * n + i];
    for (int c = 0; c < CODES; ++c) {
        float dist = 0;
#pragma unroll
        for (int d = 0; d < DIM; ++d) {
            float diff = row[d] - entries[c * DIM + d];
            dist += diff * diff;
        }
        if (dist < best)
            best = dist, winner = c;
    }
    code[i] = winner;
}

// Row DIM of the sums counts the members.
__global__ void accumulate(const float *x, int n, const uint8_t *code, float *sums)
{
    __shared__ float bins[CODES];
    int d = blockIdx.y, first = blockIdx.x * 8192, last = min(n, first + 8192);
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = first + threadIdx.x; i < last; i += CODES)
        atomicAdd(&bins[code[i]], d < DIM ? x[size_t(d) * n + i] : 1.f);
    __syncthreads();
    atomicAdd(&sums[d * CODES + threadIdx.x], bins[threadIdx.x]);
}

__global__ void recentre(const float *sums, float *book)
{
    int c = blockIdx.x, d = threadIdx.x;
    float members = sums[DIM * CODES + c];
    if (members > 0)
        book[c * DIM + d] = sums[d * CODES + c] / members;
}

static double train(int n)
{
    Tensor<uint8_t> raw(size_t(n) * DIM), code(n);
    Tensor<float> x(size_t(n) * DIM), book(CODES * DIM), sums((DIM + 1) * CODES);
    ensure(cudaMemcpy(raw.ptr, synth_embeddings(n).data(), raw.bytes, cudaMemcpyHostToDevice));
    const int blocks = (n + 255) / 256;
    dequantize<<<blocks, 256>>>(raw.ptr, n, x.ptr);
    seed_codes<<<CODES, DIM>>>(x.ptr, n, book.ptr);
    for (int epoch = 0; epoch < EPOCHS; ++epoch) {
        encode<<<blocks, 256>>>(x.ptr, n, book.ptr, code.ptr);
        sums.zero();
        accumulate<<<dim3((n + 8191) / 8192, DIM + 1), CODES>>>(x.ptr, n, code.ptr, sums.ptr);
        recentre<<<CODES, DIM>>>(sums.ptr, book.ptr);
    }
    encode<<<blocks, 256>>>(x.ptr, n, book.ptr, code.ptr);
    ensure(cudaGetLastError());
    std::vector<uint8_t> codes(n);
    ensure(cudaMemcpy(codes.data(), code.ptr, n, cudaMemcpyDeviceToHost));
    uint64_t total = 0;
    for (uint8_t c : codes)
        total += c;
    return double(total) / n;
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 0;
    if (n < CODES)
        return std::fprintf(stderr, "usage: codebook_train N\n"), 2;
    ensure(cudaFree(0));
    const auto t0 = std::chrono::steady_clock::now();
    const double mean_code = train(n);
    const std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    std::printf("checksum %.3f\nloop_s %.6f\n", mean_code, dt.count());
}
