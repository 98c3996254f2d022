/* Reads one thread's ticks and looks as tests/support/observed.py packs them, and writes the rows
 * that the recorder would. */
#include <stdio.h>

#include "shim/queues/threads.h"
#include "shim/sampling/timeline.h"

struct tick_clock tick_clock = {true, 4000000, 4000000};

void record_host_sample(const struct host_sample_row *sample)
{
    fwrite(sample, sizeof *sample, 1, stdout);
}

int main(void)
{
    struct timeline timeline = {0};
    struct {
        int64_t thread_id, is_tick;
        struct reading at;
        int64_t weight_ns;
        struct doing doing;
        int64_t block_count, calls_ns, call_ns, ticked_ns;
    } seen;
    for (int64_t cpu_ns = ABSENT; fread(&seen, sizeof seen, 1, stdin) == 1;) {
        timeline.thread_id = seen.thread_id;
        if (seen.is_tick) {
            timeline_add_tick(
                &timeline, &(struct tick_sighting){seen.at, seen.weight_ns, seen.doing.stack_id, 0,
                                                   seen.call_ns, seen.calls_ns, seen.ticked_ns,
                                                   seen.block_count, 0, NO_ENTRY});
            continue;
        }
        if (!seen.weight_ns && !timeline_is_often_in_kernel(&timeline))
            continue;
        struct look look = {seen.at, seen.weight_ns, seen.doing, seen.at.cpu_ns == cpu_ns, 0};
        if (look.doing.activity == THREAD_RUNNING && !timeline_lacks_stack(&timeline, &look.at))
            look.doing.stack_id = ABSENT;
        timeline_add_look(&timeline, &look, true);
        cpu_ns = seen.at.cpu_ns;
    }
    timeline_flush(&timeline);
}
