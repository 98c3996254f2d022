/* One formula for how a quantity grows: a constant plus up to two terms. scorer.h weighs many. */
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
    /* How each coefficient moves with each of `count` independent errors. It is upper triangular.
     */
    double errors[LAW_COLUMNS][LAW_COLUMNS];
    double step; /* above 0 if the value is `step` times the sum rounded up, as batches are */
    double cap;  /* above 0 if the value stops there */
    bool pads;   /* it goes by the size rounded up to a power of two */
};

/* Sets the coefficients and their errors by least squares, and returns the squared residual, which
 * is infinite if the rows do not determine them. `matrix` has a column for each of the law's terms
 * and then the values, all in units of their noise, and is overwritten. */
double law_solve(struct law *law, double *matrix, size_t rows);

/* The sum of just these terms, with each point's noise as its tolerance. Returns chi-squared, which
 * is infinite if the points do not determine the law, or if it falls at large sizes. */
double law_fit_terms(const point_list *points, const struct term *terms, size_t count,
                     struct law *law);

bool law_falls_in_the_end(const struct law *law);

struct size size_padded(struct size size);

double law_sum(const struct law *law, struct size size);

/* The value, from the sum of the law's terms. Never negative. */
double law_of_sum(const struct law *law, double sum);

double law_at(const struct law *law, struct size size);

/* The term that contributes most at `size`, of those that grow; the constant if none does. */
struct term law_leading_term(const struct law *law, struct size size);

struct growth {
    struct term term;      /* the leading one */
    double constant_share; /* of the value, from 0 to 1 */
};

struct growth law_growth(const struct law *law, struct size size);

#endif
