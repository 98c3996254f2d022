// Implicit diffusion: output intervals of time steps, each with a fixed number of Jacobi sweeps.
#include <utility>
#include <vector>

#include "device.cuh"

constexpr int SIDE = 8192, CELLS = SIDE * SIDE, OUTPUTS = 6, STEPS_PER_OUTPUT = 25, SWEEPS = 24;

__global__ void add_sources(const float *field, float *right_side, float time)
{
    int i = thread_index();
    right_side[i] = field[i] + (i % 1021 == 0 ? 1 + sinf(time) : 0);
}

__global__ void sweep(const float *field, const float *right_side, float *next)
{
    int i = thread_index(), x = i % SIDE, y = i / SIDE;
    if (x > 0 && y > 0 && x < SIDE - 1 && y < SIDE - 1)
        next[i] =
            (right_side[i] + field[i - 1] + field[i + 1] + field[i - SIDE] + field[i + SIDE]) / 5;
}

__global__ void find_peak(const float *field, float *peak)
{
    if (field[thread_index()] > *peak)
        atomicMax((int *)peak, __float_as_int(field[thread_index()]));
}

int main()
{
    float *field = device_zeros<float>(CELLS), *next = device_zeros<float>(CELLS);
    float *right_side = device_zeros<float>(CELLS), *peak = device_zeros<float>(1);
    std::vector<float> row(SIDE);
    float time = 0, highest = 0;
    for (int output = 0; output < OUTPUTS; output++) {
        for (int step = 0; step < STEPS_PER_OUTPUT; step++) {
            begin_step();
            add_sources<<<CELLS / 256, 256>>>(field, right_side, time);
            for (int i = 0; i < SWEEPS; i++) {
                sweep<<<CELLS / 256, 256>>>(field, right_side, next);
                std::swap(field, next);
            }
            CHECK(cudaMemsetAsync(peak, 0, sizeof *peak));
            find_peak<<<CELLS / 256, 256>>>(field, peak);
            CHECK(cudaGetLastError());
            CHECK(cudaMemcpy(&highest, peak, sizeof highest, cudaMemcpyDeviceToHost));
            time += 1 / (1 + highest);
        }
        CHECK(cudaMemcpy(row.data(), field + CELLS / 2, SIDE * sizeof(float),
                         cudaMemcpyDeviceToHost));
        printf("time %.2f, centre %g\n", time, row[SIDE / 2]);
    }
    // Each of a step's 26 kernels passes over 256 to 768 MiB. Four bytes are copied.
    report_truth("time step", "kernels");
}
