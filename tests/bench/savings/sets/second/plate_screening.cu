/* Raster image processor for an offset press: separates each sheet into CMYK, screens it into
   one-bit plates, and works out the ink-key presets from the dot coverage of each zone. */
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PLATE_W 8192
#define PLATE_H 6144
#define ROW_WORDS (PLATE_W / 32)
#define PLATE_WORDS ((size_t)ROW_WORDS * PLATE_H)
#define INKS 4
#define SHEET_BYTES (INKS * PLATE_WORDS * sizeof(uint32_t))
#define ART_W (PLATE_W / 8)
#define ART_H (PLATE_H / 8)
#define ART_BYTES (ART_W * ART_H * sizeof(uchar4))
#define ZONES 32
#define SHEETS 36

#define TRY(x) die_on_error((x), __LINE__)

static void die_on_error(cudaError_t e, int line)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "plate_screening: line %d: %s\n", line, cudaGetErrorString(e));
    exit(EXIT_FAILURE);
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + ts.tv_nsec * 1e-9;
}

/* screen directions of 15, 75, 0 and 45 degrees, in 1/4096 of a cell per pixel */
__constant__ int screen_cos[INKS] = {247, 66, 256, 181};
__constant__ int screen_sin[INKS] = {66, 247, 0, 181};

__device__ int separate(uchar4 rgb, int ink)
{
    int c = 255 - rgb.x, m = 255 - rgb.y, y = 255 - rgb.z;
    int k = min(c, min(m, y)) * 3 / 4;
    int tone = ink == 0 ? c - k : ink == 1 ? m - k : ink == 2 ? y - k : k;
    return tone - tone * (255 - tone) / 512; /* dot gain */
}

__global__ void screen_sheet(const uchar4 *art, uint32_t *plates)
{
    int word = threadIdx.x, row = blockIdx.x, ink = blockIdx.y;
    uint32_t bits = 0;

    for (int b = 0; b < 32; b++) {
        int x = word * 32 + b;
        int tone = separate(art[(row / 8) * ART_W + x / 8], ink);
        int u = ((x * screen_cos[ink] + row * screen_sin[ink]) & 4095) - 2048;
        int v = ((row * screen_cos[ink] - x * screen_sin[ink]) & 4095) - 2048;
        bits |= (uint32_t)(tone > ((u * u + v * v) >> 15)) << b;
    }
    plates[ink * PLATE_WORDS + (size_t)row * ROW_WORDS + word] = bits;
}

static void lay_out_sheet(uchar4 *art, int sheet)
{
    for (int y = 0; y < ART_H; y++) {
        for (int x = 0; x < ART_W; x++) {
            int page = (y / 384) * 4 + x / 256 + sheet * 8;
            int margin = x % 256 < 16 || y % 384 < 20;
            art[y * ART_W + x] = margin ? make_uchar4(255, 255, 255, 0)
                                        : make_uchar4(x + page * 29, y + page * 11, x ^ y, 0);
        }
    }
}

/* every 13th row is enough to set the ink keys */
static uint64_t preset_ink_keys(const uint32_t *plates)
{
    uint64_t code = 0;

    for (int ink = 0; ink < INKS; ink++) {
        unsigned dots[ZONES] = {0};
        for (int row = 0; row < PLATE_H; row += 13) {
            const uint32_t *p = plates + ink * PLATE_WORDS + (size_t)row * ROW_WORDS;
            for (int w = 0; w < ROW_WORDS; w++)
                dots[w / (ROW_WORDS / ZONES)] += __builtin_popcount(p[w]);
        }
        for (int z = 0; z < ZONES; z++)
            code = code * 257 + dots[z];
    }
    return code;
}

static uint64_t output_sheet(const uint32_t *d_plates, uint32_t *spool)
{
    TRY(cudaMemcpy(spool, d_plates, SHEET_BYTES, cudaMemcpyDeviceToHost));
    return preset_ink_keys(spool);
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fputs("usage: plate_screening slow|fixed\n", stderr);
        return 2;
    }
    int fixed = strcmp(argv[1], "fixed") == 0;
    uchar4 *d_art;
    uint32_t *d_plates, *job_spool = NULL;
    uint64_t ticket = 0;

    TRY(cudaFree(0));
    double started = now();

    uchar4 *art = (uchar4 *)malloc(ART_BYTES);
    if (!art) {
        perror("malloc");
        return 1;
    }
    TRY(cudaMalloc(&d_art, ART_BYTES));
    TRY(cudaMalloc(&d_plates, SHEET_BYTES));
    if (fixed)
        TRY(cudaMallocHost(&job_spool, SHEET_BYTES));

    for (int sheet = 0; sheet < SHEETS; sheet++) {
        lay_out_sheet(art, sheet);
        TRY(cudaMemcpy(d_art, art, ART_BYTES, cudaMemcpyHostToDevice));
        screen_sheet<<<dim3(PLATE_H, INKS), ROW_WORDS>>>(d_art, d_plates);
        TRY(cudaGetLastError());

        if (fixed) {
            ticket = ticket * 31 + output_sheet(d_plates, job_spool);
        } else {
            uint32_t *spool;
            TRY(cudaMallocHost(&spool, SHEET_BYTES));
            ticket = ticket * 31 + output_sheet(d_plates, spool);
            TRY(cudaFreeHost(spool));
        }
    }

    if (fixed)
        TRY(cudaFreeHost(job_spool));
    TRY(cudaFree(d_plates));
    TRY(cudaFree(d_art));
    free(art);

    double seconds = now() - started;
    printf("checksum %llu\n", (unsigned long long)ticket);
    printf("loop_s %.6f\n", seconds);
    return 0;
}
