#include "analyzer/predict/scaling.h"

#include "analyzer/predict/copy_law.h"
#include "analyzer/predict/kernel_law.h"

/* Rates change with size, by up to about this factor, as data leaves the caches. */
#define RATE_SPREAD 1.3

bool works_in_batches(const struct sample *sample)
{
    return sample->peak_device_bytes > 0 &&
           (double)sample->totals.upload_bytes >= 2 * sample->peak_device_bytes;
}

/* The range also takes in `other`: what it would be if the program grew in another way. */
static struct estimate roughly(double value, double other)
{
    return (struct estimate){value, fmin(value / RATE_SPREAD, other),
                             fmax(value * RATE_SPREAD, other)};
}

static double fixed_host_ns(const struct usage *usage, enum quantity quantity)
{
    const struct host_usage *host = usage_host(usage, quantity);
    return fmin(host->fixed_ns + host->assumed_ns, usage->amounts[quantity]);
}

double fixed_host_share(const struct usage *usage, double ns)
{
    return fmin(ratio_or(fixed_host_ns(usage, QUANTITY_HOST_NS), ns, 0), 1);
}

/* What is only assumed to be fixed may have read or written data after all. */
static double most_host_ns(const struct usage *usage, enum quantity quantity, double host_factor)
{
    double fixed_ns = usage_host(usage, quantity)->fixed_ns;
    return fixed_ns + (usage->amounts[quantity] - fixed_ns) * host_factor;
}

/* Every loop goes round more often; what happens once stays as it is. */
static void scale_batches(const struct usage *usage, struct scaling scaling,
                          struct group_forecast *forecast)
{
    const double *had = usage->amounts;
    struct estimate *amounts = forecast->amounts;
    bool loops = had[QUANTITY_COUNT] > 1;
    double factor = loops ? scaling.factor : 1,
           power = had[QUANTITY_BLOCKS] > 0 ? scaling.work_power : 1;
    for (enum quantity quantity = QUANTITY_COUNT; quantity <= QUANTITY_BLOCKS; quantity++)
        amounts[quantity] = exactly(had[quantity] * factor);
    amounts[QUANTITY_DEVICE_NS] = roughly(had[QUANTITY_DEVICE_NS] * pow(factor, power),
                                          had[QUANTITY_DEVICE_NS] * pow(scaling.factor, power));
    amounts[QUANTITY_CALL_NS] =
        roughly(had[QUANTITY_CALL_NS] * factor, had[QUANTITY_CALL_NS] * factor);
    /* The gap before the first round holds what came ahead of the loop, so further rounds go by the
     * others. */
    double rounds_ns = had[QUANTITY_HOST_NS] - fixed_host_ns(usage, QUANTITY_HOST_NS) -
                       (had[QUANTITY_FIRST_HOST_NS] - fixed_host_ns(usage, QUANTITY_FIRST_HOST_NS));
    double round_ns = ratio_or(fmax(rounds_ns, 0), had[QUANTITY_COUNT] - 1, 0);
    double host_factor = pow(scaling.factor, scaling.host_power);
    amounts[QUANTITY_HOST_NS] =
        roughly(fmax(had[QUANTITY_HOST_NS] + (host_factor - 1) * had[QUANTITY_COUNT] * round_ns, 0),
                most_host_ns(usage, QUANTITY_HOST_NS, host_factor));
    amounts[QUANTITY_FIRST_HOST_NS] = exactly(had[QUANTITY_FIRST_HOST_NS]);
    forecast->device_growth.powers[0] = loops ? power : 0;
}

static void scale_kernel(const struct study *study, const struct usage *usage,
                         struct scaling scaling, struct group_forecast *forecast)
{
    double per_block = pow(scaling.factor, scaling.work_power - 1);
    forecast->amounts[QUANTITY_DEVICE_NS] =
        roughly(kernel_scaled_ns(study, usage, scaling.factor) * per_block,
                usage->amounts[QUANTITY_DEVICE_NS] * scaling.factor * per_block);
    forecast->device_growth.powers[0] = scaling.work_power;
    forecast->fill = kernel_fill(&study->device, usage);
}

