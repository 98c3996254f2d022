
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "analyzer/base/spelling.h"
#include "analyzer/base/units.h"
#include "analyzer/commands/option_table.h"

/* What getopt_long returns: an operand, a letter, or FIRST_ROW plus the index of a row. */
enum { OPERAND = 1, FIRST_ROW = UCHAR_MAX + 1 };

enum { RUNS_A_PROGRAM = COMMAND_RECORD | COMMAND_SWEEP };

#define FOR_EACH_ROW(row, command)                                                                 \
    for (const struct option_row *(row) = option_table; (row)->commands; (row)++)                  \
        if ((row)->commands & (command))

static const struct option_row *row_of(enum command_bit command, int code)
{
    FOR_EACH_ROW (row, command) {
        if (code == FIRST_ROW + (row - option_table) || (code && code == row->letter))
            return row;
    }
    return NULL;
}

static bool refuse_option(enum command_bit command, const char *word)
{
    /* Its value may be a secret that was meant for the program. */
    AUTO_FREE char *given = starts_with(word, "--")
                                ? format_string("%.*s", (int)strcspn(word, "="), word)
                                : format_string("-%c", optopt);
    word += strspn(word, "-");
    AUTO_FREE char *name = format_string("%.*s", (int)strcspn(word, "="), word);
    struct guess guess = {.typed = name};
    FOR_EACH_ROW (row, command) {
        if (row->name && row->help)
            guess_consider(&guess, row->name);
    }
    if (optopt >= FIRST_ROW)
        return complain("%s takes no value; see --help", given);
    if (guess.best)
        return complain("unknown option %s; did you mean --%s?", given, guess.best);
    return complain("unknown option %s; %ssee --help", given,
                    command & RUNS_A_PROGRAM ? "put the command after --, or " : "");
}

/* `word` is where getopt_long found `code`. */
static bool read_option(enum command_bit command, int code, const char *word,
                        struct arguments *arguments)
{
    const struct option_row *row = row_of(command, code);
    if (code == ':' || (row && row->value && strcmp(optarg, "--") == 0))
        return complain("%s needs a value; see --help", word);
    return row ? row->read(row->name, optarg, (char *)arguments + row->field_offset)
               : refuse_option(command, word);
}

/* Leaves optind at what follows the options. */
static bool read_options(enum command_bit command, int argc, char **argv,
                         struct arguments *arguments)
{
    AUTO_FREE ARRAY(struct option) options = {0};
    /* A plus stops getopt at the first operand, a minus hands them over in order, and the colon
     * keeps it quiet. */
    char letters[UCHAR_MAX], *end = stpcpy(letters, command == COMMAND_RECORD ? "+:" : "-:");
    FOR_EACH_ROW (row, command) {
        if (row->name)
            APPEND(options) =
                (struct option){row->name, row->value ? required_argument : no_argument, NULL,
                                FIRST_ROW + (int)(row - option_table)};
        if (row->letter)
            end += sprintf(end, "%c%s", row->letter, row->value ? ":" : "");
    }
    APPEND(options) = (struct option){0};
    for (;;) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, letters, options.items, NULL);
        if (code == OPERAND)
            APPEND(arguments->operands) = optarg;
        else if (code == -1 || !read_option(command, code, word, arguments))
            return code == -1;
    }
}

static bool read_time(const char *option, const char *value, int64_t *ns)
{
    return !value || duration_parse(value, ns) ||
           complain("%s takes a time with its unit, such as 1.5s or 200ms, not '%s'", option,
                    value);
}

static bool select_times(const char *from, const char *to, struct selection *selection)
{
    selection->by_time = from || to;
    return read_time("--from", from, &selection->from_ns) &&
           read_time("--to", to, &selection->to_ns) &&
           (!to || selection->to_ns > selection->from_ns ||
            complain("--to %s is not after --from %s", to, from ? from : "0"));
}

bool arguments_read(enum command_bit command, int argc, char **argv, struct arguments *arguments)
{
    if (!read_options(command, argc, argv, arguments))
        return false;
    arguments->program = argv + optind;
    for (int i = optind; i < argc && !(command & RUNS_A_PROGRAM); i++)
        APPEND(arguments->operands) = argv[i];
    return select_times(arguments->from, arguments->to, &arguments->selection);
}

void arguments_destroy(struct arguments *arguments)
{
    free(arguments->operands.items);
    free(arguments->machine);
    free(arguments->questions.items);
    free(arguments->steps.items);
    free(arguments->targets.items);
    free(arguments->bounds.items);
    free(arguments->timings.items);
    free(arguments->full_traces.items);
    free(arguments->budgets.items);
    free(arguments->allowed.items);
}

/* "  -o, --output FILE  ": the manual pages and the completion go by the two gaps. */
static struct label term_of(const struct option_row *row)
{
    struct label term;
    char letter[] = {'-', row->letter, ',', ' ', '\0'};
    snprintf(term.text, sizeof term.text, "  %s--%s %s  ", row->letter ? letter : "", row->name,
             row->value ? row->value : "");
    return term;
}

void print_options(enum command_bit command, FILE *stream)
{
    int width = 0;
    FOR_EACH_ROW (row, command) {
        if (row->name && row->help && (int)strlen(term_of(row).text) > width)
            width = (int)strlen(term_of(row).text);
    }
    FOR_EACH_ROW (row, command) {
        if (!row->name) {
            fprintf(stream, "\n%s\n", row->help);
            continue;
        }
        for (const char *line = row->help; line && *line; line += *line == '\n') {
            int length = (int)strcspn(line, "\n");
            fprintf(stream, "%-*s%.*s\n", width, line == row->help ? term_of(row).text : "", length,
                    line);
            line += length;
        }
    }
}
