#include "analyzer/summary/families.h"

static int longer_first(const void *left_time, const void *right_time)
{
    const struct family_time *left = left_time, *right = right_time;
    int order = COMPARE(right->ns, left->ns);
    return order ? order : COMPARE(left->family, right->family);
}

struct family_times family_times_of(const struct run *run, const struct accounting *accounting)
{
    struct family_times times = {0};
    for (enum kernel_family family = 0; family < FAMILY_COUNT; family++)
        times.rows[family].family = family;
    for (size_t i = 0; i < run->sites.count; i++) {
        if (!run->sites.items[i].kernel)
            continue;
        struct family_time *time = &times.rows[kernel_family(run->sites.items[i].kernel)];
        time->ns += accounting->sites[i].device_ns;
        time->launches += accounting->sites[i].operations;
    }
    qsort(times.rows, FAMILY_COUNT, sizeof *times.rows, longer_first);
    return times;
}
