/* The thread that empties the queues, encodes their rows and appends them to the trace. Nothing
 * else writes to the trace. */
#ifndef GPUPROF_WRITER_H
#define GPUPROF_WRITER_H

#include <stdbool.h>
#include <stdint.h>

#include "trace.pb-c.h"

/* The output must be open, and the header must live on. Returns 0 or an errno value. Once it has
 * finished, it may be started on another trace. */
int writer_start(Gpuprof__Header *header);

/* Any thread may call these three, also before the start. The writer copies the device, with all
 * its fields. One that names its API is a description, which every later trace gets too. */
void writer_wake(void);
int64_t writer_cpu_ns(void);
void writer_add_device(const Gpuprof__Device *device);

/* Returns when the rows that are waiting have been written. False if not by the deadline. */
bool writer_catch_up(int deadline_ms);

struct ending {
    int64_t run_end_ns;          /* what follows is tear-down */
    int64_t start_ns, thread_id; /* of the last exit handler; or ABSENT, as is the status */
    int exit_status;
    bool is_sudden; /* the trace gets no end packet */
    bool flush_timed_out;
};

/* Writes what is left and the end packet. Returns 0, or the errno value of the last write that
 * failed during the run: ETIMEDOUT if the writer did not finish in time, or OUTPUT_AT_CAP. */
int writer_finish(const struct ending *ending, int deadline_ms);

#endif
