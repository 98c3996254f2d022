#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/spelling.h"
#include "analyzer/base/text.h"
#include "analyzer/commands/commands.h"
#include "proto/version.h"

/* The top-level help lists these in order. */
static const struct listing {
    const struct command *command;
    const char *usage, *summary;
} commands[] = {
    {&report_command, "TRACE...", "the report; the command's name may be left out"},
    {&record_command, "-- COMMAND", "record a run"},
    {&sweep_command, "n=A,B,C -- COMMAND {n}", "record several sizes"},
    {&predict_command, "--at n=N TRACE...", "the time at another size"},
    {&offload_command, "--cpu TIMINGS TRACE...", "from which size the GPU beats the CPU"},
    {&explain_command, "TRACE N", "the evidence behind a finding"},
    {&diff_command, "OLD NEW", "what changed, and what a fix gave back"},
    {&check_command, "--max NAME=LIMIT TRACE", "hold a run to budgets, for CI"},
    {&export_command, "-o FILE TRACE...", "write for Perfetto, a spreadsheet or Extra-P"},
    {&symbolize_command, "TRACE...", "store source lines in a trace"},
    {&doctor_command, "", "whether this machine can record"},
};

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i].command->name, name) == 0)
            return commands[i].command;
    }
    return NULL;
}

/* A word that names neither a command nor a file may have been meant as a command. */
static bool is_mistyped(const char *word)
{
    struct guess guess = {.typed = word};
    for (size_t i = 0; word && i < COUNT_OF(commands); i++)
        guess_consider(&guess, commands[i].command->name);
    if (!guess.best || access(word, F_OK) == 0)
        return false;
    complain("%s is neither a command nor a file; did you mean gpuanalyze %s?", word, guess.best);
    return true;
}

/* The others write traces, or add to them. */
static bool can_narrow(const struct command *command)
{
    return command != &record_command && command != &sweep_command &&
           command != &symbolize_command && command != &doctor_command;
}

static void print_help(const struct command *command, FILE *stream)
{
    enum { USAGE_COLUMNS = 34 };
    fputs(command->help, stream);
    if (can_narrow(command))
        fputs(selection_help, stream);
    if (command != &report_command)
        return;
    fputs("\nCommands:\n", stream);
    for (const struct listing *listing = commands; listing < commands + COUNT_OF(commands);
         listing++) {
        const char *name = listing->command->name;
        fprintf(stream, "  gpuanalyze %s %-*s %s\n", name, USAGE_COLUMNS - (int)strlen(name),
                listing->usage, listing->summary);
    }
}

/* Whether the option is among gpuanalyze's own, and not those of a program that it is to run. */
static bool has_option(const struct command *command, char **argv, const char *option)
{
    for (argv++; *argv && strcmp(*argv, "--") != 0; argv++) {
        if (strcmp(*argv, option) == 0)
            return true;
        if (command == &record_command && **argv != '-')
            break;
    }
    return false;
}

static int dispatch(int argc, char **argv)
{
    const struct command *command = command_named(argv[1]);
    if (!command && is_mistyped(argv[1]))
        return EXIT_BAD_INPUT;
    int skipped = command != NULL;
    command = command ? command : &report_command;
    argv += skipped;
    if (has_option(command, argv, "--version")) {
        printf("gpuanalyze %s (trace format %d)\n", GPUPROF_VERSION, TRACE_FORMAT_VERSION);
        return EXIT_SUCCESS;
    }
    if (argc == 1 || has_option(command, argv, "--help") || has_option(command, argv, "-h")) {
        print_help(command, argc == 1 ? stderr : stdout);
        return argc == 1 ? EXIT_BAD_INPUT : EXIT_SUCCESS;
    }
    argc -= skipped;
    struct selection selection = {0};
    if (can_narrow(command) && !take_selection(&argc, argv, &selection))
        return EXIT_BAD_INPUT;
    return command->run(argc, argv, &selection);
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
