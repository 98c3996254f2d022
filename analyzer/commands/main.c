#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/spelling.h"
#include "analyzer/base/text.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/option_table.h"
#include "analyzer/commands/recording.h"
#include "analyzer/output/show.h"
#include "proto/version.h"

static const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; name && command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
    }
    return NULL;
}

/* NULL if no command is close. */
static const char *command_meant(const char *word)
{
    struct guess guess = {.typed = word};
    for (const struct command *command = commands; command->name; command++)
        guess_consider(&guess, command->name);
    return guess.best;
}

static int print_help(const struct command *command, FILE *stream)
{
    enum { USAGE_COLUMNS = 34 };
    fprintf(stream, "%s\n", command->before_options);
    print_options(command->bit, stream);
    fprintf(stream, "\n%s%s", command->after_options, command == commands ? "\nCommands:\n" : "");
    for (const struct command *listed = commands; command == commands && listed->name; listed++)
        fprintf(stream, "  gpuanalyze %s %-*s %s\n", listed->name,
                USAGE_COLUMNS - (int)strlen(listed->name), listed->operands, listed->summary);
    return stream == stdout ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int help_on(const char *name)
{
    const struct command *command = name && *name != '-' ? command_named(name) : commands;
    if (command)
        return print_help(command, stdout);
    if (command_meant(name))
        complain("there is no command %s; did you mean %s?", name, command_meant(name));
    else
        complain("there is no command %s; see gpuanalyze help", name);
    return EXIT_BAD_INPUT;
}

static int run(const struct command *command, const struct arguments *arguments)
{
    if (arguments->version) {
        printf("gpuanalyze %s (trace format %d)\n", GPUPROF_VERSION, TRACE_FORMAT_VERSION);
        return EXIT_SUCCESS;
    }
    if (arguments->help)
        return print_help(command, stdout);
    if (arguments->recorder_path) {
        const char *path = recording_prepare();
        return path && puts(path) >= 0 ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    }
    if (arguments->html_path && !page_path_is_free(arguments->html_path))
        return EXIT_BAD_INPUT;
    return command->run(arguments);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return print_help(commands, stderr);
    if (strcmp(argv[1], "help") == 0)
        return help_on(argv[2]);
    const struct command *named = command_named(argv[1]), *command = named ? named : commands;
    if (!named && command_meant(argv[1]) && access(argv[1], F_OK) != 0) {
        complain("%s is neither a command nor a file; did you mean gpuanalyze %s?", argv[1],
                 command_meant(argv[1]));
        return EXIT_BAD_INPUT;
    }
    int skipped = named != NULL;
    AUTO(arguments_destroy) struct arguments arguments = {0};
    if (arguments_read(command->bit, argc - skipped, argv + skipped, &arguments))
        return run(command, &arguments);
    if (command->bit == COMMAND_RECORD)
        record_clear_after_bad_usage(argc - skipped, argv + skipped);
    return EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE)
            complain("cannot write the result: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return status;
}
