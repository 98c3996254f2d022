#include "analyzer/predict/target/kernel_name.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/run/names.h"

/* A tile of this side uses each value that it loads as many times. */
enum { LEAST_ARITHMETIC_TILE = 64 };

/* Libraries name such a kernel after its tile: ampere_sgemm_128x64_nn. */
bool names_large_tile(const char *name)
{
    for (char *end; *(name += strcspn(name, "0123456789")); name = end) {
        long rows = strtol(name, &end, 10);
        if (end[0] == 'x' && isdigit((unsigned char)end[1]))
            return rows >= LEAST_ARITHMETIC_TILE &&
                   strtol(end + 1, NULL, 10) >= LEAST_ARITHMETIC_TILE;
    }
    return false;
}

/* In a list of parameters, only a pointer is data: PyTorch passes scalars as doubles. */
bool names_double_precision(const char *name)
{
    static const char *const patterns[] = {
        "*dgemm*", "*_f64*", "*float64*", "*double[*]*", "*double const[*]*", NULL};
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth == 0 && starts_with(at, "double"))
            return true;
    }
    return matches_any(name, patterns);
}

bool names_tensor_cores(const char *name)
{
    static const char *const patterns[] = {"*gmma*",   "*wmma*",       "*tensorop*",
                                           "nvjet*",   "*flash_*",     "*s1688*",
                                           "*s16816*", "*_tensor16x*", NULL};
    return matches_any(name, patterns);
}
