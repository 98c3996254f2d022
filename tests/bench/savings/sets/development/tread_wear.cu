/* Brush model of a tyre on a drum rig: follows the shear, temperature and abrasion of each
   tread element over many revolutions, for a table of wheel loads and slip angles. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N_RIBS 8
#define N_PITCH 128
#define N_ELEM (N_RIBS * N_PITCH)
#define N_LOADS 8
#define N_ANGLES 12
#define N_CASES (N_LOADS * N_ANGLES)
#define N_REVS 440
#define PATCH_STEPS 64
#define N_LANES 8

#define TRY(e)                                                                                     \
    do {                                                                                           \
        cudaError_t rc = (e);                                                                      \
        if (rc != cudaSuccess) {                                                                   \
            fprintf(stderr, "tread_wear:%d: %s\n", __LINE__, cudaGetErrorString(rc));              \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

typedef struct {
    float p_peak;   /* contact pressure, MPa */
    float half_len; /* half the contact length, mm */
    float slip_x, slip_y;
} rig_case;

__global__ void roll(rig_case rc, const float *stiffness, float *wear_um)
{
    int e = blockIdx.x * N_PITCH + threadIdx.x;
    float shoulder = (blockIdx.x - 0.5f * (N_RIBS - 1)) / N_RIBS;
    float p_rib = rc.p_peak * (1.0f + 3.0f * shoulder * rc.slip_y);
    float dx = 2.0f * rc.half_len / PATCH_STEPS;
    float k0 = stiffness[e], temp = 25.0f, worn = 0.0f;

    for (int rev = 0; rev < N_REVS; rev++) {
        float ux = 0.0f, uy = 0.0f;
        for (int s = 0; s < PATCH_STEPS; s++) {
            float xi = (2 * s + 1.0f) / PATCH_STEPS - 1.0f;
            float p = p_rib * (1.0f - xi * xi);
            float off = (temp - 70.0f) * 0.015f;
            float mu = 0.7f + 0.45f * expf(-off * off);
            float k = k0 / (1.0f + 0.004f * temp);
            ux += rc.slip_x * dx;
            uy += rc.slip_y * dx;
            float u = sqrtf(ux * ux + uy * uy);
            float held = fminf(1.0f, mu * p / (k * u));
            float work = mu * p * u * (1.0f - held);
            ux *= held;
            uy *= held;
            temp += 0.4f * work;
            worn += 2e-3f * work * (1.0f + 0.01f * temp);
        }
        temp = 25.0f + 0.98f * (temp - 25.0f);
    }
    wear_um[e] = worn;
}

static rig_case make_case(int c)
{
    float load_kn = 2.5f + 0.6f * (c / N_ANGLES);
    rig_case rc;
    rc.half_len = 33.0f * sqrtf(load_kn);
    rc.p_peak = 4.6f * load_kn / rc.half_len;
    rc.slip_x = 0.012f;
    rc.slip_y = tanf(0.5f * (c % N_ANGLES + 1) * 0.0174533f);
    return rc;
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

int main(int argc, char **argv)
{
    static float stiffness[N_ELEM], wear[N_CASES * N_ELEM];
    float *d_stiffness, *d_wear;
    unsigned seed = 20555;
    unsigned long long sum = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: tread_wear slow|fixed\n");
        return 2;
    }
    TRY(cudaFree(0));
    double t0 = now();

    for (int e = 0; e < N_ELEM; e++) {
        seed = seed * 1664525u + 1013904223u;
        stiffness[e] = 0.09f + 0.01f * (e % 3) + 0.01f * (seed >> 16) / 65536.0f;
    }
    TRY(cudaMalloc(&d_stiffness, sizeof stiffness));
    TRY(cudaMalloc(&d_wear, sizeof wear));
    TRY(cudaMemcpy(d_stiffness, stiffness, sizeof stiffness, cudaMemcpyHostToDevice));

    if (strcmp(argv[1], "slow") == 0) {
        for (int c = 0; c < N_CASES; c++) {
            roll<<<N_RIBS, N_PITCH>>>(make_case(c), d_stiffness, d_wear + c * N_ELEM);
        }
    } else {
        cudaStream_t lane[N_LANES];
        for (int i = 0; i < N_LANES; i++)
            TRY(cudaStreamCreate(&lane[i]));
        for (int c = 0; c < N_CASES; c++) {
            cudaStream_t st = lane[c % N_LANES];
            roll<<<N_RIBS, N_PITCH, 0, st>>>(make_case(c), d_stiffness, d_wear + c * N_ELEM);
        }
        for (int i = 0; i < N_LANES; i++)
            TRY(cudaStreamDestroy(lane[i]));
    }
    TRY(cudaGetLastError());
    TRY(cudaDeviceSynchronize());
    TRY(cudaMemcpy(wear, d_wear, sizeof wear, cudaMemcpyDeviceToHost));

    /* A rib is as worn as its worst element. */
    for (int rib = 0; rib < N_CASES * N_RIBS; rib++) {
        float worst = 0.0f;
        for (int j = 0; j < N_PITCH; j++)
            worst = fmaxf(worst, wear[rib * N_PITCH + j]);
        sum = sum * 33 + (unsigned long long)llroundf(worst * 1e4f);
    }

    TRY(cudaFree(d_wear));
    TRY(cudaFree(d_stiffness));
    double t1 = now();
    printf("checksum %llu\n", sum);
    printf("loop_s %.4f\n", t1 - t0);
    return 0;
}
