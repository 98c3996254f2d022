/* Which findings matter at another size: each fix is replayed on the stretched run. */
#ifndef GPUANALYZE_PROJECTED_SAVINGS_H
#define GPUANALYZE_PROJECTED_SAVINGS_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/predict/predictor.h"

/* A smaller saving is not worth a line of a prediction. */
#define WORTH_FIXING_NS 20e6

/* The text is the diagnosis's. */
struct projected_saving {
    const char *id, *where;
    double saving_ns, recorded_saving_ns;
    double device_bytes; /* that it adds to the peak, beside the better fixes */
    const struct finding *finding;
};

/* The largest saving first. free(list.items) releases it. */
typedef ARRAY(struct projected_saving) projected_savings;

/* `diagnosis` is of the run that the predictor stretches. Savings under `least_ns` are left out. So
 * are fixes that do not fit the device beside the better ones, which `notes` names unless NULL. */
projected_savings findings_at_size(const struct diagnosis *diagnosis,
                                   const struct predictor *predictor, struct size size,
                                   double least_ns, note_list *notes);

/* A sentence, with a space before it, if the savings are not priced as the report's; or "". */
const char *projected_saving_basis_text(const struct projected_saving *saving);

#endif
