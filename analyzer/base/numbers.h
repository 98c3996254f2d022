/* Small arithmetic that the models share. */
#ifndef GPUANALYZE_NUMBERS_H
#define GPUANALYZE_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Sorts an ARRAY by a member that is a double or an int64_t. */
#define SORT_BY(array, member, direction)                                                          \
    sort_by((array).items, (array).count, sizeof *(array).items,                                   \
            (struct sort_key){offsetof(__typeof__(*(array).items), member), direction,             \
                              _Generic((array).items->member, double                               \
                                       : true, int64_t                                             \
                                       : false)})

struct sort_key {
    size_t offset;
    enum { RISING = 1, FALLING = -1 } direction;
    bool is_double;
};

void sort_by(void *items, size_t count, size_t size, struct sort_key key);

/* Both sort `values`, and give 0 for none. */
double quantile(double *values, size_t count, double fraction);
double median(double *values, size_t count);

#endif
