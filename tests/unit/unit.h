/* cmocka, after the headers that it needs. */
#ifndef GPUPROF_UNIT_H
#define GPUPROF_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka's own comparison rounds to float. `share` is of the expected value. */
#define assert_near(value, expected, share)                                                        \
    assert_near_at(value, expected, share, __FILE__, __LINE__)

static inline void assert_near_at(double value, double expected, double share, const char *file,
                                  int line)
{
    if (!(fabs(value - expected) <= share * fabs(expected)))
        fail_msg("%s:%d: %.12g is not within %g of %.12g", file, line, value, share, expected);
}

/* Frees `text`. */
static inline void assert_owned_string(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

#endif
