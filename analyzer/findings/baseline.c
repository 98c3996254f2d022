#include "analyzer/findings/baseline.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/params.h"
#include "analyzer/base/units.h"

/* These say how the work is done, which is what a commit may change. */
#define TUNING_OPTIONS "*@(block|tile|thread|warp|stream|batch|chunk|buffer|worker|unroll)*"
#define SCRIPTS "*.@(py|sh)"

/* The default limit on kernel time, within which runs of one size agree. */
#define LEAST_TIME_FACTOR 1.1
/* A file's size is not recorded, so only a plain change in the uploads is put down to it. */
#define LEAST_UPLOAD_FACTOR 2.0

struct argument {
    const char *word;
    bool is_tuning, is_seed; /* by the option whose value it is */
    bool is_in_both;
};

typedef ARRAY(struct argument) argument_list;

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static argument_list arguments_of(const struct run *run)
{
    argument_list arguments = {0};
    for (size_t i = 1; i < run->command.count; i++) {
        const char *word = run->command.items[i], *before = run->command.items[i - 1];
        bool follows_option = *before == '-' && !strchr(before, '=');
        const char *option = *word == '-' || strchr(word, '=') ? word
                             : follows_option                  ? before
                                                               : "";
        APPEND(arguments) = (struct argument){word, matches(TUNING_OPTIONS, option),
                                              matches("*seed*", option), false};
    }
    return arguments;
}

/* Options may have been added, removed or moved. */
static void mark_shared(argument_list *old, argument_list *new)
{
    FOR_EACH (before, *old) {
        FOR_EACH (after, *new) {
            if (!before->is_in_both && !after->is_in_both && !strcmp(before->word, after->word) &&
                before->is_tuning == after->is_tuning && before->is_seed == after->is_seed)
                before->is_in_both = after->is_in_both = true;
        }
    }
}

/* The baseline's figure over the run's; NAN if either lacks it. */
static double factor_of(const struct job *baseline, const struct job *run, size_t offset)
{
    return ratio_or(job_figure_at(baseline, offset, COMBINE_SUM).value,
                    job_figure_at(run, offset, COMBINE_SUM).value, NAN);
}

#define FACTOR(member) factor_of(baseline, run, offsetof(struct process_figures, member))

/* A number is a size if the work goes with it, at least as its square root. */
static bool follows(double work_factor, double factor)
{
    return factor != 1 && work_factor > 0 && log(work_factor) / log(factor) >= 0.5;
}

/* Tuning changes kernels and memory too. But a batch size with which the bytes go is a size. */
static bool work_follows(const struct job *baseline, const struct job *run, double factor,
                         bool is_tuning)
{
    if (is_tuning || follows(FACTOR(copy_bytes), factor))
        return follows(FACTOR(copy_bytes), factor);
    return follows(FACTOR(kernels), factor) || follows(FACTOR(device_bytes), factor) ||
           (fabs(log(FACTOR(kernel_ns))) > log(LEAST_TIME_FACTOR) &&
            follows(FACTOR(kernel_ns), factor));
}

/* A count of steps also holds those of warm-up. */
static bool counts_turns(double factor, double turn_factor)
{
    return turn_factor != 1 && fabs(log(factor) / log(turn_factor) - 1) < 0.5;
}

static bool may_be_sizes(const struct argument *before, const struct argument *after)
{
    return !before->is_in_both && !after->is_in_both && !before->is_seed && !after->is_seed &&
           before->is_tuning == after->is_tuning;
}

/* NAN unless both are numbers. */
static double number_factor(const struct argument *before, const struct argument *after)
{
    double old_number = 0, new_number = 0;
    return number_in_word(before->word, &old_number) && number_in_word(after->word, &new_number)
               ? old_number / new_number
               : NAN;
}

