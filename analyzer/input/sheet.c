#include "analyzer/input/sheet.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <string.h>

#include "analyzer/input/file_bytes.h"

enum { MAX_SHEET_BYTES = 1 << 20 };

static const char digits[] = "0123456789";

/* NULL if it is not text. Only digits and units are read, so a legacy encoding can stay as it is.
 */
static char *decoded(const struct file_bytes *file)
{
    char *text = allocate(file->size + 1, 2), *end = text, *input = (char *)file->data;
    size_t left = file->size, room = 2 * left;
    if (left >= 2 && (memcmp(input, "\xff\xfe", 2) == 0 || memcmp(input, "\xfe\xff", 2) == 0)) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        iconv(converter, &input, &left, &end, &room);
        iconv_close(converter);
    } else {
        end = mempcpy(text, input, left);
        left = 0;
    }
    if (!left && text + strlen(text) == end)
        return text;
    free(text);
    return NULL;
}

/* The first that most lines have outside quotes. A comma may be a decimal one, so it comes last.
 * Only lines that start with a number count, unless the first column is text throughout. */
static char delimiter_of(const char *text)
{
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        size_t lines = 0, lines_with_it = 0, data = 0, data_with_it = 0;
        for (const char *at = text; *at; at += strspn(at, "\r\n")) {
            bool quoted = false, found = false,
                 is_data = isdigit(at[strspn(at, "\" \t;|,")] & 0xff);
            for (; *at && *at != '\r' && *at != '\n'; at++) {
                quoted ^= *at == '"';
                found |= !quoted && *at == *candidate && !strchr("\r\n", at[1]);
            }
            lines++;
            lines_with_it += found;
            data += is_data;
            data_with_it += is_data && found;
        }
        if (data ? 2 * data_with_it > data : 2 * lines_with_it > lines)
            return *candidate;
    }
    return strchr(text, ',') ? ',' : ' ';
}

/* Spaces include those that do not break, which some languages put between thousands. */
static size_t space_length(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u202f", "\u2009", "\ufeff"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (starts_with(text, spaces[i]))
            return strlen(spaces[i]);
    }
    return 0;
}

/* East Asian keyboards give digits and brackets a second code, U+FF01 to U+FF5E. 0 for any other.
 */
static char narrow_form(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    int offset =
        at[0] == 0xef && (at[1] & 0xfe) == 0xbc && at[2] ? (at[1] & 1) << 6 | (at[2] & 0x3f) : 0;
    return (char)(offset >= 1 && offset <= '~' - ' ' ? ' ' + offset : 0);
}

struct cursor {
    const char *at;
    size_t line;
    bool quoted;
};

static char *read_cell(struct cursor *cursor, char delimiter)
{
    ARRAY(char) cell = {0};
    size_t kept = 0;
    for (; *cursor->at; cursor->at++) {
        const char *at = cursor->at;
        size_t space = space_length(at);
        bool pads = space && delimiter == ' ' && !cell.count;
        if (!cursor->quoted && !pads && (*at == delimiter || *at == '\r' || *at == '\n'))
            break;
        cursor->line += *at == '\n';
        if (*at == '"' && (cursor->quoted || !cell.count || at[-1] == '"')) {
            cursor->quoted = !cursor->quoted;
        } else if (space) {
            cursor->at += space - 1;
            if (cell.count)
                APPEND(cell) = ' ';
        } else {
            char narrow = narrow_form(at);
            cursor->at += narrow ? 2 : 0;
            APPEND(cell) = (char)(narrow ? narrow : *at);
            kept = cell.count;
        }
    }
    cell.count = kept;
    APPEND(cell) = '\0';
    return cell.items;
}

static void row_destroy(struct sheet_row *row)
{
    FOR_EACH (cell, row->cells)
        free(*cell);
    free(row->cells.items);
}

