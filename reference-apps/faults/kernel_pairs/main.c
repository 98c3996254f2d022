/* Loops whose kernels have a poor shape or are unfused, each in a slow and a fixed form, and
 * healthy loops that resemble them. One process runs them all, each form in a range such as
 * "blur-slow", and prints a line of JSON for each: see traces/kernels/. */
#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <time.h>

#include "reference-apps/faults/harness.h"
#include "reference-apps/faults/kernel_pairs/kernels.h"

enum { WORDS = 32 * MIB, STEPS = 12, STREAMS = 8 };

static uint32_t *first, *second, *scratch, *result;
static cudaStream_t streams[STREAMS];

#define SHAPE(x, y) ((dim3){(x), (y), 1})
#define RUN(kernel, grid, block, ...)                                                              \
    CUDA_CHECK(cudaLaunchKernel(                                                                   \
        (const void *)(kernel), grid, block,                                                       \
        (void *[]){&(struct operands){.in = first, .table = second, .out = result, __VA_ARGS__}},  \
        0, 0))
#define ON_SQUARE(kernel, side, x, y, ...)                                                         \
    RUN(kernel, SHAPE((side) / (x), (side) / (y)), SHAPE(x, y), .count = (side), __VA_ARGS__)

static void blurring(bool fixed)
{
    uint32_t tile = fixed ? LARGE_TILE : SMALL_TILE;
    ON_SQUARE(blur, 4096, tile, tile);
}

static void multiplying(bool fixed)
{
    uint32_t tile = fixed ? LARGE_TILE : SMALL_TILE;
    ON_SQUARE(multiply, 1024, tile, tile);
}

static void tiling(bool fixed)
{
    if (fixed)
        ON_SQUARE(multiply_in_large_tiles, 1024, LARGE_TILE, LARGE_TILE);
    else
        ON_SQUARE(multiply_in_small_tiles, 1024, SMALL_TILE, SMALL_TILE);
}

static void escaping(bool fixed)
{
    ON_SQUARE(escape, 2048, fixed ? 16 : 8, fixed ? 16 : 1, .rounds = 1000);
}

/* Its random reads keep the memory busy even from half warps, so the fix gains little. */
static void gathering(bool fixed)
{
    uint32_t threads = fixed ? BLOCK_THREADS : 16;
    RUN(look_up, SHAPE(WORDS / threads, 1), SHAPE(threads, 1), .count = WORDS,
        .table_words = WORDS);
}

static void totalling(bool fixed)
{
    RUN(total, SHAPE(fixed ? 1024 : 16, 1), SHAPE(BLOCK_THREADS, 1), .count = WORDS);
}

static void summing_rows(bool fixed)
{
    enum { ROWS = 2048 };
    dim3 block = fixed ? SHAPE(BLOCK_THREADS, 1) : SHAPE(1, BLOCK_THREADS);
    RUN(sum_rows, SHAPE(ROWS / block.y, 1), block, .table_words = WORDS / ROWS);
}

/* The same threads in smaller blocks, which reach more multiprocessors. */
static void sampling(bool fixed)
{
    enum { PATHS = 16384 };
    uint32_t threads = fixed ? 128 : 1024;
    RUN(transform, SHAPE(PATHS / threads, 1), SHAPE(threads, 1), .count = PATHS, .rounds = 50000);
}

static void attracting(bool fixed)
{
    enum { BODIES = 12288 };
    RUN(attract, SHAPE(BODIES / BLOCK_THREADS, fixed ? 32 : 1), SHAPE(BLOCK_THREADS, 1),
        .count = BODIES);
}

static void grading(bool fixed)
{
    if (fixed) {
        LAUNCH(grade, WORDS, 0, .in = first, .out = result);
        return;
    }
    LAUNCH(scale, WORDS, 0, .in = first, .out = result);
    LAUNCH(clip, WORDS, 0, .in = result, .out = result);
    LAUNCH(square, WORDS, 0, .in = result, .out = result);
    LAUNCH(scale, WORDS, 0, .in = result, .out = result);
}

static void drifting(bool fixed)
{
    if (fixed) {
        LAUNCH(drift, WORDS, 0, .in = first, .table = second, .out = result);
        return;
    }
    LAUNCH(square, WORDS, 0, .in = first, .out = scratch);
    LAUNCH(scale, WORDS, 0, .in = scratch, .out = scratch);
    LAUNCH(add, WORDS, 0, .in = scratch, .table = second, .out = scratch);
    LAUNCH(add, WORDS, 0, .in = scratch, .table = result, .out = result);
    LAUNCH(clip, WORDS, 0, .in = result, .out = result);
}

static void living(bool fixed)
{
    ON_SQUARE(live, 4000, fixed ? 16 : 5, fixed ? 16 : 5);
}

static void dilating(bool fixed)
{
    ON_SQUARE(dilate, 4096, fixed ? 32 : 16, fixed ? 8 : 1);
}

static void counting(bool fixed)
{
    uint32_t threads = fixed ? BLOCK_THREADS : 1;
    RUN(count_bins, SHAPE(4 * MIB / threads, 1), SHAPE(threads, 1));
}

static void bisecting(bool fixed)
{
    uint32_t threads = fixed ? BLOCK_THREADS : 8;
    RUN(bisect, SHAPE(8 * MIB / threads, 1), SHAPE(threads, 1), .table_words = MIB);
}

