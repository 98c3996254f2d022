#include "analyzer/input/nsight_tables.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/base/numbers.h"
#include "analyzer/input/file_bytes.h"
#include "proto/rows.h"

static bool complain_of_damage(const char *path)
{
    return complain("%s: the SQLite file is cut short or damaged; copy or export it again", path);
}

static void fail(struct nsight_file *file)
{
    int code = sqlite3_errcode(file->database);
    if (!file->failed && (code == SQLITE_CORRUPT || code == SQLITE_NOTADB))
        complain_of_damage(file->path);
    else if (!file->failed)
        complain("%s: SQLite cannot read it: %s", file->path, sqlite3_errmsg(file->database));
    file->failed = true;
}

/* Views do not count: one can compute for ever. */
static bool has_column(struct nsight_file *file, const char *table, const char *column)
{
    int code = sqlite3_table_column_metadata(file->database, "main", table, column, NULL, NULL,
                                             NULL, NULL, NULL);
    if (code != SQLITE_OK && !starts_with(sqlite3_errmsg(file->database), "no such table column"))
        fail(file);
    return code == SQLITE_OK;
}

static void append_column(struct nsight_file *file, const char *table, char *choices,
                          sqlite3_str *sql)
{
    bool is_required = strchr(choices, '!'), is_found = false;
    sqlite3_str_appendall(sql, "coalesce(");
    char *rest = NULL;
    for (char *name = strtok_r(choices, "|!", &rest); name; name = strtok_r(NULL, "|!", &rest)) {
        if (has_column(file, table, name)) {
            sqlite3_str_appendf(sql, "\"%w\",", name);
            is_found = true;
        }
    }
    sqlite3_str_appendall(sql, is_found ? "NULL)" : "NULL,NULL)");
    if (is_required && !is_found && !file->failed)
        file->failed = !complain("%s: table %s has no column '%s'; export it again with a recent "
                                 "version of Nsight Systems",
                                 file->path, table, choices);
}

static char *sql_of(struct nsight_file *file, const struct nsight_query *query)
{
    sqlite3_str *sql = sqlite3_str_new(file->database);
    char *columns = format_string("%s", query->columns), *rest = NULL;
    const char *separator = "SELECT ";
    for (char *word = strtok_r(columns, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        sqlite3_str_appendall(sql, separator);
        append_column(file, query->table, word, sql);
        separator = ",";
    }
    free(columns);
    sqlite3_str_appendf(sql, " FROM \"%w\"", query->table);
    /* A row that names no process is counted once, with the first. */
    if (query->owner && !has_column(file, query->table, query->owner))
        sqlite3_str_appendf(sql, " WHERE %d", file->is_first_process);
    else if (query->owner)
        sqlite3_str_appendf(sql, " WHERE ifnull(%s >> %d = %lld, %d)", query->owner, NSIGHT_ID_BITS,
                            (long long)file->process, file->is_first_process);
    if (query->order)
        sqlite3_str_appendf(sql, " ORDER BY %s", query->order);
    char *text = sqlite3_str_finish(sql);
    if (!text)
        out_of_memory();
    return text;
}

struct nsight_rows nsight_select(struct nsight_file *file, struct nsight_query query)
{
    struct nsight_rows rows = {.file = file};
    if (file->failed || !has_column(file, query.table, NULL))
        return rows;
    char *sql = sql_of(file, &query);
    if (sqlite3_prepare_v2(file->database, sql, -1, &rows.statement, NULL) != SQLITE_OK)
        fail(file);
    sqlite3_free(sql);
    return rows;
}

bool nsight_next(struct nsight_rows *rows)
{
    int code = rows->statement && !rows->file->failed ? sqlite3_step(rows->statement) : SQLITE_DONE;
    if (code != SQLITE_ROW) {
        if (code != SQLITE_DONE)
            fail(rows->file);
        sqlite3_finalize(rows->statement);
        return false;
    }
    for (int i = 0, count = sqlite3_column_count(rows->statement); i < count; i++)
        rows->values[i] = sqlite3_column_type(rows->statement, i) == SQLITE_NULL
                              ? ABSENT
                              : sqlite3_column_int64(rows->statement, i);
    return true;
}

const char *nsight_text(const struct nsight_rows *rows, int column)
{
    const unsigned char *text = sqlite3_column_text(rows->statement, column);
    return text ? (const char *)text : "";
}

const char *nsight_string(const struct nsight_file *file, int64_t id)
{
    uint32_t index = interner_find(&file->string_ids, &id, sizeof id);
    return index == NONE ? "" : file->strings.items[index];
}

/* "immutable" keeps SQLite from taking locks and from making a journal or a shared-memory file. */
static char *uri_of(const char *path)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file://" : "file:./");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        sqlite3_str_appendf(uri, *at == '/' || (isascii(*at) && isalnum(*at)) ? "%c" : "%%%02X",
                            *at);
    sqlite3_str_appendall(uri, "?immutable=1");
    return sqlite3_str_finish(uri);
}

/* It also makes SQLite ignore a journal that is there, and with it changes that are half made. */
static bool has_no_journal(const char *path, const char *suffix)
{
    AUTO_FREE char *journal = format_string("%s%s", path, suffix);
    struct stat status;
    return stat(journal, &status) != 0 || !status.st_size ||
           complain("%s: it is still being written, or its export was interrupted: %s lies "
                    "beside it",
                    path, file_name_of(journal));
}

/* SQLite reads what is missing of the last page as zeros, so compare the size with the header's. */
static bool is_whole(const char *path)
{
    enum { HEADER_BYTES = 100, PAGE_SIZE_AT = 16, LARGEST_PAGE_BYTES = 65536 };
    AUTO(file_bytes_close) struct file_bytes bytes = {0};
    if (!file_bytes_open(path, &bytes))
        return false;
    size_t page_bytes = bytes.size < HEADER_BYTES
                            ? 0
                            : (size_t)bytes.data[PAGE_SIZE_AT] << 8 | bytes.data[PAGE_SIZE_AT + 1];
    bool whole =
        page_bytes && bytes.size % (page_bytes == 1 ? LARGEST_PAGE_BYTES : page_bytes) == 0;
    return whole || complain_of_damage(path);
}

void nsight_open(struct nsight_file *file, const char *path)
{
    *file = (struct nsight_file){.path = path};
    file->failed =
        !has_no_journal(path, "-wal") || !has_no_journal(path, "-journal") || !is_whole(path);
    char *uri = uri_of(path);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &file->database, flags, NULL) != SQLITE_OK)
        fail(file);
    sqlite3_free(uri);
    if (!file->failed && !has_column(file, "StringIds", "value") && !file->failed)
        file->failed = !complain("%s: this SQLite file is not an export of Nsight Systems, which "
                                 "nsys export --type sqlite writes",
                                 path);
    FOR_EACH_NSIGHT_ROW (rows, file, "StringIds", "id! value") {
        if (intern(&file->string_ids, rows.values, sizeof *rows.values) == file->strings.count)
            APPEND(file->strings) = format_string("%s", nsight_text(&rows, 1));
    }
}

void nsight_close(struct nsight_file *file)
{
    sqlite3_close(file->database);
    strings_destroy(&file->strings);
    interner_destroy(&file->string_ids);
}
