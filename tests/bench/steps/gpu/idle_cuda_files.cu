// Filters blocks of a file, and times what the host does between them. checksum() runs twice for
// each block, once with the GPU idle and once behind the kernel.
#include <unistd.h>

#include "device.cuh"

enum { BLOCKS = 90, FILE_BYTES = 32 << 20, SAMPLES = 1 << 18, CHECKED_BYTES = 3 << 20 };

static unsigned char bytes[FILE_BYTES];
static float samples[SAMPLES];
static unsigned digest;

// About 10 ms on an H100.
__global__ void settle(float *values)
{
    float x = values[thread_index()];
    for (int i = 0; i < 500000; i++)
        x = 3.2f * (x - x * x);
    values[thread_index()] = x;
}

static NOINLINE void read_block(int file)
{
    for (int channel = 0; channel < 3; channel++)
        require(pread(file, bytes, FILE_BYTES, 0) == FILE_BYTES, "read");
}

static NOINLINE void decode_samples(int block)
{
    unsigned state = block;
    for (int i = 0; i < SAMPLES; i++) {
        for (int j = 0; j < 48; j++)
            state = (state ^ bytes[48 * i + j]) * 16777619;
        samples[i] = (state >> 8) / 16777216.0f;
    }
}

static NOINLINE void checksum(const unsigned char *data)
{
    unsigned sum = digest;
    for (int i = 0; i < CHECKED_BYTES; i++)
        sum = (sum ^ data[i]) * 40503;
    digest = sum;
}

static NOINLINE void wait_for_instrument(long ns)
{
    struct timespec pause = {0, ns};
    nanosleep(&pause, NULL);
}

int main()
{
    FILE *file = tmpfile();
    memset(bytes, 7, FILE_BYTES);
    require(file && fwrite(bytes, FILE_BYTES, 1, file) == 1 && fflush(file) == 0, "write");
    float *values = device_zeros<float>(SAMPLES);
    CHECK(cudaDeviceSynchronize());
    for (int block = 0; block < BLOCKS; block++) {
        begin_step();
        WHILE_IDLE(wait_for_instrument, 8000000);
        WHILE_IDLE(read_block, fileno(file));
        WHILE_IDLE(checksum, bytes);
        WHILE_IDLE(decode_samples, block);
        CHECK(cudaMemcpy(values, samples, sizeof samples, cudaMemcpyHostToDevice));
        settle<<<SAMPLES / 256, 256>>>(values);
        CHECK(cudaGetLastError());
        checksum(bytes + CHECKED_BYTES);
        count_overrun();
        CHECK(cudaMemcpy(samples, values, sizeof samples, cudaMemcpyDeviceToHost));
    }
    printf("digest %08x\n", digest);
    // The GPU is idle for about 30 ms of each step, and works for 10 ms.
    report_truth("block", "host");
}
