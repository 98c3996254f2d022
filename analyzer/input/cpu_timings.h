/* How long a program took on the CPU at some sizes: a CSV, or the folder of a sweep. */
#ifndef GPUANALYZE_CPU_TIMINGS_H
#define GPUANALYZE_CPU_TIMINGS_H

#include "analyzer/base/params.h"
#include "analyzer/base/text.h"

struct cpu_timing {
    double sizes[MAX_PARAMS]; /* one for each axis */
    double ns;
};

/* A cell that is neither size nor time, such as the 8 under "threads"; or the title above a run. */
struct run_label {
    size_t run;
    char *heading, *value; /* a title's heading is its file */
    size_t title_line;     /* 0 for a cell, and for runs that have no title */
};

/* Starts zeroed but for the parameters. */
struct cpu_timings {
    const struct params *axes,
        *fixed; /* those of the GPU's runs that vary, and those that do not */
    ARRAY(struct cpu_timing) runs;
    ARRAY(struct run_label) labels;
    note_list notes;
};

/* Adds the runs of a file, or of each *.csv in a folder. False, with a message, if there are none,
 * if a number could mean two things, or if runs of one size are plainly not repeats. */
bool cpu_timings_read(const char *path, struct cpu_timings *timings);
void cpu_timings_destroy(struct cpu_timings *timings);

/* Whether it is named like a table, or is a folder with tables and no traces. */
bool is_cpu_timings(const char *path);

/* Writes one run, so that the file is either whole or not there. False, with errno, on failure. */
bool cpu_timing_write(const char *path, const struct params *params, double ns);

/* Whether the folder has a file whose name matches the shell's `pattern`. */
bool folder_has(const char *folder, const char *pattern);

#endif
