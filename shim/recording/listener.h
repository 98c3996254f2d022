/* The thread that answers `gpuanalyze capture` (proto/capture_channel.h). It sleeps until one
 * calls. Its descriptors are in a table of its own, so the program cannot close them, a forked
 * child does not get them, and they end with an exec. The driver's descriptors are not in that
 * table, so it leaves everything that touches the GPU to other threads. */
#ifndef GPUPROF_LISTENER_H
#define GPUPROF_LISTENER_H

#include <stdbool.h>

/* Call once. Says in one line that the process is armed, or why not. */
bool listener_start(void);

#endif
