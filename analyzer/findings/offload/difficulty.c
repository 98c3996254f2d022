#include "analyzer/findings/offload/offload.h"

#include "analyzer/run/readings.h"
#include "analyzer/summary/limits.h"

/* Launches shorter than this, many for each copy, are there to synchronise the whole grid. */
#define SHORT_LAUNCH_NS 50e3
#define MANY_LAUNCHES 20.0

const struct attribute_terms attributes[ATTRIBUTE_COUNT] = {
    {"inherent parallelism", "inherent-parallelism", {0}},
    {"required parallelism", "required-parallelism", {0}},
    {"problem size", "problem-size", {0}},
    {"transfer overhead", "transfer-overhead", {0}},
    {"thread cooperation", "thread-cooperation", {0}},
    {"branch divergence", "branch-divergence", {NULL, "low", "medium", "high"}},
    {"memory access regularity",
     "memory-access-regularity",
     {NULL, "regular", "mixed", "irregular"}},
    {"instruction mix", "instruction-mix", {0}}};

const char *const grade_names[] = {"not measured", "easy", "moderate", "hard"};

static enum grade grade_above(double value, double moderate, double hard)
{
    return value > hard ? GRADE_HARD : value > moderate ? GRADE_MODERATE : GRADE_EASY;
}

/* Kernel time at the rated size, and sums weighed by it. */
struct kernels {
    double ns, launches, transfers;
    double shaped_ns, fill_ns, threads_ns; /* of those whose grid and device are known */
    double sharing_ns;
};

static struct kernels kernels_at(const struct predictor *predictor, struct size size)
{
    struct forecast forecast = predictor_forecast(predictor, size);
    const struct census *census = &predictor->pattern.report->run->census;
    AUTO_FREE bool *shares = allocate(forecast.count, sizeof *shares);
    for (size_t i = 0; i < census->origins.count; i++)
        shares[predictor->pattern.groups[i]] |= census->origins.items[i].shares_memory;
    const struct device *device = &predictor->study->device;
    struct kernels kernels = {0};
    for (uint32_t group = 0; group < forecast.count; group++) {
        const struct group_key *key = &predictor->study->table.groups.items[group].key;
        const struct estimate *amounts = forecast.groups[group].amounts;
        const struct usage *usage = usage_at(predictor->pattern.usage, group);
        kernels.transfers += is_transfer(key->direction) ? amounts[QUANTITY_COUNT].value : 0;
        if (key->operation != OP_LAUNCH)
            continue;
        double ns = amounts[QUANTITY_DEVICE_NS].value;
        double grid = forecast_grid(&forecast.groups[group]);
        /* Where OpenCL's driver chooses the group size, the grid counts work-items. */
        bool counts_items = device->is_opencl && usage->block_threads == 0;
        double held =
            (counts_items ? (double)device->threads_per_multiprocessor : usage->resident_blocks) *
            (double)device->multiprocessors;
        kernels.ns += ns;
        kernels.launches += amounts[QUANTITY_COUNT].value;
        kernels.sharing_ns += shares[group] ? ns : 0;
        kernels.shaped_ns += held > 0 ? ns : 0;
        kernels.fill_ns += held > 0 ? ns * fmin(grid / held, 1) : 0;
        kernels.threads_ns += held > 0 ? ns * grid * fmax(usage->block_threads, 1) : 0;
    }
    free(forecast.groups);
    return kernels;
}

static struct rating rate_inherent_parallelism(const struct contest_times *at)
{
    double host_ns = at->gpu_ns[FORM_HOST_ONLY][WITHOUT_START_UP].value;
    double serial = host_ns / at->cpu_ns.value;
    return (struct rating){
        grade_above(serial, 0.05, 0.25),
        format_string("host code keeps %s, %s%s the CPU's time", duration_text(host_ns).text,
                      (serial < 10 ? percent_text(serial) : count_text(serial)).text,
                      serial < 10 ? " of" : "x")};
}

