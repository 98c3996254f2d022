/* sync-in-loop's fixes, by what the host does with what it waits for. */
#ifndef GPUANALYZE_READ_REMEDIES_H
#define GPUANALYZE_READ_REMEDIES_H

#include "analyzer/findings/fault.h"

enum read_use { ONLY_WAITS, TESTS, LOGS, FEEDS_LAUNCH, READS_TABLE, READS_LATE };

extern const struct remedy read_remedies[];

#endif
