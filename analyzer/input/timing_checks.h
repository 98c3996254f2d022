/* Signs that the rows read so far are not timings of one program at several sizes. */
#ifndef GPUANALYZE_TIMING_CHECKS_H
#define GPUANALYZE_TIMING_CHECKS_H

#include "analyzer/input/cpu_timings.h"
#include "analyzer/input/timing_columns.h"

/* Whether such a column, like "run" or "stddev", says nothing of how the program was run. */
bool differs_between_repeats(const char *heading);

/* False, with a message, if runs of one size differ in a known setting, such as "threads", or in
 * their title. Any other label may be a run's number under a name that is not known here, so it
 * only gets a note. */
bool check_repeats(const char *path, struct cpu_timings *timings);

void note_falling_times(struct cpu_timings *timings);

/* False, with a message, if times would be read as seconds under a title such as "Times in ms". */
bool check_title_unit(const char *path, const struct sheet *sheet, const struct sheet_row *header,
                      const struct sheet_row *first, const struct timing_columns *columns);

/* Adds a note if the time is a total, and another column counts repeats. */
void note_total_of_repeats(const struct sheet_row *header, const struct timing_columns *columns,
                           struct cpu_timings *timings);

#endif