static struct rating rate_required_parallelism(const struct contest *contest,
                                               const struct kernels *kernels)
{
    const struct device *device = &contest->gpu.predictor->study->device;
    const char *reason = kernels->ns <= 0 ? "no kernel ran"
                         : device->multiprocessors && device->threads_per_multiprocessor
                             ? "the trace lacks the sizes of the launches"
                             : "the trace lacks how many threads the device holds";
    if (kernels->shaped_ns <= 0)
        return (struct rating){GRADE_NOT_MEASURED, format_string("%s", reason)};
    double fill = kernels->fill_ns / kernels->shaped_ns;
    return (struct rating){grade_above(1 - fill, 0.25, 0.75),
                           format_string("launches of %s threads fill %s of the %s",
                                         count_text(kernels->threads_ns / kernels->shaped_ns).text,
                                         percent_text(fill).text, device_word(contest))};
}

static struct rating rate_problem_size(const struct contest *contest,
                                       const struct contest_times *at,
                                       const struct break_even *break_even)
{
    double filled =
        ratio_or(at->peak_device_bytes, (double)contest->gpu.predictor->memory_bytes, 0);
    double size = at->size.axes[0], margin = ratio_or(size, break_even->size.value, INFINITY);
    bool wins = speed_up(at, FORM_RECORDED, WITH_START_UP).value > 1;
    /* The size may lie in another stretch of wins or losses than the break-even's. */
    bool has_margin =
        break_even->outcome == OUTCOME_FROM && size <= break_even->until && wins == (margin > 1);
    margin = has_margin ? margin : wins ? INFINITY : 0;
    char *place =
        !has_margin ? format_string("the %s wins at this size", wins ? device_word(contest) : "CPU")
        : margin < 0.1  ? format_string("1/%s of the break-even size", count_text(1 / margin).text)
        : margin < 9.95 ? format_string("%#.2gx the break-even size", margin)
                        : format_string("%sx the break-even size", count_text(margin).text);
    if (filled > 0)
        append_text(&place, "; %s of the %s's memory", percent_text(filled).text,
                    device_word(contest));
    return (struct rating){margin < 1 || filled > 1     ? GRADE_HARD
                           : margin < 4 || filled > 0.5 ? GRADE_MODERATE
                                                        : GRADE_EASY,
                           place};
}

static struct rating rate_transfer_overhead(const struct contest_times *at)
{
    double share = ratio_or(at->copy_ns, at->copy_ns + at->kernel_ns, 0);
    return (struct rating){grade_above(share, 0.2, 0.5),
                           format_string("copies take %s, %s of the device's time",
                                         duration_text(at->copy_ns).text,
                                         percent_text(share).text)};
}

static struct rating rate_thread_cooperation(const struct kernels *kernels)
{
    if (kernels->ns <= 0)
        return (struct rating){GRADE_NOT_MEASURED, format_string("no kernel ran")};
    double sharing = kernels->sharing_ns / kernels->ns, each_ns = kernels->ns / kernels->launches;
    double per_copy = kernels->launches / fmax(kernels->transfers, 1);
    int signs = (sharing > 0.25) + (per_copy > MANY_LAUNCHES && each_ns < SHORT_LAUNCH_NS);
    return (struct rating){
        GRADE_EASY + signs,
        format_string("shared memory in %s of kernel time; %s launch%s of %s, and %s cop%s",
                      percent_text(sharing).text, count_text(kernels->launches).text,
                      round(kernels->launches) == 1 ? "" : "es", duration_text(each_ns).text,
                      count_text(kernels->transfers).text,
                      round(kernels->transfers) == 1 ? "y" : "ies")};
}

static struct rating rate_supplied(enum attribute attribute, enum grade grade, const char *option)
{
    const char *const *words = attributes[attribute].words;
    return (struct rating){
        grade, grade ? format_string("%s, as given with %s", words[grade], option)
                     : format_string("supply it: %s %s|%s|%s", option, words[GRADE_EASY],
                                     words[GRADE_MODERATE], words[GRADE_HARD])};
}

/* Sums over the kernels whose counters were read in full, at the largest traced size. */
struct instructions {
    double warps, threads, integer, fp32, fp64, tensor;
    double slots; /* in which any instruction could have been issued while those units were busy */
};

