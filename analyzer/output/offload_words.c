#include "analyzer/output/offload_words.h"

#include <stdio.h>

const char *const form_names[FORM_COUNT] = {[FORM_RECORDED] = "as recorded",
                                            [FORM_PAGEABLE] = "pageable memory",
                                            [FORM_PINNED] = "pinned memory",
                                            [FORM_MAPPED] = "mapped memory",
                                            [FORM_RESIDENT] = "data kept on the device",
                                            [FORM_HOST_ONLY] = "hot-spot offload ceiling"};

const char ceiling_text[] =
    "The ceiling is the host code alone, and holds only while that code stays on the host.";

static const struct study *study_of(const struct offload *offload)
{
    return offload->contest->gpu.predictor->study;
}

static struct label size_text(const struct param *axis, double size)
{
    static const char *const suffixes[] = {"", "K", "M", "G", "T", "P"};
    if (axis->in_bytes)
        return bytes_text(size);
    size_t chosen = 0;
    for (; size >= 999.5 && chosen + 1 < COUNT_OF(suffixes); chosen++)
        size /= 1000;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.3g%s", size, suffixes[chosen]);
    return label;
}

struct label offload_size_text(const struct offload *offload, double size)
{
    return size_text(study_of(offload)->axes.items, size);
}

static struct label factor_text(double factor)
{
    struct label label = count_text(factor);
    if (factor < 99.5)
        snprintf(label.text, sizeof label.text, factor < 9.95 ? "%#.2g" : "%.0f", factor);
    return label;
}

static char *range_text(const struct offload *offload, struct estimate size)
{
    return format_string(
        "%s to %s", size.low > 0 ? offload_size_text(offload, size.low).text : "any size",
        isfinite(size.high) ? offload_size_text(offload, size.high).text : "never");
}

static double two_digits(double value)
{
    double unit = pow(10, floor(log10(value)) - 1);
    return round(value / unit) * unit;
}

/* It has no range, so it gets two digits. */
static struct label until_text(const struct offload *offload, double until)
{
    return offload_size_text(offload, two_digits(until));
}

/* `name` comes before each size, as in "n=". */
static char *outcome_text(const struct offload *offload, const struct break_even *found,
                          const char *name)
{
    struct estimate size = found->size;
    if (found->outcome == OUTCOME_BELOW)
        return format_string("only below about %s%s", name, until_text(offload, found->until).text);
    if (found->outcome == OUTCOME_NEVER)
        return !isfinite(size.low) ? format_string("never")
               : size.low > 0      ? format_string("never (at best from %s%s)", name,
                                                   offload_size_text(offload, size.low).text)
                                   : format_string("never, but too close to be sure");
    if (found->outcome == OUTCOME_ALWAYS) {
        struct label smallest = offload_size_text(offload, offload->curve.items[0].size.axes[0]);
        return !isfinite(size.high)
                   ? format_string("always, down to %s%s (at worst never)", name, smallest.text)
               : size.high > 0
                   ? format_string("always, down to %s%s (at worst %s%s)", name, smallest.text,
                                   name, offload_size_text(offload, size.high).text)
                   : format_string("always, down to %s%s", name, smallest.text);
    }
    bool ends = isfinite(found->until);
    char *range = range_text(offload, size);
    char *text = format_string("%s%s (%s)%s%s%s", name, offload_size_text(offload, size.value).text,
                               range, ends ? ", up to about " : "", ends ? name : "",
                               ends ? until_text(offload, found->until).text : "");
    free(range);
    return text;
}

char *break_even_text(const struct offload *offload, const struct break_even *found)
{
    return outcome_text(offload, found, "");
}

