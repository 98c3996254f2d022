#include "analyzer/predict/term.h"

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

struct term term_quotient(struct term left, const struct term *right)
{
    for (size_t i = 0; i < MAX_AXES; i++) {
        left.powers[i] -= right->powers[i];
        left.logs[i] -= right->logs[i];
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

static void append_power(char **text, const char *base, double exponent)
{
    if (exponent != 0)
        append_text(text, exponent == 1 ? "%s%s" : "%s%s^%.3g", *text ? " " : "", base, exponent);
}

char *term_text(const struct term *term, const struct params *axes)
{
    char *text = NULL;
    for (size_t i = 0; i < MAX_AXES; i++) {
        append_power(&text, axes->items[i].name, term->powers[i]);
        append_power(&text, "log", term->logs[i]);
        append_power(&text, axes->items[i].name, term->logs[i] != 0);
    }
    return text ? text : format_string("1");
}
