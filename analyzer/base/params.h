/* A run's size: named numbers, as in "n=4096,m=300". */
#ifndef GPUANALYZE_PARAMS_H
#define GPUANALYZE_PARAMS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_PARAMS = 8, PARAM_NAME_BYTES = 32 };

/* Whole numbers are exact in a double up to here. */
#define MAX_SIZE 9e15

struct param {
    char name[PARAM_NAME_BYTES];
    double value;
    bool in_bytes;
};

struct params {
    struct param items[MAX_PARAMS];
    size_t count;
};

/* Reads 4096, 1e6, 64K (64,000), 2Gi (2 x 2^30) or 40GB. False unless it is above 0 and at most
 * MAX_SIZE. */
bool size_parse(const char *text, double *value);

/* A whole word, or the value of "--size=4096" or "-n4096": never digits inside a name. */
bool number_in_word(const char *word, double *value);

/* Like size_parse, but text that is no number may name a file, whose size is taken. Returns why
 * that failed, or NULL. */
const char *size_or_file(const char *text, struct param *param);

/* Copies the name before "=" and returns what follows it, or NULL if there is no such name. */
const char *param_name_parse(const char *text, struct param *param);

/* Reads "n=4096,m=300". Returns why that failed, or NULL. */
const char *params_parse(const char *text, bool allow_files, struct params *params);

const struct param *params_find(const struct params *params, const char *name);

/* "n=4096,m=300", exact, as it could be typed. The caller frees it. */
char *params_exact_text(const struct params *params);

/* "n=4,096 input=1.20 GB", for reading. The caller frees it. */
char *params_text(const struct params *params);

#endif
