#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/spelling.h"
#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/commands/commands.h"
#include "analyzer/input/load.h"

enum { RANGE, FROM, TO, SELECTORS };
static const char *const selectors[SELECTORS] = {"--range", "--from", "--to"};

static void refuse_option(const char *given, const char *word, const struct option *options)
{
    word += strspn(word, "-");
    char *name = format_string("%.*s", (int)strcspn(word, "="), word);
    struct guess guess = {.typed = name};
    for (; options->name; options++)
        guess_consider(&guess, options->name);
    for (size_t i = 0; i < SELECTORS; i++)
        guess_consider(&guess, selectors[i] + strlen("--"));
    guess_consider(&guess, "help");
    guess_consider(&guess, "version");
    /* Its value may be a secret that was meant for the program. */
    int length = (int)strcspn(given, "=");
    if (guess.best && !(starts_with(given, "--") && strcmp(name, guess.best) == 0))
        complain("unknown option %.*s; did you mean --%s?", length, given, guess.best);
    else
        complain("unknown option %.*s; see --help", length, given);
    free(name);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    /* A colon first makes getopt quiet; a plus, which stops it at the first operand, precedes that.
     */
    bool stops = *letters == '+';
    char quiet[32];
    snprintf(quiet, sizeof quiet, "%s:%s", stops ? "+" : "", letters + stops);
    int before = optind, option = getopt_long(argc, argv, quiet, options, NULL);
    /* getopt stays on a word such as -json until it has read all its letters. */
    const char *word = optind == before && optind < argc ? argv[optind] : argv[optind - 1];
    if (option != ':' && option != '?')
        return option;
    char letter[] = {'-', (char)optopt, '\0'};
    const char *given = optopt && !starts_with(word, "--") ? letter : word;
    if (option == ':')
        complain("%s needs a value; see --help", given);
    else
        refuse_option(given, word, options);
    return OPTION_BAD;
}

bool count_option(const char *name, size_t limit, size_t *count)
{
    char *end = NULL;
    *count = strtoul(optarg, &end, 10);
    return (isdigit((unsigned char)*optarg) && !*end && *count >= 1 && *count <= limit) ||
           complain("%s takes a whole number from 1 to %zu, not '%s'", name, limit, optarg);
}

const char selection_help[] =
    "\n"
    "To look at a part of each run:\n"
    "  --range NAME    every instance of this NVTX range, with the device work that it queued\n"
    "  --from TIME     from this long after the start, as in 1.5s or 200ms\n"
    "  --to TIME       and up to then; with --range, the instances that open in between\n"
    "For runs of more than 500,000 operations:\n"
    "  --exact         replay all of the run, not excerpts; several times slower\n";

static size_t selector_of(const char *word)
{
    size_t length = strcspn(word, "="), i = 0;
    while (i < SELECTORS && (strlen(selectors[i]) != length || !starts_with(word, selectors[i])))
        i++;
    return i;
}

static bool read_time(const char *const *values, size_t selector, int64_t *ns)
{
    return !values[selector] || duration_parse(values[selector], ns) ||
           complain("%s takes a time with its unit, such as 1.5s or 200ms, not '%s'",
                    selectors[selector], values[selector]);
}

static bool select_values(const char *const *values, bool exact, struct selection *chosen)
{
    struct selection selection = {
        .range = values[RANGE], .by_time = values[FROM] || values[TO], .exact = exact};
    if (!read_time(values, FROM, &selection.from_ns) || !read_time(values, TO, &selection.to_ns))
        return false;
    if (values[TO] && selection.to_ns <= selection.from_ns)
        return complain("--to %s is not after --from %s", values[TO],
                        values[FROM] ? values[FROM] : "0");
    *chosen = selection;
    return true;
}

bool take_selection(int *argc, char **argv, struct selection *selection)
{
    const char *values[SELECTORS] = {0};
    int kept = 1;
    bool past_options = false, exact = false;
    for (int i = 1; i < *argc; i++) {
        past_options |= strcmp(argv[i], "--") == 0;
        if (!past_options && strcmp(argv[i], "--exact") == 0) {
            exact = true;
            continue;
        }
        size_t selector = past_options ? SELECTORS : selector_of(argv[i]);
        if (selector == SELECTORS) {
            argv[kept++] = argv[i];
            continue;
        }
        if (values[selector])
            return complain("%s is given twice", selectors[selector]);
        const char *equals = strchr(argv[i], '=');
        if (!(values[selector] = equals ? equals + 1 : argv[++i]))
            return complain("%s needs a value; see --help", selectors[selector]);
    }
    *argc = kept;
    argv[kept] = NULL;
    return select_values(values, exact, selection);
}
