// Removes dust and sparkle from two reels of black-and-white 2K film scans with a thresholded
// temporal median. Each reel has a scanner thread that feeds a restoration thread.
#include <cuda_runtime.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

using Pixel = uint16_t;
constexpr int frameWidth = 2048, frameHeight = 1556, framePixels = frameWidth * frameHeight;
constexpr size_t frameBytes = framePixels * sizeof(Pixel);
constexpr int framesPerReel = 210, gateSlots = 3;

static void verify(cudaError_t result)
{
    if (result != cudaSuccess) {
        std::cerr << "dust_bust: " << cudaGetErrorString(result) << std::endl;
        std::_Exit(1);
    }
}

class SlotQueue
{
  public:
    void push(int slot)
    {
        std::lock_guard<std::mutex> hold(mutex_);
        slots_.push_back(slot);
        ready_.notify_one();
    }
    int pop()
    {
        std::unique_lock<std::mutex> hold(mutex_);
        ready_.wait(hold, [this] { return !slots_.empty(); });
        int slot = slots_.front();
        slots_.pop_front();
        return slot;
    }

  private:
    std::mutex mutex_;
    std::condition_variable ready_;
    std::deque<int> slots_;
};

__global__ void repair(const Pixel *before, const Pixel *now, const Pixel *after, Pixel *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= framePixels)
        return;
    int a = before[i], b = now[i], c = after[i];
    int median = max(min(a, b), min(max(a, b), c));
    int value = abs(b - median) > 6000 ? median : b;
    out[i] = Pixel(min(65535, max(0, (value - 2048) * 9 / 8)));
}

class Reel
{
  public:
    Reel(int number, bool pinned) : number_(number), pinned_(pinned)
    {
        const size_t bytes = (gateSlots + 1) * frameBytes;
        if (pinned_) {
            verify(cudaMallocHost(&frames_, bytes));
        } else {
            frames_ = static_cast<Pixel *>(std::malloc(bytes));
        }
        if (!frames_)
            verify(cudaErrorMemoryAllocation);
        for (int slot = 0; slot < gateSlots; ++slot)
            empty_.push(slot);
    }
    ~Reel()
    {
        if (pinned_) {
            verify(cudaFreeHost(frames_));
        } else {
            std::free(frames_);
        }
    }

    void scan()
    {
        std::minstd_rand rng(1927 + number_);
        std::vector<int> specks[gateSlots];
        for (int f = 0; f < framesPerReel; ++f) {
            int slot = empty_.pop();
            Pixel *frame = frames_ + size_t(slot) * framePixels;
            if (f < gateSlots) {
                for (int i = 0; i < framePixels; ++i)
                    frame[i] = picture(i, slot);
            }
            for (int i : specks[slot])
                frame[i] = picture(i, slot);
            specks[slot].clear();
            for (int n = 0; n < 300; ++n) {
                int at = rng() % (framePixels - 8);
                int shade = rng() % 65536;
                for (int i = at; i < at + 8; ++i) {
                    frame[i] = Pixel(shade);
                    specks[slot].push_back(i);
                }
            }
            filled_.push(slot);
        }
    }

    void restore()
    {
        cudaStream_t stream;
        Pixel *window;
        verify(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        verify(cudaMalloc(&window, 4 * frameBytes));
        auto held = [window](int f) { return window + size_t(f % 3) * framePixels; };
        Pixel *repaired = window + size_t(3) * framePixels;
        Pixel *print = frames_ + size_t(gateSlots) * framePixels;

        for (int f = 0; f < framesPerReel; ++f) {
            int slot = filled_.pop();
            const Pixel *scanned = frames_ + size_t(slot) * framePixels;
            verify(cudaMemcpyAsync(held(f), scanned, frameBytes, cudaMemcpyHostToDevice, stream));
            if (f >= 2) {
                repair<<<(framePixels + 255) / 256, 256, 0, stream>>>(held(f - 2), held(f - 1),
                                                                      held(f), repaired);
                verify(cudaGetLastError());
                verify(
                    cudaMemcpyAsync(print, repaired, frameBytes, cudaMemcpyDeviceToHost, stream));
            }
            verify(cudaStreamSynchronize(stream));
            empty_.push(slot);
            if (f < 2)
                continue;
            for (int i = f; i < framePixels; i += 509)
                fingerprint = fingerprint * 33 + print[i];
        }
        verify(cudaFree(window));
        verify(cudaStreamDestroy(stream));
    }

    uint64_t fingerprint = 5381;

  private:
    Pixel picture(unsigned i, unsigned slot) const
    {
        unsigned grain = ((i + slot * 7919u) * 2654435761u) >> 22;
        return Pixel(9000 + 11 * (i % frameWidth) + (8 + number_) * (i / frameWidth) + grain);
    }

    int number_;
    bool pinned_;
    Pixel *frames_ = nullptr;
    SlotQueue empty_, filled_;
};

int main(int argc, char **argv)
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::cerr << "usage: dust_bust slow|fixed\n";
        return 2;
    }
    verify(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();
    uint64_t checksum;
    {
        Reel first(1, form == "fixed"), second(2, form == "fixed");
        std::thread crew[] = {std::thread(&Reel::scan, &first), std::thread(&Reel::restore, &first),
                              std::thread(&Reel::scan, &second),
                              std::thread(&Reel::restore, &second)};
        for (std::thread &member : crew)
            member.join();
        checksum = first.fingerprint * 3 + second.fingerprint;
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    std::cout << "checksum " << checksum << "\nloop_s " << took.count() << "\n";
}
