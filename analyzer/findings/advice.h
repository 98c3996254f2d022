/* Decides which findings to advise, and what they save. */
#ifndef GPUANALYZE_ADVICE_H
#define GPUANALYZE_ADVICE_H

#include "analyzer/findings/diagnosis.h"

/* Takes a diagnosis whose searches have ended; fills in its candidates, findings and combined
 * saving. */
void choose_advice(struct diagnosis *diagnosis);

/* Whether a saving is worth the reader's while, if better fixes have `left` so much of the `whole`.
 */
bool is_material(const struct report *report, struct timing saved, struct timing left,
                 struct timing whole);

#endif
