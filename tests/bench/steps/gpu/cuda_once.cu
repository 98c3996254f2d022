// Sorts a table of keys with Thrust and summarises it, once. The radix sort repeats a kernel for
// each digit, but the program has no loop.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/unique.h>
#include <vector>

#include "device.cuh"

int main()
{
    std::vector<unsigned> table(50'000'000);
    unsigned state = 1;
    for (unsigned &key : table)
        key = (state = state * 1664525 + 1013904223) >> 4;
    thrust::device_vector<unsigned> keys(table.begin(), table.end());
    thrust::sort(keys.begin(), keys.end());
    auto end = thrust::unique(keys.begin(), keys.end());
    unsigned long long sum = thrust::reduce(keys.begin(), end, 0ull);
    thrust::copy(keys.begin(), end, table.begin());
    printf("%td distinct keys from %u, with sum %llu\n", end - keys.begin(), table[0], sum);
    report_truth(nullptr, nullptr);
}
