/* Weighs rival laws of one quantity by how well each explains its measurements, and answers for
 * any size from all of them together. Counts, memory, kernels, copies and host code differ only in
 * which laws they propose, and in how surprising each would be. docs/model.md has the reasoning.
 *
 * Scores and surprises are in the units of chi-squared: 4.6 more is ten times less likely. */
#ifndef GPUANALYZE_SCORER_H
#define GPUANALYZE_SCORER_H

#include "analyzer/predict/law.h"

/* How far the right law may still miss, beyond the points' own noise. */
struct trust {
    double noise;         /* in the values' unit */
    double scatter;       /* a share of each value */
    double drift;         /* a share of the growing part, that builds up over each doubling */
    double step_surprise; /* of the growing part's cost changing once, between two sizes */
    double certainty;     /* how many points' worth of evidence these figures are */
    /* Of lesser terms that take away as much as the whole value, as in n (n - 1). With 0, no term
     * may be negative. */
    double negative_surprise;
    /* A size that took longer than a larger one met a cold cache or a busy host. */
    bool may_be_disturbed;
    double unit; /* if above 1, each term comes in whole multiples of it */
};

/* What a law's parts are multiplied by at one size, for a quantity that follows more than the
 * size. A law's fixed part is a constant term that is not its first. */
struct workload {
    double growing, fixed;
    double known;   /* is added as it is */
    double scatter; /* how far a measurement of this size may be from any law, beside its noise */
    double doubt;   /* between two sizes, the growing part may be off by the difference of this */
};

struct proposal {
    struct law law; /* its terms */
    const struct trust *trust;
    double surprise;
    size_t variant;                 /* which of a size's loads it takes */
    size_t skips_first, skips_last; /* points that it leaves to `surprise` to account for */
};

struct rival {
    struct law law;
    size_t variant;
    double score, odds;
};

/* What is answered at a measured size, and what the laws alone give there. */
struct knot {
    struct size size;
    double value, fitted;
};

/* Zeroed, it is 0 at every size. To fit it, set the first three members, offer laws, and settle. */
struct rivals {
    point_list points;      /* smallest first. It owns them, and the loads */
    struct workload *loads; /* `variant_count` for each point; or NULL */
    size_t variant_count;
    ARRAY(struct rival) laws; /* once settled, the likeliest first */
    ARRAY(struct knot) knots;
    double best_score;
};

/* Fits it with no step, and with one between each two sizes. Hopeless laws are not kept. */
void rivals_offer(struct rivals *rivals, const struct proposal *proposal);

/* That the values follow no law, and stay near the last. */
void rivals_offer_erratic(struct rivals *rivals, double surprise);

/* For a law that gives every point exactly, and whose `score` says how easily it could have. */
void rivals_add(struct rivals *rivals, const struct law *law, double score);

/* The score of a value that no law explains, known to one unit. */
double free_value_score(double value);

void rivals_settle(struct rivals *rivals);
void rivals_destroy(struct rivals *rivals);

/* Along one axis, the value falls only where the measurements clearly did. `loads` has one for
 * each variant, or is NULL if the points had none. */
struct estimate rivals_at(const struct rivals *rivals, struct size size,
                          const struct workload *loads);

static inline const struct law *rivals_best(const struct rivals *rivals)
{
    static const struct law nothing;
    return rivals->laws.count ? &rivals->laws.items[0].law : &nothing;
}

#endif
