/* What the words at the top of a column of timings say about it. */
#ifndef GPUANALYZE_HEADING_H
#define GPUANALYZE_HEADING_H

#include <stdbool.h>

#define SECOND_NS 1e9
#define MINUTE_NS (60 * SECOND_NS)

enum measure { MEASURE_SIZE, MEASURE_TIME };

/* From the worst to the best guide to a typical run. */
enum statistic {
    STATISTIC_SPREAD,
    STATISTIC_MAX,
    STATISTIC_MIN,
    STATISTIC_NONE,
    STATISTIC_MEAN,
    STATISTIC_MEDIAN,
};

/* `words` has spaces between them. Case is ignored. */
bool shares_word(const char *text, const char *words);

/* What "ms" or "MB" stands for, in nanoseconds or ones; 0 if it is no unit of that measure. */
double unit_named(enum measure measure, const char *word);

/* The same for a heading. "min" is left out, as it may be the minimum: see says_minutes. */
double unit_in_heading(enum measure measure, const char *heading);

/* Whether it scales its unit, as "time (1e-3 s)", "time (100 ns)" and "size (x1000)" do. */
bool has_multiplier(enum measure measure, const char *heading);

/* As in "log2(n)", "logn" and "size (log)", but not "time from log". */
bool names_logarithm(const char *heading);

/* Whether "min" stands where a unit does: "time (min)", "time / min" or "time in min". */
bool says_minutes(const char *heading);

/* Whether the cell is a unit and no more, as "ms" and "[MB]" are. */
bool is_unit(const char *cell);

/* Whether its words are all about time, so that it does not say whose: "mean wall time (ms)". */
bool is_plain_time(const char *heading);

/* "items/s", "GFLOPS" and "ns per element" are, but "time / s" and "ms per run" are not. */
bool is_rate(const char *heading);

enum statistic statistic_of(const char *heading);
bool names_axis(const char *heading, const char *name);
bool names_size(const char *heading);
bool names_time(const char *heading);
bool names_cpu_time(const char *heading);
bool names_gpu(const char *heading);

#endif
