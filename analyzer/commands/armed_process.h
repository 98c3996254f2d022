/* Finds the process that `gpuanalyze capture PID` means: PID, or else its one armed descendant. */
#ifndef GPUANALYZE_ARMED_PROCESS_H
#define GPUANALYZE_ARMED_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

struct armed_process {
    pid_t pid;
    int channel; /* proto/capture_channel.h, ready for the request; the caller closes it */
};

/* False, with a message that says why it cannot be captured. */
bool armed_process_open(pid_t pid, struct armed_process *found);

#endif
