#include "analyzer/findings/room.h"

#include "analyzer/findings/fault.h"

/* What the driver, a context and its code hold beyond the program's allocations: 562 MB was
 * measured on an H200, and libraries load more. */
#define RESERVED_BYTES (768.0 * (1 << 20))

double room_bytes(const struct report *report)
{
    const struct run *run = report->run;
    double free_bytes = INFINITY, devices = 0;
    FOR_EACH (device, run->devices) {
        if (device->least_free_bytes != ABSENT) {
            free_bytes = fmin(free_bytes, (double)device->least_free_bytes);
            devices++;
        }
    }
    /* Free memory is sampled, and misses a brief peak. The allocations show that, unless some were
     * made during a pause, or they are those of several devices together. */
    bool has_gaps = run->narrowing.paused_ns > 0;
    double memory_bytes = (double)run_main_device(run)->memory_bytes;
    if (devices == 0 && has_gaps)
        return 0;
    if (devices > 1 || memory_bytes == 0)
        return free_bytes;
    double unused_bytes = memory_bytes - (double)report->footprint.peak_device_bytes;
    return clamp(unused_bytes - RESERVED_BYTES, 0, free_bytes);
}

static bool keeps_block(const struct diagnosis *diagnosis, finding_set fixes, uint32_t origin)
{
    const struct run *run = diagnosis->report->run;
    FOR_EACH (finding, diagnosis->candidates) {
        if (!((*finding)->self & fixes) || (*finding)->block_bytes == 0)
            continue;
        const struct finding *own = (*finding)->search->site_findings[run_site_of(run, origin)];
        if (own && own->whole == *finding)
            return true;
    }
    return false;
}

/* How much lower the peak is without the blocks that the fixes keep. */
static double peak_share_bytes(const struct diagnosis *diagnosis, finding_set fixes)
{
    const struct run *run = diagnosis->report->run;
    struct interner addresses = {0};
    ARRAY(bool) is_kept = {0};
    double all = 0, others = 0, peak = 0, peak_of_others = 0;
    FOR_EACH (call, run->calls) {
        if (call->operation != OP_ALLOCATE_DEVICE && call->operation != OP_FREE_DEVICE)
            continue;
        uint32_t block = intern(&addresses, &run_detail(run, call)->address, sizeof(int64_t));
        if (block == is_kept.count)
            APPEND(is_kept) = false;
        bool allocates = call->operation == OP_ALLOCATE_DEVICE;
        if (allocates)
            is_kept.items[block] = keeps_block(diagnosis, fixes, call->origin);
        double change = (double)run_handled_bytes(run, call) * (allocates ? 1 : -1);
        all += change;
        others += is_kept.items[block] ? 0 : change;
        peak = fmax(peak, all);
        peak_of_others = fmax(peak_of_others, others);
    }
    interner_destroy(&addresses);
    free(is_kept.items);
    return peak - peak_of_others;
}

double fixes_device_bytes(const struct diagnosis *diagnosis, finding_set fixes)
{
    double bytes = 0, block_bytes = 0;
    FOR_EACH (finding, diagnosis->candidates) {
        if ((*finding)->self & fixes) {
            block_bytes += (*finding)->block_bytes;
            bytes += (*finding)->block_bytes > 0 ? 0 : (*finding)->device_bytes;
        }
    }
    return bytes +
           (block_bytes > 0 ? fmax(block_bytes - peak_share_bytes(diagnosis, fixes), 0) : 0);
}
