// A small layered network of spiking neurons, with three kernels for each layer and time step.
#include "device.cuh"

constexpr int LAYERS = 8, NEURONS = 128, STEPS = 6000, STEPS_PER_SAMPLE = 500;

__global__ void deliver(const int *spikes, float *current)
{
    int i = threadIdx.x;
    current[i] = 0.9f * current[i] + 0.01f + 0.3f * spikes[(i * 37) % NEURONS];
}

__global__ void integrate(const float *current, float *voltage)
{
    voltage[threadIdx.x] = 0.98f * voltage[threadIdx.x] + current[threadIdx.x];
}

__global__ void fire(float *voltage, int *spikes)
{
    int i = threadIdx.x;
    spikes[i] = voltage[i] > 1 + 0.01f * i;
    voltage[i] *= 1 - spikes[i];
}

int main()
{
    float *current = device_zeros<float>(LAYERS * NEURONS);
    float *voltage = device_zeros<float>(LAYERS * NEURONS);
    int *spikes = device_zeros<int>((LAYERS + 1) * NEURONS);
    float sample[NEURONS];
    for (int step = 1; step <= STEPS; step++) {
        begin_step();
        for (int first = 0; first < LAYERS * NEURONS; first += NEURONS) {
            deliver<<<1, NEURONS>>>(spikes + first, current + first);
            integrate<<<1, NEURONS>>>(current + first, voltage + first);
            fire<<<1, NEURONS>>>(voltage + first, spikes + first + NEURONS);
        }
        if (step % STEPS_PER_SAMPLE == 0) {
            CHECK(cudaGetLastError());
            CHECK(cudaMemcpy(sample, voltage, sizeof sample, cudaMemcpyDeviceToHost));
        }
    }
    // A kernel of one block takes less time to run than to launch, and the host does nothing else.
    report_truth("time step", "launching");
}
