/* The subcommands. Each takes its own arguments, from argv[1] on, and returns the exit status. */
#ifndef GPUANALYZE_COMMANDS_H
#define GPUANALYZE_COMMANDS_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

#include "analyzer/run/narrow.h"

enum { EXIT_BAD_INPUT = 2 };

struct command {
    const char *name, *help;
    int (*run)(int argc, char **argv, const struct selection *selection);
};

extern const struct command report_command, record_command, symbolize_command, sweep_command,
    explain_command, predict_command, offload_command, diff_command, check_command, export_command,
    doctor_command;

enum { OPTIONS_END = -1, OPTION_BAD = '?' };

/* getopt_long with our messages: returns OPTION_BAD after saying what is wrong. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* Reads the current option's argument. False, with a message, unless it is from 1 to `limit`. */
bool count_option(const char *name, size_t limit, size_t *count);

/* Takes --range, --from, --to and --exact out of the arguments.
 * False, with a message, if they make no sense. */
bool take_selection(int *argc, char **argv, struct selection *selection);
extern const char selection_help[];

#endif
