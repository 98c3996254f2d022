/* Finds out whether an upload moves data that has crossed the link before. Every copy gets a hash
 * of samples, which can only nominate it. Some of the nominees are then compared in full
 * (hash_budget.h). Any thread may call. The rows have their bytes and their stacks. */
#ifndef GPUPROF_CONTENT_H
#define GPUPROF_CONTENT_H

#include "proto/rows.h"
#include "shim/hashing/hashes.h"

/* Hashes the host's side of a copy into its row. All the bytes must be readable, and hold what the
 * copy moves. */
void content_hash_copy(struct call_row *call, const void *host, bool is_upload);

/* A download that has yet to arrive has no samples, so an upload from the same place nominates it.
 * True if content_arrived should follow, once the data is there. */
bool content_expect(const struct call_row *download, const void *host);
void content_arrived(const void *host, int64_t bytes);

/* For an upload whose source may not be filled yet, and is not read. */
void content_note_upload(const struct call_row *upload, const void *host);

#endif
