/* A table of text as spreadsheets and shell loops save it. */
#ifndef GPUANALYZE_SHEET_H
#define GPUANALYZE_SHEET_H

#include "analyzer/base/text.h"

struct sheet_row {
    string_list cells; /* trimmed, and not printable */
    size_t line, filled_count, number_count;
    bool is_comment; /* it started with a #, which its first cell has lost */
};

/* Starts zeroed but for the path. Blank rows and rules (|---|) are left out. */
struct sheet {
    const char *path;
    ARRAY(struct sheet_row) rows;
    char separator;
};

/* False, with a message, if the file is no such table or is over 1 MiB. */
bool sheet_read(struct sheet *sheet);
void sheet_destroy(struct sheet *sheet);

/* "" beyond the row's end, and for no row. */
static inline const char *sheet_cell(const struct sheet_row *row, size_t column)
{
    return row && column < row->cells.count ? row->cells.items[column] : "";
}

#endif
