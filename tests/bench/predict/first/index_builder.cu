// Builds inverted-index segments of N tokens each and reports their compressed size.
#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>
#include <vector>

using Posting = std::uint64_t; // term in the high word, document in the low word
constexpr int vocabulary_bits = 18;
constexpr int vocabulary = 1 << vocabulary_bits;
constexpr int tokens_per_document = 300;
constexpr int segments = 8;

// Log-uniform term numbers give the Zipf law of natural text.
struct tokenise {
    std::uint64_t salt;
    __device__ Posting operator()(std::uint64_t position) const
    {
        std::uint64_t h = (position + salt) * 0x9E3779B97F4A7C15ull;
        h = (h ^ (h >> 32)) * 0xD6E8FEB86659FD93ull;
        float u = (h >> 40) / 16777216.f;
        Posting term = min((int)exp2f(u * vocabulary_bits) - 1, vocabulary - 1);
        return term << 32 | position / tokens_per_document;
    }
};

// Bytes of one entry as a variable-length document gap and term frequency.
struct encoded_size {
    const Posting *postings;
    const int *frequency;
    __host__ __device__ long long operator()(int i) const
    {
        std::uint32_t gap = (std::uint32_t)postings[i];
        if (i > 0 && postings[i - 1] >> 32 == postings[i] >> 32)
            gap -= (std::uint32_t)postings[i - 1];
        int bytes = frequency[i] > 127 ? 3 : 2;
        while (gap >>= 7)
            ++bytes;
        return bytes;
    }
};

struct first_posting {
    __host__ __device__ Posting operator()(Posting term) const
    {
        return term << 32;
    }
};

class segment_writer
{
    thrust::device_vector<Posting> tokens, postings, term_keys;
    thrust::device_vector<int> frequency, offsets;
    std::vector<int> host_offsets;

  public:
    std::vector<long long> document_frequency;

    explicit segment_writer(int n)
        : tokens(n), postings(n), term_keys(vocabulary + 1), frequency(n), offsets(vocabulary + 1),
          host_offsets(vocabulary + 1), document_frequency(vocabulary)
    {
        thrust::tabulate(term_keys.begin(), term_keys.end(), first_posting{});
    }

    long long write(int segment)
    {
        thrust::tabulate(tokens.begin(), tokens.end(), tokenise{(std::uint64_t)segment << 40});
        thrust::sort(tokens.begin(), tokens.end());
        auto ends =
            thrust::reduce_by_key(tokens.begin(), tokens.end(), thrust::make_constant_iterator(1),
                                  postings.begin(), frequency.begin());
        const int entries = ends.first - postings.begin();
        thrust::lower_bound(postings.begin(), ends.first, term_keys.begin(), term_keys.end(),
                            offsets.begin());
        thrust::copy(offsets.begin(), offsets.end(), host_offsets.begin());
        for (int t = 0; t < vocabulary; ++t)
            document_frequency[t] += host_offsets[t + 1] - host_offsets[t];
        encoded_size size{postings.data().get(), frequency.data().get()};
        return thrust::transform_reduce(thrust::make_counting_iterator(0),
                                        thrust::make_counting_iterator(entries), size, 0LL,
                                        cuda::std::plus<long long>());
    }
};

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::cerr << "usage: index_builder TOKENS_PER_SEGMENT\n";
        return 2;
    }
    if (cudaFree(nullptr) != cudaSuccess) {
        std::cerr << "no usable device\n";
        return 1;
    }
    const auto started = std::chrono::steady_clock::now();
    segment_writer writer(std::stoi(argv[1]));
    long long bytes = 0;
    for (int s = 0; s < segments; ++s)
        bytes += writer.write(s);
    int rare = 0;
    for (long long df : writer.document_frequency)
        rare += df < 50;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    std::cout << rare << " rare terms\nchecksum " << bytes << "\nloop_s " << elapsed.count()
              << "\n";
}
