/* The kernels that all fault programs share. They work on 32-bit integers, so two forms of a
 * program give exactly the same result however their work is split or ordered. */
#ifndef REFERENCE_APPS_FAULTS_KERNELS_H
#define REFERENCE_APPS_FAULTS_KERNELS_H

#include <stdint.h>

enum { BLOCK_THREADS = 256, COEFFICIENT_WORDS = 1024 };

/* Every kernel's argument. One thread runs for each of the `count` words. */
struct operands {
    const uint32_t *in;
    const uint32_t *table;
    uint32_t *out;
    uint32_t count;
    uint32_t table_words;
    uint32_t seed;
    uint32_t rounds; /* of arithmetic on each word: sets how long the kernel runs */
};

#ifdef __CUDACC__
#define C_LINKAGE extern "C"
#define KERNEL extern "C" __global__ void
#else
#define C_LINKAGE
#define KERNEL void
#endif

/* The symbol of a device array of COEFFICIENT_WORDS words. Makes no CUDA call. */
C_LINKAGE const void *coefficients_symbol(void);

KERNEL generate(struct operands on);   /* out[i] from seed + i */
KERNEL transform(struct operands on);  /* out[i] from in[i] and seed; may work in place */
KERNEL accumulate(struct operands on); /* the same, added to out[i] */
KERNEL look_up(struct operands on);    /* out[i] from the table entry that in[i] selects */
KERNEL diffuse(struct operands on);    /* out[i] from in[i], its neighbours and table[i] */
KERNEL halve(struct operands on);      /* out[i] from in[2i] and in[2i + 1] */
KERNEL relax(struct operands on);      /* out[i] changes in place; out[count] counts the steps */
KERNEL scatter(struct operands on);    /* out[in[2i]] becomes in[2i + 1] */
KERNEL digest(struct operands on);     /* adds a checksum of in[] to out[0] */

#endif
