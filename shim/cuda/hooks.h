/* Turns the callbacks of API functions on and off.
 *
 * If a function's callback is turned off while a thread is inside it, CUPTI never learns that the
 * call has ended, and gives all later calls of that thread the same correlation id (seen with CUPTI
 * 13.0). So no callback is turned off from outside. Each does that itself, at the end of a call
 * that nobody wants, when no other thread is using the function. One that is not called costs
 * nothing. Any thread may call. */
#ifndef GPUPROF_CUDA_HOOKS_H
#define GPUPROF_CUDA_HOOKS_H

#include <stdatomic.h>
#include <stdbool.h>

#include <cupti.h>

/* Starts zeroed but for the first three. */
struct hook {
    CUpti_SubscriberHandle subscriber;
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    atomic_bool is_on;
    atomic_int calls_inside, streak; /* the second counts the last thread's unwanted calls */
    const void *_Atomic last_thread;
};

void hook_turn_on(struct hook *hook);

/* For each callback of a hook that may ever be unwanted. Set the flag before turning hooks on. */
void hook_follow(struct hook *hook, const CUpti_CallbackData *data, const atomic_bool *is_wanted);

#endif
