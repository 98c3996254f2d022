/* What a cell in a table of timings says: a number with its unit, or the words of a heading. */
#ifndef GPUANALYZE_CELL_H
#define GPUANALYZE_CELL_H

#include <stdbool.h>

#define SECOND_NS 1e9

enum quantity { QUANTITY_SIZE, QUANTITY_TIME, QUANTITY_COUNT };

/* Kinds of word. Some differ between repeats of a run, as "trial" and "stddev" do. */
enum { SAYS_SIZE = 1, SAYS_TIME = 2, SAYS_MEDIAN = 4, SAYS_PER_REPEAT = 8, SAYS_UNKNOWN = 16 };

struct meaning {
    unsigned says;
    double units[QUANTITY_COUNT]; /* in ones and in nanoseconds; 0 if it names none */
};

/* Of words in any letter case. Two units of one quantity make it unknown. */
struct meaning meaning_of(const char *text);

/* What "ms" or "MB" stands for, in nanoseconds or ones; 0 if it is no unit of that quantity. */
double unit_named(enum quantity quantity, const char *word);

/* The number that starts the cell, with a point or a comma as its decimal mark, and in `unit` what
 * follows it. NAN unless that is a unit, or nothing. */
double cell_number(const char *cell, const char **unit);
bool is_number(const char *cell);

#endif
