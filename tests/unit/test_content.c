/* Which uploads are compared, under a budget that the test decides. */
#include "tests/unit/unit.h"

#include "shim/hashing/content.h"
#include "shim/hashing/hash_budget.h"
#include "shim/process/settings.h"

struct settings settings = {.hashing = GPUPROF__HASHING__HASHING_SAMPLED};

static bool can_open, can_hash;
static int64_t timed_bytes;

hash_account hash_account_of(int64_t stack_id, int64_t bytes)
{
    return (hash_account)(stack_id + bytes);
}

void hash_budget_earn(hash_account account, int64_t bytes)
{
    (void)account, (void)bytes;
}

bool hash_budget_is_timed(hash_account account)
{
    (void)account;
    return timed_bytes > 0;
}

bool hash_budget_pay(hash_account account, int64_t bytes, int hashes)
{
    (void)account, (void)bytes, (void)hashes;
    return can_open;
}

void hash_budget_back_off(hash_account account, int64_t bytes)
{
    (void)account, (void)bytes;
}

int64_t hash_budget_begin(hash_account account, int64_t bytes)
{
    (void)account, (void)bytes;
    return can_hash ? INT64_MAX / 2 : 0;
}

void hash_budget_end(hash_account account, int64_t allowed_ns, int64_t spent_ns,
                     int64_t hashed_bytes)
{
    (void)account, (void)allowed_ns, (void)spent_ns;
    timed_bytes += hashed_bytes;
}

static struct call_row upload(bool opens, bool hashes)
{
    static const char data[1 << 16] = "the same each time";
    struct call_row call = {.bytes = sizeof data, .full_hash = ABSENT, .changed_bytes = ABSENT};
    can_open = opens;
    can_hash = hashes;
    content_hash_copy(&call, data, true);
    return call;
}

TEST(a_first_hash_waits_until_there_is_time_for_the_second)
{
    assert_true(upload(true, true).full_hash != ABSENT);
    assert_true(upload(false, false).full_hash == ABSENT);
    assert_true(upload(false, false).full_hash == ABSENT);
    assert_int_equal(upload(false, true).changed_bytes, 0);
    assert_true(upload(false, true).full_hash == ABSENT);
}

TEST(large_data_that_repeats_is_timed_on_a_piece_once)
{
    enum { BYTES = 32 << 20 };
    char *data = calloc(BYTES, 1);
    can_open = false;
    can_hash = true;
    timed_bytes = 0;
    for (int i = 0; i < 3; i++) {
        content_hash_copy(&(struct call_row){.bytes = BYTES}, data, true);
        assert_int_equal(timed_bytes, i ? BYTES / 16 : 0);
    }
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_hash_waits_until_there_is_time_for_the_second),
        cmocka_unit_test(large_data_that_repeats_is_timed_on_a_piece_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
