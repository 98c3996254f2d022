/* Quantities as people read them: three significant digits and a unit. The text is returned by
 * value, so `duration_text(ns).text` can be an argument of printf. */
#ifndef GPUANALYZE_UNITS_H
#define GPUANALYZE_UNITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct label {
    char text[48];
};

struct label duration_text(double ns);       /* 3.20 s, 41.0 ms, 2.10 h */
struct label bytes_text(double bytes);       /* 160 MB: powers of 1000, as link rates are */
struct label rate_text(double bytes_per_ns); /* 8.10 GB/s */
struct label count_text(double count);       /* 31,000 */
struct label percent_text(double fraction);  /* 46% */

/* Reads 1.5s, 200ms, "40 us", 2min or 0. A bare number other than 0 is refused: it could be in any
 * unit. So is more than a year. */
bool duration_parse(const char *text, int64_t *ns);

/* Reads a whole number above 0, in digits only. */
bool count_parse(const char *text, size_t *count);

/* "" for one, otherwise "s". */
const char *plural(double count);

#endif
