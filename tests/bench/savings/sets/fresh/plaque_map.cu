// Paces a sheet of ventricular tissue with patchy fibrosis (Aliev-Panfilov kinetics) and maps
// activation times and action potential durations under an epicardial electrode plaque.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#define CUDA_CALL(...)                                                                             \
    do {                                                                                           \
        const cudaError_t Result = (__VA_ARGS__);                                                  \
        if (Result != cudaSuccess) {                                                               \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(Result));             \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

constexpr int Width = 2048, Height = 2048, Cells = Width * Height;
constexpr int PlaqueX = 928, PlaqueY = 960, PlaqueW = 192, PlaqueH = 128;
constexpr int Frames = 180, StepsPerFrame = 20, PacingFrames = 70;
constexpr float Dt = 0.04f, AlongFibre = 4.0f, AcrossFibre = 1.5f;

__global__ void StepTissue(const float *Vm, float *VmNext, float *Recovery, bool Pacing)
{
    const int X = blockIdx.x * blockDim.x + threadIdx.x;
    const int Y = blockIdx.y * blockDim.y + threadIdx.y;
    const int I = Y * Width + X;
    const float U = Vm[I], W = Recovery[I];
    const float Dxx = Vm[X > 0 ? I - 1 : I] + Vm[X < Width - 1 ? I + 1 : I] - 2.0f * U;
    const float Dyy = Vm[Y > 0 ? I - Width : I] + Vm[Y < Height - 1 ? I + Width : I] - 2.0f * U;

    const unsigned Tile = (Y / 8) * (Width / 8) + X / 8;
    const bool Fibrotic = (Tile * Tile * 2654435761u) >> 28 == 3;
    const float Ionic = Fibrotic ? -0.3f * U : 8.0f * U * (U - 0.1f) * (1.0f - U) - U * W;
    const float Rate = 0.002f + 0.2f * W / (U + 0.3f);
    const bool UnderLead = abs(X - (PlaqueX - 20)) < 16 && abs(Y - Height / 2) < 48;

    const float Next = U + Dt * (AlongFibre * Dxx + AcrossFibre * Dyy + Ionic);
    VmNext[I] = Pacing && UnderLead ? 1.0f : __saturatef(Next);
    Recovery[I] = W + Dt * Rate * (-W - 8.0f * U * (U - 1.1f));
}

struct Electrode {
    int FirstActivation = -1;
    int Beats = 0;
    int FramesDepolarised = 0;
    bool Active = false;
};

static void Annotate(const std::vector<float> &Sheet, int Frame, std::vector<Electrode> &Plaque)
{
    for (int Row = 0; Row < PlaqueH; ++Row) {
        for (int Col = 0; Col < PlaqueW; ++Col) {
            Electrode &E = Plaque[Row * PlaqueW + Col];
            const float MilliVolts = 100.0f * Sheet[(PlaqueY + Row) * Width + PlaqueX + Col] - 80;
            const bool Active = MilliVolts > (E.Active ? -70.0f : -30.0f);
            if (Active && !E.Active && E.Beats++ == 0)
                E.FirstActivation = Frame;
            E.FramesDepolarised += Active;
            E.Active = Active;
        }
    }
}

int main(int Argc, char **Argv)
{
    const bool Slow = Argc == 2 && std::strcmp(Argv[1], "slow") == 0;
    if (!Slow && (Argc != 2 || std::strcmp(Argv[1], "fixed") != 0)) {
        std::fprintf(stderr, "usage: plaque_map slow|fixed\n");
        return 2;
    }
    CUDA_CALL(cudaFree(0));
    const auto Start = std::chrono::steady_clock::now();

    const size_t SheetBytes = Cells * sizeof(float);
    float *Vm, *VmNext, *Recovery;
    for (float **Field : {&Vm, &VmNext, &Recovery}) {
        CUDA_CALL(cudaMalloc(Field, SheetBytes));
        CUDA_CALL(cudaMemset(*Field, 0, SheetBytes));
    }
    std::vector<float> Sheet(Cells);
    std::vector<Electrode> Plaque(PlaqueW * PlaqueH);
    const dim3 Block(64, 4), Grid(Width / 64, Height / 4);

    for (int Frame = 0; Frame < Frames; ++Frame) {
        for (int Step = 0; Step < StepsPerFrame; ++Step) {
            StepTissue<<<Grid, Block>>>(Vm, VmNext, Recovery, Frame % PacingFrames == 0);
            std::swap(Vm, VmNext);
        }
        CUDA_CALL(cudaGetLastError());
        if (Slow) {
            CUDA_CALL(cudaMemcpy(Sheet.data(), Vm, SheetBytes, cudaMemcpyDeviceToHost));
        } else {
            const size_t Corner = PlaqueY * Width + PlaqueX, Pitch = Width * sizeof(float);
            CUDA_CALL(cudaMemcpy2D(Sheet.data() + Corner, Pitch, Vm + Corner, Pitch,
                                   PlaqueW * sizeof(float), PlaqueH, cudaMemcpyDeviceToHost));
        }
        Annotate(Sheet, Frame, Plaque);
    }

    std::uint64_t Sum = 0;
    for (const Electrode &E : Plaque)
        Sum = Sum * 257 + (E.FirstActivation + 1) + 1000 * E.FramesDepolarised + 7 * E.Beats;
    for (float *Field : {Vm, VmNext, Recovery})
        CUDA_CALL(cudaFree(Field));

    const std::chrono::duration<double> Elapsed = std::chrono::steady_clock::now() - Start;
    std::printf("checksum %llu\n", static_cast<unsigned long long>(Sum));
    std::printf("loop_s %.4f\n", Elapsed.count());
    return 0;
}
