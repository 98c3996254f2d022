/* A trace's share is kept beside it, as .NAME.share. It counts only while the trace, the analyzer,
 * the options and the binaries that gave source lines are as they were: docs/jobs.md. */
#ifndef GPUANALYZE_SHARE_FILES_H
#define GPUANALYZE_SHARE_FILES_H

#include "analyzer/input/machine_profile.h"
#include "analyzer/run/narrow.h"
#include "analyzer/summary/share.h"

/* `machine` may be NULL in both. */

/* False, with no message, if the trace has no share that counts. As for share_decode otherwise. */
bool share_load(const char *trace, const struct machine_profile *machine,
                const struct selection *selection, struct interner *texts, struct share *share);

/* Analyses the trace, unless it has such a share. False after a message. */
bool share_make(const char *trace, const struct machine_profile *machine,
                const struct selection *selection);

#endif
