/* Merging summaries. */
#include "tests/unit/unit.h"

#include "analyzer/summary/summary.h"

static const char upload[] = "pageable-transfer", waits[] = "sync-in-loop";
static const char *const places[] = {"a.c:1", "a.c:10", "a.c:2", "b.c:1"};
static const char *const alone[] = {"|a.c:1|", "|a.c:10|", "|a.c:2|", "|b.c:1|"};

static void add_finding(struct summary *summary, const char *id, size_t place, const char *lines,
                        double saving_ns)
{
    APPEND(summary->findings) = (struct finding_summary){
        .id = id, .where = places[place], .lines = lines, .saving_ns = {.value = saving_ns}};
}

/* Small numbers, so that savings tie. */
static struct summary random_summary(unsigned short random[3])
{
    static const char *const actions[] = {"scale", "upload"};
    struct summary summary = {.wall_ns = nrand48(random), .peak_device_bytes = nrand48(random)};
    summary.classes[nrand48(random) % CLASS_COUNT] = summary.wall_ns;
    summary.parts[nrand48(random) % PART_COUNT] = summary.wall_ns;
    for (size_t i = 0; i < COUNT_OF(places) * COUNT_OF(actions); i++) {
        if (nrand48(random) % 2)
            APPEND(summary.sites) = (struct site_summary){places[i / 2], actions[i % 2],
                                                          nrand48(random), nrand48(random)};
        if (nrand48(random) % 2)
            add_finding(&summary, i % 2 ? upload : waits, i / 2, alone[i / 2],
                        (double)(nrand48(random) % 3));
    }
    return summary;
}

static struct summary merged(const struct summary *left, const struct summary *right)
{
    struct summary sum = {0};
    summary_merge(&sum, left);
    summary_merge(&sum, right);
    return sum;
}

static void identify(struct summary *parts, uint32_t count)
{
    finding_summaries known = {0};
    for (uint32_t i = 0; i < count; i++)
        summary_identify_findings(&parts[i], i, &known);
    free(known.items);
}

static void destroy(struct summary *summaries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        summary_destroy(&summaries[i]);
}

static void assert_same(const struct summary *left, const struct summary *right)
{
    assert_memory_equal(left, right, offsetof(struct summary, sites));
    assert_int_equal(left->sites.count, right->sites.count);
    assert_memory_equal(left->sites.items, right->sites.items,
                        left->sites.count * sizeof *left->sites.items);
    assert_int_equal(left->findings.count, right->findings.count);
    assert_memory_equal(left->findings.items, right->findings.items,
                        left->findings.count * sizeof *left->findings.items);
}

TEST(the_grouping_of_merges_makes_no_difference)
{
    unsigned short random[3] = {1, 2, 3};
    for (int round = 0; round < 200; round++) {
        struct summary all[8] = {0};
        for (size_t i = 0; i < 3; i++)
            all[i] = random_summary(random);
        identify(all, 3);
        all[3] = merged(&all[0], &all[1]);
        all[4] = merged(&all[1], &all[2]);
        all[5] = merged(&all[3], &all[2]);
        all[6] = merged(&all[0], &all[4]);
        assert_same(&all[5], &all[6]);
        all[7] = merged(&all[0], &(struct summary){0});
        assert_same(&all[0], &all[7]);
        destroy(all, COUNT_OF(all));
    }
}

TEST(times_and_totals_add_up_and_peaks_do_not)
{
    struct summary one = {.wall_ns = 5, .peak_device_bytes = 70, .peak_pinned_bytes = 1};
    struct summary other = {.wall_ns = 7, .peak_device_bytes = 2, .peak_pinned_bytes = 3};
    one.classes[CLASS_HOST] = one.parts[PART_HOST] = 5;
    other.classes[CLASS_HOST] = other.parts[PART_HOST] = 7;
    /* Every member, so that a new one cannot be forgotten. */
    struct totals expected;
    memset(&one.totals, 1, sizeof expected);
    memset(&other.totals, 2, sizeof expected);
    memset(&expected, 3, sizeof expected);
    struct summary sum = merged(&one, &other);
    assert_true(sum.wall_ns == 12 && sum.classes[CLASS_HOST] == 12 && sum.parts[PART_HOST] == 12);
    assert_memory_equal(&sum.totals, &expected, sizeof expected);
    assert_true(sum.peak_device_bytes == 70 && sum.peak_pinned_bytes == 3);
}

TEST(sites_merge_by_their_line_and_action)
{
    const char *scale = "scale", *copy = "upload";
    struct summary all[3] = {0};
    APPEND(all[0].sites) = (struct site_summary){places[0], copy, 1, 10};
    APPEND(all[0].sites) = (struct site_summary){places[3], scale, 2, 20};
    APPEND(all[1].sites) = (struct site_summary){places[0], scale, 4, 40};
    APPEND(all[1].sites) = (struct site_summary){places[0], copy, 8, 80};
    all[2] = merged(&all[0], &all[1]);
    struct site_summary expected[] = {
        {places[0], scale, 4, 40}, {places[0], copy, 9, 90}, {places[3], scale, 2, 20}};
    assert_int_equal(all[2].sites.count, COUNT_OF(expected));
    assert_memory_equal(all[2].sites.items, expected, sizeof expected);
    destroy(all, COUNT_OF(all));
}

TEST(a_finding_of_two_parts_is_one_with_the_larger_saving)
{
    struct summary all[3] = {0};
    add_finding(&all[0], upload, 0, alone[0], 5);
    add_finding(&all[1], waits, 0, alone[0], 9);
    add_finding(&all[1], upload, 0, alone[0], 7);
    add_finding(&all[1], upload, 0, alone[0], 1); /* the download on that line */
    identify(all, 2);
    all[2] = merged(&all[0], &all[1]);
    const struct finding_summary *found = all[2].findings.items;
    assert_int_equal(all[2].findings.count, 3);
    assert_true(found->saving_ns.value == 7 && found->total_saving_ns == 12);
    assert_true(found->part == 1 && found->part_count == 2 && found[2].part_count == 1);
    destroy(all, COUNT_OF(all));
}

TEST(a_spread_finding_is_the_same_whichever_line_leads)
{
    struct summary all[3] = {0};
    add_finding(&all[0], upload, 1, "|a.c:10|a.c:2|", 5);
    add_finding(&all[1], upload, 2, "|a.c:2|b.c:1|", 5);
    add_finding(&all[2], upload, 0, alone[0], 5);
    identify(all, 3);
    assert_int_equal(all[1].findings.items->identity, all[0].findings.items->identity);
    assert_int_not_equal(all[2].findings.items->identity, all[0].findings.items->identity);
    destroy(all, COUNT_OF(all));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grouping_of_merges_makes_no_difference),
        cmocka_unit_test(times_and_totals_add_up_and_peaks_do_not),
        cmocka_unit_test(sites_merge_by_their_line_and_action),
        cmocka_unit_test(a_finding_of_two_parts_is_one_with_the_larger_saving),
        cmocka_unit_test(a_spread_finding_is_the_same_whichever_line_leads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
