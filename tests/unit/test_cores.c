#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/process/cores.h"

/* Pairs of a path and its text, or of a folder and NULL. "listing" is among them. */
static int64_t quota_of(int64_t (*read)(const char *, const char *), const char *const (*files)[2],
                        size_t count)
{
    char folder[] = "/tmp/cores-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    for (size_t i = 0; i < count; i++) {
        FILE *file = files[i][1] ? fopen(files[i][0], "w") : NULL;
        assert_true(file ? fputs(files[i][1], file) >= 0 && fclose(file) == 0
                         : mkdir(files[i][0], 0700) == 0);
    }
    int64_t quota = read("listing", folder);
    while (count--)
        assert_int_equal(remove(files[count][0]), 0);
    assert_true(chdir("/") == 0 && rmdir(folder) == 0);
    return quota;
}

#define QUOTA(read, ...)                                                                           \
    quota_of(read, (const char *const[][2]){__VA_ARGS__},                                          \
             sizeof(const char *const[][2]){__VA_ARGS__} / sizeof(const char *[2]))

TEST(the_lowest_quota_above_a_process_counts_rounded_up)
{
    assert_int_equal(QUOTA(quota_cores, {"listing", "0::/job/step\n"}, {"job"}, {"job/step"},
                           {"job/cpu.max", "250000 100000\n"},
                           {"job/step/cpu.max", "max 100000\n"}),
                     3);
}

TEST(a_container_may_have_its_own_group_of_version_1_at_the_root)
{
    assert_int_equal(QUOTA(quota_cores, {"listing", "5:memory:/a\n4:cpu,cpuacct:/docker/a\n"},
                           {"cpu,cpuacct"}, {"cpu,cpuacct/cpu.cfs_quota_us", "400000\n"},
                           {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}),
                     4);
}

TEST(memory_has_limits_of_its_own)
{
    assert_int_equal(QUOTA(quota_memory_bytes, {"listing", "0::/job\n"}, {"job"},
                           {"job/memory.max", "max\n"}, {"memory.max", "8000000000\n"}),
                     8000000000);
}

TEST(nonsense_is_no_quota)
{
    assert_int_equal(QUOTA(quota_cores, {"listing", "\n:\n0::\n0::/\n"}, {"cpu.max", "5 0"}),
                     INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lowest_quota_above_a_process_counts_rounded_up),
        cmocka_unit_test(a_container_may_have_its_own_group_of_version_1_at_the_root),
        cmocka_unit_test(memory_has_limits_of_its_own), cmocka_unit_test(nonsense_is_no_quota)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
