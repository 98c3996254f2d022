/* Runs and studies in other tools' formats (docs/exporting.md). The caller checks the stream for
 * errors. */
#ifndef GPUANALYZE_EXPORT_FORMATS_H
#define GPUANALYZE_EXPORT_FORMATS_H

#include <stdio.h>

#include "analyzer/predict/study.h"

/* Where a moment lies in the whole run, which is what --from and --to count in. */
static inline int64_t export_time_ns(const struct run *run, int64_t time_ns)
{
    return time_ns - run->start_ns + run->narrowing.skipped_ns;
}

/* A Perfetto trace may hold any number of runs, each as a process. */
struct perfetto;
struct perfetto *perfetto_create(FILE *stream);
void perfetto_add(struct perfetto *perfetto, const struct run *run);
void perfetto_destroy(struct perfetto *perfetto);

/* A row for each call, device operation and range. */
void csv_write_operations(FILE *stream, const struct run *run, bool with_header);

/* A row for each site, the costliest first. */
void csv_write_sites(FILE *stream, const struct report *report, bool with_header);

/* A line for each stack that the GPU waited for, or that gave it work. */
void folded_write(FILE *stream, const struct report *report);

/* The study must be settled. */
void extrap_write(FILE *stream, const struct study *study);

#endif
