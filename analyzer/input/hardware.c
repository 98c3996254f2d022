#include "analyzer/input/hardware.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/text.h"

/* What is left of a link's signalling rate after packet headers and flow control. */
#define LINK_EFFICIENCY 0.84

struct curve curve_line(double fixed_ns, double unit_ns, enum cost_source source, double spread)
{
    const double far = 1e12;
    return (struct curve){{{0, fixed_ns}, {far, fixed_ns + far * unit_ns}}, 2, source, spread};
}

double link_rate(int64_t generation, int64_t width)
{
    /* Of one lane, after line coding. Each generation from the third doubles it. */
    double lane = generation <= 2 ? 0.25 * (double)generation
                                  : 0.985 * pow(2, (double)min_i64(generation, 8) - 3);
    return generation > 0 && width > 0 ? LINK_EFFICIENCY * lane * (double)min_i64(width, 32) : 0;
}

double curve_ns(const struct curve *curve, double amount)
{
    const struct point *point = curve->points, *last = point + curve->count - 1;
    if (amount <= point->amount)
        return point->ns;
    if (amount >= last->amount)
        return last->ns * amount / last->amount;
    while (point[1].amount < amount)
        point++;
    return point->ns +
           (point[1].ns - point->ns) * (amount - point->amount) / (point[1].amount - point->amount);
}

void link_take_rates(struct link *link, const struct curve curves[PRICE_COUNT])
{
    const double bytes = 1 << 28;
    link->upload_rate = bytes / curve_ns(&curves[PRICE_PINNED_UPLOAD], bytes);
    link->download_rate = bytes / curve_ns(&curves[PRICE_PINNED_DOWNLOAD], bytes);
}

void card_set_name(struct card *card, const char *name)
{
    /* A byte that is escaped takes four. */
    AUTO_FREE char *text = printable(name, strnlen(name, sizeof card->name / 4 - 1));
    snprintf(card->name, sizeof card->name, "%s", text);
}
