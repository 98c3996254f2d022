// Tone-maps an n x n high dynamic range exposure: splits log luminance into an edge-preserving
// base layer (weighted least squares) and detail, compresses the base, and writes 8-bit grey.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <utility>
#include <vector>

inline void verify(cudaError_t result)
{
    if (result != cudaSuccess) {
        std::cerr << "CUDA: " << cudaGetErrorString(result) << '\n';
        std::exit(1);
    }
}

template <typename Pixel> class Plane
{
  public:
    explicit Plane(int side) : m_bytes(sizeof(Pixel) * side * side)
    {
        verify(cudaMalloc(&m_data, m_bytes));
    }
    ~Plane()
    {
        verify(cudaFree(m_data));
    }
    Plane(const Plane &) = delete;
    Pixel *get() const
    {
        return m_data;
    }
    void load(const Pixel *src)
    {
        verify(cudaMemcpy(m_data, src, m_bytes, cudaMemcpyDefault));
    }
    void save(Pixel *dst) const
    {
        verify(cudaMemcpy(dst, m_data, m_bytes, cudaMemcpyDefault));
    }

  private:
    size_t m_bytes;
    Pixel *m_data = nullptr;
};

struct Settings {
    float smoothness = 6.0f;
    float compression = 0.4f;
    float clarity = 1.3f;
    int sweeps = 2400;
};

// A dim interior with bright window panes, as 16-bit sensor counts.
std::vector<uint16_t> exposeScene(int side)
{
    std::vector<uint16_t> raw(size_t(side) * side);
    std::vector<int> wall(side), pane(side);
    for (int i = 0; i < side; ++i) {
        wall[i] = 200 + 900 * i / side;
        pane[i] = (i * 23 / side) % 5 >= 3;
    }
    uint32_t grain = 1839;
    for (int y = 0; y < side; ++y) {
        for (int x = 0; x < side; ++x) {
            grain = grain * 747796405u + 2891336453u;
            int level = pane[x] && pane[y] ? 30000 + 20 * wall[y] : wall[x] + wall[y] / 4;
            raw[size_t(y) * side + x] = uint16_t(level + level * int(grain >> 26) / 512);
        }
    }
    return raw;
}

__global__ void toStops(const uint16_t *raw, float *stops, float *base, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        base[i] = stops[i] = log2f((raw[i] + 1.0f) / 65536.0f);
}

// x holds the coupling to the pixel on the right, y to the pixel below.
__global__ void edgeWeights(const float *stops, float2 *weight, int side, float smoothness)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side)
        return;
    int i = y * side + x;
    float2 w = {0.0f, 0.0f};
    if (x + 1 < side)
        w.x = smoothness / (powf(fabsf(stops[i + 1] - stops[i]), 1.2f) + 0.02f);
    if (y + 1 < side)
        w.y = smoothness / (powf(fabsf(stops[i + side] - stops[i]), 1.2f) + 0.02f);
    weight[i] = w;
}

__global__ void relaxBase(const float *__restrict__ stops, const float2 *__restrict__ weight,
                          const float *__restrict__ from, float *__restrict__ to, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side)
        return;
    int i = y * side + x;
    float2 w = weight[i];
    float left = x > 0 ? weight[i - 1].x : 0.0f, up = y > 0 ? weight[i - side].y : 0.0f;
    float sum = stops[i] + w.x * from[x + 1 < side ? i + 1 : i] +
                w.y * from[y + 1 < side ? i + side : i] + left * from[x > 0 ? i - 1 : i] +
                up * from[y > 0 ? i - side : i];
    to[i] = 0.1f * from[i] + 0.9f * sum / (1.0f + w.x + w.y + left + up);
}

__global__ void develop(const float *stops, const float *base, uint8_t *print, int count,
                        Settings s)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float mapped = s.compression * base[i] + s.clarity * (stops[i] - base[i]);
    print[i] = uint8_t(255.0f * __saturatef(exp2f(mapped / 2.2f)) + 0.5f);
}

uint64_t process(int side, const Settings &settings)
{
    const int count = side * side, strips = (count + 511) / 512;
    const dim3 tile(64, 4), tiles((side + 63) / 64, (side + 3) / 4);
    Plane<uint16_t> raw(side);
    Plane<float> stops(side), front(side), back(side);
    Plane<float2> weight(side);
    Plane<uint8_t> print(side);

    raw.load(exposeScene(side).data());
    float *from = front.get(), *to = back.get();
    toStops<<<strips, 512>>>(raw.get(), stops.get(), from, count);
    edgeWeights<<<tiles, tile>>>(stops.get(), weight.get(), side, settings.smoothness);
    for (int sweep = 0; sweep < settings.sweeps; ++sweep) {
        relaxBase<<<tiles, tile>>>(stops.get(), weight.get(), from, to, side);
        std::swap(from, to);
    }
    develop<<<strips, 512>>>(stops.get(), from, print.get(), count, settings);
    verify(cudaGetLastError());

    std::vector<uint8_t> picture(count);
    print.save(picture.data());
    uint64_t brightness = 0;
    for (uint8_t value : picture)
        brightness += value;
    return brightness;
}

int main(int argc, char *argv[])
{
    const int side = argc > 1 ? std::atoi(argv[1]) : 0;
    if (side < 2 || side > 20000) {
        std::cerr << "usage: local_tonemap <side in pixels>\n";
        return 2;
    }
    verify(cudaFree(nullptr));
    const auto opened = std::chrono::steady_clock::now();
    const uint64_t brightness = process(side, Settings{});
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - opened;
    std::cout << "checksum " << brightness << "\nloop_s " << std::fixed << std::setprecision(6)
              << taken.count() << std::endl;
}