static bool are_other_sizes(const struct job *baseline, const struct job *run, double turn_factor,
                            const struct argument *before, const struct argument *after)
{
    if (!may_be_sizes(before, after))
        return false;
    double factor = number_factor(before, after);
    if (!isnan(factor))
        return !counts_turns(factor, turn_factor) &&
               work_follows(baseline, run, factor, before->is_tuning);
    const char *old_name = file_name_of(before->word), *new_name = file_name_of(after->word);
    const char *old_kind = strrchr(old_name, '.'), *new_kind = strrchr(new_name, '.');
    return old_kind && new_kind && !strcmp(old_kind, new_kind) && strcmp(old_name, new_name) != 0 &&
           !matches(SCRIPTS, old_name) &&
           fabs(log(FACTOR(upload_bytes))) >= log(LEAST_UPLOAD_FACTOR);
}

static bool has_same_size_in_command(const struct diagnosed_job *baseline,
                                     const struct diagnosed_job *run, double turn_factor,
                                     note_list *notes)
{
    AUTO_FREE argument_list old = arguments_of(baseline->report->run),
                            new = arguments_of(run->report->run);
    mark_shared(&old, &new);
    bool is_same = true, differs = old.count != new.count;
    FOR_EACH (before, old) {
        differs |= !before->is_in_both;
        FOR_EACH (after, new) {
            if (is_same && are_other_sizes(&baseline->job, &run->job, turn_factor, before, after))
                is_same = complain(
                    "cannot use the baseline: its command has %s where the run's has %s, and the "
                    "work differs likewise. If that is no size, record both with the same "
                    "GPUPROF_PARAMS, such as n=1",
                    before->word, after->word);
        }
    }
    if (differs)
        notes_add(notes,
                  "The baseline had other arguments, which are taken not to change the size.");
    return is_same;
}

static bool have_same_size(const char *const sizes[2], double turn_factor)
{
    struct params old, new;
    if (turn_factor == 1 || params_parse(sizes[0], false, &old) ||
        params_parse(sizes[1], false, &new) || old.count != new.count)
        return strcmp(sizes[0], sizes[1]) == 0;
    for (size_t i = 0; i < old.count; i++) {
        const struct param *same = params_find(&new, old.items[i].name);
        double factor = same ? old.items[i].value / same->value : NAN;
        if (factor != 1 && !counts_turns(factor, turn_factor))
            return false;
    }
    return true;
}

bool baseline_sets_turns(const struct diagnosed_job *baseline, const struct diagnosed_job *run,
                         double turn_factor)
{
    const char *sizes[] = {baseline->job.run->first->identity.params,
                           run->job.run->first->identity.params};
    if (sizes[0] && sizes[1] && !have_same_size(sizes, 1) && have_same_size(sizes, turn_factor))
        return true;
    AUTO_FREE argument_list old = arguments_of(baseline->report->run),
                            new = arguments_of(run->report->run);
    mark_shared(&old, &new);
    FOR_EACH (before, old) {
        FOR_EACH (after, new) {
            if (may_be_sizes(before, after) && !before->is_tuning &&
                counts_turns(number_factor(before, after), turn_factor))
                return true;
        }
    }
    return false;
}

bool baseline_is_comparable(const struct diagnosed_job *baseline, const struct diagnosed_job *run,
                            double turn_factor, note_list *notes)
{
    const struct job *old = &baseline->job, *new = &run->job;
    const char *sizes[] = {old->run->first->identity.params, new->run->first->identity.params};
    int64_t ranks[] = {max_i64(old->rank_count, 1), max_i64(new->rank_count, 1)};
    if (sizes[0] && sizes[1] && !have_same_size(sizes, turn_factor))
        return complain("cannot use the baseline: its size is %s, and the run's is %s", sizes[0],
                        sizes[1]);
    if (ranks[0] != ranks[1])
        return complain("cannot use the baseline: it has %" PRId64
                        " rank%s, and the run has %" PRId64,
                        ranks[0], plural((double)ranks[0]), ranks[1]);
    if (old->slowest->has_pauses != new->slowest->has_pauses)
        return complain(
            "cannot use the baseline: only one of the two was recorded from start to end");
    return (sizes[0] && sizes[1]) || has_same_size_in_command(baseline, run, turn_factor, notes);
}
