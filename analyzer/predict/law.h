/* How one quantity grows: a constant plus up to two terms, fitted to its value at each size. */
#ifndef GPUANALYZE_LAW_H
#define GPUANALYZE_LAW_H

#include "analyzer/predict/term.h"

/* Even with no noise, a time strays this far from any simple law, as caches come and go. */
#define MODEL_TOLERANCE 0.03

/* A 90% range is this many standard errors either way. */
#define RANGE_IN_ERRORS 1.645

struct observation {
    struct size size;
    double value;
    double noise; /* the standard error of `value` */
};

typedef ARRAY(struct observation) point_list;

struct value_range {
    double least, most;
};

struct value_range range_of(const point_list *points);

enum { LAW_COLUMNS = 3 };

struct law {
    size_t count;
    struct term terms[LAW_COLUMNS];
    double coefficients[LAW_COLUMNS];
    double covariance[LAW_COLUMNS][LAW_COLUMNS];
    double step; /* above 0 if the value is `step` times the sum rounded up, as batches are */
    double cap;  /* above 0 if the value stops there */
    bool pads;   /* it goes by the size rounded up to a power of two */
};

struct scored_law {
    struct law law;
    double score; /* lower is likelier */
};

/* For counts, bytes and blocks, which are exact but may have been rounded.
 * The simplest law that leaves nothing to explain. Points are smallest first. */
struct law law_fit_exact(const point_list *points, const term_list *candidates);

/* The two likeliest laws of a noisy quantity. */
struct law_pair {
    struct law best, second;
    double second_weight; /* from 0 to 0.5 */
    struct law unproven;  /* a steeper one that fits better, but only at the last step; or empty */
};

/* For times, which are noisy. Growth other than a constant or one of the `expected` terms is taken
 * only on strong evidence, and faster growth only if every step between sizes shows it. Samples
 * cannot see a function while it is short, so with `is_sampled` the last two steps will do, and its
 * constant is not negative. */
struct law_pair law_fit_noisy(const point_list *points, const term_list *candidates,
                              const struct term *expected, size_t expected_count, bool is_sampled);

/* The sum of just these terms, with each point's noise as its tolerance. Returns chi-squared, which
 * is infinite if the points do not determine the law, or if it falls at large sizes. */
double law_fit_terms(const point_list *points, const struct term *terms, size_t count,
                     struct law *law);

void law_scale_errors(struct law *law, double factor);

/* The two laws' weighted value, with a range that covers their noise and their difference. */
struct estimate law_pair_at(const struct law_pair *pair, struct size size);

/* A jump at one size, as when an allocator asks for another block, fits a high power well. Real
 * growth also shows at the sizes before. */
bool law_shows_at_every_step(const point_list *points, const struct law *law);

struct size size_padded(struct size size);

/* Never negative. */
double law_at(const struct law *law, struct size size);

/* The standard error that the points' noise leaves in law_at. */
double law_error_at(const struct law *law, struct size size);

static inline bool law_is_capped_at(const struct law *law, struct size size)
{
    return law->cap > 0 && law_at(law, size) >= law->cap;
}

/* The term that contributes most at `size`, of those that grow; the constant if none does. */
struct term law_leading_term(const struct law *law, struct size size);

struct growth {
    struct term term;      /* the leading one */
    double constant_share; /* of the value, from 0 to 1 */
};

struct growth law_growth(const struct law *law, struct size size);

#endif
