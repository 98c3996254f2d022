#include "analyzer/base/numbers.h"

#include <stdlib.h>

static int by_key(const void *left_item, const void *right_item, void *context)
{
    const struct sort_key *key = context;
    const void *left = (const char *)left_item + key->offset,
               *right = (const char *)right_item + key->offset;
    return key->direction * (key->is_double
                                 ? COMPARE(*(const double *)left, *(const double *)right)
                                 : COMPARE(*(const int64_t *)left, *(const int64_t *)right));
}

void sort_by(void *items, size_t count, size_t size, struct sort_key key)
{
    if (count)
        qsort_r(items, count, size, by_key, &key);
}

double quantile(double *values, size_t count, double fraction)
{
    if (!count)
        return 0;
    sort_by(values, count, sizeof *values, (struct sort_key){0, RISING, true});
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = below + 1 < count ? below + 1 : below;
    return values[below] + (position - (double)below) * (values[above] - values[below]);
}

double median(double *values, size_t count)
{
    return quantile(values, count, 0.5);
}
