/* The replay engine, fed with steps whose outcome can be worked out on paper. Times are in
 * milliseconds, and a call costs nothing unless it says so. */
#include "tests/unit/unit.h"

#include "analyzer/replay/replay.h"

#define MS 1e6

/* A and B do not block. The last is past the run's streams, as those of a fix are. */
enum { LEGACY, BLOCKING, OTHER_BLOCKING, A, B, ON_SECOND_DEVICE, ADDED };

static struct stream streams[ADDED] = {[LEGACY] = {.is_default = true},
                                       [BLOCKING] = {.is_blocking = true},
                                       [OTHER_BLOCKING] = {.is_blocking = true},
                                       [ON_SECOND_DEVICE] = {.device = 1}};
static struct device devices[2];
static const struct run run = {.thread_count = 2,
                               .streams = {streams, .count = COUNT_OF(streams)},
                               .devices = {devices, .count = COUNT_OF(devices)}};

static struct replay_result replayed(const struct step *steps, size_t count)
{
    struct replay *replay = replay_create(&run);
    for (size_t i = 0; i < count; i++)
        replay_step(replay, &steps[i]);
    return replay_finish(replay);
}

#define REPLAYED(...)                                                                              \
    replayed((struct step[]){__VA_ARGS__}, COUNT_OF(((struct step[]){__VA_ARGS__})))
#define assert_takes(ms, ...) assert_near(REPLAYED(__VA_ARGS__).wall_ns / MS, ms, 0)

static struct step call_in(uint32_t stream)
{
    struct step step = blank_step;
    step.stream = stream;
    step.device = stream == ON_SECOND_DEVICE;
    return step;
}

static struct step host(double ms)
{
    struct step step = blank_step;
    step.gap_ns = ms * MS;
    return step;
}

static struct step work(enum engine engine, uint32_t stream, double ms)
{
    struct step step = call_in(stream);
    step.engine = engine;
    step.duration_ns = step.hold_ns = ms * MS;
    return step;
}

static struct step kernel(uint32_t stream, double ms)
{
    return work(ENGINE_KERNELS, stream, ms);
}

static struct step upload(uint32_t stream, double ms)
{
    return work(ENGINE_UPLOADS, stream, ms);
}

static struct step download(uint32_t stream, double ms)
{
    return work(ENGINE_DOWNLOADS, stream, ms);
}

/* It leaves room on the device, so only the order of streams holds others back. */
static struct step small(uint32_t stream, double ms)
{
    struct step step = kernel(stream, ms);
    step.hold_ns = 0;
    return step;
}

static struct step wait_for(enum wait wait, uint32_t stream_or_event)
{
    struct step step = call_in(wait == WAIT_EVENT ? NONE : stream_or_event);
    step.wait = wait;
    step.event = wait == WAIT_EVENT ? stream_or_event : NONE;
    return step;
}

static struct step event_call(enum signal signal, uint32_t stream)
{
    struct step step = call_in(stream);
    step.signal = signal;
    step.event = 0;
    return step;
}

static struct step second_thread(struct step step)
{
    step.thread = step.after_thread = 1;
    return step;
}

TEST(work_takes_turns_within_a_stream_only)
{
    assert_takes(15, small(A, 10), small(A, 5));
    assert_takes(10, small(A, 10), small(B, 5));
    assert_takes(10, small(A, 10), small(ADDED, 5));
    assert_takes(4 + 9, small(A, 10), host(4), small(B, 9));
}

TEST(the_host_runs_on_until_it_waits)
{
    assert_takes(10, small(A, 10), small(B, 5), host(7));
    assert_takes(5 + 7, small(A, 10), small(B, 5), wait_for(WAIT_STREAM, B), host(7));
    assert_takes(10 + 7, small(A, 10), small(B, 5), wait_for(WAIT_DEVICE, B), host(7));
    assert_takes(5 + 7, small(ON_SECOND_DEVICE, 10), small(B, 5), wait_for(WAIT_DEVICE, B),
                 host(7));
    assert_takes(20 + 7, small(A, 10), host(20), wait_for(WAIT_DEVICE, A), host(7));
}

TEST(the_legacy_stream_takes_turns_with_blocking_streams)
{
    assert_takes(10, small(BLOCKING, 10), small(OTHER_BLOCKING, 2));
    assert_takes(10 + 5 + 2, small(BLOCKING, 10), small(LEGACY, 5), small(OTHER_BLOCKING, 2));
    assert_takes(10, small(A, 10), small(LEGACY, 5), small(B, 7), small(ADDED, 8));
    assert_takes(10 + 3, small(BLOCKING, 10), wait_for(WAIT_STREAM, LEGACY), host(3));
    assert_takes(10, small(A, 10), wait_for(WAIT_STREAM, LEGACY), host(3));
}

TEST(an_event_stands_for_the_work_before_its_record)
{
    struct step record = event_call(SIGNAL_RECORD_EVENT, A),
                await = event_call(SIGNAL_AWAIT_EVENT, B);
    assert_takes(10 + 25, small(A, 10), record, small(A, 20), await, small(B, 25));
    assert_takes(10 + 25, small(A, 10), record, small(A, 20), wait_for(WAIT_EVENT, 0), host(25));
    assert_takes(30 + 25, small(A, 10), record, small(A, 20), record, await, small(B, 25));
    assert_takes(10 + 25, small(A, 10), record, await, small(A, 20), record, small(B, 25));
    assert_takes(25, small(A, 10), await, small(B, 25));
    assert_takes(25, small(A, 10), record, await, host(25));
}

