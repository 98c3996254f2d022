/* What a timeline keeps when it cannot keep everything. */
#include "tests/unit/unit.h"

#include "analyzer/output/html/markup.h"

enum { SLICES = 40000, PITCH_NS = 1000, STOP_NS = 30000 * PITCH_NS };

/* Half of the time is busy. Amounts are noise, which does not pack. */
static struct timeline *filled(size_t most_slices)
{
    struct timeline *timeline = timeline_create(NULL, (int64_t)SLICES * PITCH_NS, most_slices);
    APPEND(timeline->stops) = (struct stop){"Stop", STOP_NS, STOP_NS + 100 * PITCH_NS};
    uint32_t label = timeline_label(timeline, (struct slice_label){.name = "call"});
    do {
        uint64_t noise = 1;
        for (int64_t i = 0; i < SLICES; i++) {
            noise = noise * 6364136223846793005 + 1442695040888963407;
            timeline_add(
                timeline, LANE_CALLS, 0,
                (struct slice){i * PITCH_NS, PITCH_NS / 2, (int64_t)(noise >> 24), .label = label});
        }
    } while (!timeline_settle(timeline));
    timeline->lanes.items[0]->name = "calls";
    return timeline;
}

/* Each slice is either there, or in a stretch that is said to be summarised. */
static void assert_whole_around_the_stop(const struct timeline *timeline)
{
    const struct lane *lane = timeline->lanes.items[0];
    const struct span *spans = timeline->summarised.items;
    int64_t first_ns = lane->slices.items->start_ns, last_ns = LAST(lane->slices).start_ns;
    assert_int_equal(lane->slices.count, (last_ns - first_ns) / PITCH_NS + 1);
    assert_int_equal(timeline->summarised.count, 2);
    assert_true(spans[0].start_ns == 0 && first_ns - PITCH_NS < spans[0].end_ns);
    assert_true(spans[1].start_ns <= last_ns + PITCH_NS && spans[1].end_ns == timeline->length_ns);
    assert_true(spans[0].end_ns < STOP_NS && STOP_NS + 100 * PITCH_NS < spans[1].start_ns);
    for (size_t bin = 0; bin < SUMMARY_BINS; bin++)
        assert_near(lane->bins[bin], 0.5, 0.05);
}

TEST(all_slices_are_kept_if_they_fit)
{
    struct timeline *timeline = filled(SLICES);
    assert_int_equal(timeline->lanes.items[0]->slices.count, SLICES);
    assert_int_equal(timeline->summarised.count, 0);
    timeline_destroy(timeline);
}

TEST(of_too_many_slices_those_around_a_stop_are_kept)
{
    struct timeline *timeline = filled(1000);
    assert_near((double)timeline->kept_slices, 1000, 0.01);
    assert_int_equal(timeline->all_slices, SLICES);
    assert_whole_around_the_stop(timeline);
    timeline_destroy(timeline);
}

TEST(slices_that_pack_badly_are_summarised_until_they_fit)
{
    enum { MOST_BYTES = 30000, MARKUP_BYTES = 200 };
    struct view *view = view_create("Test", (struct view_options){0});
    struct chart *chart =
        add_chart(view, NULL, (struct chart){.explorer = EXPLORER_RUN, .most_bytes = MOST_BYTES});
    APPEND(chart->timelines) = filled(SLICES);
    char *text = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&text, &size);
    write_explorer(page, chart);
    fclose(page);
    assert_in_range(size, MOST_BYTES, MOST_BYTES * 4 / 3 + MARKUP_BYTES);
    assert_whole_around_the_stop(chart->timelines.items[0]);
    free(text);
    view_destroy(view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_slices_are_kept_if_they_fit),
        cmocka_unit_test(of_too_many_slices_those_around_a_stop_are_kept),
        cmocka_unit_test(slices_that_pack_badly_are_summarised_until_they_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
