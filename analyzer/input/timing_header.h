/* Which row of a table of timings is its header, among titles, subtitles and units. */
#ifndef GPUANALYZE_TIMING_HEADER_H
#define GPUANALYZE_TIMING_HEADER_H

#include "analyzer/input/cpu_timings.h"
#include "analyzer/input/sheet.h"

/* Finds the header, which may be NULL, and the first row of numbers. A row of units is written into
 * the header's cells. False, with a message, if there are no numbers or the header is in doubt. */
bool timing_header_find(const char *path, struct sheet *sheet, struct cpu_timings *timings,
                        const struct sheet_row **header, const struct sheet_row **first);

/* "64K" and "250 ms" are, but "16 threads" is not. */
bool is_number(const char *cell);

#endif
