/* Turns landscape clips into portrait clips for phones.
   A window follows the speaker. It is scaled up and sharpened. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SRC_W = 1280, SRC_H = 720, WIN_W = 405, OUT_W = 1080, OUT_H = 1920 };
enum { NCLIPS = 4, NFRAMES = 30, OUT_SIZE = OUT_W * OUT_H };

#define TRY(x) die_on((x), __LINE__)

struct clip {
    int id, slow;
    uint64_t hash;
};

static void die_on(cudaError_t err, int line)
{
    if (err == cudaSuccess)
        return;
    fprintf(stderr, "reframe:%d: %s\n", line, cudaGetErrorString(err));
    _Exit(1);
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

__global__ void scale_up(const uint8_t *win, uint8_t *out)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x >= OUT_W)
        return;
    /* Positions have eight fraction bits. */
    int fx = x * (WIN_W - 1) * 256 / OUT_W, fy = y * (SRC_H - 1) * 256 / OUT_H;
    const uint8_t *p = win + (fy >> 8) * WIN_W + (fx >> 8);
    int u = fx & 255, v = fy & 255;
    int top = p[0] * (256 - u) + p[1] * u;
    int low = p[WIN_W] * (256 - u) + p[WIN_W + 1] * u;
    out[y * OUT_W + x] = (top * (256 - v) + low * v) >> 16;
}

__global__ void sharpen(const uint8_t *in, uint8_t *out)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, sum = 0;
    if (x >= OUT_W)
        return;
    for (int j = -2; j <= 2; j++)
        for (int i = -2; i <= 2; i++)
            sum += in[min(max(y + j, 0), OUT_H - 1) * OUT_W + min(max(x + i, 0), OUT_W - 1)];
    out[y * OUT_W + x] = min(max(2 * in[y * OUT_W + x] - sum / 25, 16), 235);
}

static void decode(int id, int n, uint8_t *luma)
{
    int cx = 250 + 90 * id + 14 * n, cy = 300;
    uint32_t grain = 1000u * id + n;
    for (int y = 0; y < SRC_H; y++) {
        for (int x = 0; x < SRC_W; x++) {
            int face = (x - cx) * (x - cx) + (y - cy) * (y - cy) < 110 * 110;
            grain = grain * 69069u + 1;
            luma[y * SRC_W + x] = (face ? 190 : 40 + ((x ^ y) & 63)) + (grain >> 28);
        }
    }
}

/* Returns the left edge of a window around the bright pixels. */
static int find_speaker(const uint8_t *luma)
{
    long sum = 0, count = 0;
    for (int y = 0; y < SRC_H; y += 2)
        for (int x = 0; x < SRC_W; x += 2)
            if (luma[y * SRC_W + x] > 160) {
                sum += x;
                count++;
            }
    int left = (count ? sum / count : SRC_W / 2) - WIN_W / 2;
    return left < 0 ? 0 : left > SRC_W - WIN_W ? SRC_W - WIN_W : left;
}

static void *reframe(void *arg)
{
    struct clip *c = (struct clip *)arg;
    uint8_t *luma, *out, *d_win, *d_big, *d_out;
    dim3 grid((OUT_W + 127) / 128, OUT_H);
    cudaStream_t s;
    int left = 0;

    TRY(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    TRY(cudaMallocHost(&luma, SRC_W * SRC_H));
    TRY(cudaMallocHost(&out, OUT_SIZE));
    TRY(cudaMalloc(&d_win, WIN_W * SRC_H));
    TRY(cudaMalloc(&d_big, OUT_SIZE));
    TRY(cudaMalloc(&d_out, OUT_SIZE));

    for (int n = 0; n < NFRAMES; n++) {
        decode(c->id, n, luma);
        int want = find_speaker(luma);
        left = n ? (3 * left + want) / 4 : want;
        if (c->slow) {
            for (int y = 0; y < SRC_H; y++)
                TRY(cudaMemcpyAsync(d_win + y * WIN_W, luma + y * SRC_W + left, WIN_W,
                                    cudaMemcpyHostToDevice, s));
        } else {
            TRY(cudaMemcpy2DAsync(d_win, WIN_W, luma + left, SRC_W, WIN_W, SRC_H,
                                  cudaMemcpyHostToDevice, s));
        }
        scale_up<<<grid, 128, 0, s>>>(d_win, d_big);
        sharpen<<<grid, 128, 0, s>>>(d_big, d_out);
        TRY(cudaGetLastError());
        TRY(cudaMemcpyAsync(out, d_out, OUT_SIZE, cudaMemcpyDeviceToHost, s));
        TRY(cudaStreamSynchronize(s));

        uint64_t h = c->hash, word;
        for (int i = 0; i < OUT_SIZE; i += 8) {
            memcpy(&word, out + i, 8);
            h = (h ^ word ^ (h >> 31)) * 1099511628211ull;
        }
        c->hash = h;
    }

    TRY(cudaFree(d_out));
    TRY(cudaFree(d_big));
    TRY(cudaFree(d_win));
    TRY(cudaFreeHost(out));
    TRY(cudaFreeHost(luma));
    TRY(cudaStreamDestroy(s));
    return NULL;
}

int main(int argc, char **argv)
{
    struct clip clips[NCLIPS];
    pthread_t tid[NCLIPS];
    uint64_t all = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    TRY(cudaFree(0));
    double t0 = now();
    for (int i = 0; i < NCLIPS; i++) {
        clips[i] = {i, strcmp(argv[1], "slow") == 0, 1};
        if (pthread_create(&tid[i], NULL, reframe, &clips[i]) != 0) {
            fprintf(stderr, "cannot start a thread\n");
            _Exit(1);
        }
    }
    for (int i = 0; i < NCLIPS; i++) {
        pthread_join(tid[i], NULL);
        all = all * 33 + clips[i].hash;
    }
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)all, now() - t0);
    return 0;
}
