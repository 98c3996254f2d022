/* Laws of growth, fitted to points that a known formula made. Noise is seeded. */
#include "tests/unit/unit.h"

#include "analyzer/predict/amount_law.h"
#include "analyzer/predict/host_law.h"

#define MIB 1048576.0
#define EXACT 1e-9

static const struct term constant, linear = {.powers = {1}}, square = {.powers = {2}},
                                   cube = {.powers = {3}}, n_log_n = {{1}, {1}};
static const double doubling_sizes[] = {1000, 2000, 4000, 8000, 16000};

static term_list candidates;
static point_list points;
static struct amount_prior prior, of_memory;
static struct rivals fitted;
static unsigned short seed[3];

static int set_up(void **state __attribute__((unused)))
{
    candidates = term_candidates(1);
    prior = (struct amount_prior){&candidates, linear, linear, .has_one_axis = true};
    of_memory = prior;
    of_memory.kind = AMOUNT_OF_MEMORY;
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    free(candidates.items);
    free(points.items);
    rivals_destroy(&fitted);
    return 0;
}

static struct size at(double n)
{
    return (struct size){{n, 1}};
}

/* Both last until the next call of either. */
static const point_list *given(const double *sizes, const double *values, size_t count)
{
    points.count = 0;
    for (size_t i = 0; i < count; i++)
        APPEND(points) = (struct observation){at(sizes[i]), values[i], 1};
    return &points;
}

