/* Every option of every command: how it is spelled, where its value goes, and its line of help.
 * command_line.c reads and describes a command line by this table. */
#ifndef GPUANALYZE_OPTION_TABLE_H
#define GPUANALYZE_OPTION_TABLE_H

#include <stdio.h>

#include "analyzer/commands/arguments.h"

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of a readable row
struct option_row {
    unsigned commands; /* enum command_bit */
    const char *name;  /* NULL for a heading in the help */
    const char *value; /* what the help calls it; NULL if the option takes none */
    /* Puts the value in its field of struct arguments. False after a message. */
    bool (*read)(const char *name, char *value, void *field);
    size_t field_offset;
    const char *help; /* NULL hides the option */
    char letter;      /* of its short form, or 0 */
};

/* In the order of the help. Ends with a row that no command takes. */
extern const struct option_row option_table[];

/* Reads from argv[1] on. False, with a message, if an option is wrong. `arguments` starts zeroed,
 * and is destroyed either way. */
bool arguments_read(enum command_bit command, int argc, char **argv, struct arguments *arguments);
void arguments_destroy(struct arguments *arguments);

/* The part of a command's help that lists its options. */
void print_options(enum command_bit command, FILE *stream);

#endif
