/* Hashes of what a copy moved, which let the analyzer see the same data moving again. No state. */
#ifndef GPUPROF_CONTENT_H
#define GPUPROF_CONTENT_H

#include <stdbool.h>

#include "proto/rows.h"

/* Smaller copies cost their latency, whatever they hold. */
enum { CONTENT_MIN_BYTES = 4096 };

/* Hashes the host's side of a copy into its row, which has its bytes and its stack. All the bytes
 * must be readable, and hold what the copy moves. */
void content_hash_copy(struct call_row *call, const void *host, bool is_upload);

#endif
