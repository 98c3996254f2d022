// Renders shaded-relief map tiles with cast shadows and contour lines from an elevation model,
// and sizes each tile after run-length encoding.
#include <cuda_runtime.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#define gpu_try(expr) gpu_report((expr), #expr)
static void gpu_report(cudaError_t err, const char *expr)
{
    if (err == cudaSuccess)
        return;
    fprintf(stderr, "%s -> %s\n", expr, cudaGetErrorName(err));
    std::_Exit(EXIT_FAILURE);
}

const int dem_side = 4096, tile_side = 256, tiles_across = dem_side / tile_side;
const int tile_px = tile_side * tile_side, renderer_count = 8;
const size_t dem_bytes = sizeof(int16_t) * dem_side * dem_side;

struct tile_key {
    int col, row, sun_dx, sun_dy;
};
struct renderer {
    cudaStream_t stream;
    int16_t *dem;
    uint8_t *tile, *host_tile;
};

__device__ int height_at(const int16_t *dem, int x, int y)
{
    return dem[min(max(y, 0), dem_side - 1) * dem_side + min(max(x, 0), dem_side - 1)];
}

__global__ void shade_tile(const int16_t *dem, tile_key key, uint8_t *out)
{
    int x = key.col * tile_side + threadIdx.x, y = key.row * tile_side + blockIdx.x;
    int h = height_at(dem, x, y);
    int east = height_at(dem, x + 1, y), south = height_at(dem, x, y + 1);
    int light = 170 - 6 * ((east - h) * key.sun_dx + (south - h) * key.sun_dy);
    int blocked = 0;
    for (int step = 1; step <= 384; step++)
        blocked += height_at(dem, x + step * key.sun_dx, y + step * key.sun_dy) > h + 2 * step;
    light -= min(blocked, 60);
    if (h / 100 != east / 100 || h / 100 != south / 100)
        light /= 2;
    out[blockIdx.x * tile_side + threadIdx.x] = min(max(light, 0), 255);
}

class render_pool
{
  public:
    using job = std::function<void(renderer &)>;

    explicit render_pool(std::vector<renderer> &renderers)
    {
        for (renderer &r : renderers)
            threads.emplace_back([this, &r] { serve(r); });
    }
    void post(job j)
    {
        std::lock_guard<std::mutex> hold(guard);
        jobs.push_back(std::move(j));
        wake.notify_one();
    }
    void finish()
    {
        {
            std::lock_guard<std::mutex> hold(guard);
            closed = true;
        }
        wake.notify_all();
        for (std::thread &t : threads)
            t.join();
    }

  private:
    void serve(renderer &r)
    {
        for (;;) {
            std::unique_lock<std::mutex> hold(guard);
            wake.wait(hold, [this] { return closed || !jobs.empty(); });
            if (jobs.empty())
                return;
            job j = std::move(jobs.front());
            jobs.pop_front();
            hold.unlock();
            j(r);
        }
    }
    std::mutex guard;
    std::condition_variable wake;
    std::deque<job> jobs;
    bool closed = false;
    std::vector<std::thread> threads;
};

static int ridge(int v, int period)
{
    return abs(v % period - period / 2);
}

static void make_terrain(int16_t *dem)
{
    std::vector<int> along(2 * dem_side), across(dem_side);
    for (int i = 0; i < 2 * dem_side; i++)
        along[i] = 2 * ridge(i, 1130) + ridge(i, 174);
    for (int i = 0; i < dem_side; i++)
        across[i] = ridge(i, 1702) + 2 * ridge(i, 306);
    for (int y = 0; y < dem_side; y++)
        for (int x = 0; x < dem_side; x++)
            dem[y * dem_side + x] = int16_t(along[x + y] + across[x] + across[y] / 2);
}

static uint64_t encode_tile(const uint8_t *px)
{
    uint64_t runs = 1, ink = px[0];
    for (int i = 1; i < tile_px; i++) {
        runs += px[i] != px[i - 1];
        ink += px[i];
    }
    return runs << 32 | ink;
}

int main(int argc, char **argv)
{
    const bool slow = argc == 2 && strcmp(argv[1], "slow") == 0;
    if (!slow && !(argc == 2 && strcmp(argv[1], "fixed") == 0)) {
        fputs("relief_tiles slow|fixed\n", stderr);
        return 2;
    }
    gpu_try(cudaFree(0));
    auto began = std::chrono::steady_clock::now();

    int16_t *terrain;
    gpu_try(cudaMallocHost(&terrain, dem_bytes));
    make_terrain(terrain);

    std::vector<renderer> renderers(renderer_count);
    for (renderer &r : renderers) {
        gpu_try(cudaStreamCreateWithFlags(&r.stream, cudaStreamNonBlocking));
        gpu_try(cudaMalloc(&r.dem, dem_bytes));
        gpu_try(cudaMalloc(&r.tile, tile_px));
        gpu_try(cudaMallocHost(&r.host_tile, tile_px));
        if (!slow)
            gpu_try(cudaMemcpyAsync(r.dem, terrain, dem_bytes, cudaMemcpyHostToDevice, r.stream));
    }

    auto render = [=](renderer &r, tile_key key) {
        if (slow)
            gpu_try(cudaMemcpyAsync(r.dem, terrain, dem_bytes, cudaMemcpyHostToDevice, r.stream));
        shade_tile<<<tile_side, tile_side, 0, r.stream>>>(r.dem, key, r.tile);
        gpu_try(cudaGetLastError());
        gpu_try(cudaMemcpyAsync(r.host_tile, r.tile, tile_px, cudaMemcpyDeviceToHost, r.stream));
        gpu_try(cudaStreamSynchronize(r.stream));
        return encode_tile(r.host_tile);
    };

    // Two styles: lit from the north-west and from the north-east.
    const int per_style = tiles_across * tiles_across;
    std::vector<uint64_t> index(2 * per_style);
    render_pool pool(renderers);
    for (int n = 0; n < 2 * per_style; n++) {
        tile_key key{n % tiles_across, n % per_style / tiles_across, n < per_style ? -1 : 1, -1};
        pool.post([&, n, key](renderer &r) { index[n] = render(r, key); });
    }
    pool.finish();

    for (renderer &r : renderers) {
        gpu_try(cudaStreamDestroy(r.stream));
        gpu_try(cudaFreeHost(r.host_tile));
        gpu_try(cudaFree(r.tile));
        gpu_try(cudaFree(r.dem));
    }
    gpu_try(cudaFreeHost(terrain));

    unsigned long long hash = 14695981039346656037ull;
    for (uint64_t entry : index)
        hash = (hash ^ entry) * 1099511628211ull;
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
    printf("checksum %llu\nloop_s %.4f\n", hash, spent.count());
}
