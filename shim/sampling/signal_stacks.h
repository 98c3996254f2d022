/* The stack on which a thread handles ticks, since its own may be small or nearly full.
 *
 * A handler of the program's runs there too, if it asks for a signal stack and the thread has set
 * none. Without the recorder it would have had the thread's own stack, so this one can be as deep.
 * Like the first thread's stack, it takes address space only as it grows. */
#ifndef GPUPROF_SIGNAL_STACKS_H
#define GPUPROF_SIGNAL_STACKS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed, and stays for the next thread with the same number. */
struct signal_stack {
    char *top;
    size_t mapped_bytes;
};

/* `thread_bytes` is the size of the thread's own stack, or 0 for the first thread's. False if there
 * is no room. */
bool signal_stack_map(struct signal_stack *stack, size_t number, size_t thread_bytes);

/* These are for the stack's thread. One that has a stack of the program's keeps that, and the first
 * returns false: a program keeps its own for crashes, and may share it or free it. */
bool signal_stack_use(const struct signal_stack *stack);
bool signal_stack_is_used(const struct signal_stack *stack);
void signal_stack_leave(const struct signal_stack *stack);

#endif
