// Follows drifting snow over two districts through a storm, and sends ploughs out on the routes
// where the mean depth has built up furthest since their last pass.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#define check(call)                                                                                \
    do {                                                                                           \
        const cudaError_t rc = (call);                                                             \
        if (rc != cudaSuccess) {                                                                   \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(rc));                    \
            std::quick_exit(1);                                                                    \
        }                                                                                          \
    } while (false)

const int districts = 2;
const int side = 2048;
const int cells = side * side;
const int forecast_steps = 150;
const int drift_passes = 8;
const int routes = 48;
const int route_cells = 400;
const int ploughs = 5;

__global__ void snowfall(int *depth, int front, int district)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int band = max(0, 600 - abs(x + y / 2 - front));
    unsigned gust = (x / 16 * 73856093u) ^ (y / 16 * 19349663u) ^ ((front + district) * 83492791u);
    depth[y * side + x] += band + (gust >> 26);
}

// Wind from the north-west lifts a share of each cell and drops it downwind.
__global__ void drift(const int *in, int *out, int wind)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int here = in[y * side + x];
    int west = in[y * side + ((x - 1) & (side - 1))];
    int north = in[((y - 1) & (side - 1)) * side + x];
    out[y * side + x] = here - here * wind / 64 - here / 32 + west * wind / 64 + north / 32;
}

struct bulletin {
    int district;
    int mean_depth[routes];
};

static std::mutex desk_lock;
static std::condition_variable desk_bell;
static std::deque<bulletin> desk;

static int depth_along(const int *map, int route)
{
    uint32_t turn = 977u * route + 13;
    int x = (route * 331) % side, y = (route * 787) % side;
    int64_t sum = 0;
    for (int i = 0; i < route_cells; i++) {
        turn = turn * 69069u + 1;
        if (turn >> 30)
            x = (x + 1) % side;
        else
            y = (y + 1) % side;
        sum += map[y * side + x];
    }
    return int(sum / route_cells);
}

static void forecast(int district, bool page_locked)
{
    const size_t bytes = cells * sizeof(int);
    cudaStream_t queue;
    int *depth, *spare, *locked_map = nullptr;
    std::vector<int> heap_map;
    check(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking));
    check(cudaMalloc(&depth, bytes));
    check(cudaMalloc(&spare, bytes));
    check(cudaMemsetAsync(depth, 0, bytes, queue));
    if (page_locked)
        check(cudaMallocHost(&locked_map, bytes));
    else
        heap_map.resize(cells);
    const int *map = page_locked ? locked_map : heap_map.data();

    const dim3 block(64, 4), grid(side / 64, side / 4);
    for (int step = 0; step < forecast_steps; step++) {
        snowfall<<<grid, block, 0, queue>>>(depth, step * 20, district);
        for (int pass = 0; pass < drift_passes; pass++) {
            drift<<<grid, block, 0, queue>>>(depth, spare, 4 + (step + 5 * district) % 12);
            std::swap(depth, spare);
        }
        check(cudaGetLastError());
        if (page_locked)
            check(cudaMemcpyAsync(locked_map, depth, bytes, cudaMemcpyDeviceToHost, queue));
        else
            check(cudaMemcpyAsync(heap_map.data(), depth, bytes, cudaMemcpyDeviceToHost, queue));
        check(cudaStreamSynchronize(queue));

        bulletin news{district, {}};
        for (int r = 0; r < routes; r++)
            news.mean_depth[r] = depth_along(map, r);
        std::lock_guard<std::mutex> hold(desk_lock);
        desk.push_back(news);
        desk_bell.notify_one();
    }

    if (page_locked)
        check(cudaFreeHost(locked_map));
    check(cudaFree(depth));
    check(cudaFree(spare));
    check(cudaStreamDestroy(queue));
}

static void dispatch(uint64_t *logbook)
{
    int cleared[districts][routes] = {};
    for (int n = 0; n < districts * forecast_steps; n++) {
        std::unique_lock<std::mutex> hold(desk_lock);
        desk_bell.wait(hold, [] { return !desk.empty(); });
        const bulletin news = desk.front();
        desk.pop_front();
        hold.unlock();

        int *done = cleared[news.district];
        for (int p = 0; p < ploughs; p++) {
            int worst = 0;
            for (int r = 1; r < routes; r++)
                if (news.mean_depth[r] - done[r] > news.mean_depth[worst] - done[worst])
                    worst = r;
            done[worst] = news.mean_depth[worst];
            logbook[news.district] = logbook[news.district] * 53 + worst + done[worst];
        }
    }
}

int main(int argc, char **argv)
{
    const std::string_view form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        fprintf(stderr, "plough_rota slow|fixed\n");
        return 2;
    }
    check(cudaFree(0));
    const auto from = std::chrono::steady_clock::now();

    uint64_t logbook[districts] = {};
    std::vector<std::thread> crew;
    crew.emplace_back(dispatch, &logbook[0]);
    for (int d = 0; d < districts; d++)
        crew.emplace_back(forecast, d, form == "fixed");
    for (auto &member : crew)
        member.join();

    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - from;
    printf("checksum %llu\n", (unsigned long long)(logbook[0] * 7919 + logbook[1]));
    printf("loop_s %.4f\n", span.count());
    return 0;
}
