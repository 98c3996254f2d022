#include "analyzer/predict/term.h"

#include <stdio.h>

/* Roots occur where the size is an area or a volume, such as the bytes of a matrix. */
static const struct {
    double power, logs, rarity;
} factors[] = {{0, 0, 0}, {1, 0, 0},       {2, 0, 1},       {3, 0, 2}, {1, 1, 2},
               {0, 1, 2}, {0.5, 0, 3},     {1.5, 0, 3},     {2, 1, 4}, {0, 2, 4},
               {1, 2, 4}, {1.0 / 3, 0, 5}, {2.0 / 3, 0, 5}, {4, 0, 5}};

term_list term_candidates(size_t axis_count)
{
    term_list list = {0};
    for (size_t second = 0; second < (axis_count > 1 ? COUNT_OF(factors) : 1); second++) {
        for (size_t first = !second; first < COUNT_OF(factors); first++)
            APPEND(list) = (struct candidate_term){{{factors[first].power, factors[second].power},
                                                    {factors[first].logs, factors[second].logs}},
                                                   factors[first].rarity + factors[second].rarity};
    }
    return list;
}

double term_at(const struct term *term, struct size size)
{
    double value = 1;
    for (size_t i = 0; i < MAX_AXES; i++) {
        if (term->powers[i] != 0)
            value *= pow(size.axes[i], term->powers[i]);
        if (term->logs[i] != 0)
            value *= pow(log2(fmax(size.axes[i], 2)), term->logs[i]);
    }
    return value;
}

bool term_equals(const struct term *left, const struct term *right)
{
    return !term_outgrows(left, right) && !term_outgrows(right, left);
}

bool term_is_constant(const struct term *term)
{
    return term_equals(term, &(struct term){0});
}

struct term term_product(struct term left, const struct term *right)
{
    for (size_t i = 0; i < MAX_AXES; i++) {
        left.powers[i] += right->powers[i];
        left.logs[i] += right->logs[i];
    }
    return left;
}

bool term_outgrows(const struct term *term, const struct term *other)
{
    for (size_t i = 0; i < MAX_AXES; i++) {
        double excess = term->powers[i] - other->powers[i];
        if (excess > 1e-6 || (excess > -1e-6 && term->logs[i] > other->logs[i]))
            return true;
    }
    return false;
}

static int print_exponent(char *text, double exponent)
{
    return exponent == 1 ? 0 : sprintf(text, "^%.3g", exponent);
}

char *term_text(const struct term *term, const struct params *axes)
{
    char *text = allocate(MAX_AXES, 2 * PARAM_NAME_BYTES + 64), *end = text;
    for (size_t i = 0; i < MAX_AXES; i++) {
        const char *name = axes->items[i].name;
        if (term->powers[i] != 0) {
            end += sprintf(end, "%s%s", end > text ? " " : "", name);
            end += print_exponent(end, term->powers[i]);
        }
        if (term->logs[i] != 0) {
            end += sprintf(end, "%slog", end > text ? " " : "");
            end += print_exponent(end, term->logs[i]);
            end += sprintf(end, " %s", name);
        }
    }
    if (end == text)
        *end = '1';
    return text;
}
