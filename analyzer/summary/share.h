/* One trace's share of a job's analysis, as bytes: the summaries of its processes. */
#ifndef GPUANALYZE_SHARE_H
#define GPUANALYZE_SHARE_H

#include "analyzer/summary/process.h"

/* A process takes about 100 kB with a thousand sites and a full sample of collectives. */
enum { SHARE_MAX_BYTES = 64 << 20 };

/* Starts zeroed. */
struct share {
    uint64_t key;                 /* of all that the summaries depend on */
    ARRAY(const char *) binaries; /* in which source lines were sought; not printable */
    process_list processes;       /* without what job_add sets */
};

/* The caller frees the bytes. NULL if the share is over the limit. */
void *share_encode(const struct share *share, size_t *size);

/* False, with no message, if the bytes are damaged. The text is put in `texts`, and the share must
 * be destroyed either way. */
bool share_decode(const void *bytes, size_t size, struct interner *texts, struct share *share);

void share_destroy(struct share *share);

#endif
