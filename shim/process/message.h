/* The recorder's one way to speak. For the program's threads only: the writer has no stderr. */
#ifndef GPUPROF_MESSAGE_H
#define GPUPROF_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

/* Writes one line to stderr, with control characters replaced. Keeps errno, raises no signal. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Lets `gpuanalyze record` know that recording has failed. The writer may call this too. */
void note_failure(void);

/* Says why nothing will be recorded, notes the failure, and returns false. */
bool refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns 0, or an errno value: also where a closed pipe or a file size limit would otherwise end
 * the program. */
int write_without_signal(int descriptor, const char *text, size_t length);

/* Notes which file stderr is. Once descriptor 2 is another, it is the program's: we stay silent. */
void message_prepare(void);

#endif
