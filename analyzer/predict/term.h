/* The shapes of growth that a law may have: products of a power and a logarithm of each axis. */
#ifndef GPUANALYZE_TERM_H
#define GPUANALYZE_TERM_H

#include "analyzer/base/units.h"
#include "analyzer/predict/study.h"

/* All zero is the constant. */
struct term {
    double powers[MAX_AXES], logs[MAX_AXES];
};

struct candidate_term {
    struct term term;
    double rarity; /* how much more evidence it needs than a first power does */
};

typedef ARRAY(struct candidate_term) term_list;

/* Every term but the constant, for one or two axes. free(list.items) releases it. */
term_list term_candidates(size_t axis_count);

double term_at(const struct term *term, struct size size);
bool term_equals(const struct term *left, const struct term *right);
bool term_is_constant(const struct term *term);
struct term term_product(struct term left, const struct term *right);
struct term term_quotient(struct term left, const struct term *right);

/* Whether it grows faster than `other` along some axis. */
bool term_outgrows(const struct term *term, const struct term *other);

/* "n^2 log n", or "1". The caller frees it. */
char *term_text(const struct term *term, const struct params *axes);

#endif
