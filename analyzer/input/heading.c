#include "analyzer/input/heading.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "analyzer/base/memory.h"

static const struct {
    enum measure measure;
    double unit;
    const char *words;
} units[] = {
    {MEASURE_TIME, 1, "ns nsec nanos nanosecond nanoseconds"},
    /* The micro sign, the Greek letter, and the former in Windows-1252. */
    {MEASURE_TIME, 1e3, "us \u00b5s \u03bcs \xb5s usec micros microsecond microseconds"},
    {MEASURE_TIME, 1e6, "ms msec msecs millis millisecond milliseconds"},
    {MEASURE_TIME, SECOND_NS, "s sec secs second seconds"},
    {MEASURE_TIME, MINUTE_NS, "min mins minute minutes"},
    {MEASURE_TIME, 3600 * SECOND_NS, "h hr hrs hour hours"},
    {MEASURE_SIZE, 1, "b byte bytes"},
    {MEASURE_SIZE, 1e3, "k kb kilobytes thousand thousands"},
    {MEASURE_SIZE, 1e6, "m mb megabytes million millions"},
    {MEASURE_SIZE, 1e9, "g gb gigabytes billion billions"},
    {MEASURE_SIZE, 1e12, "tb terabytes"},
    {MEASURE_SIZE, 0x1p10, "ki kib"},
    {MEASURE_SIZE, 0x1p20, "mi mib"},
    {MEASURE_SIZE, 0x1p30, "gi gib"},
};

static const char *const statistic_words[] = {
    [STATISTIC_SPREAD] = "stddev stdev sd deviation variance",
    [STATISTIC_MAX] = "max maximum worst",
    [STATISTIC_MIN] = "min minimum best",
    [STATISTIC_NONE] = "",
    [STATISTIC_MEAN] = "mean average avg",
    [STATISTIC_MEDIAN] = "median",
};

static const char time_words[] = "time runtime walltime wall elapsed duration real",
                  size_words[] = "size n bytes count elements items length input",
                  gpu_words[] = "gpu cuda opencl ocl hip rocm nvidia cublas cufft cupy thrust",
                  between_words[] = " _-/()[]#.,:\r\n";

static const char rate_words[] =
    "throughput bandwidth rate speed speedup flops mflops gflops tflops gcups mcups fps qps gbps";

/* What benchmarks call one whole run. */
static const char run_words[] = "run call op it iter iteration loop rep repeat trial";

/* Starts at the text, with no length. */
struct word {
    const char *at;
    size_t length;
};

/* Where the second word of timeMs or ElapsedMillis starts. KiB and OpenCL are one word each. */
static size_t before_hump(struct word word)
{
    const unsigned char *at = (const unsigned char *)word.at;
    for (size_t i = 3; i < word.length; i++) {
        if (islower(at[i - 2]) && islower(at[i - 1]) && isupper(at[i]) &&
            (islower(at[0]) || islower(at[i + 1])))
            return i;
    }
    return word.length;
}

static bool next_word(struct word *word)
{
    word->at += word->length;
    word->at += strspn(word->at, between_words);
    word->length = strcspn(word->at, between_words);
    word->length = before_hump(*word);
    return word->length > 0;
}

static bool is_among(struct word word, const char *words)
{
    for (struct word each = {words, 0}; next_word(&each);) {
        if (each.length == word.length && strncasecmp(each.at, word.at, word.length) == 0)
            return true;
    }
    return false;
}

bool shares_word(const char *text, const char *words)
{
    for (struct word word = {text, 0}; next_word(&word);) {
        if (is_among(word, words))
            return true;
    }
    return false;
}

static double unit_of_word(enum measure measure, struct word word)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (units[i].measure == measure && is_among(word, units[i].words))
            return units[i].unit;
    }
    return 0;
}

double unit_named(enum measure measure, const char *word)
{
    return unit_of_word(measure, (struct word){word, strlen(word)});
}

/* A heading's first word is its name, where it is as short as the m of "m" or the h of "h (px)". */
double unit_in_heading(enum measure measure, const char *heading)
{
    double unit = 0;
    const char *first = heading + strspn(heading, between_words);
    for (struct word word = {heading, 0}; next_word(&word);) {
        bool is_name = word.at == first && word.length == 1 &&
                       (measure == MEASURE_SIZE || (word.at[1] && is_among(word, "h")));
        double named = is_name || is_among(word, "min") ? 0 : unit_of_word(measure, word);
        unit = named > 0 ? named : unit;
    }
    return unit;
}

/* Whether the number that spans `at` to `end` scales the column. Most numbers in a time's heading
 * do not: "gcc 10", "min of 10", "Xeon 6338 seconds". */
