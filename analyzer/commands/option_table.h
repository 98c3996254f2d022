/* Every option of every command: how it is spelled, where its value goes, and its line of help. */
#ifndef GPUANALYZE_OPTION_TABLE_H
#define GPUANALYZE_OPTION_TABLE_H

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

#endif