TEST(an_event_can_span_a_device)
{
    assert_takes(10 + 4, small(A, 3), small(B, 10), event_call(SIGNAL_RECORD_DEVICE, A),
                 event_call(SIGNAL_AWAIT_EVENT, ON_SECOND_DEVICE), small(ON_SECOND_DEVICE, 4));
    assert_takes(10 + 4, small(ON_SECOND_DEVICE, 10),
                 event_call(SIGNAL_RECORD_EVENT, ON_SECOND_DEVICE),
                 event_call(SIGNAL_DEVICE_AWAITS, A), small(B, 4));
}

TEST(an_engine_does_one_thing_at_a_time)
{
    assert_takes(10 + 5, kernel(A, 10), kernel(B, 5));
    assert_takes(10 + 5, upload(A, 10), upload(B, 5));
    assert_takes(10, kernel(A, 10), upload(B, 9), download(ADDED, 8));
    assert_takes(10, kernel(A, 10), kernel(ON_SECOND_DEVICE, 5));
    /* Two kernels in a row, and the copies at either end that nothing hides. */
    assert_takes(2 + 3 + 3 + 2, upload(A, 2), kernel(A, 3), download(A, 2), upload(B, 2),
                 kernel(B, 3), download(B, 2));
}

/* A's kernel waits for its upload, which leaves the engine free for the first 10 ms. */
TEST(later_work_fills_a_hole_if_it_fits)
{
    assert_takes(10 + 5, upload(A, 10), kernel(A, 5), kernel(B, 8));
    assert_takes(10 + 5 + 12, upload(A, 10), kernel(A, 5), kernel(B, 12));
}

TEST(a_blocking_copy_holds_its_thread)
{
    struct step copy = download(A, 10);
    copy.wait = WAIT_OWN_WORK;
    copy.cost_ns = 1 * MS;
    copy.tail_ns = 2 * MS;
    assert_takes(1 + 10 + 2 + 3, copy, host(3));
    assert_takes(5 + 10 + 2 + 3, kernel(A, 5), copy, host(3));
    copy.tail_ns = -4 * MS;
    assert_takes(1 + 10 - 4 + 6, copy, host(6));
    assert_takes(1 + 10, copy, host(3));
}

TEST(work_starts_after_one_of_its_two_delays)
{
    struct step delayed = kernel(A, 10);
    delayed.idle_delay_ns = 2 * MS;
    delayed.busy_delay_ns = 1 * MS;
    assert_takes(2 + 10, delayed);
    assert_takes(5 + 1 + 10, kernel(A, 5), delayed);
    assert_takes(5 + 1 + 10, kernel(B, 5), delayed);
}

TEST(threads_run_side_by_side_and_share_the_device)
{
    assert_takes(10, host(10), second_thread(host(7)));
    assert_takes(10 + 5, kernel(A, 10), second_thread(kernel(B, 5)));
    assert_takes(10 + 7, kernel(A, 10), second_thread(wait_for(WAIT_DEVICE, B)),
                 second_thread(host(7)), host(12));
    struct step handed_over = second_thread(host(7));
    handed_over.after_thread = 0;
    assert_takes(10 + 7, host(10), handed_over);
    assert_takes(20, second_thread(host(20)), host(10), handed_over);
}

/* The last launch gets the place of the sixth, when that has ended. */
TEST(a_full_queue_holds_the_host_back)
{
    static struct step steps[REPLAY_QUEUE_DEPTH + 6 + 1];
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        steps[i] = i + 1 < COUNT_OF(steps) ? kernel(A, 1) : host(2000);
    assert_near(replayed(steps, COUNT_OF(steps)).wall_ns / MS, 6 + 2000, 0);
    assert_near(replayed(steps + 6, COUNT_OF(steps) - 6).wall_ns / MS, 2000, 0);
}

/* The second stretch of host code is hidden by the device's work. */
TEST(classes_add_up_to_the_wall_time)
{
    struct step start = blank_step, copy = upload(A, 10);
    start.start_up_ns = 100 * MS;
    copy.per_byte_share = 0.75;
    struct replay_result result = REPLAYED(start, host(20), copy, kernel(A, 30), host(5));
    assert_near(result.wall_ns / MS, 100 + 20 + 10 + 30, 0);
    assert_near(result.classes[CLASS_HOST] / MS, 20, 0);
    assert_near(result.classes[CLASS_LINEAR] / MS, 7.5, 0);
    assert_near(result.classes[CLASS_COMPUTATION] / MS, 30, 0);
    assert_near(result.classes[CLASS_CONSTANT] / MS, 100 + 2.5, 0);
}

TEST(an_excerpt_counts_by_its_weight)
{
    const struct excerpt excerpts[] = {{.weight = 1}, {.weight = 5, .follows_gap = true}};
    struct step first = kernel(A, 10), second = kernel(A, 3);
    first.excerpt = &excerpts[0];
    second.excerpt = &excerpts[1];
    second.gap_ns = 2 * MS;
    assert_takes(10 + 5 * (2 + 3), first, second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_takes_turns_within_a_stream_only),
        cmocka_unit_test(the_host_runs_on_until_it_waits),
        cmocka_unit_test(the_legacy_stream_takes_turns_with_blocking_streams),
        cmocka_unit_test(an_event_stands_for_the_work_before_its_record),
        cmocka_unit_test(an_event_can_span_a_device),
        cmocka_unit_test(an_engine_does_one_thing_at_a_time),
        cmocka_unit_test(later_work_fills_a_hole_if_it_fits),
        cmocka_unit_test(a_blocking_copy_holds_its_thread),
        cmocka_unit_test(work_starts_after_one_of_its_two_delays),
        cmocka_unit_test(threads_run_side_by_side_and_share_the_device),
        cmocka_unit_test(a_full_queue_holds_the_host_back),
        cmocka_unit_test(classes_add_up_to_the_wall_time),
        cmocka_unit_test(an_excerpt_counts_by_its_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
