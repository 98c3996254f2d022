#include "shim/opencl/call_rows.h"

#include <stdlib.h>

#include "shim/base/clock.h"
#include "shim/queues/definitions.h"
#include "shim/queues/threads.h"
#include "shim/recording/recorder.h"

#define NAME_FUNCTION(name, version) #name,
static const char *const function_names[FUNCTION_COUNT] = {
    WRAPPED_FUNCTIONS(NAME_FUNCTION) "clEnqueue:wait-list", "clEnqueue:event", "clEnqueue:status"};

static int64_t name_id(enum function_id function)
{
    static _Atomic int64_t remembered[FUNCTION_COUNT];
    return define_string_once(&remembered[function], function_names[function]);
}

static int64_t next_correlation_id(void)
{
    static _Atomic int64_t count;
    return OPENCL_FIRST_CORRELATION_ID + count++ % INT32_MAX;
}

void call_rows_record(struct call_row *row, enum function_id function)
{
    row->correlation_id = next_correlation_id();
    row->name_id = name_id(function);
    record_call(row);
    if (is_exiting)
        recorder_note_late_call();
}

void call_rows_record_late_failure(int64_t stack_id, cl_int status)
{
    struct call_row row;
    memset(&row, 0xff, sizeof row);
    row.operation = OP_OTHER;
    row.flags = CALL_FAILED;
    row.error = llabs(status);
    row.start_ns = now_ns();
    row.duration_ns = 0;
    row.stack_id = stack_id;
    call_rows_record(&row, ID_STATUS);
}
