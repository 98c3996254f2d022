#include "shim/recording/captures.h"

#include <limits.h>

#include "proto/packet.h"
#include "shim/base/clock.h"
#include "shim/base/worker.h"
#include "shim/host/core_waits.h"
#include "shim/output/output.h"
#include "shim/queues/definitions.h"
#include "shim/queues/state.h"
#include "shim/queues/threads.h"
#include "shim/queues/writer.h"
#include "shim/recording/backends.h"
#include "shim/recording/header.h"
#include "shim/recording/window.h"

/* Held while a capture begins or ends. Exit takes it for good. */
static sem_t turn;
static atomic_bool is_halting;

void captures_prepare(void)
{
    sem_init(&turn, 0, 1);
    is_between_captures = true;
}

void captures_take_turn(void)
{
    while (!semaphore_await(&turn, INT_MAX))
        continue;
}

void captures_give_turn(void)
{
    sem_post(&turn);
}

static int start_trace(int64_t start_ns)
{
    static int64_t count;
    definitions_restart();
    losses.calls = losses.device_work = losses.stacks = losses.unwritten = 0;
    Gpuprof__Header *header = header_make(start_ns);
    SET_FIELD(header, capture_number, ++count);
    int error = writer_start(header);
    if (error)
        output_close();
    return error;
}

int captures_begin(int file)
{
    int64_t start_ns = now_ns();
    int error = output_adopt(file);
    if (!error)
        error = start_trace(start_ns);
    if (!error) {
        is_between_captures = false;
        backends_begin_capture();
        core_waits_catch_up();
        window_open_capture(start_ns);
    }
    return error;
}

int captures_end(void)
{
    struct ending ending = {.start_ns = ABSENT, .thread_id = ABSENT, .exit_status = ABSENT};
    ending.flush_timed_out = !window_close_capture();
    ending.flush_timed_out |= !backends_end_capture(&is_halting);
    ending.run_end_ns = now_ns();
    window_end_capture(ending.run_end_ns);
    is_between_captures = true;
    /* A stalled disk holds up only the next capture. */
    int error = writer_finish(&ending, INT_MAX);
    return error == OUTPUT_AT_CAP ? 0 : error;
}

bool captures_halt(int deadline_ms)
{
    static atomic_bool is_under_way;
    if (!atomic_exchange(&is_halting, true))
        is_under_way = semaphore_await(&turn, deadline_ms) && !is_between_captures;
    return is_under_way;
}
