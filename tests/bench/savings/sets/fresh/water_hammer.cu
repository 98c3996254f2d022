// Pressure surge in a long water main after its end valve closes.
// Uses the method of characteristics and keeps the highest head at every node.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#define SAFE(stmt)                                                                                 \
    do {                                                                                           \
        const cudaError_t ierr = stmt;                                                             \
        if (ierr != cudaSuccess) {                                                                 \
            printf("CUDA error at line %d: %s\n", __LINE__, cudaGetErrorString(ierr));             \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)

const int NPIPE = 40;
const int NNODE = 64; // Nodes in each pipe.
const int NSTEP = 3000;
const double DT = 0.01;    // s
const double HRES = 180.0; // Reservoir head, m.
const double Q0 = 0.35;    // Steady flow, m3/s.
const double TCLOSE = 4.0; // s
const double GRAV = 9.81;

struct Pipe {
    double B; // Impedance.
    double R; // Friction of one reach.
};

// In every state, x is the head and y is the flow.
__device__ double cplus(double2 s, Pipe p)
{
    return s.x + s.y * (p.B - p.R * fabs(s.y));
}
__device__ double cminus(double2 s, Pipe p)
{
    return s.x - s.y * (p.B - p.R * fabs(s.y));
}

__global__ void interior(const Pipe *pipes, const double2 *old, double2 *now, double *hmax,
                         int first)
{
    const int ip = first + blockIdx.x, j = threadIdx.x;
    const int i = ip * NNODE + j;
    hmax[i] = fmax(hmax[i], old[i].x);
    if (j == 0 || j == NNODE - 1)
        return;
    const Pipe p = pipes[ip];
    const double cp = cplus(old[i - 1], p), cm = cminus(old[i + 1], p);
    now[i] = make_double2(0.5 * (cp + cm), 0.5 * (cp - cm) / p.B);
}

// Joint 0 is the reservoir. Joint NPIPE is the valve.
__global__ void joints(const Pipe *pipes, const double2 *old, double2 *now, double qvalve)
{
    const int k = threadIdx.x, i = k * NNODE;
    if (k == 0) {
        now[0] = make_double2(HRES, (HRES - cminus(old[1], pipes[0])) / pipes[0].B);
        return;
    }
    const Pipe up = pipes[k - 1];
    const double cp = cplus(old[i - 2], up);
    if (k == NPIPE) {
        now[i - 1] = make_double2(cp - up.B * qvalve, qvalve);
        return;
    }
    const double q = (cp - cminus(old[i + 1], pipes[k])) / (up.B + pipes[k].B);
    now[i - 1] = now[i] = make_double2(cp - up.B * q, q);
}

// Sets the pipe data and the steady state.
static void layout(std::vector<Pipe> &pipes, std::vector<double2> &state)
{
    unsigned iseed = 1903;
    double head = HRES;
    for (int ip = 0; ip < NPIPE; ip++) {
        iseed = iseed * 1664525u + 1013904223u;
        const double diam = 0.70 + 0.05 * ((iseed >> 16) % 5);
        const double wave = 950.0 + 20.0 * ((iseed >> 24) % 10);
        const double area = 0.25 * M_PI * diam * diam;
        pipes[ip].B = wave / (GRAV * area);
        pipes[ip].R = 0.016 * wave * DT / (2.0 * GRAV * diam * area * area);
        for (int j = 0; j < NNODE; j++) {
            if (j > 0)
                head -= pipes[ip].R * Q0 * Q0;
            state[ip * NNODE + j] = make_double2(head, Q0);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        printf("expected one argument: slow or fixed\n");
        return 2;
    }
    const bool by_pipe = strcmp(argv[1], "slow") == 0;
    SAFE(cudaFree(0));
    const auto tbeg = std::chrono::steady_clock::now();

    const int ntot = NPIPE * NNODE;
    std::vector<Pipe> pipes(NPIPE);
    std::vector<double2> state(ntot);
    layout(pipes, state);

    Pipe *pipes_d;
    double2 *old_d, *now_d;
    double *hmax_d;
    SAFE(cudaMalloc(&pipes_d, NPIPE * sizeof(Pipe)));
    SAFE(cudaMalloc(&old_d, ntot * sizeof(double2)));
    SAFE(cudaMalloc(&now_d, ntot * sizeof(double2)));
    SAFE(cudaMalloc(&hmax_d, ntot * sizeof(double)));
    SAFE(cudaMemcpy(pipes_d, pipes.data(), NPIPE * sizeof(Pipe), cudaMemcpyHostToDevice));
    SAFE(cudaMemcpy(old_d, state.data(), ntot * sizeof(double2), cudaMemcpyHostToDevice));
    SAFE(cudaMemset(hmax_d, 0, ntot * sizeof(double)));

    for (int it = 1; it <= NSTEP; it++) {
        if (by_pipe) {
            for (int ip = 0; ip < NPIPE; ip++) {
                interior<<<1, NNODE>>>(pipes_d, old_d, now_d, hmax_d, ip);
            }
        } else {
            interior<<<NPIPE, NNODE>>>(pipes_d, old_d, now_d, hmax_d, 0);
        }
        const double opening = fmax(0.0, 1.0 - it * DT / TCLOSE);
        joints<<<1, NPIPE + 1>>>(pipes_d, old_d, now_d, Q0 * opening);
        SAFE(cudaGetLastError());
        std::swap(old_d, now_d);
    }

    std::vector<double> hmax(ntot);
    SAFE(cudaMemcpy(hmax.data(), hmax_d, ntot * sizeof(double), cudaMemcpyDeviceToHost));
    long long isum = 0;
    for (int i = 0; i < ntot; i++)
        isum += llround(1000.0 * hmax[i]) * (i % 97 + 1);

    SAFE(cudaFree(pipes_d));
    SAFE(cudaFree(old_d));
    SAFE(cudaFree(now_d));
    SAFE(cudaFree(hmax_d));
    const std::chrono::duration<double> tsec = std::chrono::steady_clock::now() - tbeg;
    printf("checksum %lld\n", isum);
    printf("loop_s %.4f\n", tsec.count());
    return 0;
}
