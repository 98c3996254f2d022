/* From some arguments on a command line to their run's report and findings. Every process is
 * diagnosed, and at most two are in memory at a time. */
#ifndef GPUANALYZE_EXAMINING_H
#define GPUANALYZE_EXAMINING_H

#include "analyzer/findings/examination.h"

/* `examination` starts zeroed but for the machine and what its job is told to choose by, and is
 * destroyed whatever the result. The last argument may end in @2, @last or @all. False after a
 * message. */
bool examine(char *const *arguments, size_t count, struct examination *examination);

/* Replaces the report and the diagnosis with those of another process, by reading it again. False
 * after a message. The second also numbers the job's findings from that process's. */
bool examination_hold(struct examination *examination, const struct process_summary *process);
bool examination_focus(struct examination *examination, const struct process_summary *process);

void examination_destroy(struct examination *examination);

#endif
