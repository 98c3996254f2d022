/* Sizes and times as people type and read them: params.h and units.h. */
#include "tests/unit/unit.h"

#include "analyzer/base/memory.h"
#include "analyzer/base/params.h"
#include "analyzer/base/units.h"

struct reading {
    const char *text;
    int64_t value;
};

TEST(sizes_take_decimal_and_binary_prefixes)
{
    static const struct reading good[] = {{"4096", 4096},     {"1e6", 1000000},
                                          {"64k", 64000},     {"2Gi", INT64_C(2) << 30},
                                          {"1.5MB", 1500000}, {"9P", 9000000000000000}};
    static const char *const bad[] = {"",    "0",     "-1",  " 1",    "0x10", "inf",
                                      "nan", "1e999", "10P", "1,000", "4Q",   "1Kx"};
    double value = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(size_parse(good[i].text, &value));
        assert_int_equal(value, good[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(size_parse(bad[i], &value));
}

TEST(params_come_back_as_typed)
{
    struct params params;
    assert_null(params_parse("n=9007199254740, m=1.5", false, &params));
    assert_owned_string(params_exact_text(&params), "n=9007199254740,m=1.5");
    assert_owned_string(params_text(&params), "n=9,007,199,254,740 m=1.5");
}

TEST(bad_params_name_their_cause)
{
    static const char *const cases[][2] = {{"n=1,000", "thousands"},
                                           {"n=1,n=2", "twice"},
                                           {"2n=1", "NAME=SIZE"},
                                           {"n=big", "a size is"},
                                           {"a=1,b=1,c=1,d=1,e=1,f=1,g=1,h=1,i=1", "more than 8"},
                                           {"a_name_of_exactly_32_characters_=1", "NAME=SIZE"}};
    struct params params;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = params_parse(cases[i][0], false, &params);
        assert_true(problem && strstr(problem, cases[i][1]));
    }
}

TEST(times_need_their_unit)
{
    static const struct reading good[] = {
        {"0", 0},        {"1.5s", 1500000000}, {".5ms", 500000},      {"40 us", 40000},
        {"40µs", 40000}, {"1e3ns", 1000},      {"2min", 120000000000}};
    static const char *const bad[] = {"",     ".",    ".s",    "s",   "15", "-1s",
                                      "1,5s", "0x1s", "1e99s", "1MS", "1s "};
    int64_t ns = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(duration_parse(good[i].text, &ns));
        assert_int_equal(ns, good[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(duration_parse(bad[i], &ns));
}

static void assert_label(struct label label, const char *expected)
{
    assert_string_equal(label.text, expected);
}

TEST(rounding_never_gives_a_fourth_digit)
{
    assert_label(duration_text(999400), "999 us");
    assert_label(duration_text(999600), "1.00 ms");
    assert_label(duration_text(9996e6), "10.0 s");
    assert_label(duration_text(599e9), "599 s");
    assert_label(duration_text(600e9), "10.0 min");
    assert_label(bytes_text(99960), "100 kB");
    assert_label(rate_text(8.1), "8.10 GB/s");
    assert_label(rate_text(0.4e-9), "<1 B/s");
}

TEST(counts_and_shares)
{
    assert_label(count_text(999), "999");
    assert_label(count_text(1234567), "1,234,567");
    assert_label(count_text(1e18), "1e+18");
    assert_label(percent_text(0), "0%");
    assert_label(percent_text(0.004), "<1%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_take_decimal_and_binary_prefixes),
                                       cmocka_unit_test(params_come_back_as_typed),
                                       cmocka_unit_test(bad_params_name_their_cause),
                                       cmocka_unit_test(times_need_their_unit),
                                       cmocka_unit_test(rounding_never_gives_a_fourth_digit),
                                       cmocka_unit_test(counts_and_shares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