/* Where the curve ends matters only if the device is full there, or if nothing was found on it. */
static char *extent_text(const struct offload *offload, enum outcome outcome, const char *name)
{
    struct label last =
        offload_size_text(offload, offload->curve.items[offload->curve.count - 1].size.axes[0]);
    if (offload->fills_device)
        return format_string(" Its memory is full at %s%s.", name, last.text);
    return outcome == OUTCOME_NEVER || outcome == OUTCOME_ALWAYS
               ? format_string(" Compared up to %s%s.", name, last.text)
               : format_string("%s", "");
}

char *offload_verdict(const struct offload *offload)
{
    static const char *const joints[] = {[OUTCOME_NEVER] = ":",
                                         [OUTCOME_FROM] = " from",
                                         [OUTCOME_BELOW] = "",
                                         [OUTCOME_ALWAYS] = ":"};
    const struct break_even *found = &offload->break_evens[FORM_RECORDED][WITH_START_UP];
    const struct params *axes = &study_of(offload)->axes;
    char *name = format_string("%s=", axes->items[0].name);
    char *text = outcome_text(offload, found, name),
         *extent = extent_text(offload, found->outcome, name);
    char *held =
        axes->count > 1
            ? format_string(", at %s=%s", axes->items[1].name,
                            size_text(&axes->items[1], offload->curve.items[0].size.axes[1]).text)
            : format_string("%s", "");
    char *verdict = format_string("%s%s %s%s.%s",
                                  study_of(offload)->device.is_cpu
                                      ? "The device, itself a CPU, beats the CPU program"
                                      : "The GPU beats the CPU",
                                  joints[found->outcome], text, held, extent);
    free(held);
    free(extent);
    free(text);
    free(name);
    return verdict;
}

char *offload_runs_text(const struct offload *offload)
{
    size_t traced = study_of(offload)->samples.count, timed = offload->contest->cpu->run_count;
    return format_string("%zu %s run%s and %zu CPU run%s", traced, device_word(offload->contest),
                         plural((double)traced), timed, plural((double)timed));
}

bool form_is_shown(const struct offload *offload, enum form form)
{
    if (is_kind_of_memory(form))
        return !study_of(offload)->device.is_cpu;
    return form != FORM_RESIDENT || offload->contest->full.predictor ||
           form_differs(offload->contest->forms, form);
}

char *speed_up_text(const struct contest_times *at, enum form form, enum start_up start_up)
{
    struct estimate factor = speed_up(at, form, start_up);
    struct label time = duration_text(at->gpu_ns[form][start_up].value);
    if (factor.value > 1e5)
        return format_string("%-8s over 100,000x", time.text);
    if (factor.value < 1e-5)
        return format_string("%-8s over 100,000x slower", time.text);
    /* With its range, this would not fit the column. */
    if (factor.value < 0.01)
        return format_string("%-8s about %sx slower", time.text,
                             count_text(two_digits(1 / factor.value)).text);
    return format_string("%-8s %sx (%s to %s)", time.text, factor_text(factor.value).text,
                         factor_text(factor.low).text, factor_text(factor.high).text);
}

char *resident_gain_text(const struct offload *offload, const struct contest_times *at)
{
    const struct contest *contest = offload->contest;
    const struct traffic *traffic = &contest->forms->traffic;
    if (!form_is_shown(offload, FORM_RESIDENT))
        return format_string(
            "No data is seen to go back and forth, so keeping it on the device gains nothing.");
    struct estimate gain = resident_gain(at, WITH_START_UP);
    char *basis =
        contest->full.predictor ? format_string("That comes from the traces given with --full.")
        : traffic->exchanges > 0
            ? format_string(
                  "That takes the host code after the download at %s to be ported, and to "
                  "gain as much as the kernels did.",
                  traffic->exchange_where)
            : format_string("That only drops repeated allocations, and copies of data that the "
                            "device already had.");
    char *text = format_string(
        "Keeping the data on the device is %.2fx (%.2f to %.2f) as fast as this "
        "hot-spot offload, and %.2fx without start-up. %s",
        gain.value, gain.low, gain.high, resident_gain(at, WITHOUT_START_UP).value, basis);
    free(basis);
    return text;
}
