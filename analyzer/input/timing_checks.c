#include "analyzer/input/timing_checks.h"

#include <fnmatch.h>
#include <string.h>

#include "analyzer/base/numbers.h"
#include "analyzer/input/heading.h"

/* More than the noise of a program whose time hardly depends on the size. */
#define FALL_RATIO 1.25

static const char setting_words[] =
    "device backend target threads nthreads cores procs processes ranks workers command algorithm "
    "algo method implementation impl variant mode precision compiler";
static const char repeat_words[] =
    "run rep repeat repetition trial sample attempt iteration id index seed pid date timestamp "
    "start end user system sys std speedup throughput gflops cycles rss note notes comment";

/* One letter is a parameter's name, even if it could be a unit. */
bool differs_between_repeats(const char *heading)
{
    return !*heading || (names_time(heading) && heading[1]) || is_rate(heading) ||
           names_gpu(heading) || statistic_of(heading) != STATISTIC_NONE ||
           (shares_word(heading, repeat_words) && !shares_word(heading, setting_words));
}

bool check_title_unit(const char *path, const struct sheet *sheet, const struct sheet_row *header,
                      const struct sheet_row *first, const struct timing_columns *columns)
{
    struct spelling spelling;
    bool is_plain =
        spelling_of(sheet_cell(first, columns->time.index), &spelling) && !*spelling.unit;
    if (!is_plain || (header && !columns->assumes_seconds))
        return true;
    for (const struct sheet_row *row = sheet->rows.items; row < first; row++) {
        FOR_EACH (cell, row->cells) {
            double unit = row == header ? 0 : unit_in_heading(MEASURE_TIME, *cell);
            if (unit > 0 && unit < SECOND_NS)
                return complain("%s, line %zu: is '%.40s' the unit of the times? Head their column "
                                "with it, as in time (ms) or seconds",
                                path, row->line, *cell);
        }
    }
    return true;
}

void note_total_of_repeats(const struct sheet_row *header, const struct timing_columns *columns,
                           struct cpu_timings *timings)
{
    const char *time = sheet_cell(header, columns->time.index);
    for (size_t i = 0; shares_word(time, "total sum") && i < columns->other_count; i++) {
        const char *other = sheet_cell(header, columns->others[i]);
        if (shares_word(other, "iterations iters repeats repetitions reps runs trials loops"))
            notes_add(&timings->notes,
                      "'%.40s' is taken as the time of one run. If it is a sum over '%.40s' that "
                      "the GPU's runs do not make, divide it first.",
                      time, other);
    }
}

static int compare_sizes(const struct cpu_timing *a, const struct cpu_timing *b)
{
    int order = 0;
    for (size_t i = 0; !order && i < MAX_PARAMS; i++)
        order = COMPARE(a->sizes[i], b->sizes[i]);
    return order;
}

static int compare_places(const struct run_label *a, const struct run_label *b,
                          const struct cpu_timing *runs)
{
    int order = strcmp(a->heading, b->heading);
    return order ? order : compare_sizes(&runs[a->run], &runs[b->run]);
}

static int by_place(const void *left, const void *right, void *runs)
{
    const struct run_label *a = left, *b = right;
    int order = compare_places(a, b, runs);
    return order ? order : COMPARE(a->run, b->run);
}

static bool numbers_a_repeat(const char *title)
{
    return fnmatch("@(@(run|rep|repeat|trial)*([ #])+([0-9])|+([0-9])-+([0-9])-+([0-9]))*([ :])",
                   title, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool check_repeats(const char *path, struct cpu_timings *timings)
{
    struct run_label *labels = timings->labels.items;
    const struct run_label *doubtful = NULL;
    if (!labels)
        return true;
    qsort_r(labels, timings->labels.count, sizeof *labels, by_place, timings->runs.items);
    for (size_t i = 1; i < timings->labels.count; i++) {
        const struct run_label *a = &labels[i - 1], *b = &labels[i];
        if (compare_places(a, b, timings->runs.items) || strcmp(a->value, b->value) == 0)
            continue;
        if (b->title_line && numbers_a_repeat(b->value))
            continue;
        if (b->title_line)
            return complain("%s, line %zu: the runs under '%.60s' have sizes that came before "
                            "under another title or none. Are they repeats, or another way to run "
                            "the program? Remove that title, or keep only one table",
                            b->heading, b->title_line, b->value);
        if (shares_word(a->heading, setting_words) || names_gpu(a->value) != names_gpu(b->value))
            return complain(
                "%s: runs of one size differ in '%s' (%.40s and %.40s), so they are not "
                "repeats; keep the CPU's runs with one value of it",
                path, a->heading, a->value, b->value);
        doubtful = doubtful ? doubtful : a;
    }
    if (doubtful)
        notes_add(
            &timings->notes,
            "CPU runs of one size differ in '%s' (%.40s and %.40s), yet are taken as repeats. "
            "If that is a setting, keep the runs with one value of it.",
            doubtful->heading, doubtful[0].value, doubtful[1].value);
    return true;
}

static double median_ns_at(const struct cpu_timings *timings, const struct cpu_timing *size)
{
    double *times = allocate(timings->runs.count, sizeof *times);
    size_t count = 0;
    FOR_EACH (run, timings->runs) {
        if (compare_sizes(run, size) == 0)
            times[count++] = run->ns;
    }
    double ns = median(times, count);
    free(times);
    return ns;
}

void note_falling_times(struct cpu_timings *timings)
{
    const struct cpu_timing *least = timings->runs.items, *most = least;
    FOR_EACH (run, timings->runs) {
        least = compare_sizes(run, least) < 0 ? run : least;
        most = compare_sizes(run, most) > 0 ? run : most;
    }
    /* With two sizes, the second may shrink as the first grows. */
    if (most->sizes[1] >= least->sizes[1] &&
        median_ns_at(timings, least) > FALL_RATIO * median_ns_at(timings, most))
        notes_add(&timings->notes, "The CPU's times fall as the size grows. Check that they are "
                                   "times of whole runs, not rates, and in the right column.");
}
