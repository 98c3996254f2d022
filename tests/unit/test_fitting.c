/* Laws of growth, fitted to points that a known formula made. Noise is seeded. */
#include "tests/unit/unit.h"

#include "analyzer/predict/peak_law.h"

#define MIB 1048576.0
#define EXACT 1e-9

static const struct term constant, linear = {.powers = {1}}, square = {.powers = {2}},
                                   cube = {.powers = {3}}, n_log_n = {{1}, {1}};
static const double doubling_sizes[] = {1000, 2000, 4000, 8000, 16000};

static term_list candidates;
static point_list points;
static struct amount_prior prior;

static int set_up(void **state __attribute__((unused)))
{
    candidates = term_candidates(1);
    prior = (struct amount_prior){&candidates, linear, linear, .has_one_axis = true};
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    free(candidates.items);
    free(points.items);
    return 0;
}

static struct size at(double n)
{
    return (struct size){{n, 1}};
}

/* Both last until the next call of either. */
static const point_list *points_of(const double *sizes, const double *values, size_t count)
{
    points.count = 0;
    for (size_t i = 0; i < count; i++)
        APPEND(points) = (struct observation){at(sizes[i]), values[i], 1};
    return &points;
}

#define DOUBLING(...)                                                                              \
    points_of(doubling_sizes, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

/* Each value is off by up to `share`, evenly spread, and states the deviation of that. */
static const point_list *formula(double fixed, double factor, struct term term, double share)
{
    static unsigned short seed[3];
    points.count = 0;
    for (size_t i = 0; i < COUNT_OF(doubling_sizes); i++) {
        struct size size = at(doubling_sizes[i]);
        double value = fixed + factor * term_at(&term, size);
        APPEND(points) = (struct observation){size, value * (1 + share * (2 * erand48(seed) - 1)),
                                              value * share / sqrt(3)};
    }
    return &points;
}

static bool grows_as(const struct law *law, struct term term)
{
    struct term leading = law_leading_term(law, at(1e6));
    return term_equals(&leading, &term);
}

TEST(terms_have_a_value_an_order_and_a_name)
{
    struct term mixed = {{2, 0.5}, {1, 0}}, other_axis = {.powers = {0, 1}};
    assert_near(term_at(&mixed, (struct size){{8, 25}}), 64 * 3 * 5, EXACT);
    assert_near(term_at(&constant, at(7)), 1, 0);
    assert_near(term_at(&n_log_n, at(0.5)), 0.5, EXACT);
    assert_true(term_outgrows(&n_log_n, &linear) && term_outgrows(&square, &n_log_n));
    assert_false(term_outgrows(&n_log_n, &square) || term_outgrows(&linear, &linear));
    assert_true(term_outgrows(&cube, &other_axis) && term_outgrows(&other_axis, &cube));
    struct term product = term_product(linear, &square);
    assert_true(term_equals(&product, &cube));
    struct params axes = {{{.name = "n"}, {.name = "m"}}, 2};
    assert_owned_string(term_text(&mixed, &axes), "n^2 log n m^0.5");
    assert_owned_string(term_text(&constant, &axes), "1");
}

/* At 1, 2 and 3, the values 1, 3 and 2 give the line 1 + n/2, with misses of 1/2, 1 and 1/2. Its
 * variance at n is 1/3 + (n - 2)^2 / 2. */
TEST(least_squares_agree_with_the_textbook)
{
    struct law law;
    const point_list *three = points_of((double[]){1, 2, 3}, (double[]){1, 3, 2}, 3);
    assert_near(law_fit_terms(three, (struct term[]){linear, constant}, 2, &law), 1.5, EXACT);
    assert_near(law_at(&law, at(10)), 6, EXACT);
    assert_near(law_error_at(&law, at(10)), sqrt(1.0 / 3 + 32), EXACT);
}

TEST(points_that_cannot_carry_a_law_are_refused)
{
    struct law law;
    const struct term line[] = {linear, constant};
    assert_true(isinf(law_fit_terms(DOUBLING(5), line, 2, &law)));
    assert_true(isinf(law_fit_terms(DOUBLING(30, 20, 10), line, 2, &law)));
    assert_true(isinf(law_fit_terms(DOUBLING(1, 2, 4), (struct term[]){linear, linear}, 2, &law)));
    assert_true(isinf(
        law_fit_terms(points_of((double[]){8, 8, 8}, (double[]){1, 2, 3}, 3), line, 2, &law)));
}

TEST(every_shape_is_recovered_from_exact_points)
{
    FOR_EACH (candidate, candidates) {
        struct law law = law_fit_exact(formula(5e6, 3e6, candidate->term, 0), &candidates);
        assert_true(grows_as(&law, candidate->term));
        assert_near(law_at(&law, at(1e6)), 5e6 + 3e6 * term_at(&candidate->term, at(1e6)), 1e-6);
    }
}

TEST(two_terms_and_two_axes_are_recovered)
{
    /* The pairs of n things: n (n - 1) / 2. */
    struct law law =
        law_fit_exact(DOUBLING(499500, 1999000, 7998000, 31996000, 127992000), &candidates);
    assert_near(law_at(&law, at(1e6)), 499999500000, 1e-6);

    points.count = 0;
    for (int n = 100; n <= 400; n *= 2) {
        for (int m = 30; m <= 90; m += 30)
            APPEND(points) = (struct observation){{{n, m}}, 8.0 * n * n * m, 0};
    }
    term_list of_two = term_candidates(2);
    law = law_fit_exact(&points, &of_two);
    free(of_two.items);
    assert_near(law_at(&law, (struct size){{1000, 7}}), 56e6, EXACT);
}

TEST(exact_points_without_growth_give_a_constant)
{
    const double cases[][3] = {{0, 0, 0}, {7, 7, 7}, {1001, 1000, 999}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct law law = law_fit_exact(points_of(doubling_sizes, cases[i], 3), &candidates);
        assert_near(law_at(&law, at(1e9)), cases[i][1], 1e-3);
    }
    struct law law = law_fit_exact(DOUBLING(42), &candidates);
    assert_near(law_at(&law, at(1e9)), 42, 0);
}

/* With 2% of noise, at ten times the largest size. Noise alone now and then looks like growth, and
 * the ranges claim 90%. */
TEST(noisy_points_give_the_law_within_its_range)
{
    enum { ROUNDS = 300 };
    const struct term shapes[] = {constant, linear, square, cube};
    for (const struct term *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        double factor = 1e8 / term_at(shape, at(16000)),
               truth = 1e7 + factor * term_at(shape, at(160000));
        int recovered = 0, held = 0;
        for (int round = 0; round < ROUNDS; round++) {
            struct law_pair pair = law_fit_noisy(formula(1e7, factor, *shape, 0.02), &candidates,
                                                 shape == shapes ? &linear : shape, 1, false);
            struct estimate estimate = law_pair_at(&pair, at(160000));
            recovered += grows_as(&pair.best, *shape) &&
                         fabs(law_at(&pair.best, at(160000)) / truth - 1) < 0.05;
            held += estimate.low <= truth && truth <= estimate.high;
        }
        assert_in_range(recovered, 0.9 * ROUNDS, ROUNDS);
        assert_in_range(held, 0.9 * ROUNDS, ROUNDS);
    }
}

TEST(growth_faster_than_expected_must_show_at_every_step)
{
    struct law_pair pair =
        law_fit_noisy(formula(1e6, 1, square, 0.01), &candidates, &linear, 1, false);
    assert_true(grows_as(&pair.best, square));
    pair = law_fit_noisy(DOUBLING(1e6, 1e6, 1e6, 1e6, 5e6), &candidates, &linear, 1, false);
    assert_true(grows_as(&pair.best, linear) || grows_as(&pair.best, constant));
}

TEST(noisy_points_without_growth_give_a_constant)
{
    struct law_pair pair = law_fit_noisy(DOUBLING(0, 0, 0), &candidates, &linear, 1, false);
    assert_near(law_pair_at(&pair, at(1e9)).value, 0, 0);
    pair = law_fit_noisy(DOUBLING(5e6), &candidates, &linear, 1, false);
    assert_near(law_pair_at(&pair, at(1e9)).value, 5e6, EXACT);
    pair = law_fit_noisy(DOUBLING(9e6, 6e6, 3e6), &candidates, &linear, 1, false);
    assert_near(law_pair_at(&pair, at(1e9)).value, 6e6, 0.5);
}

TEST(amounts_come_in_batches_are_capped_or_are_padded)
{
    /* Three calls for each batch of 1,500: 100 batches at 150,000. */
    struct law law = amount_law_fit(DOUBLING(3, 6, 9, 18, 33), &prior);
    assert_near(law_at(&law, at(150000)), 300, 0.05);
    assert_near(fmod(law_at(&law, at(123456)), 3), 0, 0);

    law = amount_law_fit(DOUBLING(250, 500, 1000, 1056, 1056), &prior);
    assert_near(law_at(&law, at(3000)), 750, EXACT);
    assert_near(law_at(&law, at(1e9)), 1056, 0);

    law = amount_law_fit(DOUBLING(4096, 8192, 16384, 32768, 65536), &prior);
    assert_near(law_at(&law, at(70000)), 4 * 131072, EXACT);

    law = amount_law_fit(DOUBLING(0, 0, 0, 0, 80), &prior);
    assert_near(law_at(&law, at(32000)), 160, EXACT);
}

static struct estimate peak_at(const point_list *peaks, bool buffers_grow, double n)
{
    struct peak_law law = peak_law_fit(peaks, &prior, buffers_grow);
    struct estimate bytes = peak_law_at(&law, at(n));
    peak_law_destroy(&law);
    return bytes;
}

TEST(an_exact_peak_is_recovered_beside_a_large_fixed_part)
{
    struct peak_law law = peak_law_fit(formula(3072e6, 4, square, 0), &prior, true);
    struct estimate bytes = peak_law_at(&law, at(1e5));
    struct term term = peak_law_term(&law);
    assert_true(term_equals(&term, &square));
    assert_near(peak_law_fixed_share(&law), 0.75, 1e-6);
    peak_law_destroy(&law);
    assert_near(bytes.low, 43072e6, 1e-6);
    assert_near(bytes.value, 43072e6, 1e-6);
    assert_near(bytes.high, 43072e6, 1e-6);
}

/* 100 MB and 50 kB an item, rounded up to blocks of 20 MiB. */
TEST(the_slack_of_a_pool_is_not_taken_for_growth)
{
    const double block = 20 * MIB;
    const point_list *peaks = DOUBLING(8 * block, 10 * block, 15 * block, 24 * block, 43 * block);
    struct estimate bytes = peak_at(peaks, true, 160000);
    assert_near(bytes.value, 8100e6, 0.03);
    assert_true(bytes.low < 8100e6 && 8100e6 < bytes.high);
    assert_near(peak_at(peaks, true, 4000).value, 15 * block, EXACT);
}

TEST(a_level_peak_stays_but_may_be_a_pool_with_room)
{
    assert_near(peak_at(DOUBLING(5e8, 5e8, 5e8), false, 40000).high, 5e8, 0);
    struct estimate bytes = peak_at(DOUBLING(5e8, 5e8, 5e8), true, 40000);
    assert_near(bytes.value, 5e8, 0);
    assert_near(bytes.high, 10 * 5e8, EXACT);
    assert_near(peak_at(DOUBLING(1e8, 2e8, 3e8, 3e8, 3e8), false, 1e6).value, 3e8, 0);
}

TEST(odd_peaks_give_sane_answers)
{
    assert_near(peak_law_at(&(struct peak_law){0}, at(1e6)).high, 0, 0);
    assert_near(peak_at(DOUBLING(0, 0, 0), false, 1e6).high, 0, 0);
    struct estimate bytes = peak_at(DOUBLING(9e8, 6e8, 3e8), false, 1e6);
    assert_true(3e8 <= bytes.low && bytes.low <= bytes.value && bytes.value <= 9e8);
    assert_near(peak_at(DOUBLING(1e8, 2e8), true, 20000).value, 2e9, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_have_a_value_an_order_and_a_name),
        cmocka_unit_test(least_squares_agree_with_the_textbook),
        cmocka_unit_test(points_that_cannot_carry_a_law_are_refused),
        cmocka_unit_test(every_shape_is_recovered_from_exact_points),
        cmocka_unit_test(two_terms_and_two_axes_are_recovered),
        cmocka_unit_test(exact_points_without_growth_give_a_constant),
        cmocka_unit_test(noisy_points_give_the_law_within_its_range),
        cmocka_unit_test(growth_faster_than_expected_must_show_at_every_step),
        cmocka_unit_test(noisy_points_without_growth_give_a_constant),
        cmocka_unit_test(amounts_come_in_batches_are_capped_or_are_padded),
        cmocka_unit_test(an_exact_peak_is_recovered_beside_a_large_fixed_part),
        cmocka_unit_test(the_slack_of_a_pool_is_not_taken_for_growth),
        cmocka_unit_test(a_level_peak_stays_but_may_be_a_pool_with_room),
        cmocka_unit_test(odd_peaks_give_sane_answers),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
