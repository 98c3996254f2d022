/* How long a program took on the CPU at some sizes: a CSV, or the folder of a sweep. */
#ifndef GPUANALYZE_CPU_TIMINGS_H
#define GPUANALYZE_CPU_TIMINGS_H

#include "analyzer/base/params.h"
#include "analyzer/base/text.h"

struct cpu_timing {
    double sizes[MAX_PARAMS]; /* one for each axis */
    double ns;
    char *settings; /* its other cells that may set it apart from a repeat: " threads=8" */
};

/* Starts zeroed but for the parameters and the columns. */
struct cpu_timings {
    const struct params *axes,
        *fixed;          /* those of the GPU's runs that vary, and those that do not */
    const char *columns; /* as given to --columns, or NULL */
    ARRAY(struct cpu_timing) runs;
    note_list notes;
};

/* Adds the runs of a file, or of each *.csv in a folder. False, with a message, if there are none,
 * or if a column or a number could mean two things. */
bool cpu_timings_read(const char *path, struct cpu_timings *timings);

/* Sorts the runs, once all are read. False, with a message, if those of one size may be no repeats.
 */
bool cpu_timings_check(struct cpu_timings *timings);
void cpu_timings_destroy(struct cpu_timings *timings);

/* Whether it is named like a table, or is a folder with tables and no traces. */
bool is_cpu_timings(const char *path);

/* Writes one run, so that the file is either whole or not there. False, with errno, on failure. */
bool cpu_timing_write(const char *path, const struct params *params, double ns);

#endif
