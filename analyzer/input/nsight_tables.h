/* The tables of an Nsight Systems export. Which tables and columns there are depends on the version
 * and on what was traced, so a missing table has no rows and a missing column is absent. */
#ifndef GPUANALYZE_NSIGHT_TABLES_H
#define GPUANALYZE_NSIGHT_TABLES_H

#include <sqlite3.h>

#include "analyzer/input/import.h"

enum { NSIGHT_MAX_COLUMNS = 20 };

/* A global id is 16 bits of machine, 24 of process and 24 of thread. */
enum { NSIGHT_ID_BITS = 24, NSIGHT_ID_MASK = (1 << NSIGHT_ID_BITS) - 1 };

struct nsight_file {
    const char *path;
    sqlite3 *database;
    bool failed; /* a message was given, and no table has rows any more */
    struct interner string_ids;
    string_list strings;

    int64_t process; /* the one being read: a global id without its thread */
    bool is_first_process;
};

/* Opens the database so that nothing is written to it or beside it. On failure it gives a message
 * and sets `failed`. It is to be closed either way. */
void nsight_open(struct nsight_file *file, const char *path);
void nsight_close(struct nsight_file *file);

struct nsight_rows {
    int64_t values[NSIGHT_MAX_COLUMNS]; /* of the current row; ABSENT for NULL */
    struct nsight_file *file;
    sqlite3_stmt *statement;
};

struct nsight_query {
    const char *table;
    const char *columns; /* with spaces between them; "start!" must exist; "a|b" is a or else b */
    const char *owner;   /* a column of global ids, to take only the current process's rows */
    const char *order;   /* an ORDER BY clause over the columns' positions, or NULL */
};

/* The arguments after `file` are the members of a query. The loop must run to its end. */
#define FOR_EACH_NSIGHT_ROW(rows, file, ...)                                                       \
    for (struct nsight_rows rows =                                                                 \
             nsight_select(file, (struct nsight_query){.table = __VA_ARGS__});                     \
         nsight_next(&(rows));)

struct nsight_rows nsight_select(struct nsight_file *file, struct nsight_query query);
bool nsight_next(struct nsight_rows *rows);

/* The current row's text, valid until the next row, and an entry of StringIds. "" if absent. */
const char *nsight_text(const struct nsight_rows *rows, int column);
const char *nsight_string(const struct nsight_file *file, int64_t id);

/* nsight_target.c: the command, host, rank, devices and streams of the file's current process. */
void nsight_import_target(struct nsight_file *file, struct import *import);

#endif