/* The same calls are made, on larger buffers and grids. */
static void scale_buffers(const struct study *study, const struct group *group,
                          const struct usage *usage, struct scaling scaling,
                          struct group_forecast *forecast)
{
    const double *had = usage->amounts;
    struct estimate *amounts = forecast->amounts;
    struct origin origin = {.operation = group->key.operation, .direction = group->key.direction};
    double share = per_byte_share(&origin, ratio_or(had[QUANTITY_BYTES], had[QUANTITY_COUNT], 0));
    double call_ns = had[QUANTITY_CALL_NS] * (1 + share * (scaling.factor - 1));
    double host_factor = pow(scaling.factor, scaling.host_power);
    amounts[QUANTITY_COUNT] = exactly(had[QUANTITY_COUNT]);
    amounts[QUANTITY_BYTES] = exactly(had[QUANTITY_BYTES] * scaling.factor);
    amounts[QUANTITY_BLOCKS] = exactly(had[QUANTITY_BLOCKS] * scaling.factor);
    amounts[QUANTITY_CALL_NS] = roughly(
        call_ns, had[QUANTITY_COUNT] > 1 ? had[QUANTITY_CALL_NS] * scaling.factor : call_ns);
    for (enum quantity quantity = QUANTITY_HOST_NS; quantity <= QUANTITY_FIRST_HOST_NS;
         quantity++) {
        double fixed_ns = fixed_host_ns(usage, quantity), grows_ns = had[quantity] - fixed_ns;
        amounts[quantity] =
            roughly(fixed_ns + grows_ns * host_factor, fixed_ns + grows_ns * sqrt(host_factor));
        amounts[quantity].high =
            fmax(amounts[quantity].high, most_host_ns(usage, quantity, host_factor));
    }
    if (had[QUANTITY_BLOCKS] > 0) {
        scale_kernel(study, usage, scaling, forecast);
    } else if (had[QUANTITY_DEVICE_NS] > 0) {
        copy_scaled(&study->figures, usage, amounts);
        amounts[QUANTITY_DEVICE_NS] =
            roughly(amounts[QUANTITY_DEVICE_NS].value, had[QUANTITY_DEVICE_NS] * scaling.factor);
        forecast->device_growth.powers[0] = share > 0.5;
    }
}

static double growing_bytes(const struct sample *sample)
{
    return works_in_batches(sample) ? 0
                                    : fmax(sample->peak_device_bytes - sample->library_bytes, 0);
}

struct estimate device_bytes_scaled(const struct sample *sample, double factor)
{
    double peak = sample->peak_device_bytes;
    return (struct estimate){peak + growing_bytes(sample) * (factor - 1), peak * fmin(factor, 1),
                             peak * fmax(factor, 1)};
}

struct forecast forecast_scaled(const struct study *study, const struct sample *sample,
                                struct scaling scaling)
{
    size_t count = study->table.groups.count;
    bool in_batches = works_in_batches(sample);
    /* Much of a small run's host memory is the driver's. Count as data only what the device held.
     */
    double data_bytes = fmin(growing_bytes(sample), sample->peak_host_bytes);
    struct forecast forecast = {allocate(count, sizeof *forecast.groups), count,
                                sample->peak_host_bytes + data_bytes * (scaling.factor - 1),
                                device_bytes_scaled(sample, scaling.factor).value};
    for (uint32_t i = 0; i < count; i++) {
        const struct usage *usage = usage_at(&sample->usage, i);
        forecast.groups[i].fill = 1;
        forecast.groups[i].amounts[QUANTITY_SET_UP_NS] =
            exactly(usage->amounts[QUANTITY_SET_UP_NS]);
        if (in_batches)
            scale_batches(usage, scaling, &forecast.groups[i]);
        else
            scale_buffers(study, &study->table.groups.items[i], usage, scaling,
                          &forecast.groups[i]);
    }
    return forecast;
}
