/* Python frames for stacks, read without the GIL and with no help from the program
 * (docs/python.md). Any thread may call, with its own state. */
#ifndef GPUPROF_PYTHON_H
#define GPUPROF_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Such as "Python 3.9.2". NULL if there is no interpreter, or if its frames can be read. */
const char *python_unknown_version(void);

/* Gives the calling thread's return addresses, innermost first, and returns how many. */
typedef size_t native_backtrace(void **addresses, size_t capacity);

/* Whether there is an interpreter whose frames can be read. Only then may the rest be called. */
bool python_start(native_backtrace *backtrace);

struct python_thread;

/* The id of the innermost Python frame that the calling thread works for, or ABSENT. *state starts
 * as NULL. */
int64_t python_stack(struct python_thread **state);
void python_thread_destroy(struct python_thread *state);

/* Python frames stand in for native ones from the interpreter's innermost loop outward. Returns how
 * many of the return addresses lead up to and include that loop; all, if it is not among them. */
size_t python_native_depth(void *const *addresses, size_t depth);

bool python_is_interpreter(const void *address);

#endif
