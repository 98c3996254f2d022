/* A command line, as read by the table of options. An option is one field here and one row in
 * option_table.c. */
#ifndef GPUANALYZE_ARGUMENTS_H
#define GPUANALYZE_ARGUMENTS_H

#include "analyzer/base/text.h"
#include "analyzer/input/machine_profile.h"
#include "analyzer/run/narrow.h"

/* One bit for each command, by which an option says who takes it. */
enum command_bit {
    COMMAND_REPORT = 1 << 0,
    COMMAND_RECORD = 1 << 1,
    COMMAND_SWEEP = 1 << 2,
    COMMAND_PREDICT = 1 << 3,
    COMMAND_OFFLOAD = 1 << 4,
    COMMAND_EXPLAIN = 1 << 5,
    COMMAND_DIFF = 1 << 6,
    COMMAND_CHECK = 1 << 7,
    COMMAND_EXPORT = 1 << 8,
    COMMAND_SYMBOLIZE = 1 << 9,
    COMMAND_DOCTOR = 1 << 10,
    COMMAND_CAPTURE = 1 << 11,
    COMMAND_SUMMARIZE = 1 << 12,
};

typedef ARRAY(char *) word_list;
typedef ARRAY(double) number_list;

/* One --at or one --scale. */
struct question {
    const char *at;
    double scale;
};

typedef ARRAY(struct question) question_list;

/* The text is argv's. What was not given is zero. */
struct arguments {
    word_list operands;
    char *const *program; /* that record and sweep run; ends with NULL, and may be empty */

    bool help, version, recorder_path, json, cpu_only, keep, counters, no_counters;
    size_t top, repeats;
    char *output, *html_path, *job_id, *from, *to;
    struct selection selection;
    struct machine_profile *machine;

    char *delay, *duration, *window, *max_size, *sample;
    question_list questions;
    number_list steps;
    char *work, *host, *sweep_for, *time_budget;
    word_list targets, bounds;
    word_list timings, full_traces;
    char *columns, *divergence, *access;
    word_list budgets, allowed;
    char *baseline, *format, *binaries_folder, *probe;
};

#endif
