// Steady temperature of an n x n copper/laminate board with hot components and surface cooling,
// solved with matrix-free conjugate gradients.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t e = (call);                                                                    \
        if (e != cudaSuccess) {                                                                    \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e));                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int THREADS = 256;

__device__ void add_to_total(double v, double *total)
{
    __shared__ double part[THREADS / 32];
    for (int o = 16; o; o >>= 1)
        v += __shfl_down_sync(0xffffffffu, v, o);
    if (threadIdx.x % 32 == 0)
        part[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < THREADS / 32; w++)
            v += part[w];
        atomicAdd(total, v);
    }
}

__global__ void conduct(int n, double film, const float *k, const double *p, double *q, double *pq)
{
    double sum = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n * n; i += gridDim.x * THREADS) {
        int x = i % n, y = i / n;
        double c = p[i], flux = film * c;
        if (x > 0)
            flux += 0.5 * (k[i] + k[i - 1]) * (c - p[i - 1]);
        if (x < n - 1)
            flux += 0.5 * (k[i] + k[i + 1]) * (c - p[i + 1]);
        if (y > 0)
            flux += 0.5 * (k[i] + k[i - n]) * (c - p[i - n]);
        if (y < n - 1)
            flux += 0.5 * (k[i] + k[i + n]) * (c - p[i + n]);
        q[i] = flux;
        sum += c * flux;
    }
    add_to_total(sum, pq);
}

__global__ void descend(int cells, const double *p, const double *q, double *t, double *r,
                        double *rr, const double *pq)
{
    double alpha = rr[0] / pq[0], sum = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < cells; i += gridDim.x * THREADS) {
        t[i] += alpha * p[i];
        double v = r[i] - alpha * q[i];
        r[i] = v;
        sum += v * v;
    }
    add_to_total(sum, rr + 1);
}

__global__ void new_direction(int cells, const double *r, double *p, const double *rr)
{
    double beta = rr[1] / rr[0];
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < cells; i += gridDim.x * THREADS)
        p[i] = r[i] + beta * p[i];
}

double lay_out_board(int n, std::vector<float> &k, std::vector<double> &load)
{
    std::mt19937 rng(12);
    k.assign(n * n, 1.0f);
    load.assign(n * n, 0.0);
    int side = n / 12 + 1;
    for (int part = 0; part < 40; part++) {
        int x0 = rng() % (n - side), y0 = rng() % (n - side);
        double watts = 20.0 + rng() % 60;
        for (int y = y0; y < y0 + side; y++)
            for (int x = x0; x < x0 + side; x++) {
                k[y * n + x] = 12.0f;
                load[y * n + x] += watts / (side * side);
            }
    }
    double norm = 0;
    for (double v : load)
        norm += v * v;
    return norm;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 400;
    if (n < 32)
        return 2;
    CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();
    int cells = n * n, iterations = n / 2;
    size_t bytes = cells * sizeof(double), history = (iterations + 1) * sizeof(double);
    std::vector<float> k;
    std::vector<double> field;
    double norm = lay_out_board(n, k, field);

    float *dk;
    double *t, *r, *p, *q, *rr, *pq;
    CHECK(cudaMalloc(&dk, cells * sizeof(float)));
    for (double **v : {&t, &r, &p, &q})
        CHECK(cudaMalloc(v, bytes));
    for (double **v : {&rr, &pq}) {
        CHECK(cudaMalloc(v, history));
        CHECK(cudaMemset(*v, 0, history));
    }
    CHECK(cudaMemcpy(dk, k.data(), cells * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(r, field.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(p, r, bytes, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpy(rr, &norm, sizeof norm, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(t, 0, bytes));

    int blocks = (cells + 4 * THREADS - 1) / (4 * THREADS);
    for (int it = 0; it < iterations; it++) {
        conduct<<<blocks, THREADS>>>(n, 400.0 / cells, dk, p, q, pq + it);
        descend<<<blocks, THREADS>>>(cells, p, q, t, r, rr + it, pq + it);
        new_direction<<<blocks, THREADS>>>(cells, r, p, rr + it);
    }
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(field.data(), t, bytes, cudaMemcpyDeviceToHost));
    double mean = 0;
    for (double v : field)
        mean += v;
    CHECK(cudaFree(dk));
    for (double *v : {t, r, p, q, rr, pq})
        CHECK(cudaFree(v));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %.5e\nloop_s %.6f\n", mean / cells, took.count());
}
