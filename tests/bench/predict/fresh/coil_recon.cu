// Reconstructs an n x n MR slice from undersampled eight-coil k-space by gradient descent
// with an edge-preserving penalty.
#include <cufft.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int status_ = (int)(call);                                                                 \
        if (status_ != 0) {                                                                        \
            fprintf(stderr, "%s failed (%d)\n", #call, status_);                                   \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

typedef cufftComplex cpx;
const int N_COILS = 8, N_ITER = 400;

__global__ void coil_maps(int n, cpx *sens)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y;
    if (p >= n * n)
        return;
    float dx = (p % n) / (float)n - 0.5f - 0.55f * cospif(2.f * c / N_COILS);
    float dy = (p / n) / (float)n - 0.5f - 0.55f * sinpif(2.f * c / N_COILS);
    float gain = 0.5f / (1.f + 4.f * (dx * dx + dy * dy)), phase = c + 2.f * dx - dy;
    sens[c * n * n + p] = make_cuComplex(gain * cosf(phase), gain * sinf(phase));
}

__global__ void to_coils(int npix, const cpx *img, const cpx *sens, cpx *coil)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= npix)
        return;
    cpx v = img[p];
    for (int c = 0; c < N_COILS; c++)
        coil[c * npix + p] = cuCmulf(v, sens[c * npix + p]);
}

__global__ void data_mismatch(int n, const cpx *measured, cpx *kspace)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= n * n)
        return;
    int line = p / n, i = blockIdx.y * n * n + p;
    bool acquired = line % 3 == 0 || min(line, n - line) < n / 24;
    kspace[i] = acquired ? cuCsubf(kspace[i], measured[i]) : make_cuComplex(0, 0);
}

__global__ void update_image(int n, const cpx *coil, const cpx *sens, const cpx *img, cpx *out)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x, npix = n * n;
    if (p >= npix)
        return;
    cpx g = make_cuComplex(0, 0), v = img[p];
    for (int c = 0; c < N_COILS; c++)
        g = cuCaddf(g, cuCmulf(cuConjf(sens[c * npix + p]), coil[c * npix + p]));
    cpx next = make_cuComplex(v.x - g.x / npix, v.y - g.y / npix);
    const int offsets[4] = {1, n, npix - 1, npix - n};
    for (int k = 0; k < 4; k++) {
        cpx d = cuCsubf(img[(p + offsets[k]) % npix], v);
        float w = 0.001f * rsqrtf(d.x * d.x + d.y * d.y + 1e-3f);
        next.x += w * d.x;
        next.y += w * d.y;
    }
    out[p] = next;
}

std::vector<cpx> thigh_slice(int n)
{
    std::vector<cpx> img(n * n);
    for (int p = 0; p < n * n; p++) {
        float x = 2.f * (p % n) / n - 1, y = 2.f * (p / n) / n - 1;
        float skin = x * x / 0.7f + y * y / 0.55f, femur = hypotf(x - 0.1f, y + 0.12f);
        float s = skin > 1 ? 0.f : skin > 0.8f ? 1.f : 0.45f + 0.04f * sinf(40 * x + 25 * y);
        if (femur < 0.16f)
            s = femur < 0.1f ? 0.9f : 0.05f;
        img[p] = make_cuComplex(s, 0.1f * s * x);
    }
    return img;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 200;
    if (n < 24)
        return 2;
    TRY(cudaFree(0));
    auto started = std::chrono::steady_clock::now();
    int npix = n * n, dims[2] = {n, n}, nb = (npix + 255) / 256;
    size_t plane = npix * sizeof(cpx);
    std::vector<cpx> slice = thigh_slice(n);
    cpx *img, *next, *sens, *measured, *work;
    for (cpx **b : {&img, &next})
        TRY(cudaMalloc(b, plane));
    for (cpx **b : {&sens, &measured, &work})
        TRY(cudaMalloc(b, N_COILS * plane));
    cufftHandle plan;
    TRY(cufftPlanMany(&plan, 2, dims, nullptr, 1, npix, nullptr, 1, npix, CUFFT_C2C, N_COILS));

    TRY(cudaMemcpy(img, slice.data(), plane, cudaMemcpyHostToDevice));
    coil_maps<<<dim3(nb, N_COILS), 256>>>(n, sens);
    to_coils<<<nb, 256>>>(npix, img, sens, measured);
    TRY(cufftExecC2C(plan, measured, measured, CUFFT_FORWARD));
    TRY(cudaMemset(img, 0, plane));
    for (int it = 0; it < N_ITER; it++) {
        to_coils<<<nb, 256>>>(npix, img, sens, work);
        TRY(cufftExecC2C(plan, work, work, CUFFT_FORWARD));
        data_mismatch<<<dim3(nb, N_COILS), 256>>>(n, measured, work);
        TRY(cufftExecC2C(plan, work, work, CUFFT_INVERSE));
        update_image<<<nb, 256>>>(n, work, sens, img, next);
        std::swap(img, next);
    }
    TRY(cudaGetLastError());
    TRY(cudaMemcpy(slice.data(), img, plane, cudaMemcpyDeviceToHost));
    double signal = 0;
    for (cpx v : slice)
        signal += sqrtf(v.x * v.x + v.y * v.y);
    TRY(cufftDestroy(plan));
    for (cpx *b : {img, next, sens, measured, work})
        TRY(cudaFree(b));
    std::chrono::duration<double> dt = std::chrono::steady_clock::now() - started;
    printf("checksum %.6f\nloop_s %.6f\n", signal / npix, dt.count());
}
