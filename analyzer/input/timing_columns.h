/* Which columns of a table of timings hold the size and the time, and in what units. */
#ifndef GPUANALYZE_TIMING_COLUMNS_H
#define GPUANALYZE_TIMING_COLUMNS_H

#include "analyzer/base/params.h"
#include "analyzer/input/heading.h"
#include "analyzer/input/sheet.h"

struct timing_column {
    size_t index;
    enum measure measure;
    double unit;   /* in ones, or in nanoseconds */
    bool is_named; /* the header says that it is this column */
};

struct timing_columns {
    struct timing_column sizes[MAX_PARAMS], time; /* a size for each of the axes */
    struct timing_column unit;   /* if it is named, each row has the unit of its time there */
    bool assumes_seconds;        /* there is a header, and it names no unit */
    size_t *others, other_count; /* the columns left over, in order; the caller frees them */
};

/* `header` is NULL if the table has none, and `first` is its first row of numbers. False, with a
 * message, if the choice is in doubt. */
bool timing_columns_choose(const char *path, const struct sheet_row *header,
                           const struct sheet_row *first, const struct params *axes,
                           const struct params *fixed, struct timing_columns *columns);

#endif
