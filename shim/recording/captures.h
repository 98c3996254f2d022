/* The traces of an armed process, one after another. */
#ifndef GPUPROF_CAPTURES_H
#define GPUPROF_CAPTURES_H

#include <stdbool.h>

/* Call once, first. */
void captures_prepare(void);

/* For the listener's thread, around each of the next two and its answer. Exit waits meanwhile. Once
 * the process is exiting, the first never returns. */
void captures_take_turn(void);
void captures_give_turn(void);

/* The first takes over an empty file, and returns when recording is on. The second returns when the
 * file is whole and closed. Both give 0, or the errno value of what failed. */
int captures_begin(int file);
int captures_end(void);

/* For exit: no capture begins or ends from now on. True if one is under way, whose trace the caller
 * then ends. Takes no lock, and may be called again. */
bool captures_halt(int deadline_ms);

#endif
