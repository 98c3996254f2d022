#include "analyzer/predict/l2_step.h"

/* Data in multiples of L2. Each half of an H100's cache keeps a copy of what the other holds, so
 * the first bytes miss well before it is full. */
#define FIRST_MISS 0.5
#define ALL_MISS 0.85
/* What is read again and again, such as the target of a gather, is an unknown part of the data. */
#define FIRST_REREAD_MISS 2.0
#define ALL_REREADS_MISS 50.0
/* An update reads and writes some of the data, so it moves a little more than there is. */
#define MOST_PASSES_OVER_DATA 1.33
/* L2 counts a byte again as it crosses between its halves, as most written bytes do. */
#define L2_TRIPS 1.17
/* A stencil's neighbours are read this often, but soon enough to stay in any cache. */
#define NEARBY_READS 2.0
/* A scattered read fetches twice the sector that L2 counts. */
#define REREAD_COST 2.0
/* L2 delivers a little over twice what memory does. */
#define MOST_STREAMING_SHARE 2.2
/* Memory's peak over the rate that plain kernels reach. */
#define STREAMING_COST 1.2
/* Without counters, a launch is taken to move all of the run's data, unless memory would take more
 * than this many times as long for that, or the grid is too small to ask for it. */
#define MOST_LIKELY_SHARE 1.6
#define LEAST_STREAMING_WAVES 0.05

/* A read from memory takes this much longer than one from L2. A wave of blocks waits for one. */
#define MISS_CLOCKS 650.0
#define MOST_WAVE_WAIT 0.4
/* On a fixed grid, threads wait for each item in turn, and so take longer than a pass over them. */
#define LOOPING_PASSES 4.0
/* A kernel hides either wait as far as it is busy. Without counters it is taken to hide half. */
#define FULLY_BUSY_SHARE 0.85
#define LIKELY_IDLE_SHARE 0.5
/* An idle GPU that moves so many bytes for each instruction of a warp does nothing but wait, and
 * takes this much longer. None of that is left once it is half busy. */
#define WAITING_BYTES 15.0
#define LONGER_WAIT 1.1

/* As logarithms, and as parts of a step's logarithm. */
#define LEAST_DOUBT 0.04
#define COUNTED_DOUBT 0.2
#define GUESSED_DOUBT 0.5
#define REREADING_DOUBT 0.7

static double progress(double filled, double first, double all)
{
    return filled > 0 ? clamp(log(filled / first) / log(all / first), 0, 1) : 1;
}

static double filled_share(const struct l2_step *step, double data_bytes)
{
    return ratio_or(fmax(data_bytes, 1), step->cache_bytes, 0);
}

static double missed_share(const struct l2_step *step, double data_bytes)
{
    return progress(step->crowding * filled_share(step, data_bytes), FIRST_MISS, ALL_MISS);
}

/* Where memory delivered less than the run's data suggests, the kernel finds its own in L2. */
static double crowding_of(const struct l2_step *step, const struct l2_evidence *evidence,
                          double own_bytes)
{
    const double stray_share = 0.05;
    double missed = fmin(ratio_or(evidence->dram_bytes, own_bytes, 0), 1);
    double filled = filled_share(step, evidence->data_bytes);
    double felt = missed > stray_share ? FIRST_MISS * pow(ALL_MISS / FIRST_MISS, missed)
                                       : fmin(filled_share(step, own_bytes), FIRST_MISS);
    if (filled <= FIRST_MISS || (missed == 1 && filled >= ALL_MISS))
        return 1;
    return felt / filled;
}

static double waiting_share_of(const struct study *study, const struct l2_evidence *evidence,
                               double bytes, double cached_ns)
{
    double busy = evidence->busy_ns / evidence->working_ns;
    double idle = evidence->is_counted ? fmax(1 - busy / FULLY_BUSY_SHARE, 0) : LIKELY_IDLE_SHARE;
    double pass_ns = STREAMING_COST * bytes / study->figures.memory_bytes_per_ns;
    double waves_ns =
        evidence->waves < 1 ? 0 : evidence->waves * MISS_CLOCKS / study->figures.clocks_per_ns;
    double unhidden = evidence->has_fixed_grid
                          ? idle * fmin(LOOPING_PASSES * pass_ns / cached_ns, 1)
                          : fmin(idle * waves_ns / cached_ns, MOST_WAVE_WAIT);
    double reading = fmin(ratio_or(bytes, evidence->instructions, 0) / WAITING_BYTES, 1);
    return fmax(unhidden, LONGER_WAIT * reading * (1 - 2 * busy));
}

/* What memory has to deliver once, if none of it is in L2. */
static double streamed_bytes(const struct study *study, const struct l2_evidence *evidence)
{
    if (!evidence->is_counted)
        return fmin(
            evidence->data_bytes,
            MOST_LIKELY_SHARE * evidence->working_ns * study->figures.memory_bytes_per_ns *
                (evidence->waves > 0 ? fmin(evidence->waves / LEAST_STREAMING_WAVES, 1) : 1));
    double bytes =
        fmin(evidence->l2_bytes / L2_TRIPS, MOST_PASSES_OVER_DATA * evidence->data_bytes);
    return evidence->dram_bytes > (double)study->device.l2_bytes ? fmin(bytes, evidence->dram_bytes)
                                                                 : bytes;
}

struct l2_step l2_step_of(const struct study *study, const struct l2_evidence *evidence)
{
    struct l2_step step = {(double)study->device.l2_bytes, 1,
                           .doubt = evidence->is_counted ? COUNTED_DOUBT : GUESSED_DOUBT};
    double bytes = fmax(streamed_bytes(study, evidence), 0), ns = evidence->working_ns;
    if (evidence->is_counted)
        step.crowding = crowding_of(&step, evidence, bytes);
    double rate = study->figures.memory_bytes_per_ns;
    double missing_ns = missed_share(&step, evidence->data_bytes) * bytes / rate;
    double cached_ns =
        fmax(sqrt(fmax(ns * ns - missing_ns * missing_ns, 0)),
             bytes / rate / (evidence->is_counted ? MOST_STREAMING_SHARE : MOST_LIKELY_SHARE));
    if (!(cached_ns > 0))
        return step;
    double reread_bytes = fmax(evidence->l2_bytes / L2_TRIPS - NEARBY_READS * bytes, 0);
    step.streaming_share = STREAMING_COST * bytes / rate / cached_ns;
    step.waiting_share = waiting_share_of(study, evidence, bytes, cached_ns);
    step.rereading_share = REREAD_COST * reread_bytes / rate / cached_ns;
    return step;
}

/* Memory works while the multiprocessors do, but not perfectly so: their times add in squares. */
struct l2_slowdown l2_slowdown(const struct l2_step *step, double data_bytes)
{
    double missed = missed_share(step, data_bytes);
    double streaming = missed * step->streaming_share;
    double rereading = step->rereading_share * progress(filled_share(step, data_bytes),
                                                        FIRST_REREAD_MISS, ALL_REREADS_MISS);
    double once = hypot(1 + missed * step->waiting_share, streaming);
    double again = hypot(1, streaming + rereading) / hypot(1, streaming);
    return (struct l2_slowdown){once * again, missed * LEAST_DOUBT + step->doubt * log(once) +
                                                  REREADING_DOUBT * log(again)};
}
