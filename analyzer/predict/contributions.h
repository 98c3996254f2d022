/* The large parts of a prediction, each with its growth as a formula. */
#ifndef GPUANALYZE_CONTRIBUTIONS_H
#define GPUANALYZE_CONTRIBUTIONS_H

#include "analyzer/predict/predictor.h"

enum contribution_kind {
    CONTRIBUTION_KERNEL,
    CONTRIBUTION_COPY,
    CONTRIBUTION_CALL,
    CONTRIBUTION_HOST
};

/* A large part of the predicted time, and how it grows. */
struct contribution {
    const char *where, *action, *kernel; /* the study's. The last is the whole name, or NULL */
    enum contribution_kind kind;
    double ns;
    char *formula;
    char *function;        /* of host code that samples name; the site is then its largest part's */
    enum cost_class class; /* of host code with a law; otherwise CLASS_HOST */
};

typedef ARRAY(struct contribution) contribution_list;

/* Largest first. `times` are the forecast's. */
contribution_list contributions_of(const struct predictor *predictor,
                                   const struct forecast *forecast, const struct times *times,
                                   struct size size);
void contributions_destroy(contribution_list *list);

#endif
