/* Which launches a counter run may read, where kernels overlap. */
#include "analyzer/commands/counter_plan.h"
#include "analyzer/run/builder.h"
#include "tests/unit/unit.h"

enum { WAITER, BETWEEN, AWAITED, LATER, SMALL = 1, LARGE = 10000 };

static const char *const names[] = {"waiter", "between", "awaited", "later"};

struct launch {
    int64_t name, stream, blocks, start_us, end_us;
};

/* A letter for each name: r if it is to be read, and w if it may wait. */
static void assert_plan(const struct launch *launches, size_t count, const char *expected)
{
    AUTO(run_release) struct run *run = run_create("plan");
    struct builder *builder = builder_create(run, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        builder_add_string(builder, (int64_t)i, names[i], strlen(names[i]));
    struct device *device = builder_device(builder, 0);
    device->compute_major = 9, device->multiprocessors = 100;
    device->threads_per_multiprocessor = 2048, device->registers_per_multiprocessor = 65536;
    for (size_t i = 0; i < count; i++) {
        struct call_row call;
        struct work_row work;
        memset(&call, 0xff, sizeof call);
        memset(&work, 0xff, sizeof work);
        call.correlation_id = work.correlation_id = call.start_ns = (int64_t)i + 1;
        call.operation = work.operation = OP_LAUNCH;
        call.thread_id = call.duration_ns = 1, call.flags = work.device_id = 0;
        work.name_id = launches[i].name, work.stream_id = launches[i].stream;
        work.start_ns = 1000 * launches[i].start_us;
        work.duration_ns = 1000 * launches[i].end_us - work.start_ns;
        work.grid_x = launches[i].blocks, work.block_x = 256;
        work.grid_y = work.grid_z = work.block_y = work.block_z = 1;
        builder_add_call(builder, &call);
        builder_add_work(builder, &work);
    }
    assert_null(builder_finish(builder));
    AUTO(counter_plan_destroy) counter_plan plan = counter_plan_make(run);
    char found[] = "----";
    FOR_EACH (launch, plan) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (strcmp(launch->kernel, names[i]) == 0)
                found[i] = launch->left_out == ABSENT          ? 'r'
                           : launch->left_out == LEFT_MAY_WAIT ? 'w'
                                                               : '?';
        }
    }
    assert_string_equal(found, expected);
}

#define ASSERT_PLAN(expected, ...)                                                                 \
    assert_plan((struct launch[]){__VA_ARGS__}, COUNT_OF(((struct launch[]){__VA_ARGS__})),        \
                expected)

TEST(a_kernel_that_may_wait_for_a_later_one_rules_out_all_up_to_that)
{
    ASSERT_PLAN("wwwr", {WAITER, 1, SMALL, 10, 100}, {BETWEEN, 1, LARGE, 100, 150},
                {AWAITED, 2, SMALL, 50, 90}, {LATER, 1, LARGE, 200, 300});
}

TEST(a_kernel_that_fills_the_gpu_waits_for_none)
{
    ASSERT_PLAN("r-r-", {WAITER, 1, LARGE, 10, 100}, {AWAITED, 2, LARGE, 90, 190});
}

TEST(nor_does_one_whose_successor_in_its_stream_starts_early)
{
    ASSERT_PLAN("r-r-", {WAITER, 1, SMALL, 10, 100}, {AWAITED, 1, SMALL, 90, 190});
}

TEST(a_launch_that_ran_alone_stands_for_those_that_did_not)
{
    ASSERT_PLAN("r-w-", {WAITER, 1, SMALL, 10, 100}, {AWAITED, 2, SMALL, 50, 90},
                {WAITER, 1, SMALL, 200, 290});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_that_may_wait_for_a_later_one_rules_out_all_up_to_that),
        cmocka_unit_test(a_kernel_that_fills_the_gpu_waits_for_none),
        cmocka_unit_test(nor_does_one_whose_successor_in_its_stream_starts_early),
        cmocka_unit_test(a_launch_that_ran_alone_stands_for_those_that_did_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