static bool is_multiplier(enum measure measure, const char *heading, const char *at,
                          const char *end)
{
    char number[24], before = at > heading ? (char)tolower((unsigned char)at[-1]) : ' ';
    snprintf(number, sizeof number, "%.*s", (int)(end - at), at);
    bool is_power =
        fnmatch("*[0-9]@([eE^]|[*][*]|\u207b|\u00b3|\u2076|\u2079)*", number, FNM_EXTMATCH) == 0;
    bool is_round =
        is_power || fnmatch("@(1024|000|1+([0,.])|0[.,]*|1/*)", number, FNM_EXTMATCH) == 0;
    struct word next = {end + strspn(end, " "), 0};
    next.length = strcspn(next.at, between_words);
    /* The last byte of a multiplication sign is 0x97. */
    if (is_round && before == ' ' && at - heading > 2 && strchr("xX*\x97", at[-2]) &&
        !isalpha((unsigned char)at[-3]))
        return true;
    if (before == '=' || before == '-' || (isalpha((unsigned char)before) && before != 'x') ||
        strcmp(number, "1") == 0)
        return false;
    if (unit_of_word(measure, next) > 0)
        return is_round || strchr("([", before);
    if (measure == MEASURE_SIZE)
        return is_round && !is_among(next, "runs repeats trials iterations");
    return is_round && !next.length && (is_power || strchr("([x*/\x97", before));
}

bool has_multiplier(enum measure measure, const char *heading)
{
    for (const char *at = heading, *end; (at = strpbrk(at, "0123456789")); at = end) {
        end = at + strspn(at, "0123456789.,/^*+-eE\u2212\u207b\u00b3\u2076\u2079");
        while (strchr(".,/*+-eE", end[-1]))
            end--;
        if (is_multiplier(measure, heading, at, end))
            return true;
    }
    return shares_word(heading, "tens hundreds tenths hundredths thousandths millionths") ||
           (measure == MEASURE_TIME && shares_word(heading, "thousands millions"));
}

bool names_logarithm(const char *heading)
{
    return shares_word(heading, "log2 log10 logn log2n") ||
           fnmatch("?(*[![:alpha:]])@(log|ln|lg)@([()]*| size*| n| time*)", heading,
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool says_minutes(const char *heading)
{
    static const char *const forms[] = {"(min)", "[min]", "/min", "/ min", " in min"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        found |= strcasestr(heading, forms[i]) != NULL;
    return found && unit_in_heading(MEASURE_TIME, heading) == 0;
}

bool is_unit(const char *cell)
{
    struct word word = {cell, 0};
    return next_word(&word) &&
           (unit_of_word(MEASURE_TIME, word) > 0 || unit_of_word(MEASURE_SIZE, word) > 0) &&
           !next_word(&word);
}

static bool is_about_time(struct word word)
{
    return is_among(word, time_words) || unit_of_word(MEASURE_TIME, word) > 0;
}

bool is_plain_time(const char *heading)
{
    for (struct word word = {heading, 0}; next_word(&word);) {
        bool is_plain = is_about_time(word) || is_among(word, "in of per total run runs") ||
                        strspn(word.at, "0123456789") == word.length;
        for (size_t i = 0; i < COUNT_OF(statistic_words); i++)
            is_plain |= is_among(word, statistic_words[i]);
        if (!is_plain)
            return false;
    }
    return true;
}

bool is_rate(const char *heading)
{
    bool has_time_word = shares_word(heading, time_words);
    if (shares_word(heading, rate_words) && !has_time_word &&
        unit_in_heading(MEASURE_TIME, heading) == 0)
        return true;
    for (struct word before = {heading, 0}, word = before; next_word(&word); before = word) {
        bool has_per = is_among(before, "per");
        if (!has_per && !memchr(before.at, '/', (size_t)(word.at - before.at)))
            continue;
        /* The slashes of "I/O time" and "time w/o output" divide nothing. */
        if (is_about_time(word) ? !has_time_word
                                : (has_per || is_about_time(before)) && !is_among(word, run_words))
            return true;
    }
    return false;
}

enum statistic statistic_of(const char *heading)
{
    for (enum statistic each = STATISTIC_MEDIAN;; each--) {
        if (shares_word(heading, statistic_words[each]) &&
            !(each == STATISTIC_MIN && says_minutes(heading)))
            return each;
        if (each == STATISTIC_SPREAD)
            return STATISTIC_NONE;
    }
}

bool names_axis(const char *heading, const char *name)
{
    heading += strspn(heading, "# ");
    size_t length = strlen(name);
    return strncasecmp(heading, name, length) == 0 && strchr(" ([", heading[length]);
}

bool names_size(const char *heading)
{
    return !is_rate(heading) &&
           (shares_word(heading, size_words) || unit_in_heading(MEASURE_SIZE, heading) > 0);
}

bool names_time(const char *heading)
{
    return !is_rate(heading) && (shares_word(heading, time_words) || says_minutes(heading) ||
                                 unit_in_heading(MEASURE_TIME, heading) > 0);
}

bool names_cpu_time(const char *heading)
{
    return shares_word(heading, "cpu") && !shares_word(heading, "model name threads cores") &&
           !is_rate(heading);
}

bool names_gpu(const char *heading)
{
    return (shares_word(heading, gpu_words) && !shares_word(heading, "version")) ||
           (shares_word(heading, "device") && names_time(heading));
}
