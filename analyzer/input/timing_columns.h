/* Which columns of a table of timings hold the sizes and the time, and in what units. */
#ifndef GPUANALYZE_TIMING_COLUMNS_H
#define GPUANALYZE_TIMING_COLUMNS_H

#include "analyzer/base/params.h"
#include "analyzer/input/cell.h"
#include "analyzer/input/sheet.h"

#define NO_THOUSANDS ", with no separator of thousands"

/* Starts zeroed but for the sheet. */
struct timing_table {
    struct sheet sheet;
    const struct sheet_row *header, *first; /* the header may be NULL */
    size_t count;                           /* of columns: a size for each axis, then the time */
    struct timing_column {
        size_t index;
        enum quantity quantity;
        double unit;       /* of plain numbers, in ones or nanoseconds; 0 if a time names none */
        const char *doubt; /* the text that leaves their unit open, if any does */
    } columns[MAX_PARAMS + 1];
};

/* Whether the column is one of those chosen. */
bool timing_column_is_read(const struct timing_table *table, size_t index);

/* What follows the name in a heading such as "n (K)" or hyperfine's "parameter_n", or NULL. */
const char *after_name(const char *heading, const char *name);

/* The last three are as in cpu_timings.h. False, with a message, if the choice is in doubt. */
bool timing_columns_choose(struct timing_table *table, const struct params *axes,
                           const struct params *fixed, const char *columns);

#endif
