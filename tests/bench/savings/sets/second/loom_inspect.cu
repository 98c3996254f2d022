// Finds broken ends and slubs in line-scan frames of a woven fabric by comparing every pixel
// with its neighbours one weave repeat away, then grades the roll on the four-point system.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            fprintf(stderr, "%s:%d %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

const int CLOTH_W = 2048;  // pixels between the selvedges
const int SENSOR_W = 2304; // pixels in one camera line
const int SELVEDGE = 128;
const int LINES = 1024;
const int FRAMES = 60;
const int REPEAT = 16;
const int TILE = 32;
const int TILES = (CLOTH_W / TILE) * (LINES / TILE);

__global__ void weave_residual(const uint8_t *img, uint8_t *res)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int sum = 0;
    for (int j = -3; j <= 3; j++) {
        int yy = (y + j * REPEAT + LINES) % LINES;
        for (int i = -3; i <= 3; i++) {
            int xx = (x + i * REPEAT + CLOTH_W) % CLOTH_W;
            sum += img[yy * CLOTH_W + xx];
        }
    }
    res[y * CLOTH_W + x] = (uint8_t)abs(img[y * CLOTH_W + x] - sum / 49);
}

__global__ void count_faults(const uint8_t *res, int threshold, int *tile_faults)
{
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    int n = __syncthreads_count(res[y * CLOTH_W + x] > threshold);
    if (threadIdx.x == 0 && threadIdx.y == 0)
        tile_faults[blockIdx.y * gridDim.x + blockIdx.x] = n;
}

static uint32_t rng_state = 20240611u;

static uint32_t next_random()
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 8;
}

static void weave_twill(std::vector<uint8_t> &frame)
{
    for (int y = 0; y < LINES; y++)
        for (int x = 0; x < SENSOR_W; x++) {
            bool warp_up = ((x / 4 + y / 4) & 3) < 2;
            frame[y * SENSOR_W + x] = (uint8_t)((warp_up ? 160 : 95) + next_random() % 12);
        }
}

static void add_faults(std::vector<uint8_t> &frame)
{
    int count = 2 + next_random() % 9;
    for (int k = 0; k < count; k++) {
        int x = SELVEDGE + next_random() % (CLOTH_W - 200);
        int y = next_random() % (LINES - 200);
        int length = 10 + next_random() % 180;
        bool broken_end = next_random() % 3 == 0;
        for (int t = 0; t < length; t++) {
            if (broken_end)
                frame[(y + t) * SENSOR_W + x] = 15;
            else
                frame[y * SENSOR_W + x + t] = 245;
        }
    }
}

static int penalty_points(int pixels)
{
    if (pixels < 4)
        return 0;
    return pixels >= 32 ? 4 : 1 + pixels / 11;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    CUDA_OK(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<uint8_t> clean(SENSOR_W * LINES), frame;
    std::vector<int> tile_faults(TILES);
    weave_twill(clean);

    uint8_t *d_img, *d_res;
    int *d_faults;
    CUDA_OK(cudaMalloc(&d_img, CLOTH_W * LINES));
    CUDA_OK(cudaMalloc(&d_res, CLOTH_W * LINES));
    CUDA_OK(cudaMalloc(&d_faults, TILES * sizeof(int)));

    unsigned long long grade = 0;
    for (int f = 0; f < FRAMES; f++) {
        frame = clean;
        add_faults(frame);

        const uint8_t *cloth = frame.data() + SELVEDGE;
        if (slow) {
            for (int y = 0; y < LINES; y++)
                CUDA_OK(cudaMemcpy(d_img + y * CLOTH_W, cloth + y * SENSOR_W, CLOTH_W,
                                   cudaMemcpyHostToDevice));
        } else {
            CUDA_OK(cudaMemcpy2D(d_img, CLOTH_W, cloth, SENSOR_W, CLOTH_W, LINES,
                                 cudaMemcpyHostToDevice));
        }

        weave_residual<<<dim3(CLOTH_W / 32, LINES / 8), dim3(32, 8)>>>(d_img, d_res);
        CUDA_OK(cudaGetLastError());
        dim3 tiles(CLOTH_W / TILE, LINES / TILE);
        count_faults<<<tiles, dim3(TILE, TILE)>>>(d_res, 40, d_faults);
        CUDA_OK(cudaGetLastError());
        CUDA_OK(
            cudaMemcpy(tile_faults.data(), d_faults, TILES * sizeof(int), cudaMemcpyDeviceToHost));

        unsigned long long points = 0;
        for (int t = 0; t < TILES; t++)
            points += (unsigned long long)penalty_points(tile_faults[t]) * (t + 1);
        grade = grade * 131 + points;
    }

    CUDA_OK(cudaFree(d_img));
    CUDA_OK(cudaFree(d_res));
    CUDA_OK(cudaFree(d_faults));
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
    printf("checksum %llu\n", grade);
    printf("loop_s %.6f\n", dt.count());
    return 0;
}
