/* The subscription to CUPTI's callbacks, which go to calls.h. The functions here are for
 * InitializeInjection, in this order. Those that return false have said why. */
#ifndef GPUPROF_CUDA_CALLBACKS_H
#define GPUPROF_CUDA_CALLBACKS_H

#include <stdbool.h>

bool callbacks_subscribe(void);
bool callbacks_enable(void);

/* At first, only the few calls that matter in a pause are followed. Never on two threads at once.
 */
void callbacks_switch(bool is_on);

void callbacks_unsubscribe(void);

#endif