static struct instructions instructions_of(const struct report *report)
{
    struct instructions sums = {0};
    AUTO_FREE limit_list limits = kernel_limits(report->run, &report->accounting);
    FOR_EACH (row, limits) {
        const double *each = row->counts.values;
        if (row->left_out != ABSENT || !counts_are_full(&row->counts) ||
            isnan(each[COUNTER_THREAD_INSTRUCTIONS] + each[COUNTER_TENSOR_INSTRUCTIONS]))
            continue;
        double launches = ratio_or(row->ns, row->launch_ns, 0);
        sums.warps += launches * each[COUNTER_WARP_INSTRUCTIONS];
        sums.threads += launches * each[COUNTER_THREAD_INSTRUCTIONS];
        sums.integer += launches * each[COUNTER_INTEGER_INSTRUCTIONS];
        sums.fp32 += launches * each[COUNTER_FP32_INSTRUCTIONS];
        sums.fp64 += launches * each[COUNTER_FP64_INSTRUCTIONS];
        sums.tensor += launches * each[COUNTER_TENSOR_INSTRUCTIONS];
        sums.slots +=
            launches * each[COUNTER_WARP_INSTRUCTIONS] *
            ratio_or(each[COUNTER_BUSY_INTEGER] + each[COUNTER_BUSY_FP32] + each[COUNTER_BUSY_FP64],
                     each[COUNTER_BUSY_ISSUE], 0);
    }
    return sums;
}

static struct rating rate_divergence(const struct instructions *sums, enum grade supplied)
{
    enum { WARP_THREADS = 32 };
    double active = sums->threads / sums->warps;
    if (supplied || !isfinite(active))
        return rate_supplied(ATTRIBUTE_BRANCH_DIVERGENCE, supplied, "--divergence");
    return (struct rating){
        grade_above(1 - active / WARP_THREADS, 0.25, 0.6),
        format_string("%.0f of a warp's 32 threads run each instruction", active)};
}

/* A GPU is at its best on fp32 and on tensor cores. The other kinds hold their units longer. */
static struct rating rate_instruction_mix(const struct instructions *sums)
{
    double plain = sums->integer + sums->fp32 + sums->fp64, all = plain + sums->tensor;
    double cost = ratio_or(sums->slots, plain, 1);
    char *evidence =
        format_string("%s integer, %s fp32, %s fp64 and %s tensor instructions",
                      percent_text(sums->integer / all).text, percent_text(sums->fp32 / all).text,
                      percent_text(sums->fp64 / all).text, percent_text(sums->tensor / all).text);
    /* One tensor instruction does the work of hundreds of the others. */
    if (sums->tensor > 0.01 * all)
        return (struct rating){GRADE_EASY, evidence};
    append_text(&evidence, ", which take %.1fx as long as fp32 alone", cost);
    return (struct rating){grade_above(cost, 1.5, 4), evidence};
}

struct difficulty difficulty_at(const struct contest *contest, const struct contest_times *at,
                                const struct break_even *break_even,
                                struct supplied_grades supplied)
{
    struct kernels kernels = kernels_at(contest->gpu.predictor, at->size);
    struct instructions sums = instructions_of(contest->gpu.predictor->pattern.report);
    struct difficulty difficulty = {
        .count = ATTRIBUTE_INSTRUCTION_MIX,
        .ratings = {rate_inherent_parallelism(at), rate_required_parallelism(contest, &kernels),
                    rate_problem_size(contest, at, break_even), rate_transfer_overhead(at),
                    rate_thread_cooperation(&kernels), rate_divergence(&sums, supplied.divergence),
                    rate_supplied(ATTRIBUTE_ACCESS_REGULARITY, supplied.access, "--access")}};
    if (sums.integer + sums.fp32 + sums.fp64 + sums.tensor > 0)
        difficulty.ratings[difficulty.count++] = rate_instruction_mix(&sums);
    int points = 0; /* 1 for each that is moderate, and 2 for each that is hard */
    for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++) {
        enum grade grade = difficulty.ratings[i].grade;
        difficulty.measured_count += grade != GRADE_NOT_MEASURED;
        points += grade == GRADE_NOT_MEASURED ? 0 : (int)grade - GRADE_EASY;
    }
    difficulty.overall = grade_above(points, 1, 4);
    return difficulty;
}

void difficulty_destroy(struct difficulty *difficulty)
{
    for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++)
        free(difficulty->ratings[i].evidence);
}
