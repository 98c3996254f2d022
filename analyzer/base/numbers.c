#include "analyzer/base/numbers.h"

#include <stdlib.h>

int ascending_i64(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int by_keys(const void *left_item, const void *right_item, void *keys)
{
    int order = 0;
    for (const struct sort_key *key = keys, *end = key + 2; !order && key < end; key++) {
        const void *left = (const char *)left_item + key->offset;
        const void *right = (const char *)right_item + key->offset;
        order = key->is_double ? COMPARE(*(const double *)left, *(const double *)right)
                : key->size == sizeof(int64_t)
                    ? ascending_i64(left, right)
                    : COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
        order *= key->direction;
    }
    return order;
}

void sort_by(void *items, size_t count, size_t size, struct sort_key keys[2])
{
    if (count)
        qsort_r(items, count, size, by_keys, keys);
}

double quantile(double *values, size_t count, double fraction)
{
    if (!count)
        return 0;
    struct sort_key key = {0, sizeof *values, RISING, true};
    sort_by(values, count, sizeof *values, (struct sort_key[]){key, key});
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = below + 1 < count ? below + 1 : below;
    return values[below] + (position - (double)below) * (values[above] - values[below]);
}

double median(double *values, size_t count)
{
    return quantile(values, count, 0.5);
}
