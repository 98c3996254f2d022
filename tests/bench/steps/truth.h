// What a C or C++ program of this benchmark knows about itself. bench.py describes the line.
// One thread of a program uses these.
#ifndef BENCH_STEPS_TRUTH_H
#define BENCH_STEPS_TRUTH_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// A function that the profiler is asked to name has to exist in the program.
#define NOINLINE __attribute__((noinline))

// Calls a function while the device has nothing to do.
#define WHILE_IDLE(function, ...)                                                                  \
    do {                                                                                           \
        int64_t idle_since = now_ns();                                                             \
        function(__VA_ARGS__);                                                                     \
        add_idle(#function, now_ns() - idle_since);                                                \
    } while (0)

enum { MOST_STEPS = 1 << 16, MOST_FUNCTIONS = 16 };

static struct {
    int64_t starts[MOST_STEPS];
    int steps;
    const char *functions[MOST_FUNCTIONS];
    int64_t idle_ns[MOST_FUNCTIONS];
    int function_count;
    int overruns;
} truth;

static inline void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void begin_step_at(int64_t ns)
{
    require(truth.steps < MOST_STEPS, "room for a step");
    truth.starts[truth.steps++] = ns;
}

static inline void begin_step(void)
{
    begin_step_at(now_ns());
}

static inline void add_idle(const char *function, int64_t ns)
{
    int i = 0;
    while (i < truth.function_count && strcmp(truth.functions[i], function) != 0)
        i++;
    require(i < MOST_FUNCTIONS, "room for a function");
    if (i == truth.function_count)
        truth.functions[truth.function_count++] = function;
    truth.idle_ns[i] += ns;
}

static inline int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// From start to start.
static inline int64_t median_step_ns(void)
{
    static int64_t periods[MOST_STEPS];
    int count = truth.steps - 1;
    require(count > 0, "two steps");
    for (int i = 0; i < count; i++)
        periods[i] = truth.starts[i + 1] - truth.starts[i];
    qsort(periods, count, sizeof *periods, compare_times);
    return (periods[(count - 1) / 2] + periods[count / 2]) / 2;
}

// `unit` is NULL if there is no loop, and `bound` if no answer is clear-cut.
static inline void report_truth(const char *unit, const char *bound)
{
    printf("{\"steps\": [");
    if (unit)
        printf("{\"unit\": \"%s\", \"count\": %d, \"median_ns\": %lld}", unit, truth.steps,
               (long long)median_step_ns());
    printf("], \"bounds\": [");
    if (bound)
        printf("\"%s\"", bound);
    printf("], \"overruns\": %d, \"idle_seconds\": {", truth.overruns);
    for (int i = 0; i < truth.function_count; i++)
        printf("%s\"%s\": %.6f", i ? ", " : "", truth.functions[i], truth.idle_ns[i] / 1e9);
    printf("}}\n");
}

#endif
