/* An engine does one thing at a time, however far apart the threads that book it are. */
#include "tests/unit/unit.h"

#include "analyzer/replay/bookings.h"

enum { HOLD_NS = 50000, COPIES = 20000 };

/* Two threads take turns to book. The second starts when the first is far ahead. Each pauses for
 * about `pause_ns` between its copies. Returns when the later one is done. */
static double end_of_two_threads(double pause_ns)
{
    unsigned short seed[3] = {0};
    struct bookings bookings = {0};
    double now_ns[2] = {0};
    for (int i = 0; i < COPIES + COPIES / 2; i++) {
        for (int thread = i >= COPIES; thread <= (i >= COPIES / 2); thread++) {
            now_ns[thread] = book(&bookings, now_ns[thread], HOLD_NS, 0) + HOLD_NS;
            now_ns[thread] += 2 * erand48(seed) * pause_ns;
        }
    }
    return fmax(now_ns[0], now_ns[1]);
}

TEST(a_thread_that_is_behind_finds_no_room_on_a_busy_engine)
{
    assert_true(end_of_two_threads(HOLD_NS / 10.0) >= 2.0 * COPIES * HOLD_NS);
}

TEST(it_is_not_held_up_on_an_idle_one)
{
    assert_near(end_of_two_threads(9.0 * HOLD_NS), 10.0 * COPIES * HOLD_NS, 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_is_behind_finds_no_room_on_a_busy_engine),
        cmocka_unit_test(it_is_not_held_up_on_an_idle_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
