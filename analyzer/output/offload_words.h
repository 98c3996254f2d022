/* The wording that offload's text and page share. The caller frees each `char *`. */
#ifndef GPUANALYZE_OFFLOAD_WORDS_H
#define GPUANALYZE_OFFLOAD_WORDS_H

#include "analyzer/base/units.h"
#include "analyzer/findings/offload/offload.h"

extern const char *const form_names[FORM_COUNT];
extern const char ceiling_text[];

bool form_is_shown(const struct offload *offload, enum form form);

/* Three digits, with the suffixes that --at reads. */
struct label offload_size_text(const struct offload *offload, double size);

char *offload_runs_text(const struct offload *offload);
char *offload_verdict(const struct offload *offload);
char *break_even_text(const struct offload *offload, const struct break_even *found);
char *speed_up_text(const struct contest_times *at, enum form form, enum start_up start_up);
char *resident_gain_text(const struct offload *offload, const struct contest_times *at);

#endif