static void read_row(struct cursor *cursor, struct sheet *sheet)
{
    struct sheet_row row = {.line = cursor->line};
    bool is_blank = true;
    for (;; cursor->at++) {
        char *cell = read_cell(cursor, sheet->delimiter);
        is_blank &= !cell[strspn(cell, "-=+:| ")];
        APPEND(row.cells) = cell;
        if (*cursor->at != sheet->delimiter)
            break;
    }
    cursor->at += starts_with(cursor->at, "\r\n") ? 2 : *cursor->at != '\0';
    cursor->line++;
    if (is_blank || (*row.cells.items[0] == '#' && sheet->rows.count))
        row_destroy(&row);
    else
        APPEND(sheet->rows) = row;
}

bool sheet_read(const char *path, struct sheet *sheet)
{
    struct file_bytes file;
    if (!file_bytes_open(path, &file))
        return false;
    const char *problem = !file.size                    ? "it is empty"
                          : file.size > MAX_SHEET_BYTES ? "it is over 1 MiB"
                                                        : NULL;
    char *text = problem ? NULL : decoded(&file);
    file_bytes_close(&file);
    if (!text)
        return complain("%s is no table of timings: %s", path,
                        problem ? problem : "it is not text; save it as CSV in UTF-8");
    sheet->delimiter = delimiter_of(text);
    struct cursor cursor = {text, 1, false};
    size_t last_line = 1;
    while (*cursor.at) {
        last_line = cursor.line;
        read_row(&cursor, sheet);
    }
    free(text);
    return !cursor.quoted || complain("%s, line %zu: a quote is never closed", path, last_line);
}

void sheet_destroy(struct sheet *sheet)
{
    FOR_EACH (row, sheet->rows)
        row_destroy(row);
    free(sheet->rows.items);
}

static void judge_marks(struct spelling *spelling)
{
    const char *text = spelling->digits, *first = strpbrk(text, ".,"), *last = first;
    if (!first)
        return;
    for (const char *next; (next = strpbrk(last + 1, ".,"));)
        last = next;
    bool could_group = *text != '0' && first > text && first - text <= 3 &&
                       strspn(first + 1, digits) == 3 && !first[4];
    if (first != last && *first == *last)
        spelling->decimal = *last == '.' ? ',' : '.';
    else if (first != last || !could_group)
        spelling->decimal = *last;
    else
        spelling->doubtful = *last;
}

static size_t exponent_length(const char *text)
{
    if (*text != 'e' && *text != 'E')
        return 0;
    size_t sign = text[1] == '+' || text[1] == '-', length = strspn(text + 1 + sign, digits);
    return length ? 1 + sign + length : 0;
}

/* The length of a separator of thousands that can be nothing else, or 0. */
static size_t separator_length(const char *text)
{
    size_t length = starts_with(text, "\u2019") ? strlen("\u2019") : *text && strchr(" '_", *text);
    return length && strspn(text + length, digits) == 3 ? length : 0;
}

bool spelling_of(const char *cell, struct spelling *spelling)
{
    *spelling = (struct spelling){0};
    const char *at = cell + (*cell == '+' || *cell == '\'');
    size_t length = 0;
    if (!isdigit(at[*at == '.' || *at == ','] & 0xff))
        return false;
    for (; *at && strchr("0123456789.,", *at); at += 1 + separator_length(at + 1)) {
        if (length == sizeof spelling->digits / 2)
            return false;
        spelling->digits[length++] = *at;
    }
    size_t exponent = exponent_length(at);
    if (length + exponent >= sizeof spelling->digits)
        return false;
    memcpy(spelling->digits + length, at, exponent);
    spelling->unit = at + exponent + strspn(at + exponent, " ");
    judge_marks(spelling);
    return true;
}

double spelling_value(const struct spelling *spelling, char decimal)
{
    char plain[sizeof spelling->digits] = {0}, *end = plain;
    for (const char *at = spelling->digits; *at; at++) {
        if (*at == decimal || (*at != '.' && *at != ',')) {
            *end++ = *at == decimal ? '.' : *at;
            continue;
        }
        /* In India, all groups but the last have two digits. */
        size_t group = strspn(at + 1, digits);
        if (strchr(plain, '.') || (group != 3 && (group != 2 || at[3] != *at)))
            return NAN;
    }
    double value = strtod(plain, &end);
    return *end ? NAN : value;
}