static void cracking(bool fixed)
{
    RUN(crack, SHAPE(fixed ? 1056 : 32, 1), SHAPE(128, 1), .count = 64 * MIB);
}

static void peaking(bool fixed)
{
    enum { COLUMNS = 4096 };
    RUN(peak, SHAPE(COLUMNS / 128, fixed ? 64 : 1), SHAPE(128, 1), .count = COLUMNS,
        .table_words = WORDS / COLUMNS);
}

static void assigning(bool fixed)
{
    RUN(assign, SHAPE(fixed ? 1056 : 60, 1), SHAPE(fixed ? 128 : 512, 1), .count = 8 * MIB,
        .table_words = 256);
}

static void exposing(bool fixed)
{
    if (fixed) {
        LAUNCH(expose, WORDS / 4, 0, .in = first, .table = second, .out = result);
        return;
    }
    LAUNCH(add, WORDS / 4, 0, .in = first, .table = second, .out = result);
    LAUNCH(scale, WORDS / 4, 0, .in = result, .out = result);
    LAUNCH(clip, WORDS / 4, 0, .in = result, .out = result);
}

static void descending(bool fixed)
{
    if (fixed) {
        LAUNCH(descend, WORDS, 0, .in = first, .table = scratch, .out = result);
        return;
    }
    LAUNCH(scale, WORDS, 0, .in = scratch, .out = scratch);
    LAUNCH(add, WORDS, 0, .in = scratch, .table = first, .out = scratch);
    LAUNCH(add, WORDS, 0, .in = scratch, .table = result, .out = result);
    LAUNCH(clip, WORDS, 0, .in = result, .out = result);
}

/* Healthy: each sweep needs its neighbours' values from the one before. */
static void sweeping(bool fixed)
{
    (void)fixed;
    ON_SQUARE(blur, 4096, 32, 8, .rounds = 0);
    ON_SQUARE(blur, 4096, 32, 8, .rounds = 1);
    ON_SQUARE(blur, 4096, 32, 8, .rounds = 2);
}

/* Healthy: small grids that fill the GPU together. */
static void sharing(bool fixed)
{
    (void)fixed;
    enum { PATHS = 4096 };
    for (size_t i = 0; i < STREAMS; i++)
        LAUNCH(generate, PATHS, streams[i], .out = result + i * PATHS, .rounds = 50000);
}

static const struct loop {
    const char *name;
    void (*step)(bool fixed);
    bool is_healthy;
} loops[] = {
    {"blur", blurring, false},     {"product", multiplying, false}, {"tiles", tiling, false},
    {"escape", escaping, false},   {"gather", gathering, false},    {"total", totalling, false},
    {"rows", summing_rows, false}, {"paths", sampling, false},      {"bodies", attracting, false},
    {"grade", grading, false},     {"drift", drifting, false},      {"sweeps", sweeping, true},
    {"streams", sharing, true},    {"life", living, false},         {"dilate", dilating, false},
    {"bins", counting, false},     {"bisect", bisecting, false},    {"crack", cracking, false},
    {"peak", peaking, false},      {"assign", assigning, false},    {"expose", exposing, false},
    {"descend", descending, false}};

static int64_t time_after_work_ns(void)
{
    struct timespec now;
    CUDA_CHECK(cudaDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run(const struct loop *loop, bool fixed)
{
    char range[64];
    snprintf(range, sizeof range, "%s-%s", loop->name,
             loop->is_healthy ? "healthy"
             : fixed          ? "fixed"
                              : "slow");
    loop->step(fixed);
    CUDA_CHECK(cudaMemset(result, 0, (size_t)WORDS * WORD_BYTES));
    CUDA_CHECK(cudaMemset(scratch, 0, (size_t)WORDS * WORD_BYTES));
    int64_t start_ns = time_after_work_ns();
    nvtxRangePushA(range);
    for (int step = 0; step < STEPS; step++)
        loop->step(fixed);
    int64_t work_ns = time_after_work_ns() - start_ns;
    nvtxRangePop();
    printf("{\"range\": \"%s\", \"result\": %" PRIu32 ", \"work_ns\": %" PRId64 "}\n", range,
           device_checksum(result, WORDS), work_ns);
}

static bool is_chosen(const struct loop *loop, char **names)
{
    bool chosen = !*names;
    for (; *names; names++)
        chosen |= strcmp(*names, loop->name) == 0;
    return chosen;
}

int main(int argc, char **argv)
{
    long rounds = argc >= 2 ? strtol(argv[1], NULL, 10) : 0;
    if (rounds <= 0) {
        fprintf(stderr, "usage: %s ROUNDS [NAME...]\n", argv[0]);
        return APP_EXIT_USAGE;
    }
    app_require_gpu();
    first = device_words(WORDS);
    second = device_words(WORDS);
    scratch = device_words(WORDS);
    result = device_words(WORDS);
    LAUNCH(generate, WORDS, 0, .out = first);
    LAUNCH(generate, WORDS, 0, .out = second, .seed = WORDS);
    for (int i = 0; i < STREAMS; i++)
        CUDA_CHECK(cudaStreamCreate(&streams[i]));
    for (long round = 0; round < rounds; round++) {
        for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
            if (!is_chosen(&loops[i], argv + 2))
                continue;
            run(&loops[i], round % 2);
            if (!loops[i].is_healthy)
                run(&loops[i], !(round % 2));
        }
    }
    return 0;
}
