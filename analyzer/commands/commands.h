/* The subcommands: a row of the table in commands.c, and a function that returns the exit status.
 */
#ifndef GPUANALYZE_COMMANDS_H
#define GPUANALYZE_COMMANDS_H

#include "analyzer/commands/arguments.h"

enum { EXIT_BAD_INPUT = 2 };

typedef int command_function(const struct arguments *arguments);

command_function report_main, record_main, capture_main, sweep_main, predict_main, offload_main,
    explain_main, diff_main, check_main, export_main, summarize_main, symbolize_main, doctor_main;

/* In place of record_main, so that an earlier trace does not pass for the one that was not made. */
void record_clear_after_bad_usage(int argc, char **argv);

struct command {
    const char *name;
    enum command_bit bit;
    command_function *run;
    const char *operands, *summary;             /* for the list of commands */
    const char *before_options, *after_options; /* its help, and so its manual page */
};

/* In the order of the help. The first runs if none is named, and the last has no name. */
extern const struct command commands[];

#endif
