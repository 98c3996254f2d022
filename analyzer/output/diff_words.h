/* The wording that diff's text and page share. The caller frees each `char *`. */
#ifndef GPUANALYZE_DIFF_WORDS_H
#define GPUANALYZE_DIFF_WORDS_H

#include "analyzer/base/units.h"
#include "analyzer/findings/run_diff.h"

struct label change_text(double ns);                     /* "+3.20 ms" */
struct label share_text(const struct site_state *state); /* "-" if the run lacks the site */

const char *fate_name(enum fate fate); /* "gone" */

char *diff_verdict(const struct run_diff *diff);

/* The largest peak in each run; NULL if it is unknown, or if each has just one process. */
char *memory_text(const struct run_diff *diff);

/* The promised saving beside the achieved one; NULL if no finding is gone. */
char *promise_text(const struct run_diff *diff);

#endif
