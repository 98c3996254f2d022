/* Gives a profiler inside the program (guests.h) copies of the activity records that it has asked
 * for, in its own buffers and on its own clock. Any thread may call. */
#ifndef GPUPROF_CUDA_RELAY_H
#define GPUPROF_CUDA_RELAY_H

#include <stdbool.h>

#include <cupti.h>

void relay_set_buffers(CUpti_BuffersCallbackRequestFunc request,
                       CUpti_BuffersCallbackCompleteFunc complete);
void relay_set_clock(CUpti_TimestampCallbackFunc clock);
uint64_t relay_timestamp(void);

/* False, and nothing changes, for a kind whose times cannot be converted or that would change the
 * recorder's own records. */
bool relay_switch(CUpti_ActivityKind kind, bool is_on);

/* For each buffer that CUPTI delivers, once the recorder has read it. Overwrites its times. */
void relay_records(uint8_t *buffer, size_t valid_bytes);

/* Hands over the buffer that is being filled. */
void relay_flush(void);

#endif
