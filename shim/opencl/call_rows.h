/* Numbers, names and queues the rows of OpenCL's calls. Any thread may call. */
#ifndef GPUPROF_OPENCL_CALL_ROWS_H
#define GPUPROF_OPENCL_CALL_ROWS_H

#include "proto/rows.h"
#include "shim/opencl/functions.h"

/* Fills in the row's correlation id, thread and name. */
void call_rows_record(struct call_row *row, enum function_id function);

/* For a command that was queued from that stack, and has ended with an error. */
void call_rows_record_late_failure(int64_t stack_id, cl_int status);

#endif
