// Stacks a camera's exposures. One thread uploads, one launches and one collects.
#include <condition_variable>
#include <mutex>
#include <queue>
#include <thread>

#include "device.cuh"

constexpr int FRAMES = 400, SLOTS = 3, PIXELS = 64 << 20, BINS = 4096;

class Channel
{
    std::mutex mutex;
    std::condition_variable filled;
    std::queue<int> slots;

  public:
    void send(int slot)
    {
        std::lock_guard<std::mutex> lock(mutex);
        slots.push(slot);
        filled.notify_one();
    }
    int receive()
    {
        std::unique_lock<std::mutex> lock(mutex);
        filled.wait(lock, [this] { return !slots.empty(); });
        int slot = slots.front();
        slots.pop();
        return slot;
    }
};

__global__ void stack_frame(const float *frame, float *stack)
{
    stack[thread_index()] += frame[thread_index()];
}

__global__ void make_preview(const float *stack, float *preview)
{
    preview[thread_index()] = stack[thread_index() * (PIXELS / BINS)];
}

int main()
{
    float *camera, *shown, *frames[SLOTS], *previews[SLOTS];
    CHECK(cudaMallocHost(&camera, PIXELS * sizeof(float)));
    CHECK(cudaMallocHost(&shown, BINS * sizeof(float)));
    for (int i = 0; i < PIXELS; i++)
        camera[i] = i % 251;
    float *stack = device_zeros<float>(PIXELS);
    Channel empty, uploaded, stacked;
    for (int slot = 0; slot < SLOTS; slot++) {
        frames[slot] = device_zeros<float>(PIXELS);
        previews[slot] = device_zeros<float>(BINS);
        empty.send(slot);
    }
    cudaStream_t upload, compute, download;
    for (cudaStream_t *stream : {&upload, &compute, &download})
        CHECK(cudaStreamCreate(stream));

    std::thread uploader([&] {
        for (int frame = 0; frame < FRAMES; frame++) {
            int slot = empty.receive();
            begin_step();
            CHECK(cudaMemcpyAsync(frames[slot], camera, PIXELS * sizeof(float),
                                  cudaMemcpyHostToDevice, upload));
            CHECK(cudaStreamSynchronize(upload));
            uploaded.send(slot);
        }
    });
    std::thread launcher([&] {
        for (int frame = 0; frame < FRAMES; frame++) {
            int slot = uploaded.receive();
            stack_frame<<<PIXELS / 256, 256, 0, compute>>>(frames[slot], stack);
            make_preview<<<BINS / 256, 256, 0, compute>>>(stack, previews[slot]);
            CHECK(cudaGetLastError());
            CHECK(cudaStreamSynchronize(compute));
            stacked.send(slot);
        }
    });
    std::thread collector([&] {
        for (int frame = 0; frame < FRAMES; frame++) {
            int slot = stacked.receive();
            CHECK(cudaMemcpyAsync(shown, previews[slot], BINS * sizeof(float),
                                  cudaMemcpyDeviceToHost, download));
            CHECK(cudaStreamSynchronize(download));
            empty.send(slot);
        }
    });
    uploader.join();
    launcher.join();
    collector.join();
    // A frame of 256 MiB takes 5 ms or more to upload; its kernels take 0.3 ms, behind the next.
    report_truth("frame", "transfers");
}