#define DOUBLING(...)                                                                              \
    given(doubling_sizes, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

/* Each value is off by up to `share`, evenly spread, and states the deviation of that. */
static const point_list *formula(double fixed, double factor, struct term term, double share)
{
    points.count = 0;
    for (size_t i = 0; i < COUNT_OF(doubling_sizes); i++) {
        struct size size = at(doubling_sizes[i]);
        double value = fixed + factor * term_at(&term, size);
        APPEND(points) = (struct observation){size, value * (1 + share * (2 * erand48(seed) - 1)),
                                              value * share / sqrt(3)};
    }
    return &points;
}

static point_list copy_of(const point_list *list)
{
    return (point_list){duplicate(list->items, list->count * sizeof *list->items), list->count,
                        list->count};
}

/* Both replace `fitted`. */
static void fit_amount(const point_list *list, const struct amount_prior *kind)
{
    rivals_destroy(&fitted);
    fitted = amount_law_fit(copy_of(list), kind);
}

static void fit_time(const point_list *list, struct term data)
{
    rivals_destroy(&fitted);
    fitted = time_law_fit(copy_of(list), &(struct time_prior){&candidates, .data = data});
}

static struct estimate answer(double n)
{
    return rivals_at(&fitted, at(n), NULL);
}

static bool grows_as(struct term term)
{
    struct term leading = law_leading_term(rivals_best(&fitted), at(1e6));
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
    const point_list *three = given((double[]){1, 2, 3}, (double[]){1, 3, 2}, 3);
    assert_near(law_fit_terms(three, (struct term[]){linear, constant}, 2, &law), 1.5, EXACT);
    assert_near(law_at(&law, at(10)), 6, EXACT);
    assert_near(hypot(10 * law.errors[0][0], 10 * law.errors[0][1] + law.errors[1][1]),
                sqrt(1.0 / 3 + 32), EXACT);
}

TEST(points_that_cannot_carry_a_law_are_refused)
{
    struct law law;
    const struct term line[] = {linear, constant};
    assert_true(isinf(law_fit_terms(DOUBLING(5), line, 2, &law)));
    assert_true(isinf(law_fit_terms(DOUBLING(30, 20, 10), line, 2, &law)));
    assert_true(isinf(law_fit_terms(DOUBLING(1, 2, 4), (struct term[]){linear, linear}, 2, &law)));
    assert_true(
        isinf(law_fit_terms(given((double[]){8, 8, 8}, (double[]){1, 2, 3}, 3), line, 2, &law)));
}

TEST(every_shape_is_recovered_from_exact_points)
{
    FOR_EACH (candidate, candidates) {
        /* Whole numbers are held exactly up to about 1e15. */
        double factor = 1e12 / term_at(&candidate->term, at(16000));
        fit_amount(formula(5e6 + 1, factor, candidate->term, 0), &prior);
        assert_true(grows_as(candidate->term));
        assert_near(answer(1e6).value, 5e6 + 1 + factor * term_at(&candidate->term, at(1e6)), 1e-6);
    }
}

TEST(two_terms_and_two_axes_are_recovered)
{
    /* The pairs of n things: n (n - 1) / 2. */
    fit_amount(DOUBLING(499500, 1999000, 7998000, 31996000, 127992000), &prior);
    assert_near(answer(1e6).value, 499999500000, 1e-6);

    points.count = 0;
    for (int n = 100; n <= 400; n *= 2) {
        for (int m = 30; m <= 90; m += 30)
            APPEND(points) = (struct observation){{{n, m}}, 8.0 * n * n * m, 0};
    }
    AUTO_FREE term_list of_two = term_candidates(2);
    fit_amount(&points, &(struct amount_prior){&of_two, .data = {.powers = {1, 1}}});
    assert_near(rivals_at(&fitted, (struct size){{1000, 7}}, NULL).value, 56e6, 1e-6);
}

TEST(exact_points_without_growth_give_a_constant)
{
    const double cases[][3] = {{0, 0, 0}, {7, 7, 7}, {1001, 1000, 999}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fit_amount(given(doubling_sizes, cases[i], 3), &prior);
        assert_near(answer(1e9).value, cases[i][2], 1e-9);
    }
    fit_amount(DOUBLING(42), &prior);
    assert_near(answer(1e9).value, 42, 0);
}

/* With 2% of noise, at ten times the largest size. Noise alone now and then looks like growth, and
 * the ranges claim 90%. */
TEST(noisy_points_give_the_law_within_its_range)
{
    enum { ROUNDS = 100 };
    const struct term shapes[] = {constant, linear, square, cube};
    for (const struct term *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        double factor = 1e8 / term_at(shape, at(16000)),
               truth = 1e7 + factor * term_at(shape, at(160000));
        int recovered = 0, held = 0;
        for (int round = 0; round < ROUNDS; round++) {
            fit_time(formula(1e7, factor, *shape, 0.02), shape == shapes ? linear : *shape);
            struct estimate estimate = answer(160000);
            recovered += grows_as(*shape) && fabs(estimate.value / truth - 1) < 0.05;
            held += estimate.low <= truth && truth <= estimate.high;
        }
        assert_in_range(recovered, 0.9 * ROUNDS, ROUNDS);
        assert_in_range(held, 0.9 * ROUNDS, ROUNDS);
    }
}

TEST(growth_faster_than_the_data_needs_more_than_one_jump)
{
    fit_time(formula(1e6, 1, square, 0.01), linear);
    assert_true(grows_as(square));
    fit_time(DOUBLING(1e6, 1e6, 1e6, 1e6, 5e6), linear);
    assert_true(grows_as(linear) || grows_as(constant));
    /* Each item costs twice as much once the data has left a cache. */
    fit_time(DOUBLING(1e6, 2e6, 4e6, 8e6, 32e6), linear);
    assert_near(answer(160000).value, 320e6, 0.03);
}

TEST(a_cold_first_run_does_not_hide_growth)
{
    fit_time(DOUBLING(500e6, 20e6, 40e6, 80e6, 160e6), linear);
    assert_near(answer(160000).value, 1600e6, 0.03);
}

TEST(noisy_points_without_growth_give_a_constant)
{
    fit_time(DOUBLING(0, 0, 0), linear);
    assert_near(answer(1e9).value, 0, 0);
    fit_time(DOUBLING(5e6, 5e6), linear);
    assert_near(answer(1e9).value, 5e6, EXACT);
    fit_time(DOUBLING(9e6, 6e6, 3e6), linear);
    assert_near(answer(1e9).value, 3e6, 0.05);
}

/* Rising points of no law at all: flat stretches, jumps and steep climbs, at uneven sizes. */
static const point_list *any_rise(void)
{
    double n = 1 + floor(1000 * erand48(seed)), value = floor(exp(15 * erand48(seed)));
    points.count = 0;
    for (int count = 2 + (int)(5 * erand48(seed)); count > 0; count--) {
        APPEND(points) = (struct observation){at(n), value, 0.05 * value * erand48(seed)};
        n = ceil(n * (1.1 + 2 * erand48(seed)));
        value = erand48(seed) < 0.25 ? value : ceil(value * exp(2 * pow(erand48(seed), 2)));
    }
    return &points;
}

TEST(no_answer_falls_where_the_measurements_did_not)
{
    for (int round = 0; round < 300; round++) {
        if (round % 3)
            fit_amount(any_rise(), round % 3 == 1 ? &prior : &of_memory);
        else
            fit_time(any_rise(), linear);
        double before = 0, least = points.items[0].size.axes[0] / 10;
        for (int i = 0; i < 80; i++) {
            struct estimate now = answer(least * pow(1.15, i));
            assert_true(now.value >= before * (1 - EXACT) && isfinite(now.high));
            assert_true(now.low <= now.value && now.value <= now.high);
            before = now.value;
        }
    }
}

TEST(leaving_out_a_smaller_size_hardly_moves_a_noisy_law)
{
    const struct term shapes[] = {linear, square, cube};
    for (int round = 0; round < 60; round++) {
        struct term shape = shapes[round % 3];
        fit_time(formula(1e7 * erand48(seed),
                         1e10 / term_at(&shape, at(16000)) * (0.1 + erand48(seed)), shape, 0.05),
                 linear);
        double whole = answer(48000).value;
        for (size_t i = (size_t)round / 3 % 4; i + 1 < points.count; i++)
            points.items[i] = points.items[i + 1];
        points.count--;
        fit_time(&points, linear);
        assert_near(answer(48000).value, whole, 0.15);
    }
}

TEST(amounts_come_in_batches_are_capped_or_are_padded)
{
    /* Three calls for each batch of 1,500: 100 batches at 150,000. */
    fit_amount(DOUBLING(3, 6, 9, 18, 33), &prior);
    assert_near(answer(150000).value, 300, 0.05);
    assert_near(rivals_best(&fitted)->step, 3, 0);

    fit_amount(DOUBLING(250, 500, 1000, 1056, 1056), &prior);
    assert_near(answer(3000).value, 750, 1e-6);
    assert_near(answer(1e9).value, 1056, EXACT);

    fit_amount(DOUBLING(4096, 8192, 16384, 32768, 65536), &prior);
    assert_near(answer(70000).value, 4 * 131072, EXACT);

    fit_amount(DOUBLING(0, 0, 0, 0, 80), &prior);
    assert_near(answer(32000).value, 160, EXACT);
}

TEST(an_exact_peak_is_recovered_beside_a_large_fixed_part)
{
    fit_amount(formula(3072e6 + 512, 4, square, 0), &of_memory);
    struct estimate bytes = answer(1e5);
    assert_true(grows_as(square));
    assert_near(law_growth(rivals_best(&fitted), at(16000)).constant_share, 0.75, 1e-6);
    assert_near(bytes.low, 43072e6, 1e-6);
    assert_near(bytes.value, 43072e6, 1e-6);
    assert_near(bytes.high, 43072e6, 1e-6);
}

/* 100 MB and 50 kB an item, rounded up to blocks of 20 MiB. */
TEST(the_slack_of_a_pool_is_not_taken_for_growth)
{
    const double block = 20 * MIB;
    fit_amount(DOUBLING(8 * block, 10 * block, 15 * block, 24 * block, 43 * block), &of_memory);
    struct estimate bytes = answer(160000);
    assert_near(bytes.value, 8100e6, 0.03);
    assert_true(bytes.low < 8100e6 && 8100e6 < bytes.high);
    assert_near(answer(4000).value, 15 * block, EXACT);
}

TEST(odd_peaks_give_sane_answers)
{
    assert_near(rivals_at(&(struct rivals){0}, at(1e6), NULL).high, 0, 0);
    fit_amount(DOUBLING(1e8, 2e8, 3e8, 3e8, 3e8), &of_memory);
    assert_near(answer(1e6).value, 3e8, EXACT);
    fit_amount(DOUBLING(9e8, 6e8, 3e8), &of_memory);
    assert_near(answer(1e6).value, 3e8, EXACT);
    fit_amount(DOUBLING(1e8, 2e8), &of_memory);
    assert_near(answer(20000).value, 2e9, 0.01);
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
        cmocka_unit_test(growth_faster_than_the_data_needs_more_than_one_jump),
        cmocka_unit_test(a_cold_first_run_does_not_hide_growth),
        cmocka_unit_test(noisy_points_without_growth_give_a_constant),
        cmocka_unit_test(no_answer_falls_where_the_measurements_did_not),
        cmocka_unit_test(leaving_out_a_smaller_size_hardly_moves_a_noisy_law),
        cmocka_unit_test(amounts_come_in_batches_are_capped_or_are_padded),
        cmocka_unit_test(an_exact_peak_is_recovered_beside_a_large_fixed_part),
        cmocka_unit_test(the_slack_of_a_pool_is_not_taken_for_growth),
        cmocka_unit_test(odd_peaks_give_sane_answers),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
