#include "analyzer/base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/memory.h"

struct unit {
    double size;
    const char *name;
};

static struct label in_units(double value, const struct unit *units, size_t count, const char *tail)
{
    /* From 0.9995 of a unit, three digits of the one below would round to 1000. */
    size_t chosen = 0;
    while (chosen + 1 < count && fabs(value) >= 0.9995 * units[chosen + 1].size)
        chosen++;
    double scaled = value / units[chosen].size;
    int decimals = chosen == 0 || fabs(scaled) >= 99.95 ? 0 : fabs(scaled) >= 9.995 ? 1 : 2;
    struct label label;
    snprintf(label.text, sizeof label.text, fabs(scaled) < 1e6 ? "%.*f %s%s" : "%.*e %s%s",
             fabs(scaled) < 1e6 ? decimals : 1, scaled, units[chosen].name, tail);
    return label;
}

static const struct unit byte_units[] = {{1, "B"},    {1e3, "kB"},  {1e6, "MB"},
                                         {1e9, "GB"}, {1e12, "TB"}, {1e15, "PB"}};

struct label duration_text(double ns)
{
    static const struct unit units[] = {{1, "ns"},     {1e3, "us"},   {1e6, "ms"},      {1e9, "s"},
                                        {60e9, "min"}, {3600e9, "h"}, {86400e9, "days"}};
    enum { UP_TO_SECONDS = 4 };
    if (ns == 0)
        return (struct label){"0 s"};
    /* Seconds stay easier to compare than minutes for a while. */
    return in_units(ns, units, fabs(ns) < 600e9 ? UP_TO_SECONDS : COUNT_OF(units), "");
}

struct label bytes_text(double bytes)
{
    return in_units(bytes, byte_units, COUNT_OF(byte_units), "");
}

struct label rate_text(double bytes_per_ns)
{
    if (bytes_per_ns > 0 && bytes_per_ns * 1e9 < 1)
        return (struct label){"<1 B/s"};
    return in_units(bytes_per_ns * 1e9, byte_units, COUNT_OF(byte_units), "/s");
}

struct label count_text(double count)
{
    struct label label = {0};
    if (!(count >= 0 && count < 1e15)) {
        snprintf(label.text, sizeof label.text, "%.3g", count);
        return label;
    }
    char digits[24], *end = label.text;
    int length = snprintf(digits, sizeof digits, "%.0f", count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return label;
}

struct label percent_text(double fraction)
{
    struct label label = {"<1%"};
    if (fraction <= 0 || fraction >= 0.005)
        snprintf(label.text, sizeof label.text, "%.0f%%", 100 * fraction);
    return label;
}

bool duration_parse(const char *text, int64_t *ns)
{
    static const struct unit units[] = {{1, "ns"},     {1e3, "us"},  {1e3, "µs"},  {1e3, "μs"},
                                        {1e6, "ms"},   {1e9, "s"},   {1e9, "sec"}, {60e9, "m"},
                                        {60e9, "min"}, {3600e9, "h"}};
    const double year_ns = 366 * 86400e9;
    if ((!isdigit((unsigned char)*text) && *text != '.') || strpbrk(text, "xX"))
        return false;
    char *end = NULL;
    double value = strtod(text, &end);
    *ns = 0;
    for (size_t i = 0; end != text && i < COUNT_OF(units); i++) {
        if (strcmp(end + strspn(end, " "), units[i].name) == 0 &&
            value * units[i].size <= year_ns) {
            *ns = llround(value * units[i].size);
            return true;
        }
    }
    return value == 0 && end != text && !*end;
}

bool count_parse(const char *text, size_t *count)
{
    *count = strtoul(text, NULL, 10);
    return *count && !text[strspn(text, "0123456789")];
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}
