// Player occupancy maps of a football pitch from four synchronised 4K cameras, by background
// subtraction, with the busiest zone of each passage of play.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace
{

constexpr int Width = 3840, Height = 2160, Pixels = Width * Height;
constexpr int ZoneSize = 120, ZonesX = Width / ZoneSize, ZonesY = Height / ZoneSize;
constexpr int Zones = ZonesX * ZonesY;
constexpr int Cameras = 4, Passages = 7, FramesPerPassage = 20, Players = 22;

void require(cudaError_t status, const char *what)
{
    if (status != cudaSuccess) {
        std::cerr << what << ": " << cudaGetErrorString(status) << std::endl;
        std::_Exit(1);
    }
}

__global__ void countForeground(const uint8_t *frame, uint8_t *model, unsigned *zones)
{
    unsigned hits = 0;
    for (int p = threadIdx.x; p < ZoneSize * ZoneSize; p += blockDim.x) {
        int x = blockIdx.x * ZoneSize + p % ZoneSize, y = blockIdx.y * ZoneSize + p / ZoneSize;
        int seen = frame[y * Width + x], expected = model[y * Width + x];
        hits += abs(seen - expected) > 40;
        model[y * Width + x] = expected + (seen > expected) - (seen < expected);
    }
    if (hits)
        atomicAdd(&zones[blockIdx.y * ZonesX + blockIdx.x], hits);
}

class Rendezvous
{
  public:
    template <class F> void arrive(F byLast)
    {
        std::unique_lock<std::mutex> lock(mutex_);
        const int round = round_;
        if (++waiting_ == Cameras) {
            byLast();
            waiting_ = 0;
            ++round_;
            released_.notify_all();
        } else {
            released_.wait(lock, [&] { return round_ != round; });
        }
    }

  private:
    std::mutex mutex_;
    std::condition_variable released_;
    int waiting_ = 0, round_ = 0;
};

struct Match {
    std::vector<uint8_t> turf;
    unsigned zones[Cameras][Zones] = {};
    Rendezvous endOfPassage;
    uint64_t digest = 0;

    void fuseViews()
    {
        std::vector<unsigned> all(Zones, 0);
        for (auto &view : zones)
            for (int z = 0; z < Zones; ++z)
                all[z] += view[z];
        for (unsigned count : all)
            digest = digest * 131 + count;
        digest += std::max_element(all.begin(), all.end()) - all.begin();
    }
};

class CameraFeed
{
  public:
    CameraFeed(int id, Match &match, bool slow)
        : id_(id), match_(match), slow_(slow), thread_(&CameraFeed::run, this)
    {
    }
    ~CameraFeed()
    {
        thread_.join();
    }

  private:
    void decode(int tick, uint8_t *frame) const
    {
        std::memcpy(frame, match_.turf.data(), Pixels);
        for (int p = 0; p < Players; ++p) {
            int x = (p * 911 + id_ * 37 + tick * (3 + p % 9)) % (Width - 40);
            int y = (p * 577 + id_ * 23 + tick * (1 + p % 5)) % (Height - 96);
            for (int row = 0; row < 96; ++row)
                std::memset(frame + (y + row) * Width + x, p < 11 ? 235 : 20, 40);
        }
    }

    void run()
    {
        cudaStream_t stream;
        std::vector<uint8_t> frame;
        uint8_t *pinned = nullptr, *dFrame, *dModel;
        unsigned *dZones;
        const size_t zoneBytes = Zones * sizeof(unsigned);
        require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "stream");
        require(cudaMalloc(&dFrame, Pixels), "frame");
        require(cudaMalloc(&dModel, Pixels), "model");
        require(cudaMalloc(&dZones, zoneBytes), "zones");
        require(cudaMemsetAsync(dModel, 110, Pixels, stream), "seed model");
        if (slow_) {
            frame.resize(Pixels);
        } else {
            require(cudaMallocHost(&pinned, Pixels), "decode buffer");
        }

        for (int passage = 0; passage < Passages; ++passage) {
            require(cudaMemsetAsync(dZones, 0, zoneBytes, stream), "clear zones");
            for (int f = 0; f < FramesPerPassage; ++f) {
                const int tick = passage * FramesPerPassage + f;
                cudaError_t rc;
                if (slow_) {
                    decode(tick, frame.data());
                    rc = cudaMemcpyAsync(dFrame, &frame[0], Pixels, cudaMemcpyHostToDevice, stream);
                } else {
                    decode(tick, pinned);
                    rc = cudaMemcpyAsync(dFrame, pinned, Pixels, cudaMemcpyHostToDevice, stream);
                }
                require(rc, "upload");
                countForeground<<<dim3(ZonesX, ZonesY), 256, 0, stream>>>(dFrame, dModel, dZones);
                require(cudaGetLastError(), "countForeground");
                require(cudaStreamSynchronize(stream), "frame done");
            }
            unsigned *view = match_.zones[id_];
            require(cudaMemcpyAsync(view, dZones, zoneBytes, cudaMemcpyDeviceToHost, stream),
                    "download");
            require(cudaStreamSynchronize(stream), "passage done");
            match_.endOfPassage.arrive([this] { match_.fuseViews(); });
        }

        if (pinned)
            require(cudaFreeHost(pinned), "free decode buffer");
        require(cudaFree(dZones), "free zones");
        require(cudaFree(dModel), "free model");
        require(cudaFree(dFrame), "free frame");
        require(cudaStreamDestroy(stream), "destroy stream");
    }

    int id_;
    Match &match_;
    bool slow_;
    std::thread thread_;
};

} // namespace

int main(int argc, char *argv[])
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::cerr << "usage: pitch_occupancy slow|fixed\n";
        return 2;
    }
    require(cudaFree(0), "context");
    const auto kickOff = std::chrono::steady_clock::now();

    Match match;
    match.turf.resize(Pixels);
    for (int x = 0; x < Width; ++x)
        match.turf[x] = 100 + x / 240 % 2 * 16 + x * 7 % 5;
    for (int y = 1; y < Height; ++y)
        std::memcpy(&match.turf[y * Width], &match.turf[0], Width);
    {
        std::vector<std::unique_ptr<CameraFeed>> feeds;
        for (int c = 0; c < Cameras; ++c)
            feeds.push_back(std::make_unique<CameraFeed>(c, match, form == "slow"));
    }

    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - kickOff;
    std::cout << "checksum " << match.digest << "\nloop_s " << elapsed.count() << "\n";
}
