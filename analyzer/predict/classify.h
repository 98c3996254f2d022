/* Cost classes by measured growth: a run's exposed time, placed by how each site, and the host code
 * before it, grew over the study's sizes. Kernels stay computation-dependent, as does anything that
 * outgrows the data. No time is left as plain host time. */
#ifndef GPUANALYZE_CLASSIFY_H
#define GPUANALYZE_CLASSIFY_H

#include "analyzer/predict/forecast.h"

enum { LEAST_SIZES_TO_CLASSIFY = 3 };

struct classified {
    const char *where; /* the run's, or a constant */
    uint32_t site;     /* NONE for the exit */
    bool is_host_code; /* before the site, and not the site itself */
    char *function;    /* that host code, if samples name it; the site is then its largest part's */
    enum cost_class class;
    char *growth; /* "n^2", or "constant" */
    int64_t exposed_ns;
};

struct growth_classes {
    int64_t classes[CLASS_COUNT];
    ARRAY(struct classified) items; /* largest first */
    struct params size;
    enum size_source source;
    size_t size_count;
};

/* The class that gets most of a time which grows so. */
enum cost_class class_of_growth(const struct growth_laws *laws, struct growth growth);

/* `report` is of one of the study's samples, and must outlive the result. NULL if it is not, or if
 * the sizes are too few or too close to show growth. */
struct growth_classes *classify_by_growth(struct study *study, const struct report *report);
void growth_classes_destroy(struct growth_classes *classes);

#endif
