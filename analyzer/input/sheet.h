/* A table of text as a spreadsheet saves it: UTF-8 or UTF-16, with any line ending, and with tabs,
 * semicolons, bars, commas or spaces between cells that may be quoted. */
#ifndef GPUANALYZE_SHEET_H
#define GPUANALYZE_SHEET_H

#include "analyzer/base/text.h"

struct sheet_row {
    size_t line;
    ARRAY(char *) cells; /* trimmed, and not printable */
};

/* Starts zeroed. Blank rows and rules (|---|) are left out, as are comments (#) after row one. */
struct sheet {
    ARRAY(struct sheet_row) rows;
    char delimiter;
};

/* False, with a message, if the file is no such table or is over 1 MiB. */
bool sheet_read(const char *path, struct sheet *sheet);
void sheet_destroy(struct sheet *sheet);

/* "" beyond the row's end. */
static inline const char *sheet_cell(const struct sheet_row *row, size_t column)
{
    return column < row->cells.count ? row->cells.items[column] : "";
}

/* A number as a spreadsheet shows it, before it is known which mark is the decimal one. */
struct spelling {
    char digits[64];  /* with its points, commas and exponent */
    const char *unit; /* the rest of the cell */
    char decimal;     /* '.' or ',' if the cell itself shows which; otherwise 0 */
    char doubtful;    /* the mark of 1,234 or 1.234, which reads either way; otherwise 0 */
};

/* False unless the cell starts with a number. */
bool spelling_of(const char *cell, struct spelling *spelling);

/* NAN if the marks are not where `decimal` and the thousands would have them. */
double spelling_value(const struct spelling *spelling, char decimal);

#endif
