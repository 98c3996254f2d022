#include "analyzer/input/cell.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* All the words that are understood. Any other may change what the numbers mean, as "x1000",
 * "log2" and "cycles" do. */
static const struct word {
    unsigned says;
    double unit;
    const char *spellings;
} words[] = {
    {SAYS_TIME, 1, "ns nsec nanos nanosecond nanoseconds"},
    /* The micro sign, the Greek letter, and the former in Windows-1252. */
    {SAYS_TIME, 1e3, "us \u00b5s \u03bcs \xb5s usec micros microsecond microseconds"},
    {SAYS_TIME, 1e6, "ms msec msecs millis millisecond milliseconds"},
    {SAYS_TIME, SECOND_NS, "s sec secs second seconds"},
    {SAYS_TIME, 60 * SECOND_NS, "min mins minute minutes"},
    {SAYS_TIME, 3600 * SECOND_NS, "h hr hrs hour hours"},
    {SAYS_SIZE, 1, "ones b byte bytes"},
    {SAYS_SIZE, 1e3, "k kb kilobytes thousand thousands"},
    {SAYS_SIZE, 1e6, "m mb megabytes million millions"},
    {SAYS_SIZE, 1e9, "g gb gigabytes billion billions"},
    {SAYS_SIZE, 1e12, "t tb terabytes"},
    {SAYS_SIZE, 0x1p10, "ki kib"},
    {SAYS_SIZE, 0x1p20, "mi mib"},
    {SAYS_SIZE, 0x1p30, "gi gib"},
    {SAYS_SIZE, 0x1p40, "ti tib"},
    {SAYS_SIZE, 0, "size n count element elements item items length input"},
    {SAYS_TIME, 0, "time runtime walltime wall elapsed duration real cpu mean average avg"},
    {SAYS_MEDIAN, 0, "median"},
    {SAYS_PER_REPEAT, 0,
     "rep repeat repetition trial sample id index seed pid date timestamp note notes "
     "comment user sys system max best std stddev stdev speedup gflops gpu cuda opencl"},
    {0, 0, "in of per run clock execution exec problem data array parameter"},
    {SAYS_UNKNOWN, 0, NULL},
};

static const struct word *word_at(const char *text, size_t length)
{
    const struct word *word = words;
    for (; word->spellings; word++) {
        for (const char *at = word->spellings; *at; at += strspn(at, " ")) {
            size_t own_length = strcspn(at, " ");
            if (own_length == length && strncasecmp(at, text, length) == 0)
                return word;
            at += own_length;
        }
    }
    return word;
}

double unit_named(enum quantity quantity, const char *text)
{
    const struct word *word = word_at(text, strlen(text));
    return word->says == (quantity == QUANTITY_TIME ? SAYS_TIME : SAYS_SIZE) ? word->unit : 0;
}

static const char between_words[] = " \t\n_-/()[]#.,:";

/* timeMs is two words, and KiB one. */
static size_t word_length(const unsigned char *text)
{
    size_t length = 0;
    while (!strchr(between_words, text[length]) &&
           !(length > 2 && isupper(text[length]) && islower(text[length - 1])))
        length++;
    return length;
}

struct meaning meaning_of(const char *text)
{
    struct meaning meaning = {0};
    size_t length = 0;
    for (const char *at = text; *(at += strspn(at, between_words)); at += length) {
        const struct word *word = word_at(at, length = word_length((const unsigned char *)at));
        double *unit = &meaning.units[word->says == SAYS_TIME ? QUANTITY_TIME : QUANTITY_SIZE];
        /* "min" may be the minimum, and a leading m, k or h is a parameter's name. */
        if (length == 3 && strncasecmp(at, "min", length) == 0) {
            meaning.says |= SAYS_PER_REPEAT;
        } else if (word->unit > 0 && ((*unit > 0 && *unit != word->unit) ||
                                      (at == text && length == 1 && word->unit != SECOND_NS))) {
            meaning.says |= SAYS_UNKNOWN;
        } else {
            meaning.says |= word->says;
            *unit = fmax(*unit, word->unit);
        }
    }
    return meaning;
}

double cell_number(const char *cell, const char **unit)
{
    char plain[64], *end = NULL;
    *unit = "";
    if (!isdigit(cell[*cell == '.' || *cell == ','] & 0xff) || strpbrk(cell, "xX") ||
        !memccpy(plain, cell, '\0', sizeof plain))
        return NAN;
    if ((end = strchr(plain, ',')))
        *end = '.';
    double value = strtod(plain, &end);
    *unit = cell + (end - plain) + strspn(end, " ");
    return !**unit || word_at(*unit, strlen(*unit))->unit > 0 ? value : NAN;
}

bool is_number(const char *cell)
{
    const char *unit = NULL;
    return !isnan(cell_number(cell, &unit));
}
