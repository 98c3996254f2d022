#include "analyzer/predict/law.h"

#include <lapacke.h>
#include <string.h>

/* A column with less than this share of its own is a mix of those before it. */
#define LEAST_INDEPENDENCE 1e-9

struct value_range range_of(const point_list *points)
{
    struct value_range range = {INFINITY, 0};
    FOR_EACH (point, *points)
        range =
            (struct value_range){fmin(range.least, point->value), fmax(range.most, point->value)};
    return range;
}

/* The triangle of the QR factors holds all that is needed: its last column is the projected values,
 * and then the residual. */
double law_solve(struct law *law, double *matrix, size_t rows)
{
    size_t count = law->count;
    double reflectors[LAW_COLUMNS + 1], work[LAW_COLUMNS + 1];
    if (count > rows)
        return INFINITY;
    LAPACKE_dgeqr2_work(LAPACK_COL_MAJOR, (int)rows, (int)count + 1, matrix, (int)rows, reflectors,
                        work);
    for (size_t column = 0; column < count; column++) {
        const double *own = matrix + column * rows;
        if (!(fabs(own[column]) > LEAST_INDEPENDENCE * fabs(own[0])))
            return INFINITY;
    }
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)count, matrix, (int)rows);
    const double *values = matrix + count * rows;
    for (size_t row = 0; row < count; row++) {
        law->coefficients[row] = 0;
        for (size_t column = row; column < count; column++) {
            law->errors[row][column] = matrix[column * rows + row];
            law->coefficients[row] += law->errors[row][column] * values[column];
        }
    }
    return rows > count ? values[count] * values[count] : 0;
}

bool law_falls_in_the_end(const struct law *law)
{
    for (size_t column = 0; column < law->count; column++) {
        bool outgrown = false;
        for (size_t other = 0; other < law->count; other++)
            outgrown |= term_outgrows(&law->terms[other], &law->terms[column]) &&
                        !term_outgrows(&law->terms[column], &law->terms[other]);
        if (!outgrown && law->coefficients[column] < 0)
            return true;
    }
    return false;
}

double law_fit_terms(const point_list *points, const struct term *terms, size_t count,
                     struct law *law)
{
    *law = (struct law){.count = count};
    memcpy(law->terms, terms, count * sizeof *terms);
    size_t rows = points->count;
    AUTO_FREE double *matrix = allocate(rows * (count + 1), sizeof *matrix);
    for (size_t row = 0; row < rows; row++) {
        const struct observation *point = &points->items[row];
        for (size_t column = 0; column < count; column++)
            matrix[column * rows + row] = term_at(&terms[column], point->size) / point->noise;
        matrix[count * rows + row] = point->value / point->noise;
    }
    double residual = law_solve(law, matrix, rows);
    return law_falls_in_the_end(law) ? INFINITY : residual;
}

struct size size_padded(struct size size)
{
    size.axes[0] = exp2(ceil(log2(size.axes[0])));
    return size;
}

double law_sum(const struct law *law, struct size size)
{
    double sum = 0;
    for (size_t i = 0; i < law->count; i++)
        sum += law->coefficients[i] * term_at(&law->terms[i], law->pads ? size_padded(size) : size);
    return sum;
}

double law_of_sum(const struct law *law, double sum)
{
    sum = fmax(law->step > 0 ? law->step * ceil(sum) : sum, 0);
    return law->cap > 0 ? fmin(sum, law->cap) : sum;
}

double law_at(const struct law *law, struct size size)
{
    return law_of_sum(law, law_sum(law, size));
}

struct term law_leading_term(const struct law *law, struct size size)
{
    struct term leading = {0};
    double most = 0;
    bool is_capped = law->cap > 0 && law_at(law, size) >= law->cap;
    for (size_t i = 0; i < law->count && !is_capped; i++) {
        double amount = law->coefficients[i] * term_at(&law->terms[i], size);
        if (!term_is_constant(&law->terms[i]) && amount > most) {
            most = amount;
            leading = law->terms[i];
        }
    }
    return leading;
}

struct growth law_growth(const struct law *law, struct size size)
{
    struct growth growth = {law_leading_term(law, size), 0};
    for (size_t i = 0; i < law->count; i++) {
        if (term_is_constant(&law->terms[i]))
            growth.constant_share =
                clamp(ratio_or(law->coefficients[i], law_sum(law, size), 1), 0, 1);
    }
    return term_is_constant(&growth.term) ? (struct growth){.constant_share = 1} : growth;
}
