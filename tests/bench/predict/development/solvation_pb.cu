/* Linearised Poisson-Boltzmann potential around a charged globule on an N^3 grid.
   Jacobi relaxation, 2N sweeps; lengths are in grid spacings. */
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define NATOMS 512
#define EPS_IN 4.0f
#define EPS_OUT 80.0f
#define HANDLE(e) handle_error(e, __LINE__)

struct atom {
    int node;
    float charge;
};

static void handle_error(cudaError_t e, int line)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "solvation_pb.cu:%d: %s\n", line, cudaGetErrorString(e));
    exit(1);
}

__global__ void map_dielectric(float *eps, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    if (x >= n || y >= n)
        return;
    float r = norm3df(x - 0.5f * n, y - 0.5f * n, z - 0.5f * n);
    float solvent = 0.5f + 0.5f * tanhf(0.5f * (r - 0.3f * n));
    eps[(z * n + y) * n + x] = EPS_IN + (EPS_OUT - EPS_IN) * solvent;
}

__global__ void spread_charges(const atom *atoms, float *rho)
{
    atom a = atoms[threadIdx.x];
    atomicAdd(&rho[a.node], a.charge);
}

__global__ void jacobi(const float *__restrict__ phi, float *__restrict__ next,
                       const float *__restrict__ eps, const float *__restrict__ rho, int n,
                       float kappa2)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1)
        return;
    int i = (z * n + y) * n + x;
    const int step[6] = {-1, 1, -n, n, -n * n, n * n};
    float top = rho[i], bottom = kappa2 * (eps[i] - EPS_IN);
    for (int k = 0; k < 6; k++) {
        float face = 0.5f * (eps[i] + eps[i + step[k]]);
        top += face * phi[i + step[k]];
        bottom += face;
    }
    next[i] = top / bottom;
}

__global__ void site_energies(const atom *atoms, const float *phi, float *energy)
{
    atom a = atoms[threadIdx.x];
    energy[threadIdx.x] = 0.5f * a.charge * phi[a.node];
}

static std::vector<atom> place_atoms(int n)
{
    std::vector<atom> atoms(NATOMS);
    srand48(17);
    for (int a = 0; a < NATOMS; a++) {
        int node = 0;
        for (int axis = 0; axis < 3; axis++)
            node = node * n + (int)(n * (0.35 + 0.3 * drand48()));
        atoms[a] = {node, (float)(drand48() - 0.5)};
    }
    return atoms;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 8) {
        fprintf(stderr, "usage: solvation_pb GRID_SIDE\n");
        return 2;
    }
    HANDLE(cudaFree(0));
    auto t_start = std::chrono::steady_clock::now();
    std::vector<atom> atoms = place_atoms(n);
    size_t bytes = sizeof(float) * n * n * n;
    float *phi[2], *eps, *rho, *d_energy, energy[NATOMS];
    atom *d_atoms;
    for (float **field : {&phi[0], &phi[1], &eps, &rho}) {
        HANDLE(cudaMalloc(field, bytes));
        HANDLE(cudaMemset(*field, 0, bytes));
    }
    HANDLE(cudaMalloc(&d_atoms, NATOMS * sizeof(atom)));
    HANDLE(cudaMalloc(&d_energy, sizeof energy));
    HANDLE(cudaMemcpy(d_atoms, atoms.data(), NATOMS * sizeof(atom), cudaMemcpyHostToDevice));

    dim3 block(32, 8), grid((n + 31) / 32, (n + 7) / 8, n);
    map_dielectric<<<grid, block>>>(eps, n);
    spread_charges<<<1, NATOMS>>>(d_atoms, rho);
    for (int sweep = 0; sweep < 2 * n; sweep++)
        jacobi<<<grid, block>>>(phi[sweep & 1], phi[~sweep & 1], eps, rho, n, 100.f / (n * n));
    site_energies<<<1, NATOMS>>>(d_atoms, phi[0], d_energy);
    HANDLE(cudaGetLastError());
    HANDLE(cudaMemcpy(energy, d_energy, sizeof energy, cudaMemcpyDeviceToHost));
    double total = 0;
    for (float e : energy)
        total += e;
    for (float *field : {phi[0], phi[1], eps, rho})
        HANDLE(cudaFree(field));
    std::chrono::duration<double> t = std::chrono::steady_clock::now() - t_start;
    printf("checksum %.6f\nloop_s %.6f\n", total, t.count());
    return 0;
}
