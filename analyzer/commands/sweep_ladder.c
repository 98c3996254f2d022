#include "analyzer/commands/sweep_ladder.h"

#include "analyzer/commands/study_loading.h"

/* The first size is the target over this. But a matrix's side should not be absurdly short. */
#define FIRST_DIVISOR 1024.0
#define LEAST_FIRST_SIZE 64.0
#define LEAST_FIRST_DIVISOR 16.0
/* Under this, data shows little but fixed costs, so sizes go up fourfold. */
#define TINY_DATA_BYTES 1e6
/* The data is beyond the step out of L2 at this many times the cache. */
#define BEYOND_L2 2.0
#define FILLING_SHARE 0.9
enum { ENOUGH_SIZES = 5 };

/* Programs like round sizes: the target's own factors, or else a high power of two. */
static double size_near(double size)
{
    double unit = fmax(exp2(floor(log2(size)) - 3), 1);
    return size == floor(size) ? size : fmax(unit * round(size / unit), 1);
}

/* The power of the size that the data grows by: 2 for the side of a matrix. */
static double data_power(const struct ladder *ladder)
{
    if (ladder->rungs.count < 2)
        return 1;
    const struct rung *last = &LAST(ladder->rungs);
    double growth = ratio_or(last->data_bytes, last[-1].data_bytes, 1);
    return clamp(round(log(growth) / log(last->size / last[-1].size)), 1, 3);
}

static double next_size(const struct ladder *ladder)
{
    const struct rung *last = &LAST(ladder->rungs);
    double left = log2(ladder->target / last->size);
    double doublings = data_power(ladder) > 1 ? 0.5 : 1;
    if (last->data_bytes < TINY_DATA_BYTES && left > ENOUGH_SIZES)
        doublings *= 2;
    double size = size_near(ladder->target / exp2(round(2 * (left - doublings)) / 2));
    return fmax(size, last->size + 1);
}

/* What grew at the last step is taken to grow by as much as the kernels or the data did. */
static double likely_wall_ns(const struct ladder *ladder, double size)
{
    const struct rung *last = &LAST(ladder->rungs);
    if (ladder->rungs.count < 2)
        return last->wall_ns * size / last->size;
    double step = last->size / last[-1].size;
    double power =
        fmax(log(ratio_or(last->kernel_ns, last[-1].kernel_ns, 1)) / log(step), data_power(ladder));
    double growing_ns = fmax(last->wall_ns - last[-1].wall_ns, 0) / (1 - pow(step, -power));
    return last->wall_ns + fmin(growing_ns, last->wall_ns) * (pow(size / last->size, power) - 1);
}

static const char *unsettled_text(const struct rung *rung)
{
    static const char *const texts[2][2] = {
        {" The GPU is not full yet, and the data has not left its L2 cache.",
         " The GPU is not full yet."},
        {" The data has not left the GPU's L2 cache yet.", ""}};
    return texts[rung->fills_gpu][rung->has_left_l2];
}

double ladder_first(double target)
{
    return size_near(target / clamp(exp2(floor(log2(target / LEAST_FIRST_SIZE))),
                                    LEAST_FIRST_DIVISOR, FIRST_DIVISOR));
}

double ladder_next(const struct ladder *ladder, char **why)
{
    double target = ladder->target;
    const struct rung *last = &LAST(ladder->rungs);
    double size = next_size(ladder), needed_ns = likely_wall_ns(ladder, size);
    FOR_EACH (rung, ladder->rungs)
        needed_ns += rung->wall_ns;
    needed_ns *= ladder->runs_each;
    /* It takes two sizes to show the growth that lasts. */
    if (ladder->rungs.count >= ENOUGH_SIZES && !*unsettled_text(last) &&
        !*unsettled_text(last - 1) && pow(target / last->size, data_power(ladder)) <= FAR_REACH)
        *why = format_string("larger ones would use the GPU and its L2 cache in the same way.");
    else if (size >= target)
        *why = format_string("the next would be the size asked for.%s", unsettled_text(last));
    else if (needed_ns > ladder->budget_ns)
        *why = format_string("with the next, the sweep would take about %s, and --budget is %s.%s",
                             duration_text(needed_ns).text, duration_text(ladder->budget_ns).text,
                             unsettled_text(last));
    return *why ? 0 : size;
}

/* A grid that has stopped growing at a block or more for each multiprocessor is as full as it gets.
 */
static bool fills_gpu(const struct study *study, const struct sample *last,
                      const struct sample *before)
{
    double full_ns = 0;
    for (uint32_t group = 0; group < last->usage.count; group++) {
        const struct usage *usage = usage_at(&last->usage, group);
        bool has_stopped = before != last &&
                           usage->largest_grid >= (double)study->device.multiprocessors &&
                           usage->largest_grid == usage_at(&before->usage, group)->largest_grid;
        if (usage->largest_grid > 0 &&
            (has_stopped || kernel_fill(&study->device, usage) >= FILLING_SHARE))
            full_ns += usage->amounts[QUANTITY_DEVICE_NS];
    }
    return full_ns >= FILLING_SHARE * (double)last->totals.kernel_ns;
}

static bool is_of_run(const char *path, const char *stem)
{
    AUTO_FREE char *start = format_string("%s.", stem ? file_name_of(stem) : "/");
    return starts_with(file_name_of(path), start);
}

bool ladder_add(struct ladder *ladder, const char *folder, const char *stem,
                const char *stem_before)
{
    AUTO(traces_destroy) trace_list all = {0};
    AUTO_FREE trace_list chosen = {0};
    AUTO(study_destroy) struct study study = {0};
    AUTO_FREE char *argument = format_string("%s", folder);
    if (!traces_find(&argument, 1, &all))
        return false;
    FOR_EACH (trace, all) {
        if (is_of_run(trace->path, stem) || is_of_run(trace->path, stem_before))
            APPEND(chosen) = *trace;
    }
    if (!study_load(&chosen, &(struct selection){0}, &study))
        return false;
    AUTO_FREE char *problem = study_settle(&study, NONE);
    if (problem)
        return complain("cannot choose another size: %s", problem);
    const struct sample *last = &LAST(study.samples), *before = study.samples.items;
    double data_bytes = last->peak_device_bytes - last->library_bytes;
    bool has_stopped = before != last && works_in_batches(last) &&
                       last->peak_device_bytes == before->peak_device_bytes;
    APPEND(ladder->rungs) = (struct rung){
        last->size.axes[0],
        last->wall_ns,
        (double)last->totals.kernel_ns,
        data_bytes > 0 ? data_bytes : last->run_upload_bytes,
        fills_gpu(&study, last, before),
        has_stopped || last->peak_device_bytes >= BEYOND_L2 * (double)study.device.l2_bytes};
    return true;
}
