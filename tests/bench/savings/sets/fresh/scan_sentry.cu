// Finds hosts that touch many ports in the made-up flow records of six network taps.
// One more thread works out false alarm rates for a drift alarm on quiet traffic.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <thread>
#include <vector>

#define CK(call)                                                                                   \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "cuda error at %d: %s\n", __LINE__, cudaGetErrorString(e_));           \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

enum {
    TAPS = 6,
    WINDOWS = 400,
    FLOWS = 196608,
    HOSTS = 4096,
    PORT_WORDS = 32,
    PORT_LIMIT = 40,
    THRESHOLDS = 40,
    TRIALS = 4096,
    TICKS = 280000
};

// A flow holds the host in its high bits and the port in its low ten bits.
__global__ void mark_ports(const uint32_t *flows, uint32_t *seen)
{
    uint32_t flow = flows[blockIdx.x * blockDim.x + threadIdx.x];
    atomicOr(&seen[flow >> 5], 1u << (flow & 31));
}

// One warp counts one host. It also clears the bits for the next window.
__global__ void count_ports(uint32_t *seen, int *spread)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int ports = __reduce_add_sync(~0u, __popc(seen[i]));
    seen[i] = 0;
    if (i % PORT_WORDS == 0)
        spread[i / PORT_WORDS] = ports;
}

__global__ void quiet_trials(int threshold, int *alarms)
{
    int trial = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t r = (trial * 747796405u + threshold * 2891336453u) | 1u;
    int drift = 0, raised = 0;
    for (int t = 0; t < TICKS; t++) {
        r ^= r << 13;
        r ^= r >> 17;
        r ^= r << 5;
        drift = max(drift + __popc(r) - 17, 0);
        if (drift > threshold) {
            raised++;
            drift = 0;
        }
    }
    alarms[trial] = raised;
}

struct worker {
    cudaStream_t stream;
    uint32_t *h_flows, *d_flows, *d_seen;
    int *h_out, *d_out;
    uint64_t tally;
};

static void capture(uint32_t *flows, uint64_t &r, uint32_t noisy_host)
{
    for (int i = 0; i < FLOWS; i++) {
        r ^= r << 13;
        r ^= r >> 7;
        r ^= r << 17;
        uint32_t host = r >> 52, port = (r >> 20) & 31;
        if (host == noisy_host)
            port = (r >> 20) & 1023;
        flows[i] = host << 10 | port;
    }
}

static void watch_tap(worker *w, int tap, bool fixed)
{
    uint64_t r = 88172645463325252ull + 1013 * tap;
    CK(cudaMemsetAsync(w->d_seen, 0, HOSTS * PORT_WORDS * 4, w->stream));
    for (int win = 0; win < WINDOWS; win++) {
        capture(w->h_flows, r, (win * 37 + tap * 611) % HOSTS);
        CK(cudaMemcpyAsync(w->d_flows, w->h_flows, FLOWS * 4, cudaMemcpyHostToDevice, w->stream));
        mark_ports<<<FLOWS / 256, 256, 0, w->stream>>>(w->d_flows, w->d_seen);
        count_ports<<<HOSTS * PORT_WORDS / 256, 256, 0, w->stream>>>(w->d_seen, w->d_out);
        CK(cudaGetLastError());
        CK(cudaMemcpyAsync(w->h_out, w->d_out, HOSTS * 4, cudaMemcpyDeviceToHost, w->stream));
        if (fixed)
            CK(cudaStreamSynchronize(w->stream));
        else
            CK(cudaDeviceSynchronize());
        for (int h = 0; h < HOSTS; h++)
            if (w->h_out[h] > PORT_LIMIT)
                w->tally += uint64_t(h + 1) * w->h_out[h];
    }
}

static void calibrate(worker *w)
{
    for (int k = 0; k < THRESHOLDS; k++) {
        quiet_trials<<<TRIALS / 128, 128, 0, w->stream>>>(12 + k, w->d_out);
        CK(cudaGetLastError());
        CK(cudaMemcpyAsync(w->h_out, w->d_out, TRIALS * 4, cudaMemcpyDeviceToHost, w->stream));
        CK(cudaStreamSynchronize(w->stream));
        for (int t = 0; t < TRIALS; t++)
            w->tally += uint64_t(k + 1) * w->h_out[t];
    }
}

int main(int argc, char **argv)
{
    bool fixed = argc == 2 && !strcmp(argv[1], "fixed");
    if (!fixed && (argc != 2 || strcmp(argv[1], "slow"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CK(cudaFree(0));
    auto begin = std::chrono::steady_clock::now();

    // The last worker does the calibration.
    std::vector<worker> workers(TAPS + 1);
    for (int i = 0; i <= TAPS; i++) {
        worker &w = workers[i];
        size_t out_bytes = (i < TAPS ? HOSTS : TRIALS) * sizeof(int);
        CK(cudaStreamCreateWithFlags(&w.stream, cudaStreamNonBlocking));
        CK(cudaMallocHost(&w.h_out, out_bytes));
        CK(cudaMalloc(&w.d_out, out_bytes));
        if (i == TAPS)
            break;
        CK(cudaMallocHost(&w.h_flows, FLOWS * 4));
        CK(cudaMalloc(&w.d_flows, FLOWS * 4));
        CK(cudaMalloc(&w.d_seen, HOSTS * PORT_WORDS * 4));
    }

    std::vector<std::thread> threads;
    for (int i = 0; i < TAPS; i++)
        threads.emplace_back(watch_tap, &workers[i], i, fixed);
    threads.emplace_back(calibrate, &workers[TAPS]);
    for (auto &t : threads)
        t.join();

    unsigned long long sum = 0;
    for (worker &w : workers) {
        sum = sum * 8191 + w.tally;
        if (w.h_flows)
            CK(cudaFreeHost(w.h_flows));
        CK(cudaFreeHost(w.h_out));
        CK(cudaFree(w.d_flows));
        CK(cudaFree(w.d_seen));
        CK(cudaFree(w.d_out));
        CK(cudaStreamDestroy(w.stream));
    }
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - begin;
    printf("checksum %llu\nloop_s %.4f\n", sum, dt.count());
    return 0;
}
