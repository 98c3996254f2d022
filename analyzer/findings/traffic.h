/* What the forms of a program (forms.h) need to know about its recorded transfers. */
#ifndef GPUANALYZE_TRAFFIC_H
#define GPUANALYZE_TRAFFIC_H

#include "analyzer/findings/finding.h"
#include "analyzer/predict/predictor.h"

/* Smaller copies are all latency, whatever memory they use, and are left as they are. */
enum { SMALLEST_BULK_BYTES = 32 << 10 };

/* An exchange is a download that only feeds a stage on the host: one that is changed and uploaded
 * again, or a whole result that the next one overwrites. An upload may repeat if its samples are
 * those of an earlier one, and none of its line's uploads was compared in full. Equal samples show
 * that most of the data is the same, never that all of it is. */
enum call_role { ROLE_EXCHANGES = 1, ROLE_FOLLOWS_PORTED_CODE = 2, ROLE_MAY_REPEAT = 4 };

/* The host memory that one group's pageable copies are the first to use. */
struct buffers {
    double bytes, fresh_bytes; /* the latter had never been touched */
    double copied_bytes;
};

/* The contents that one group's uploads may repeat. */
struct originals {
    double count, bytes;
    bool is_compared; /* in full, so they are left to the findings */
};

struct traffic {
    struct buffers *buffers;     /* by group */
    struct originals *originals; /* by group */
    uint8_t *roles;              /* by the place of a call (step.h) */
    double pageable_bytes, pinned_bytes;
    double exchanges;
    const char *exchange_where; /* the run's: the download of the first; or NULL */
    const char *repeat_where;   /* the run's: the first upload that may repeat; or NULL */
};

/* Of the transfers that `only` fixes; of all if that is NULL. */
struct traffic traffic_of(const struct predictor *predictor, const struct finding *only);
void traffic_destroy(struct traffic *traffic);

#endif
