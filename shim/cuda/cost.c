#include "shim/cuda/cost.h"

#include <stdatomic.h>

#include "shim/base/clock.h"
#include "shim/cuda/contexts.h"
#include "shim/cuda/libraries.h"
#include "shim/queues/threads.h"

static _Atomic int64_t callback_ns = ABSENT;

void cost_note(struct call_row *call)
{
    if (call->noting_ns != ABSENT) {
        call->noting_ns += now_ns() - call->start_ns - call->duration_ns - recorder_spans_ns;
        call->noting_ns = call->noting_ns > 0 ? call->noting_ns : 0;
        call->callback_count = recorder_callbacks;
        call->callback_ns = atomic_load_explicit(&callback_ns, memory_order_relaxed);
    }
    recorder_callbacks = recorder_spans_ns = 0;
}

/* The driver's version takes no time to give, so the callbacks are all that is timed. The quickest
 * round is the one that found the caches warm and was not interrupted. */
static void time_callbacks(void)
{
    enum { ROUNDS = 4, CALLS = 4 };
    int64_t least_ns = INT64_MAX;
    for (int round = 0, version; round < ROUNDS; round++) {
        recorder_callbacks = 0;
        int64_t start_ns = now_ns();
        for (int i = 0; i < CALLS; i++)
            cuda.cuDriverGetVersion(&version);
        int64_t spent_ns = now_ns() - start_ns;
        if (!recorder_callbacks)
            return;
        if (spent_ns / recorder_callbacks < least_ns)
            least_ns = spent_ns / recorder_callbacks;
    }
    callback_ns = least_ns;
}

void cost_time_callbacks(void)
{
    contexts_is_probing = true;
    time_callbacks();
    contexts_is_probing = false;
}
