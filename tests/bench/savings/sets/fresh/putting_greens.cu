// Rolls half a million putts at each pin position on a golf course.
// Rates each pin by the putts that a player can expect to take.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace golf
{

constexpr int kPutts = 1 << 19;
constexpr int kGreens = 18;
constexpr int kPinsPerGreen = 34;
constexpr int kKeepers = 6;
constexpr size_t kLieBytes = kPutts * sizeof(float2);

void require(cudaError_t outcome, int line = __builtin_LINE())
{
    if (outcome == cudaSuccess)
        return;
    std::fprintf(stderr, "putting_greens, line %d: %s\n", line, cudaGetErrorString(outcome));
    std::exit(1);
}

// The hole is at the origin. Lengths are in metres.
struct Pin {
    float tiltX, tiltY, crown, friction;
};

__global__ void rollPutts(Pin pin, float2 *lies)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    const float bearing = (id & 127) * 0.049087f;
    const float length = 1.f + (id >> 7 & 15) * 0.5f;
    const float aim = bearing + ((id >> 11 & 15) - 7.5f) * 0.008f;
    const float pace = sqrtf(2.f * pin.friction * length) * (0.92f + (id >> 15) * 0.015f);
    float x = -length * cosf(bearing), y = -length * sinf(bearing);
    float vx = pace * cosf(aim), vy = pace * sinf(aim);
    const float dt = 0.025f;
    for (int step = 0; step < 300; ++step) {
        const float v2 = vx * vx + vy * vy;
        if (x * x + y * y < 0.0029f && v2 < 2.f) {
            x = y = 0.f;
            break;
        }
        if (v2 < 0.0009f)
            break;
        const float brake = pin.friction * rsqrtf(v2);
        vx += dt * (pin.tiltX + pin.crown * x - brake * vx);
        vy += dt * (pin.tiltY + pin.crown * y - brake * vy);
        x += dt * vx;
        y += dt * vy;
    }
    lies[id] = make_float2(x, y);
}

// Strokes are counted in hundredths.
__global__ void scoreLies(const float2 *lies, unsigned *strokes)
{
    const float2 ball = lies[blockIdx.x * blockDim.x + threadIdx.x];
    const float left = sqrtf(ball.x * ball.x + ball.y * ball.y);
    unsigned mine = left == 0.f ? 100u : 200u + (unsigned)(110.f * left / (left + 2.5f));
    mine = __reduce_add_sync(0xffffffffu, mine);
    if (threadIdx.x % 32 == 0)
        atomicAdd(strokes, mine);
}

Pin cutHole(int green, int spot)
{
    return {0.02f * (green % 7 - 3) + 0.002f * spot, 0.015f * (spot % 9 - 4), 0.002f * (green % 5),
            0.55f + 0.01f * (green % 4)};
}

void rateGreens(int keeper, bool slow, std::vector<unsigned> *card)
{
    cudaStream_t stream;
    float2 *lies;
    unsigned *strokes;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require(cudaMalloc(&lies, kLieBytes));
    require(cudaMalloc(&strokes, sizeof(unsigned)));
    std::vector<float2> rested(slow ? kPutts : 0);

    auto rollStage = [&](const Pin &pin) {
        rollPutts<<<kPutts / 256, 256, 0, stream>>>(pin, lies);
        require(cudaGetLastError());
        if (slow) {
            require(
                cudaMemcpyAsync(rested.data(), lies, kLieBytes, cudaMemcpyDeviceToHost, stream));
            require(cudaStreamSynchronize(stream));
        }
    };
    auto scoreStage = [&] {
        if (slow) {
            require(
                cudaMemcpyAsync(lies, rested.data(), kLieBytes, cudaMemcpyHostToDevice, stream));
        }
        unsigned total = 0;
        require(cudaMemsetAsync(strokes, 0, sizeof total, stream));
        scoreLies<<<kPutts / 256, 256, 0, stream>>>(lies, strokes);
        require(cudaGetLastError());
        require(cudaMemcpyAsync(&total, strokes, sizeof total, cudaMemcpyDeviceToHost, stream));
        require(cudaStreamSynchronize(stream));
        return total;
    };

    for (int green = keeper; green < kGreens; green += kKeepers) {
        for (int spot = 0; spot < kPinsPerGreen; ++spot) {
            rollStage(cutHole(green, spot));
            (*card)[green * kPinsPerGreen + spot] = scoreStage();
        }
    }
    require(cudaFree(strokes));
    require(cudaFree(lies));
    require(cudaStreamDestroy(stream));
}

} // namespace golf

int main(int argc, char **argv)
{
    const std::string choice = argc == 2 ? argv[1] : "";
    if (choice != "slow" && choice != "fixed") {
        std::fprintf(stderr, "usage: putting_greens slow|fixed\n");
        return 2;
    }
    golf::require(cudaFree(0));
    const auto teeOff = std::chrono::steady_clock::now();

    std::vector<unsigned> card(golf::kGreens * golf::kPinsPerGreen);
    std::vector<std::thread> keepers;
    for (int k = 0; k < golf::kKeepers; ++k)
        keepers.emplace_back(golf::rateGreens, k, choice == "slow", &card);
    for (auto &k : keepers)
        k.join();
    unsigned long long course = 0;
    for (unsigned strokes : card)
        course = course * 6007 + strokes;

    const std::chrono::duration<double> played = std::chrono::steady_clock::now() - teeOff;
    std::printf("checksum %llu\nloop_s %.4f\n", course, played.count());
}
