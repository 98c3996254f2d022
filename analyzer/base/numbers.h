/* Small arithmetic that the models share. */
#ifndef GPUANALYZE_NUMBERS_H
#define GPUANALYZE_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* An index that refers to nothing. */
#define NONE UINT32_MAX

/* For qsort: negative, zero or positive. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* A value with its 90% range. */
struct estimate {
    double value, low, high;
};

static inline struct estimate exactly(double value)
{
    return (struct estimate){value, value, value};
}

/* For parts that err the same way. */
static inline void estimate_add(struct estimate *sum, struct estimate more, double factor)
{
    *sum = (struct estimate){sum->value + factor * more.value, sum->low + factor * more.low,
                             sum->high + factor * more.high};
}

static inline int64_t min_i64(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t max_i64(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

static inline int64_t clamp_i64(int64_t value, int64_t low, int64_t high)
{
    return max_i64(low, min_i64(value, high));
}

static inline double clamp(double value, double low, double high)
{
    /* As fmax(low, fmin(value, high)), without two calls into libm. */
    double capped = value < high ? value : high;
    return capped > low ? capped : low;
}

/* Saturates, where a plain cast of a huge value or a NaN would be undefined. */
static inline int64_t round_i64(double value)
{
    return isnan(value) ? 0 : llround(clamp(value, -9e18, 9e18));
}

static inline double ratio_or(double numerator, double denominator, double otherwise)
{
    return denominator > 0 ? numerator / denominator : otherwise;
}

static inline int64_t timespec_ns(struct timespec time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

/* Sorts an ARRAY by a member, or by one and then another. Each is a double, a pointer, an integer
 * of 64 bits, or one of 32 that is not negative. */
#define SORT_BY(array, member, direction) SORT_BY_TWO(array, member, direction, member, direction)
#define SORT_BY_TWO(array, first, direction, second, second_direction)                             \
    sort_by((array).items, (array).count, sizeof *(array).items,                                   \
            (struct sort_key[]){SORT_KEY(array, first, direction),                                 \
                                SORT_KEY(array, second, second_direction)})
#define SORT_KEY(array, member, direction)                                                         \
    ((struct sort_key){offsetof(__typeof__(*(array).items), member),                               \
                       sizeof((array).items->member), direction,                                   \
                       __builtin_types_compatible_p(__typeof__((array).items->member), double)})

struct sort_key {
    size_t offset, size;
    enum { RISING = 1, FALLING = -1 } direction;
    bool is_double;
};

void sort_by(void *items, size_t count, size_t size, struct sort_key keys[2]);

/* For qsort, of int64_t. */
int ascending_i64(const void *left, const void *right);

/* In an ARRAY that rises by an int64_t member, how many items have at most `limit`. */
#define COUNT_UP_TO(array, member, limit)                                                          \
    count_up_to((array).items, (array).count, sizeof *(array).items,                               \
                offsetof(__typeof__(*(array).items), member), limit)

static inline size_t count_up_to(const void *items, size_t count, size_t size, size_t offset,
                                 int64_t limit)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const int64_t *)((const char *)items + middle * size + offset) <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Both sort `values`, and give 0 for none. */
double quantile(double *values, size_t count, double fraction);
double median(double *values, size_t count);

#endif
