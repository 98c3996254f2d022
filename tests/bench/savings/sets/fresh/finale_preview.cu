// Draws the frames of a fireworks finale in full HD and screens them for sudden flashes
// that would need a warning to the audience.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#define TRY(op)                                                                                    \
    do {                                                                                           \
        cudaError_t why = op;                                                                      \
        if (why) {                                                                                 \
            fprintf(stderr, "%s (line %d)\n", cudaGetErrorString(why), __LINE__);                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

enum { W = 1920, H = 1080, PIXELS = W * H };
enum { FRAMES = 440, SHELLS = 360, STARS = 4096, BURN = 90 };

struct Shell {
    float x, y, speed;
    int fuse;
    int r, g, b;
};

__global__ void burst(const Shell *shells, int frame, unsigned *glow)
{
    Shell sh = shells[blockIdx.y];
    int age = frame - sh.fuse;
    if (age < 0 || age >= BURN)
        return;

    // stars sit on a golden-angle spiral around the bursting charge
    int star = blockIdx.x * blockDim.x + threadIdx.x;
    float up = 1.f - (2.f * star + 1.f) / STARS;
    float across = sqrtf(1.f - up * up) * cosf(star * 2.399963f);
    float reach = sh.speed * (1.f - expf(-0.05f * (age + 1)));
    int x = __float2int_rd(sh.x + across * reach);
    int y = __float2int_rd(sh.y - up * reach + 0.015f * age * age);
    if (x < 0 || x >= W || y < 0 || y >= H)
        return;

    int at = y * W + x, heat = BURN - age;
    atomicAdd(glow + at, sh.r * heat);
    atomicAdd(glow + PIXELS + at, sh.g * heat);
    atomicAdd(glow + 2 * PIXELS + at, sh.b * heat);
}

__global__ void expose(unsigned *glow, uchar4 *image)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= PIXELS)
        return;
    unsigned char out[3];
    for (int c = 0; c < 3; c++) {
        unsigned v = glow[c * PIXELS + at];
        out[c] = (unsigned char)(255.f * v / (v + 4000.f));
        glow[c * PIXELS + at] = v - (v + 7) / 8;
    }
    image[at] = make_uchar4(out[0], out[1], out[2], 255);
}

static std::vector<Shell> firing_script()
{
    static const int salts[5][3] = {
        {255, 40, 30}, {60, 255, 70}, {50, 90, 255}, {255, 190, 40}, {240, 240, 255}};
    std::minstd_rand rnd(1105);
    std::vector<Shell> script(SHELLS);
    for (Shell &s : script) {
        s.x = 150 + rnd() % (W - 300);
        s.y = 150 + rnd() % (H / 2);
        s.speed = 90 + rnd() % 200;
        s.fuse = rnd() % (FRAMES - 30);
        const int *salt = salts[rnd() % 5];
        s.r = salt[0];
        s.g = salt[1];
        s.b = salt[2];
    }
    return script;
}

// Meters a different set of scan lines in each frame.
static long brightness(const uchar4 *image, int frame)
{
    long total = 0;
    for (int y = frame % 24; y < H; y += 24)
        for (int x = 0; x < W; x++) {
            uchar4 p = image[y * W + x];
            total += 2 * p.x + 5 * p.y + p.z;
        }
    return total;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "%s slow|fixed\n", argv[0]);
        return 2;
    }
    bool fixed = argv[1][0] == 'f';
    TRY(cudaFree(0));
    auto tic = std::chrono::steady_clock::now();

    std::vector<Shell> script = firing_script();
    const size_t image_size = PIXELS * sizeof(uchar4), glow_size = 3 * PIXELS * sizeof(unsigned);
    Shell *shells;
    unsigned *glow;
    uchar4 *image;
    TRY(cudaMalloc(&shells, SHELLS * sizeof(Shell)));
    TRY(cudaMalloc(&glow, glow_size));
    TRY(cudaMalloc(&image, image_size));
    TRY(cudaMemcpy(shells, script.data(), SHELLS * sizeof(Shell), cudaMemcpyHostToDevice));
    TRY(cudaMemset(glow, 0, glow_size));

    std::vector<uchar4> picture;
    uchar4 *pinned = nullptr;
    if (fixed)
        TRY(cudaMallocHost(&pinned, image_size));
    else
        picture.resize(PIXELS);

    unsigned long hash = 0;
    long before = 0, flashes = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        burst<<<dim3(STARS / 256, SHELLS), 256>>>(shells, frame, glow);
        expose<<<(PIXELS + 255) / 256, 256>>>(glow, image);
        TRY(cudaGetLastError());
        if (fixed)
            TRY(cudaMemcpy(pinned, image, image_size, cudaMemcpyDeviceToHost));
        else
            TRY(cudaMemcpy(picture.data(), image, image_size, cudaMemcpyDeviceToHost));
        long lum = brightness(fixed ? pinned : picture.data(), frame);
        flashes += lum > before + before / 10;
        before = lum;
        hash = hash * 65599 + lum;
    }

    if (fixed)
        TRY(cudaFreeHost(pinned));
    TRY(cudaFree(image));
    TRY(cudaFree(glow));
    TRY(cudaFree(shells));
    double secs = std::chrono::duration<double>(std::chrono::steady_clock::now() - tic).count();
    printf("checksum %lu\nloop_s %.4f\n", hash + flashes, secs);
}
