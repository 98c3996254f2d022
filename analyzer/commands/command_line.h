/* Reads and describes a command line by the table of options. */
#ifndef GPUANALYZE_COMMAND_LINE_H
#define GPUANALYZE_COMMAND_LINE_H

#include <stdio.h>

#include "analyzer/commands/arguments.h"

/* Reads from argv[1] on. False, with a message, if an option is wrong. `arguments` starts zeroed,
 * and is destroyed either way. */
bool arguments_read(enum command_bit command, int argc, char **argv, struct arguments *arguments);
void arguments_destroy(struct arguments *arguments);

/* The part of a command's help that lists its options. */
void print_options(enum command_bit command, FILE *stream);

#endif
